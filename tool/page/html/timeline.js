// Plots a log over time, and lets a range of it be picked. A rate holds from one snapshot to the next.
import { data } from "./data.js";
import { byId, element, shape } from "./dom.js";
import { figuresOf } from "./figures.js";
import { formatCompact, isDuration, metricNoun, metricTitle, nameElement, roughMark } from "./format.js";
import { chooseFunction } from "./function_list.js";
import { RangePicker } from "./picker.js";
import { risesOf } from "./rises.js";
import { elapsedIn, isPartial, seriesOf, THE_REST } from "./series.js";
import { update } from "./state.js";
import { showTable, textCell } from "./table.js";

/** @import { Metric, Span } from "./data.js" */
/** @import { Series } from "./series.js" */
/** @import { View } from "./view.js" */

const HUES = [28, 212, 130, 280, 0, 55, 178, 322];

/** @type {Partial<Record<Metric | "cpus", string>>} */
const PLOT_HEADINGS = {
  time: "Self time, in % of one CPU",
  wait: "Threads that are waiting",
  cpus: "Time on each CPU",
};

/** @type {(plot: Metric | "cpus") => string} */
const plotHeading = (plot) => PLOT_HEADINGS[plot] ?? `${metricTitle(/** @type {Metric} */ (plot))} per second`;

/** @type {(plot: Metric | "cpus", perNanosecond: number) => string} */
function formatRate(plot, perNanosecond) {
  if (plot === "time" || plot === "cpus") return `${formatCompact(100 * perNanosecond)}%`;
  return formatCompact(isDuration(plot) ? perNanosecond : 1e9 * perNanosecond);
}

/** @type {(bySpan: Float64Array, view: View) => number} */
const sumPicked = (bySpan, { filter }) => bySpan.slice(filter.firstSpan, filter.lastSpan + 1).reduce((a, b) => a + b, 0);

/** @type {(time: number) => string} */
const formatClock = (time) => new Date(time / 1e6).toISOString().replace("T", " ").slice(0, -3);

