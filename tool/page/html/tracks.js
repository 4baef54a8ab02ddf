// The timeline of a run: the heap, and a track for each thread with its regions and slow calls.
import { data, NS_PER_TICK } from "./data.js";
import { byId, element, shape, showText } from "./dom.js";
import { passesFilter } from "./figures.js";
import { countOf, formatBytes, formatCount, formatDuration, nameElement } from "./format.js";
import { RangePicker } from "./picker.js";
import { update } from "./state.js";
import { secondsText } from "./stretch.js";
import { showTable, textCell } from "./table.js";

/** @import { RunTimeline, SlowCall, Track } from "./data.js" */
/** @import { View } from "./view.js" */

/** From the bottom of a track up. The colours suit both themes, so a track is painted once. */
const ACTIVITIES = [
  { key: "running", words: "running", colour: "#e8873a" },
  { key: "runnable", words: "waiting for a CPU", colour: "#a86ad4" },
  { key: "blocked", words: "blocked", colour: "#3f86d6" },
  { key: "idle", words: "idle", colour: "#8b939e55" },
];
const TRACK_PIXELS = 16;
const KEY_STEPS = 20;
const MOST_AXIS_LABELS = 6;

/** @type {(call: SlowCall) => number} in ticks */
const endOfCall = (call) => call.start + call.elapsed / NS_PER_TICK;

/** @type {(track: Track, columns: number) => HTMLCanvasElement} */
function paintActivities({ activities }, columns) {
  const canvas = element("canvas", { width: columns, height: TRACK_PIXELS });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const floors = new Float64Array(columns).fill(TRACK_PIXELS);
  for (const { key, colour } of ACTIVITIES) {
    context.fillStyle = colour;
    activities[key]?.forEach((percent, column) => {
      const height = (percent * TRACK_PIXELS) / 100;
      if (height) context.fillRect(column, (floors[column] -= height), 1, height);
    });
  }
  return canvas;
}

/** @type {(name: string, ...content: (Node | string)[]) => HTMLElement} */
const trackRow = (name, ...content) =>
  element(
    "div",
    { className: "track" },
    element("span", { className: "track-name", title: name }, name),
    element("div", { className: "lane" }, ...content),
  );

export class Tracks {
  /** @type {View | undefined} */
  view;

  /** @param {RunTimeline} timeline */
  constructor(timeline) {
    const { start, column, columns, tracks, threads, heap } = (this.timeline = timeline);
    const legend = ACTIVITIES.filter(({ key }) => tracks.some((track) => track.activities[key])).map(({ words, colour }) => {
      const swatch = element("i", { className: "swatch" });
      swatch.style.background = colour;
      return element("span", {}, swatch, words);
    });
    if (timeline.slowCalls.length) legend.push(element("span", {}, element("i", { className: "swatch slow-call" }), "slow call"));
    tracks.sort((a, b) => a.tid - b.tid);
    this.rows = tracks.map((track) => this.drawTrack(track));
    byId("run").hidden = false;
    byId("track-legend").append(...legend);
    byId("track-rows").append(...(heap.bytes.length ? [this.drawHeap()] : []), ...this.rows, this.drawAxis());
    showText(
      "more-tracks",
      threads > tracks.length ? `${countOf(threads - tracks.length, "more thread")} ran less, and have no track.` : "",
    );
    byId("slow").hidden = !timeline.slowCalls.length;
    byId("slow-answer").textContent = `Slow calls, in the whole run: ${timeline.slowAnswer}`;
    const clear = () => update({ stretch: "", call: "" });
    byId("whole-run").addEventListener("click", clear);
    this.picker = new RangePicker({
      holder: byId("tracks"),
      surface: ".lane",
      ends: Array.from({ length: columns }, (_, i) => (100 * (i + 1)) / columns),
      stride: 10 * Math.ceil(columns / KEY_STEPS / 10),
      mark: (first, last) => this.markStretch(start + first * column, start + (last + 1) * column),
      commit: (first, last) =>
        update({ stretch: [first, last + 1].map((at) => secondsText(start + at * column)).join("-"), call: "" }),
      clear,
    });
  }

  /** @type {(ticks: number) => number} from 0 to 100 */
  placeOf(ticks) {
    const { start, column, columns } = this.timeline;
    return Math.max(0, Math.min((100 * (ticks - start)) / (column * columns), 100));
  }

  /** @type {(shown: HTMLElement, start: number, end: number) => HTMLElement} */
  stretchOver(shown, start, end) {
    shown.style.left = `${this.placeOf(start)}%`;
    shown.style.width = `${this.placeOf(end) - this.placeOf(start)}%`;
    return shown;
  }

