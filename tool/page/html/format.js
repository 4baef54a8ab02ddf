// Figures and names as text.
import { data, Flag, hasFlag, isMetered, wholeName } from "./data.js";
import { element } from "./dom.js";

/** @import { Metric } from "./data.js" */

/** @type {(metric: Metric) => string} */
export const metricNoun = (metric) =>
  metric === "time" ? "CPU time" : metric === "wait" ? "waiting" : String(metric) === "library" ? "library work" : metric;
/** @type {(metric: Metric) => string} */
export const metricTitle = (metric) => metricNoun(metric).replace(/^./, (letter) => letter.toUpperCase());

const counting = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const compacting = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3, notation: "compact" });

/** @type {(metric: Metric) => boolean} */
export const isDuration = (metric) => data.metrics[metric].isDuration;
/** @type {(count: number) => string} */
export const formatCount = (count) => counting.format(count);
/** @type {(count: number) => string} */
export const formatCompact = (count) => compacting.format(count);
/** @type {(count: number, noun: string, plural?: string) => string} */
export const countOf = (count, noun, plural = `${noun}s`) => `${formatCount(count)} ${count === 1 ? noun : plural}`;
/** @type {(part: number, whole: number) => string} */
export const formatShare = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
/** @type {(samples: number) => string} */
export const roughMark = (samples) => (samples > 0 && samples < data.enoughSamples ? "~" : "");
/** @type {(isEstimated: boolean | number) => string} */
export const estimateMark = (isEstimated) => (isEstimated ? "?" : "");

/** @type {(amount: number, units: string[]) => string} each unit is a thousand of the one before */
function formatInUnits(amount, units) {
  let unit = 0;
  let value = amount;
  if (!value) return "0";
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= 1000;
  return `${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ${units[unit]}`;
}

/** @type {(nanoseconds: number) => string} */
export const formatDuration = (nanoseconds) => formatInUnits(nanoseconds, ["ns", "µs", "ms", "s"]);
/** @type {(bytes: number) => string} */
export const formatBytes = (bytes) => (bytes < 1000 ? `${bytes} B` : formatInUnits(bytes, ["B", "kB", "MB", "GB", "TB"]));

/** @type {(metric: Metric, value: number, samples?: number) => string} */
export const formatAmount = (metric, value, samples = 0) =>
  isDuration(metric)
    ? roughMark(samples) + formatDuration(value)
    : estimateMark(isMetered(metric) && samples) + (data.metrics[metric].isBytes ? formatBytes : formatCount)(value);

/** @type {(metric: Metric, change: number, samples?: number) => string} */
export const formatChange = (metric, change, samples = 0) =>
  change
    ? `${isDuration(metric) ? roughMark(samples) : ""}${change > 0 ? "+" : "−"}${formatAmount(metric, Math.abs(change))}`
    : "0";

/**
 * A label's scopes, each with its "::", and then its own part.
 * @param {string} label
 */
export function partsOf(label) {
  const parts = [];
  let start = 0;
  for (let at = 0, depth = 0; at < label.length && (at > start || !/^operator\b/.test(label.slice(at))); at++) {
    depth += Number("<({[".includes(label[at])) - Number(">)}]".includes(label[at]));
    if (depth || !label.startsWith("::", at)) continue;
    parts.push(label.slice(start, at + 2));
    start = ++at + 1;
  }
  return [...parts, label.slice(start)];
}

/** @param {number} fn */
function inlinedMark(fn) {
  if (!hasFlag(fn, Flag.INLINED)) return "";
  return hasFlag(fn, Flag.HAS_REAL_COPY) ? " (partly inlined)" : " (inlined)";
}

/** @type {(fn: number) => string} in a comparison, of a function that ran in only one of the two runs */
const fateOf = (fn) => (hasFlag(fn, Flag.NEW) ? " new" : hasFlag(fn, Flag.GONE) ? " gone" : "");

/**
 * @param {number} fn
 * @param {string} [mark]
 */
export function nameElement(fn, mark = inlinedMark(fn)) {
  const parts = partsOf(data.functions.label[fn]).map((part, index, { length }) => {
    const made = element("span", { className: index < length - 1 ? "scope" : "own" }, part);
    made.style.order = String(length - index); // where a name has one line, the outermost scope is the first to go
    return made;
  });
  const name = element("span", { className: "name", title: wholeName(fn) }, ...parts);
  if (mark) name.append(element("span", { className: "mark" }, mark));
  if (fateOf(fn)) name.append(element("span", { className: "fate" }, fateOf(fn)));
  return name;
}

/** @type {(fn: number, line: number) => string} */
export const formatPlace = (fn, line) => (line ? `${data.functions.file[fn].split("/").pop()}:${line}` : "");
