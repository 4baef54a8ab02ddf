// All that follows from the state, worked out again only where the state has changed.
import { allMetrics, allProfiles, availableMetrics, data, isOfHeap } from "./data.js";
import { remembering } from "./dom.js";
import { figuresOf, wasSeen } from "./figures.js";
import { rootFrame } from "./frames.js";
import { findMatches } from "./search.js";
import { state } from "./state.js";
import { parseStretch, profileOfCall, profileOfStretch } from "./stretch.js";
import { buildTree } from "./tree.js";

/** @import { Metric, SlowCall } from "./data.js" */
/** @import { Figures, Filter } from "./figures.js" */
/** @import { Frame } from "./frames.js" */
/** @import { Stretch } from "./stretch.js" */

/**
 * @typedef {{ filter: Filter, hasRange: boolean, stretch?: Stretch, call?: SlowCall,
 *   sides: Figures[], after: Figures, before?: Figures, seen: number[] }} Choice
 * @typedef {Choice & { metric: Metric, hidesIdle: boolean, root: Frame, matches: Uint8Array }} View
 */

/** @type {(thread: string, process: string, region: string, rank: string, range: string, module: string,
 *   seconds: string, callIndex: string) => Choice} */
function choose(thread, process, region, rank, range, module, seconds, callIndex) {
  const [from, to] = range.split("-").map(Number);
  const firstSpan = data.profile.spans.findIndex((span) => span.last >= from);
  const lastSpan = data.profile.spans.findLastIndex((span) => span.first <= to);
  const hasRange = firstSpan >= 0 && lastSpan >= firstSpan;
  const filter = { thread, process, region, rank, firstSpan: hasRange ? firstSpan : 0, lastSpan: hasRange ? lastSpan : Infinity };
  const call = callIndex ? data.profile.timeline?.slowCalls[Number(callIndex)] : undefined;
  const stretch = call ? undefined : parseStretch(seconds);
  const after = figuresOf(call ? profileOfCall(Number(callIndex)) : stretch ? profileOfStretch(stretch) : data.profile, filter);
  const before = data.before && figuresOf(data.before, filter);
  const sides = before ? [after, before] : [after];
  const isAll = after.isKept.every(Boolean);
  const holders = new Set(isAll ? data.profile.arcs.caller : []);
  const metrics = allMetrics();
  const seen = [...data.functions.label.keys()].filter(
    (fn) =>
      fn &&
      (!module || data.functions.module[fn] === module) &&
      (sides.some((side) => wasSeen(side, fn, metrics)) || holders.has(fn)),
  );
  return { filter, hasRange, stretch, call, sides, after, before, seen };
}

const choiceFor = remembering(choose);
const treeFor = remembering(
  /** @type {(sides: Figures[], metric: Metric, std: string, recursion: string) => import("./tree.js").Tree} */
  (sides, metric, std, recursion) =>
    buildTree(sides, metric, { module: state.module, foldsStd: Boolean(std), foldsRecursion: Boolean(recursion) }),
);
const rootFor = remembering(rootFrame);
const matchesFor = remembering(findMatches);

const busySidesFor = remembering(
  /** @type {(after: Figures) => Figures[]} */
  (after) => [{ ...after, wait: after.busyWait }],
);

/** @returns {Metric[]} with the peak first */
export const heapMetrics = () =>
  availableMetrics()
    .filter(isOfHeap)
    .toSorted((a, b) => Number(String(b) === "peak") - Number(String(a) === "peak"));

/** @type {(view: Choice & { metric: Metric }) => boolean} whether idle waits would crowd out those that hold work up */
export const hasIdleWaits = ({ metric, after, before }) =>
  metric === "wait" && !before && after.busyWait.whole < after.wait.whole;

/** @returns {Metric} the one that says the most about this page's profiles */
function firstMetric() {
  const metrics = availableMetrics();
  if (data.before && metrics.includes("instructions")) return "instructions";
  if (metrics.includes("wait") && allProfiles().some((each) => each.hasLeadingWait)) return "wait";
  return heapMetrics()[0] ?? (data.profile.time.value.length ? "time" : "calls");
}

/** @returns {View} */
export function currentView() {
  const metric = availableMetrics().find((each) => each === state.metric) ?? firstMetric();
  const choice = choiceFor(
    state.thread,
    state.process,
    state.region,
    state.rank,
    state.range,
    state.module,
    state.stretch,
    state.call,
  );
  const hidesIdle = hasIdleWaits({ ...choice, metric }) && !state.idleWaits && !choice.call;
  const tree = treeFor(hidesIdle ? busySidesFor(choice.after) : choice.sides, metric, state.foldStd, state.foldRecursion);
  return { ...choice, metric, hidesIdle, root: rootFor(tree, Boolean(state.invert)), matches: matchesFor(state.search) };
}
