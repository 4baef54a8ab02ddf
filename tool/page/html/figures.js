// Adds up a profile's rows for the origins that the filters keep.
import { allMetrics, data, Estimate, Flag, hasFlag, hasTotals, isMetered } from "./data.js";

/** @import { Metric, Origin, Profile, Rows } from "./data.js" */

/**
 * @typedef {{ value: Float64Array, samples: Float64Array }} Amounts
 * @typedef {{ own: Amounts, owned: Amounts, atTop: Amounts, under: Amounts, self: Amounts, total: Amounts, whole: number, samples: number,
 *   estimates: Uint8Array, isTotalEstimated: Uint8Array }} Sums
 *   `own` is by the rows' subject, and `owned` by the node of the program's own code that they are charged to, if any is.
 *   A metered metric's `own` is its `owned`. `atTop`, `under` with all below it, and `estimates` are by node. The others are
 *   by function.
 * @typedef {Record<Metric | "busyWait", Sums> & { profile: Profile, isKept: boolean[] }} Figures
 *   `busyWait` is `wait`, without the idle waits if others hold work up.
 * @typedef {{ thread: string, process: string, region: string, rank: string, firstSpan: number, lastSpan: number }} Filter
 */

/** @type {(length: number) => Amounts} */
export const noAmounts = (length) => ({ value: new Float64Array(length), samples: new Float64Array(length) });

/**
 * A region takes in those inside it.
 * @type {(origin: Origin, filter: Filter) => boolean}
 */
export const passesFilter = (origin, filter) =>
  (!filter.thread || origin.thread === filter.thread) &&
  (!filter.process || origin.process === filter.process) &&
  (!filter.rank || origin.rank === filter.rank) &&
  (!filter.region || `${origin.region} > `.startsWith(`${filter.region} > `)) &&
  origin.span >= filter.firstSpan &&
  origin.span <= filter.lastSpan;

/**
 * Whether a row of waits is a thread's own blocked time, and not a holder's stack or a wait for a CPU.
 * @type {(profile: Profile, row: number) => boolean}
 */
export const isBlockedRow = (profile, row) => profile.causes[profile.wait.cause[row]].isBlocked;

/** @type {(profile: Profile, metric: Metric) => number[]} the function of each subject */
export const functionsOfSubjects = (profile, metric) =>
  ({ nodes: profile.nodes.function, arcs: profile.arcs.callee, lines: profile.lines.function })[data.metrics[metric].subjects];

/** @type {(rows: Rows, length: number, keeps: (row: number) => boolean, subjects?: number[]) => Amounts} */
function addUpRows(rows, length, keeps, subjects = rows.subject) {
  const sums = noAmounts(length);
  for (let row = 0; row < rows.value.length; row++) {
    if (!keeps(row)) continue;
    sums.value[subjects[row]] += rows.value[row];
    sums.samples[subjects[row]] += rows.samples[row];
  }
  return sums;
}

/**
 * What the model has put on stacks, of a metric that is counted without them. The others have no such rows.
 * @type {(profile: Profile, metric: Metric, isKept: boolean[]) => { atTop?: Amounts, estimates: Uint8Array, isTotalEstimated: Uint8Array }}
 */
function addUpCountedStacks(profile, metric, isKept) {
  const estimates = metric === "time" ? new Uint8Array(profile.nodes.estimates) : new Uint8Array(profile.nodes.parent.length);
  const isTotalEstimated = new Uint8Array(data.functions.label.length);
  const rows = profile.stacks[metric]?.[isKept.every(Boolean) ? "whole" : "byOrigin"];
  if (!rows) return { estimates, isTotalEstimated };
  const atTop = noAmounts(estimates.length);
  rows.subject.forEach((node, row) => {
    if (!isKept[rows.origin[row]]) return;
    atTop.value[node] += rows.value[row];
    estimates[node] |= rows.estimates[row];
    isTotalEstimated[profile.nodes.function[node]] |= rows.estimates[row] & Estimate.TOTAL;
  });
  return { atTop, estimates, isTotalEstimated };
}