  /** @param {Track} track */
  drawTrack(track) {
    /** @type {HTMLElement[]} */
    const levels = [];
    /** @type {number[]} the ends of the regions around the next one */
    const open = [];
    for (const { name, start, end } of track.regions) {
      while (open.length && open[open.length - 1] <= start) open.pop();
      (levels[open.length] ??= element("div", { className: "regions" })).append(
        this.stretchOver(element("span", { className: "region", title: name }, name), start, end),
      );
      open.push(end);
    }
    const calls = this.timeline.slowCalls
      .filter((call) => call.thread === track.thread)
      .sort((a, b) => b.elapsed - a.elapsed)
      .map((call) => {
        const title = `${data.functions.label[call.fn]}: ${formatDuration(call.elapsed)}`;
        const mark = element("button", { type: "button", className: "slow-call", tabIndex: -1, title });
        mark.onclick = () => this.openCall(call);
        return this.stretchOver(mark, call.start, endOfCall(call));
      });
    return trackRow(`${track.name} ${track.tid}`, paintActivities(track, this.timeline.columns), ...calls, ...levels);
  }

  drawHeap() {
    const { heap, peakTime } = this.timeline;
    const top = heap.bytes.reduce((a, b) => Math.max(a, b), 1);
    const steps = heap.bytes.map((bytes, i) => `H${this.placeOf(heap.time_ns[i] / NS_PER_TICK)}V${100 - (100 * bytes) / top}`);
    const picture = shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" });
    picture.append(shape("path", { class: "held", d: `M0 100${steps.join("")}H100V100Z` }));
    if (peakTime !== undefined) picture.append(shape("path", { class: "peak", d: `M${this.placeOf(peakTime)} 0V100` }));
    return Object.assign(trackRow(`Heap, up to ${formatBytes(top)}`, picture), { id: "heap-track" });
  }

  drawAxis() {
    const { start, column, columns } = this.timeline;
    const step = column * ([100, 200].find((each) => columns / each <= MOST_AXIS_LABELS) ?? columns);
    const labels = [];
    for (let at = Math.ceil(start / step) * step; this.placeOf(at) < 92; at += step)
      labels.push(this.stretchOver(element("span", {}, `${secondsText(at)} s`), at, at + step));
    return Object.assign(trackRow("", ...labels), { id: "track-axis" });
  }

  /** @param {SlowCall} call */
  openCall(call) {
    const index = String(this.timeline.slowCalls.indexOf(call));
    update({ call: index, metric: call.metric, fn: String(call.fn), stretch: "", zoom: "", region: "" });
  }

  /** @type {(since: number, until: number) => void} */
  markStretch(since, until) {
    this.stretchOver(byId("picked"), since, until).hidden = false;
  }

  /** @param {View} view */
  showSlowCalls({ filter, stretch, call: chosen }) {
    showTable(byId("slow-calls"), {
      rows: this.timeline.slowCalls.filter(
        (call) =>
          passesFilter(data.profile.origins[call.origin], filter) &&
          (!stretch || (call.start < stretch.until && endOfCall(call) > stretch.since)),
      ),
      columns: [
        { heading: "Slow call of", className: "wide", cell: (call) => textCell(nameElement(call.fn, "")) },
        { heading: "Took", cell: (call) => textCell(formatDuration(call.elapsed)) },
        { heading: "Usual", cell: (call) => textCell(call.usual ? formatDuration(call.usual) : "–") },
        { heading: "Start", cell: (call) => textCell(`${((call.start * NS_PER_TICK) / 1e9).toFixed(3)} s`) },
        { heading: "Calls", cell: (call) => textCell(formatCount(call.calls)) },
        { heading: "Thread", cell: (call) => textCell(String(call.tid)) },
      ],
      choose: (call) => this.openCall(call),
      isChosen: (call) => call === chosen,
    });
  }

  /** @param {View} view */
  show(view) {
    if (view.after === this.view?.after) return;
    const { start, column, tracks } = this.timeline;
    const { filter, stretch, call } = (this.view = view);
    const picked = call ? { since: call.start, until: endOfCall(call) } : stretch;
    tracks.forEach(
      ({ origin }, i) => (this.rows[i].hidden = !passesFilter(data.profile.origins[origin], { ...filter, region: "" })),
    );
    byId("picked").hidden = true;
    if (picked) this.markStretch(picked.since, picked.until);
    this.picker.follow(picked && [Math.floor((picked.since - start) / column), Math.ceil((picked.until - start) / column) - 1]);
    byId("whole-run").toggleAttribute("disabled", !picked);
    byId("stretch").textContent = stretch ? `--since ${secondsText(stretch.since)} --until ${secondsText(stretch.until)}` : "";
    this.showSlowCalls(view);
  }
}
