// Finds functions by what was typed: a part of a name, or a pattern as the commands take it.
import { data } from "./data.js";
import { ownStart } from "./format.js";

/** @type {{ labels: string[], names: string[] } | undefined} */
let lowered;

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
  const wanted = query.trim().toLowerCase();
  const ranks = new Uint8Array(data.functions.label.length);
  if (!wanted) return ranks;
  lowered ??= {
    labels: data.functions.label.map((label) => label.toLowerCase()),
    names: data.functions.name.map((name) => name.toLowerCase()),
  };
  const { labels, names } = lowered;
  const fits = testFor(wanted);
  /** @type {(label: string) => boolean} */
  const isExact = (label) => {
    const start = label.lastIndexOf(wanted);
    const next = label[start + wanted.length];
    const isWhole = start >= 0 && (!start || label[start - 1] === ":") && (!next || "(< ".includes(next));
    return isWhole && start <= ownStart(label) && start + wanted.length > ownStart(label);
  };
  for (let fn = 1; fn < labels.length; fn++)
    if (fits(labels[fn])) ranks[fn] = isExact(labels[fn]) ? 1 : 2;
    else if (names[fn] && fits(names[fn])) ranks[fn] = names[fn] === wanted ? 1 : 3;
  return ranks;
}
