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
 * Where a label's own part starts, after its last scope.
 * @param {string} label
 */
export function ownStart(label) {
  let start = 0;
  for (let at = 0, depth = 0; at < label.length && label[at] !== "…" && (depth || !label.startsWith("operator", at)); at++) {
    depth += Number("<({[".includes(label[at])) - Number(">)}]".includes(label[at]));
    if (!depth && label.startsWith("::", at)) start = at + 2;
  }
  return start;
}

/** @param {number} fn */
function inlinedMark(fn) {
  if (!hasFlag(fn, Flag.INLINED)) return "";
  return hasFlag(fn, Flag.HAS_REAL_COPY) ? " (partly inlined)" : " (inlined)";
}

/**
 * @param {number} fn
 * @param {string} [mark]
 */
export function nameElement(fn, mark = inlinedMark(fn)) {
  const label = data.functions.label[fn];
  const start = ownStart(label);
  const name = element(
    "span",
    { className: "name", title: wholeName(fn) },
    element("span", { className: "own" }, label.slice(start)),
  );
  if (start) name.prepend(element("span", { className: "scope" }, element("bdi", { dir: "ltr" }, label.slice(0, start))));
  if (mark) name.append(element("span", { className: "mark" }, mark));
  return name;
}

/** @type {(fn: number, line: number) => string} */
export const formatPlace = (fn, line) => (line ? `${data.functions.file[fn].split("/").pop()}:${line}` : "");