/** @type {(profile: Profile, atTop: Amounts) => { under: Amounts, total: Amounts }} */
function addUpNodes({ nodes, isOutermost }, atTop) {
  const under = { value: atTop.value.slice(), samples: atTop.samples.slice() };
  const total = noAmounts(data.functions.label.length);
  for (let node = nodes.parent.length - 1; node > 0; node--) {
    under.value[nodes.parent[node]] += under.value[node];
    under.samples[nodes.parent[node]] += under.samples[node];
    if (!isOutermost[node]) continue;
    total.value[nodes.function[node]] += under.value[node];
    total.samples[nodes.function[node]] += under.samples[node];
  }
  return { under, total };
}

/** @type {(profile: Profile, metric: Metric, isKept: boolean[], keeps?: (row: number) => boolean) => Sums} */
function addUp(profile, metric, isKept, keeps = () => true) {
  const rows = profile[metric];
  const functions = functionsOfSubjects(profile, metric);
  /** @type {(row: number) => boolean} */
  const counts = (row) => isKept[rows.origin[row]] && keeps(row);
  const bySubject = addUpRows(rows, functions.length, counts);
  const owned = rows.owner?.length ? addUpRows(rows, functions.length, counts, rows.owner) : bySubject;
  const own = isMetered(metric) ? owned : bySubject;
  const self = noAmounts(data.functions.label.length);
  const { atTop = bySubject, ...marks } = addUpCountedStacks(profile, metric, isKept);
  const sums = { own, owned, atTop, self, ...addUpNodes(profile, atTop), ...marks, whole: 0, samples: 0 };
  for (let subject = 0; subject < functions.length; subject++) {
    self.value[functions[subject]] += own.value[subject];
    self.samples[functions[subject]] += own.samples[subject];
    sums.whole += own.value[subject];
    sums.samples += own.samples[subject];
  }
  const stated = profile.statedTotals;
  if (!hasTotals(metric)) sums.total = self;
  if (stated.origin.length && metric === "time")
    sums.total = addUpRows(stated, self.value.length, (row) => isKept[stated.origin[row]]);
  return sums;
}

/** @type {(profile: Profile, metric: Metric, isKept: boolean[]) => Sums} of waits, only the threads' own blocked time */
export const sumsOf = (profile, metric, isKept) =>
  addUp(profile, metric, isKept, metric === "wait" ? (row) => isBlockedRow(profile, row) : undefined);

/** @type {(figures: Figures) => ArrayLike<number>} how often each of the profile's lines ran */
export function executionsOf({ profile: { lines, executions }, isKept }) {
  if (isKept.every(Boolean)) return lines.executions;
  return addUpRows(executions, lines.line.length, (row) => isKept[executions.origin[row]]).value;
}

/** @type {(profile: Profile, filter: Filter) => Figures} */
export function figuresOf(profile, filter) {
  const isKept = profile.origins.map((origin) => passesFilter(origin, filter));
  const wait = sumsOf(profile, "wait", isKept);
  /** @type {(row: number) => boolean} */
  const isBusyRow = (row) => isBlockedRow(profile, row) && !profile.causes[profile.wait.cause[row]].isIdle;
  const busyWait = profile.isHeldUp ? addUp(profile, "wait", isKept, isBusyRow) : wait;
  const sums = allMetrics().map((metric) => [metric, metric === "wait" ? wait : addUp(profile, metric, isKept)]);
  return { profile, isKept, busyWait, ...Object.fromEntries(sums) };
}

/** @type {(figures: Figures, fn: number, metrics: Metric[]) => boolean} */
export const wasSeen = (figures, fn, metrics) => metrics.some((metric) => figures[metric].total.value[fn] > 0);

/** @type {(figures: Figures, metric: Metric, fn: number) => boolean} */
export const isTotalEstimated = (figures, metric, fn) =>
  metric === "time" ? hasFlag(fn, Flag.ESTIMATED) : figures[metric].isTotalEstimated[fn] > 0;
