// A log's figures over its spans.
import { data, isMetered } from "./data.js";
import { functionsOfSubjects, isBlockedRow } from "./figures.js";

/** @import { Metric, Span } from "./data.js" */
/** @import { View } from "./view.js" */

/**
 * @typedef {{ subject: number, value: Float64Array, samples: Float64Array }} Series By span. A subject of -1 is all the rest.
 */

export const THE_REST = -1;
const PLOTTED = 8;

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
  const subjects = (plot !== "cpus" && isMetered(plot) && rows.owner) || rows.subject;
  /** @type {Map<number, Map<number, number[]>>} */
  const all = new Map();
  rows.value.forEach((value, row) => {
    const { span } = origins[rows.origin[row]];
    if (!isKept[rows.origin[row]] || !spans[span].elapsed || (plot === "wait" && !isBlockedRow(data.profile, row))) return;
    const subject = functions ? functions[subjects[row]] : rows.subject[row];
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

/** @type {(span: Span) => boolean} whether its figures cover only some of its time */
export const isPartial = (span) => span.startsAfresh || span.wasPaused;
