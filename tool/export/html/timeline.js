// Plots a snapshot log over time. A rate holds from one snapshot to the next, so lines are steps.

const MOST_SPANS = 600;
const PLOT_HEIGHT = 100;
const formatRate = (rate) =>
  rate.toLocaleString("en-US", { maximumSignificantDigits: 3, notation: rate < 1e4 ? "standard" : "compact" });
const formatLoad = (nanoseconds) => `${formatRate(nanoseconds / 1e7)}%`;
const formatClock = (time) => new Date(time / 1e6).toISOString().replace("T", " ").slice(0, -3);
// In the order of enum plot. `unit` is the rate that the axis counts in.
const PLOTS = [
  { id: "plot-calls", heading: "Calls per second", unit: 1, format: formatRate },
  { id: "plot-time", heading: "Self time, in % of one CPU", unit: 1e7, format: formatLoad },
  { id: "plot-cpus", heading: "Time on each CPU", unit: 1e7, format: formatLoad },
];

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// The first snapshot has no start, and so no rate. In a long log, neighbours share a span.
function readSpans(steps) {
  const timed = steps.filter(([, , elapsed]) => elapsed > 0);
  const stride = Math.ceil(timed.length / MOST_SPANS);
  const spans = [];
  let end = 0;
  timed.forEach(([number, time, elapsed, startsAfresh, ...values], i) => {
    if (i % stride === 0) spans.push({ first: number, start: end, sums: values.map(() => 0) });
    const span = spans[spans.length - 1];
    end += elapsed;
    Object.assign(span, { last: number, time, end, startsAfresh: span.startsAfresh || startsAfresh });
    values.forEach((value, column) => (span.sums[column] += value));
  });
  return spans.map((span) => ({ ...span, rates: span.sums.map((sum) => (sum * 1e9) / (span.end - span.start)) }));
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return power * [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].find((factor) => factor * power >= value);
}

class Timeline {
  constructor({ series, steps }) {
    this.spans = readSpans(steps);
    byId("timeline-section").hidden = false;
    byId("no-intervals").hidden = this.spans.length > 0;
    byId("plots").hidden = byId("timeline-keys").hidden = !this.spans.length;
    if (!this.spans.length) return;

    this.length = this.spans[this.spans.length - 1].end;
    this.lines = series.map(([plot, subject], column) => ({ plot: PLOTS[plot], subject, column }));
    this.cursors = [];
    byId("plots").append(...PLOTS.map((plot) => this.figure(plot)));
    byId("plots").addEventListener("keydown", (event) => this.press(event));
    this.select(this.spans.length - 1);
  }

  x(time) {
    return (100 * time) / this.length;
  }

  band(span, className) {
    return shape("rect", { class: className, x: this.x(span.start), width: this.x(span.end - span.start), height: PLOT_HEIGHT });
  }

  figure(plot) {
    const lines = this.lines.filter((line) => line.plot === plot);
    const top = plot.unit * roundUp(Math.max(...this.spans.map((span) => span.rates[lines[0].column])) / plot.unit);
    const cursor = this.band(this.spans[0], "cursor");
    const picture = shape(
      "svg", { viewBox: `0 0 100 ${PLOT_HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": plot.heading },
      cursor, shape("path", { class: "grid", d: `M0 0H100M0 ${PLOT_HEIGHT / 2}H100M0 ${PLOT_HEIGHT}H100` }),
      ...this.spans.filter((span) => span.startsAfresh).map(
        (span) => shape("path", { class: "afresh", d: `M${this.x(span.start)} 0V${PLOT_HEIGHT}` })));
    const legend = element("ul", {}, ...lines.map((line, rank) => this.addLine(picture, line, rank, top)));
    for (const kind of ["pointermove", "pointerdown"]) picture.addEventListener(kind, (event) => this.point(event));
    this.cursors.push(cursor);

    const labels = (className, texts) => element("div", { className }, ...texts.map((text) => element("span", {}, text)));
    return element("figure", { id: plot.id }, element("figcaption", {}, plot.heading),
                   labels("y-axis", [top, top / 2, 0].map(plot.format)), picture,
                   labels("x-axis", ["0", formatTime(this.length / 2), formatTime(this.length)]), legend);
  }

  // Returns the line's entry in the legend.
  addLine(picture, line, rank, top) {
    const isSum = line.subject === null;
    const colour = isSum ? "var(--faint)" : `hsl(${[210, 26, 140, 320, 265, 55][(rank - 1) % 6] + 17 * Math.floor((rank - 1) / 6)} var(--series))`;
    const name = isSum ? "all" : line.plot.id === "plot-cpus" ? `cpu ${line.subject}` : profile.functions[line.subject].name;
    const steps = this.spans.map(
      (span) => `${(PLOT_HEIGHT * (1 - span.rates[line.column] / top)).toFixed(2)}H${this.x(span.end).toFixed(3)}`);
    const path = shape("path", isSum ? { class: "sum", d: `M0 ${PLOT_HEIGHT}V${steps.join("V")}V${PLOT_HEIGHT}` }
                                     : { class: "series", d: `M0 ${steps.join("V")}` });
    const swatch = element("i");
    path.style.color = swatch.style.background = colour;
    picture.append(path);
    line.readout = element("b");
    return element("li", { title: name }, swatch, element("span", {}, name), line.readout);
  }

  select(wanted) {
    this.current = Math.max(0, Math.min(wanted, this.spans.length - 1));
    const span = this.spans[this.current];
    for (const cursor of this.cursors) {
      cursor.setAttribute("x", this.x(span.start));
      cursor.setAttribute("width", this.x(span.end - span.start));
    }
    for (const line of this.lines) line.readout.textContent = line.plot.format(span.rates[line.column]);
    byId("moment").textContent = [
      span.first === span.last ? `Snapshot ${span.last}` : `Snapshots ${span.first} to ${span.last}`,
      `${formatTime(span.end - span.start)} up to ${formatClock(span.time)} UTC`,
      ...(span.startsAfresh ? ["counts started again"] : []),
    ].join(" · ");
  }

  point(event) {
    const box = event.currentTarget.getBoundingClientRect();
    const time = Math.min((event.clientX - box.x) / box.width, 1) * this.length;
    this.select(this.spans.findIndex((span) => span.end >= time));
  }

  press(event) {
    const target = { ArrowLeft: this.current - 1, ArrowRight: this.current + 1, Home: 0, End: Infinity }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    this.select(target);
  }
}
