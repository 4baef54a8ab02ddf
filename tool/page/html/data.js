// Reads what html.c and the page_*.c files have written.
import { byId } from "./dom.js";

/**
 * @typedef {"time" | "wait" | "calls" | "instructions"} Metric The data may have others, which are treated by their kind.
 * @typedef {{ subjects: "nodes" | "arcs" | "lines", isDuration: boolean, isBytes: boolean, isOptional: boolean,
 *   isMetered: boolean, isExactInSum: boolean, isOfHeap: boolean }} MetricKind
 *   A level can fall, so a log has it for the whole and not for each span.
 * @typedef {{ origin: number[], subject: number[], value: number[] | Float64Array, samples: number[] | Float64Array,
 *   cause: number[], owner?: number[] }} Rows
 * @typedef {{ origin: number[], subject: number[], value: number[], estimates: number[] }} StackRows
 * @typedef {{ span: number, thread: string, process: string, region: string, rank: string }} Origin
 * @typedef {{ from: number, first: number, last: number, time: number, elapsed: number, startsAfresh: boolean,
 *   wasPaused: boolean }} Span `from` is the snapshot before its first.
 * @typedef {{ kind: string, object: string, holder: string, order: number, isBlocked: boolean, isIdle: boolean }} Cause
 * @typedef {{ parent: number[], function: number[], line: number[], is_inlined: number[], estimates: number[] }} Nodes
 * @typedef {{ caller: number[], callee: number[], line: number[] }} Arcs
 * @typedef {{ function: number[], line: number[], executions: number[] }} Lines
 * @typedef {{ row: number[], value: number[], samples: number[] }} Parts Of a metric's rows. A duration is in ticks.
 * @typedef {{ thread: number, tid: number, name: string, origin: number, activities: Record<string, number[]>,
 *   regions: { name: string, start: number, end: number }[] }} Track
 * @typedef {{ fn: number, thread: number, tid: number, origin: number, start: number, elapsed: number, usual: number,
 *   calls: number, metric: Metric }} SlowCall
 * @typedef {{ start: number, column: number, columns: number, threads: number, tracks: Track[], slowAnswer: string,
 *   slowCalls: SlowCall[], heap: { time_ns: number[], bytes: number[] }, peakTime?: number,
 *   stamps: Record<string, Parts & { end: number[], length: number[] }>,
 *   sightings: Record<string, Parts & { call: number[] }> }} RunTimeline Its moments are in ticks from the start of the run.
 * @typedef {Record<Metric | "cpus" | "statedTotals" | "executions", Rows> & {
 *   stacks: Partial<Record<Metric, { whole: StackRows, byOrigin: StackRows }>>,
 *   path: string, interval: string, scope: string[], hasPartOfTime: boolean, timeline?: RunTimeline,
 *   isRunning: boolean, hasStacks: boolean, processes: number,
 *   threads: number, warnings: string[], notes: string[], origins: Origin[], spans: Span[], causes: Cause[],
 *   hasLeadingWait: boolean, isHeldUp: boolean, nodes: Nodes, arcs: Arcs, lines: Lines, isOutermost: Uint8Array }} Profile
 * @typedef {{ label: string[], name: string[], module: string[], file: string[], line: number[], flags: number[] }} Functions
 * @typedef {Record<number, { isNewer: boolean, lines: string[] }>} SourceText
 * @typedef {{ title: string, enoughSamples: number, profile: Profile, before?: Profile, functions: Functions,
 *   metrics: Record<Metric, MetricKind>, source: SourceText | null, waitAnswer: string, heapAnswer: string }} Data
 */

export const OUTSIDE = 0;
export const NS_PER_TICK = 1000;
export const Flag = {
  INSTRUMENTED: 1,
  COUNTED: 2,
  STD: 4,
  INLINED: 8,
  HAS_REAL_COPY: 16,
  OWN: 32,
  ESTIMATED: 64,
  NEW: 128,
  GONE: 256,
  LACKS_CALLS: 512,
  LACKS_INSTRUCTIONS: 1024,
  NAME_FOLLOWS_LABEL: 2048,
};
/** Which of a node's counted figures are estimates, as counted_stacks.h has them. */
export const Estimate = { TOTAL: 1, ARC: 2, STACK: 4 };

