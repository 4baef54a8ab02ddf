// Adds up a profile's rows for the origins that the filters keep.
import { allMetrics, data } from "./data.js";

/** @import { Metric, Origin, Profile, Rows } from "./data.js" */

/**
 * @typedef {{ value: Float64Array, samples: Float64Array }} Amounts
 * @typedef {{ own: Amounts, under: Amounts, self: Amounts, total: Amounts, whole: number, samples: number }} Sums
 *   `own` is by the rows' subject, `under` by node with all below it, and `self` and `total` are by function.
 * @typedef {Record<Metric | "busyWait", Sums> & { profile: Profile, isKept: boolean[] }} Figures
 *   `busyWait` is `wait`, without the idle waits if others hold work up.
 * @typedef {{ thread: string, process: string, region: string, rank: string, firstSpan: number, lastSpan: number }} Filter
 */

/** @type {(length: number) => Amounts} */
const noAmounts = (length) => ({ value: new Float64Array(length), samples: new Float64Array(length) });

/**
 * A region takes in those inside it.
 * @type {(origin: Origin, filter: Filter) => boolean}
 */
const passes = (origin, filter) =>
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

/** @type {(rows: Rows, length: number, keeps: (row: number) => boolean) => Amounts} */
function addUpRows(rows, length, keeps) {
  const sums = noAmounts(length);
  for (let row = 0; row < rows.value.length; row++) {
    if (!keeps(row)) continue;
    sums.value[rows.subject[row]] += rows.value[row];
    sums.samples[rows.subject[row]] += rows.samples[row];
  }
  return sums;
}

/** @type {(profile: Profile, metric: Metric, isKept: boolean[], keeps?: (row: number) => boolean) => Sums} */
function addUp(profile, metric, isKept, keeps = () => true) {
  const rows = profile[metric];
  const functions = functionsOfSubjects(profile, metric);
  const own = addUpRows(rows, functions.length, (row) => isKept[rows.origin[row]] && keeps(row));
  const self = noAmounts(data.functions.label.length);
  const sums = { own, under: own, self, total: self, whole: 0, samples: 0 };
  for (let subject = 0; subject < functions.length; subject++) {
    self.value[functions[subject]] += own.value[subject];
    self.samples[functions[subject]] += own.samples[subject];
    sums.whole += own.value[subject];
    sums.samples += own.samples[subject];
  }
  if (functions !== profile.nodes.function) return sums;

  const under = { value: own.value.slice(), samples: own.samples.slice() };
  const total = noAmounts(self.value.length);
  for (let node = functions.length - 1; node > 0; node--) {
    under.value[profile.nodes.parent[node]] += under.value[node];
    under.samples[profile.nodes.parent[node]] += under.samples[node];
    if (!profile.isOutermost[node]) continue;
    total.value[functions[node]] += under.value[node];
    total.samples[functions[node]] += under.samples[node];
  }
  const flat = profile.flatTotals;
  const hasFlatTotals = profile.isFlat && metric === "time";
  return { ...sums, under, total: hasFlatTotals ? addUpRows(flat, self.value.length, (row) => isKept[flat.origin[row]]) : total };
}

/** @type {(profile: Profile, filter: Filter) => Figures} */
export function figuresOf(profile, filter) {
  const isKept = profile.origins.map((origin) => passes(origin, filter));
  const wait = addUp(profile, "wait", isKept, (row) => isBlockedRow(profile, row));
  /** @type {(row: number) => boolean} */
  const isBusyRow = (row) => isBlockedRow(profile, row) && !profile.causes[profile.wait.cause[row]].isIdle;
  const busyWait = profile.isHeldUp ? addUp(profile, "wait", isKept, isBusyRow) : wait;
  const sums = allMetrics().map((metric) => [metric, metric === "wait" ? wait : addUp(profile, metric, isKept)]);
  return { profile, isKept, busyWait, ...Object.fromEntries(sums) };
}

/** @type {(figures: Figures, fn: number, metrics: Metric[]) => boolean} */
export const wasSeen = (figures, fn, metrics) => metrics.some((metric) => figures[metric].total.value[fn] > 0);
