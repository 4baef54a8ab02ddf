// Finds functions by what was typed: a part of a name, or a pattern as the commands take it.
import { data, hasTotals, wholeName } from "./data.js";
import { partsOf } from "./format.js";

/** @import { Metric } from "./data.js" */
/** @import { Figures } from "./figures.js" */

/** @type {{ labels: string[], names: string[] } | undefined} */
let lowered;

/** @type {(text: string) => string} without what people write in several ways in a type, or leave out */
const squeezed = (text) => text.replace(/\bstd::|\(anonymous namespace\)::|\s/g, "").replaceAll("…", "...");

/**
 * A shell pattern's stars become the gaps between parts that are sought in order, which takes linear time.
 * A pattern may leave out scopes, a return type and parameters.
 * @param {string} pattern
 * @returns {(text: string) => boolean}
 */
function patternTest(pattern) {
  /** @type {(part: string) => string} */
  const translate = (part) =>
    part.replace(/\[(!?)(\w[\w-]*)\]|[^\w ]/g, (all, not, set) =>
      set ? `[${not ? "^" : ""}${set}]` : all === "?" ? "." : `\\${all}`,
    );
  const parts = pattern.split("*").map((part, i, all) => {
    const [start, end] = [i === 0 ? "(?:^| |::)" : "", i === all.length - 1 ? "(?=$|[(<]| \\[)" : ""];
    return new RegExp(start + translate(part) + end, "g");
  });
  return (text) => {
    for (let i = 0, from = 0; i < parts.length; from = parts[i++].lastIndex) {
      parts[i].lastIndex = from;
      if (!parts[i].test(text)) return false;
    }
    return true;
  };
}

/**
 * @param {string} wanted
 * @returns {(text: string) => boolean}
 */
function testFor(wanted) {
  try {
    const fitsPattern = /[*?[]/.test(wanted) ? patternTest(wanted) : () => false;
    return (text) => text.includes(wanted) || fitsPattern(text);
  } catch {
    return (text) => text.includes(wanted); // a range such as [z-a] is no pattern
  }
}

/**
 * Returns each function's rank: 1 for the exact name, 2 for its label, 3 for its types alone, and 0 for no match.
 * @param {string} query
 */
export function findMatches(query) {
  const wanted = query
    .trim()
    .toLowerCase()
    .replace(/ \((partly )?inlined\)$/, "");
  const ranks = new Uint8Array(data.functions.label.length);
  if (!wanted) return ranks;
  lowered ??= {
    labels: data.functions.label.map((label) => label.toLowerCase()),
    names: data.functions.name.map((rest, fn) => rest && wholeName(fn).toLowerCase()),
  };
  const { labels, names } = lowered;
  const fitsAsTyped = testFor(wanted);
  const asType = /[<,(&]/.test(wanted) ? squeezed(wanted) : "";
  /** @type {(text: string) => boolean} */
  const fits = (text) => fitsAsTyped(text) || (asType !== "" && /[<(]/.test(text) && squeezed(text).includes(asType));
  /** @type {(label: string) => boolean} */
  const isExact = (label) => {
    const start = label.lastIndexOf(wanted);
    const next = label[start + wanted.length];
    const isWhole = start >= 0 && (!start || label[start - 1] === ":") && (!next || "(< ".includes(next));
    if (!isWhole) return false;
    const ownStart = partsOf(label).slice(0, -1).join("").length;
    return start <= ownStart && start + wanted.length > ownStart;
  };
  for (let fn = 1; fn < labels.length; fn++)
    if (fits(labels[fn])) ranks[fn] = isExact(labels[fn]) ? 1 : 2;
    else if (names[fn] && fits(names[fn])) ranks[fn] = names[fn] === wanted ? 1 : 3;
  return ranks;
}

/**
 * What the functions have together, with their callees where the metric has totals. It goes by the profile's own
 * stacks, so folding the flame graph does not change it.
 * @type {(figures: Figures, metric: Metric, functions: number[]) => number}
 */
export function amountOfAll(figures, metric, functions) {
  const { nodes } = figures.profile;
  const { self, atTop } = figures[metric];
  if (!hasTotals(metric)) return functions.reduce((sum, fn) => sum + self.value[fn], 0);
  const isWanted = new Uint8Array(data.functions.label.length);
  const isInside = new Uint8Array(nodes.parent.length);
  let sum = 0;
  for (const fn of functions) isWanted[fn] = 1;
  for (let node = 1; node < isInside.length; node++) {
    isInside[node] = isWanted[nodes.function[node]] | isInside[nodes.parent[node]];
    sum += isInside[node] * atTop.value[node];
  }
  return sum;
}