/** It is filled in by `load`, before anything reads it. */
export const data = /** @type {Data} */ ({});

/** @type {(fn: number, flag: number) => boolean} */
export const hasFlag = (fn, flag) => (data.functions.flags[fn] & flag) !== 0;
/** @type {(fn: number) => string} */
export const wholeName = (fn) => (hasFlag(fn, Flag.NAME_FOLLOWS_LABEL) ? data.functions.label[fn] : "") + data.functions.name[fn];

/** @type {(digits: string[], isRelative: boolean) => number[]} as page_columns.c writes them */
function readColumn(digits, isRelative) {
  const [FIRST_DIGIT, BASE] = [35, 57];
  const places = digits.map((place) => new TextEncoder().encode(place));
  const column = new Array(places[0].length);
  for (let i = 0, last = 0; i < column.length; i++) {
    let value = 0;
    for (let place = places.length - 1; place >= 0; place--) value = value * BASE + (places[place][i] - FIRST_DIGIT);
    if (isRelative) value = last += (value & 1 ? -1 - value : value) / 2;
    // An engine keeps an array of integers as such, and is far quicker with them as indexes.
    if ((value | 0) === value) column[i] = value | 0;
    else column[i] = value;
  }
  return column;
}

/** @param {Record<string, any>} part and those in it */
function readColumns(part) {
  for (const [key, value] of Object.entries(part)) {
    if (/^[=+]/.test(key)) {
      part[key.slice(1)] = readColumn(value, key[0] === "+");
      delete part[key];
    } else if (value?.constructor === Object) {
      readColumns(value);
    }
  }
}

/**
 * Links each item to its first child and its next sibling. Item 0 is the root, so 0 also means none.
 * @param {ArrayLike<number>} parent
 */
export function linkChildren(parent) {
  const first = new Int32Array(parent.length);
  const next = new Int32Array(parent.length);
  for (let item = parent.length - 1; item > 0; item--) {
    next[item] = first[parent[item]];
    first[parent[item]] = item;
  }
  return { first, next };
}

/**
 * Marks the nodes that have no ancestor of the same function. A function's total is the sum under those.
 * @param {Nodes} nodes
 */
function findOutermost(nodes) {
  const { first, next } = linkChildren(nodes.parent);
  const open = new Int32Array(data.functions.label.length);
  const isOutermost = new Uint8Array(nodes.parent.length);
  for (let node = first[0]; node; ) {
    isOutermost[node] = open[nodes.function[node]]++ ? 0 : 1;
    let following = first[node];
    for (; !following && node; node = nodes.parent[node]) {
      open[nodes.function[node]]--;
      following = next[node];
    }
    node = following;
  }
  return isOutermost;
}

export async function load() {
  const packed = atob(byId("data").textContent ?? "");
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = packed.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  Object.assign(data, await new Response(stream).json(), { source: JSON.parse(byId("source-text").textContent ?? "") });
  for (const profile of allProfiles()) {
    readColumns(profile);
    profile.isOutermost = findOutermost(profile.nodes);
  }
}

export function allProfiles() {
  return data.before ? [data.profile, data.before] : [data.profile];
}

/** @returns {Metric[]} with time first */
export const allMetrics = () => /** @type {Metric[]} */ ([...new Set(["time", ...Object.keys(data.metrics)])]);
/** @returns {Metric[]} those that every profile of the page has */
export const availableMetrics = () =>
  allMetrics().filter((metric) => !data.metrics[metric].isOptional || allProfiles().every((each) => each[metric].value.length));
/** @type {(metric: Metric) => boolean} */
export const isSampled = (metric) => data.metrics[metric].subjects === "nodes";
/** @type {(metric: Metric) => boolean} whether it comes from a weighed sample of a library's calls */
export const isMetered = (metric) => data.metrics[metric].isMetered;
/** @type {(metric: Metric) => boolean} */
export const isOfHeap = (metric) => data.metrics[metric].isOfHeap;
/** @type {(metric: Metric) => boolean} whether tables give what a function's callees did for it */
export const hasTotals = (metric) => data.metrics[metric].subjects !== "arcs";
