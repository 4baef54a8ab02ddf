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
    let from = 0;
    return parts.every((part) => {
      part.lastIndex = from;
      const isFound = part.test(text);
      from = part.lastIndex;
      return isFound;
    });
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
 * Returns each match with its rank: 0 for the exact name, 1 for its label, and 2 for its types alone.
 * @param {string} query
 * @returns {Map<number, number>}
 */
export function findMatches(query) {
  const wanted = query.trim().toLowerCase();
  const ranks = new Map();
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
    const rest = label.slice(start + wanted.length);
    return (
      start >= 0 &&
      (!start || label[start - 1] === ":") &&
      start <= ownStart(label) &&
      /^($|[(<]| \[)/.test(rest) &&
      !rest.includes(">::")
    );
  };
  for (let fn = 1; fn < labels.length; fn++)
    if (fits(labels[fn])) ranks.set(fn, isExact(labels[fn]) ? 0 : 1);
    else if (names[fn] && fits(names[fn])) ranks.set(fn, names[fn] === wanted ? 0 : 2);
  return ranks;
}
