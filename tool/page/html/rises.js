// What sets one range of a log apart from the rest.
import { data, Flag, hasFlag, isSampled } from "./data.js";
import { passesFilter, sumsOf } from "./figures.js";
import { isPartial } from "./series.js";

/** @import { Sums } from "./figures.js" */
/** @import { View } from "./view.js" */

/** @typedef {{ fn: number, inside: number, outside: number, samples: number }} Rise Both are rates, per nanosecond. */

const MOST_RISES = 4;
const MOST_COMPARED_RISES = 100;
/** The evidence that is asked for aims at no more than one false rise in so many ranges of a steady program. */
const RANGES_PER_FALSE_RISE = 1000;

/**
 * The logarithm of how much likelier it is that two counts of events came at two rates than at one.
 * @type {(inside: number, outside: number, shareOfTime: number) => number}
 */
function evidenceOfChange(inside, outside, shareOfTime) {
  /** @type {(count: number, share: number) => number} */
  const term = (count, share) => count && count * Math.log(count / (share * (inside + outside)));
  return term(inside, shareOfTime) + term(outside, 1 - shareOfTime);
}

/** @type {(sums: Sums, fn: number) => Set<number>} the other functions on the heaviest of its stacks */
function callersOnHeaviestStack({ under }, fn) {
  const { parent, function: functions } = data.profile.nodes;
  const callers = new Set();
  let heaviest = 0;
  for (let node = functions.indexOf(fn, 1); node > 0; node = functions.indexOf(fn, node + 1))
    if (!heaviest || under.value[node] > under.value[heaviest]) heaviest = node;
  for (let node = parent[heaviest]; node; node = parent[node]) callers.add(functions[node]);
  callers.delete(fn);
  return callers;
}

/**
 * A cause's callers and its shared helpers rise by as much as it does, so a rise counts for more the less the function does
 * at other times.
 * @type {(rise: Rise) => number}
 */
const weightOfRise = ({ inside, outside }) => (inside - outside) ** 2 / inside;

/**
 * Whether one rise accounts for much of another on its stack. A shared helper's does not, since it has other work elsewhere.
 * @type {(cause: Rise, other: Rise) => boolean}
 */
const explainsRise = (cause, other) =>
  3 * (cause.inside - cause.outside) > other.inside - other.outside &&
  cause.outside / cause.inside < other.outside / other.inside + 0.02;

/**
 * The program's own functions, if any has risen; and of a chain that rose together, the innermost that is no shared helper.
 * @type {(rises: Rise[], sums: Sums) => Rise[]}
 */
function likeliestCauses(rises, sums) {
  const own = rises.filter(({ fn }) => hasFlag(fn, Flag.OWN));
  const ranked = (own.length ? own : rises).toSorted((a, b) => weightOfRise(b) - weightOfRise(a)).slice(0, MOST_COMPARED_RISES);
  const callers = new Map(ranked.map((rise) => [rise, callersOnHeaviestStack(sums, rise.fn)]));
  /** @type {(outer: Rise, inner: Rise) => boolean} */
  const leadsTo = (outer, inner) => !!callers.get(inner)?.has(outer.fn);
  const innermost = ranked.filter((outer) => !ranked.some((inner) => leadsTo(outer, inner) && explainsRise(inner, outer)));
  const unshared = innermost.filter((inner) => !innermost.some((outer) => leadsTo(outer, inner) && explainsRise(outer, inner)));
  const causes = unshared.length ? unshared : ranked; // in a mutual recursion, each explains the other
  return causes.filter((rise) => weightOfRise(rise) > 0.6 * weightOfRise(causes[0])).slice(0, MOST_RISES);
}

/**
 * The functions whose total is higher in the range than in the rest of the log, by more than chance explains. Partial spans
 * are left out of both.
 * @type {(view: View) => Rise[]}
 */
export function risesOf({ filter, metric, seen }) {
  const { spans, origins } = data.profile;
  const [here, elsewhere] = [true, false].map((isHere) => {
    const counts = spans.map(
      (span, i) => span.elapsed > 0 && !isPartial(span) && (i >= filter.firstSpan && i <= filter.lastSpan) === isHere,
    );
    const isKept = origins.map(
      (origin) => counts[origin.span] && passesFilter(origin, { ...filter, firstSpan: 0, lastSpan: Infinity }),
    );
    const length = spans.reduce((sum, span, i) => sum + (counts[i] ? span.elapsed : 0), 0);
    const sums = sumsOf(data.profile, metric, isKept);
    const { value, samples } = sums.total;
    return { sums, length, value, samples, events: isSampled(metric) && sums.samples ? samples : value };
  });
  if (!here.length || !elsewhere.length) return [];
  const shareOfTime = here.length / (here.length + elsewhere.length);
  const leastEvidence = Math.log(RANGES_PER_FALSE_RISE * seen.length);
  const rises = seen
    .map((fn) => ({
      fn,
      inside: here.value[fn] / here.length,
      outside: elsewhere.value[fn] / elsewhere.length,
      samples: here.samples[fn],
    }))
    .filter(({ inside, outside }) => inside > 1.5 * outside && (inside - outside) * here.length > 0.02 * here.sums.whole)
    .filter(({ fn }) => evidenceOfChange(here.events[fn], elsewhere.events[fn], shareOfTime) > leastEvidence);
  return likeliestCauses(rises, here.sums);
}
