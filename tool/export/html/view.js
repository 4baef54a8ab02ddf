// All that follows from the state, worked out again only where the state has changed.
import { allMetrics, availableMetrics, data } from "./data.js";
import { remembering } from "./dom.js";
import { figuresOf, wasSeen } from "./figures.js";
import { rootFrame } from "./frames.js";
import { findMatches } from "./search.js";
import { state } from "./state.js";
import { buildTree } from "./tree.js";

/** @import { Metric } from "./data.js" */
/** @import { Figures, Filter } from "./figures.js" */
/** @import { Frame } from "./frames.js" */

/**
 * @typedef {{ filter: Filter, hasRange: boolean, sides: Figures[], after: Figures, before?: Figures, seen: number[] }} Choice
 * @typedef {Choice & { metric: Metric, root: Frame, matches: Uint8Array }} View
 */

/** @type {(thread: string, process: string, region: string, rank: string, range: string, module: string) => Choice} */
function choose(thread, process, region, rank, range, module) {
  const [from, to] = range.split("-").map(Number);
  const firstSpan = data.profile.spans.findIndex((span) => span.last >= from);
  const lastSpan = data.profile.spans.findLastIndex((span) => span.first <= to);
  const hasRange = firstSpan >= 0 && lastSpan >= firstSpan;
  const filter = { thread, process, region, rank, firstSpan: hasRange ? firstSpan : 0, lastSpan: hasRange ? lastSpan : Infinity };
  const after = figuresOf(data.profile, filter);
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
  return { filter, hasRange, sides, after, before, seen };
}

const choiceFor = remembering(choose);
const treeFor = remembering(
  /** @type {(sides: Figures[], metric: Metric, std: string, recursion: string) => import("./tree.js").Tree} */
  (sides, metric, std, recursion) =>
    buildTree(sides, metric, { module: state.module, foldsStd: Boolean(std), foldsRecursion: Boolean(recursion) }),
);
const rootFor = remembering(rootFrame);
const matchesFor = remembering(findMatches);

/** @returns {Metric} the one that says the most about this page's profiles */
function firstMetric() {
  const metrics = availableMetrics();
  if (data.before && metrics.includes("instructions")) return "instructions";
  if (metrics.includes("wait") && data.profile.hasLeadingWait) return "wait";
  return data.profile.time.value.length ? "time" : "calls";
}

/** @returns {View} */
export function currentView() {
  const metric = availableMetrics().find((each) => each === state.metric) ?? firstMetric();
  const choice = choiceFor(state.thread, state.process, state.region, state.rank, state.range, state.module);
  const tree = treeFor(choice.sides, metric, state.foldStd, state.foldRecursion);
  return { ...choice, metric, root: rootFor(tree, Boolean(state.invert)), matches: matchesFor(state.search) };
}