/** @type {(picked: Span[]) => string} */
function describeSpans(picked) {
  const [first, last] = [picked[0], picked[picked.length - 1]];
  const which = first.first === last.last ? `Snapshot ${last.last}` : `Snapshots ${first.first} to ${last.last}`;
  const start = first.elapsed ? `from ${formatClock(first.time - first.elapsed)} to` : "up to";
  return [
    `${which}, ${start} ${formatClock(last.time)} UTC`,
    picked.some((span) => span.startsAfresh) && "partial: counts started again",
    picked.some((span) => span.wasPaused) && "partial: profiling was off",
    `${first.from ? `--from ${first.from} ` : ""}--to ${last.last}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

export class Timeline {
  /** @type {Map<number, number>} A function keeps its colour in every plot and range. */
  colours = new Map();
  /** @type {number[]} where each span ends, from 0 to 100 */
  ends = [];

  constructor() {
    const length = elapsedIn(0, Infinity);
    let end = 0;
    this.ends = data.profile.spans.map((span) => (end += (100 * span.elapsed) / length));
    this.hasPlots = length > 0;
    byId("timeline").hidden = !data.profile.spans.length;
    byId("no-intervals").hidden = this.hasPlots;
    for (const id of ["plots", "timeline-keys", "whole-log"]) byId(id).hidden = !this.hasPlots;
    byId("whole-log").addEventListener("click", () => update({ range: "" }));
    this.picker = new RangePicker({
      holder: byId("plots"),
      surface: "svg",
      ends: this.ends,
      stride: 1,
      mark: (first, last) => this.markRange(first, last),
      commit: (first, last) => update({ range: `${data.profile.spans[first].first}-${data.profile.spans[last].last}` }),
      clear: () => update({ range: "" }),
    });
  }

  /** @type {View | undefined} */
  view;

  /** @type {(first: number, last: number) => void} */
  markRange(first, last) {
    const [left, right] = [this.ends[first - 1] ?? 0, this.ends[last]];
    for (const mark of byId("plots").querySelectorAll(".shade"))
      mark.setAttribute("d", `M0 0H${left}V100H0ZM${right} 0H100V100H${right}Z`);
    for (const mark of byId("plots").querySelectorAll(".range")) mark.setAttribute("d", `M${left} 0H${right}V100H${left}Z`);
  }

  /** @type {(plot: Metric | "cpus", subject: number) => string} */
  colour(plot, subject) {
    if (subject === THE_REST) return "var(--line)";
    if (plot === "cpus") return `hsl(210 12% ${35 + ((subject * 17) % 40)}%)`;
    const index = this.colours.get(subject) ?? this.colours.size;
    this.colours.set(subject, index);
    return `hsl(${HUES[index % HUES.length]} 65% ${[52, 72, 34][Math.floor(index / HUES.length) % 3]}%)`;
  }

  /** @type {(plot: Metric | "cpus", series: Series, view: View) => HTMLElement} */
  legendItem(plot, { subject, value, samples }, view) {
    const { firstSpan, lastSpan } = view.filter;
    const swatch = element("i", { className: "swatch" });
    const plain = subject === THE_REST ? "others" : subject ? `cpu ${subject - 1}` : "unknown";
    const rate = formatRate(plot, sumPicked(value, view) / (elapsedIn(firstSpan, lastSpan) || 1));
    swatch.style.background = this.colour(plot, subject);
    const name =
      subject === THE_REST || plot === "cpus" ? element("span", { className: "name" }, plain) : nameElement(subject, "");
    return element("li", {}, swatch, name, element("b", {}, roughMark(sumPicked(samples, view)) + rate));
  }

  /** @type {(plot: Metric | "cpus", view: View, isKept: boolean[]) => HTMLElement} */
  figure(plot, view, isKept) {
    const { spans } = data.profile;
    const all = seriesOf(view, plot, isKept);
    const top = spans.reduce(
      (most, span, i) => Math.max(most, all.reduce((sum, series) => sum + series.value[i], 0) / (span.elapsed || Infinity)),
      0,
    );
    const picture = shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" });
    const floors = spans.map(() => 100);
    for (const { subject, value } of all) {
      const bars = spans.map((span, i) => {
        const height = value[i] && (100 * value[i]) / span.elapsed / top;
        return height
          ? `M${this.ends[i - 1] ?? 0} ${floors[i]}H${this.ends[i]}V${(floors[i] -= height)}H${this.ends[i - 1] ?? 0}Z`
          : "";
      });
      picture.append(shape("path", { d: bars.join(""), style: `fill:${this.colour(plot, subject)}` }));
    }
    const gaps = spans.map((span, i) =>
      isPartial(span) ? `M${this.ends[i - 1] ?? 0} 0H${this.ends[i]}V100H${this.ends[i - 1] ?? 0}Z` : "",
    );
    picture.append(
      shape("path", { class: "partial", d: gaps.join("") }),
      shape("path", { class: "shade" }),
      shape("path", { class: "range" }),
    );
    /** @type {(series: Series) => number} */
    const rankOf = ({ subject, value }) => (subject === THE_REST ? -1 : sumPicked(value, view));
    /** @type {(className: string, ...texts: string[]) => HTMLElement} */
    const axis = (className, ...texts) => element("div", { className }, ...texts.map((text) => element("span", {}, text)));
    return element(
      "figure",
      { id: `plot-${plot}` },
      element("figcaption", {}, plotHeading(plot), ...(spans.some(isPartial) ? [element("small", {}, "dashed is partial")] : [])),
      axis("y-axis", formatRate(plot, top), "0"),
      picture,
      axis("x-axis", ...[spans[0], spans[spans.length - 1]].map((span) => formatClock(span.time).slice(11))),
      element("ul", {}, ...all.toSorted((a, b) => rankOf(b) - rankOf(a)).map((series) => this.legendItem(plot, series, view))),
    );
  }

  /** @param {View} view */
  drawRises(view) {
    const rises = view.hasRange ? risesOf(view) : [];
    const { metric } = view;
    const measure = isDuration(metric) ? `total ${metricNoun(metric)}` : `${metricNoun(metric)} per second`;
    byId("rises").hidden = !rises.length;
    byId("no-rises").hidden = !view.hasRange || rises.length > 0;
    showTable(byId("rises"), {
      rows: rises,
      columns: [
        { heading: `What rose here, by ${measure}`, className: "wide", cell: (rise) => textCell(nameElement(rise.fn)) },
        { heading: "Here", cell: (rise) => textCell(roughMark(rise.samples) + formatRate(metric, rise.inside)) },
        { heading: "Elsewhere", cell: (rise) => textCell(formatRate(metric, rise.outside)) },
      ],
      choose: (rise) => chooseFunction(rise.fn),
    });
  }

  /** @param {View} view */
  drawAll(view) {
    const { filter, hasRange, metric } = view;
    const { isKept } = hasRange ? figuresOf(data.profile, { ...filter, firstSpan: 0, lastSpan: Infinity }) : view.after;
    /** @type {(Metric | "cpus")[]} */
    const plots = ["time", metric === "time" ? "calls" : metric, "cpus"];
    byId("plots").replaceChildren(...plots.map((plot) => this.figure(plot, view, isKept)));
    byId("moment").textContent = describeSpans(data.profile.spans.slice(filter.firstSpan, filter.lastSpan + 1));
    byId("whole-log").toggleAttribute("disabled", !hasRange);
    this.picker.follow(hasRange ? [filter.firstSpan, filter.lastSpan] : undefined);
    if (hasRange) this.markRange(filter.firstSpan, filter.lastSpan);
    this.drawRises(view);
  }

  /** @param {View} view */
  show(view) {
    if (this.hasPlots && (view.after !== this.view?.after || view.metric !== this.view.metric)) this.drawAll(view);
    this.view = view;
  }
}
