// A log's figures over its spans, and what sets one range of them apart.
import { data } from "./data.js";
import { figuresOf, functionsOfSubjects, isBlockedRow } from "./figures.js";

/** @import { Metric } from "./data.js" */
/** @import { View } from "./view.js" */

/**
 * @typedef {{ subject: number, value: Float64Array, samples: Float64Array }} Series By span. A subject of -1 is all the rest.
 * @typedef {{ fn: number, inside: number, outside: number, samples: number }} Rise Both are rates, per nanosecond.
 */

export const THE_REST = -1;
const PLOTTED = 8;
const MOST_RISES = 4;

/**
 * Those that lead in the picked range, and then those with the highest peaks, so that a brief burst has a colour too.
 * @param {View} view
 * @param {Metric | "cpus"} plot
 * @param {boolean[]} isKept by origin, whatever the range
 * @returns {Series[]}
 */
export function seriesOf({ filter }, plot, isKept) {
  const { spans, origins, [plot]: rows } = data.profile;
  const functions = plot === "cpus" ? null : functionsOfSubjects(data.profile, plot);
  /** @type {Map<number, Map<number, number[]>>} */
  const all = new Map();
  rows.value.forEach((value, row) => {
    const { span } = origins[rows.origin[row]];
    if (!isKept[rows.origin[row]] || !spans[span].elapsed || (plot === "wait" && !isBlockedRow(data.profile, row))) return;
    const subject = functions ? functions[rows.subject[row]] : rows.subject[row];
    const bySpan = all.get(subject) ?? new Map();
    const [sum, samples] = bySpan.get(span) ?? [0, 0];
    all.set(subject, bySpan.set(span, [sum + value, samples + rows.samples[row]]));
  });
  const ranked = [...all].map(([subject, bySpan]) => {
    let [picked, peak] = [0, 0];
    for (const [span, [value]] of bySpan) {
      picked += span >= filter.firstSpan && span <= filter.lastSpan ? value : 0;
      peak = Math.max(peak, value / spans[span].elapsed);
    }
    return { subject, picked, peak };
  });
  const leaders = ranked.toSorted((a, b) => b.picked - a.picked).slice(0, PLOTTED / 2);
  const shown = [...new Set([...leaders, ...ranked.toSorted((a, b) => b.peak - a.peak)].map((each) => each.subject))].slice(
    0,
    PLOTTED,
  );
  const series = [...shown.sort((a, b) => a - b), THE_REST].map((subject) => ({
    subject,
    value: new Float64Array(spans.length),
    samples: new Float64Array(spans.length),
  }));
  for (const [subject, bySpan] of all) {
    const target = series[shown.includes(subject) ? shown.indexOf(subject) : shown.length];
    for (const [span, [value, samples]] of bySpan) {
      target.value[span] += value;
      target.samples[span] += samples;
    }
  }
  return all.size > shown.length ? series : series.slice(0, -1);
}

/** @type {(first: number, last: number) => number} */
export const elapsedIn = (first, last) => data.profile.spans.slice(first, last + 1).reduce((sum, span) => sum + span.elapsed, 0);

/**
 * The functions whose total is higher in the range than in the rest of the log. A cause's callers and its shared helpers
 * rise by as much as it does, so a rise counts for more the less the function does at other times.
 * @type {(view: View) => Rise[]}
 */
export function risesOf({ filter, metric, after, seen }) {
  const firstTimed = data.profile.spans[0].elapsed ? 0 : 1;
  const length = elapsedIn(filter.firstSpan, filter.lastSpan);
  const otherLength = elapsedIn(0, Infinity) - length;
  if (!length || !otherLength) return [];
  const always = figuresOf(data.profile, { ...filter, firstSpan: firstTimed, lastSpan: Infinity })[metric].total.value;
  const {
    total: { value, samples },
    whole,
  } = after[metric];
  /** @type {(rise: Rise) => number} */
  const weight = ({ inside, outside }) => (inside - outside) ** 2 / inside;
  return seen
    .map((fn) => ({
      fn,
      inside: value[fn] / length,
      outside: Math.max(0, always[fn] - value[fn]) / otherLength,
      samples: samples[fn],
    }))
    .filter(({ inside, outside }) => inside > 1.5 * outside && (inside - outside) * length > 0.02 * whole)
    .sort((a, b) => weight(b) - weight(a))
    .filter((rise, _, all) => weight(rise) > 0.6 * weight(all[0]))
    .slice(0, MOST_RISES);
}
