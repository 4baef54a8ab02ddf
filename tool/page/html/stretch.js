// Narrows a profile to a stretch of the run, as --since and --until do, or to one slow call. Counts have no time, and stay whole.
import { data, NS_PER_TICK } from "./data.js";
import { noAmounts } from "./figures.js";

/** @import { Metric, Parts, Profile } from "./data.js" */
/** @import { Amounts } from "./figures.js" */

/** @typedef {{ since: number, until: number }} Stretch In ticks from the start of the run. */

const TICKS_PER_SECOND = 1e9 / NS_PER_TICK;

/** @type {(ticks: number) => string} as the commands take it */
export const secondsText = (ticks) => String(ticks / TICKS_PER_SECOND);

/** @type {(text: string) => Stretch | undefined} */
export function parseStretch(text) {
  const [since, until] = text.split("-").map((seconds) => Math.round(Number(seconds) * TICKS_PER_SECOND));
  return data.profile.timeline && since < until ? { since, until } : undefined;
}

/**
 * @template {Parts} Table
 * @param {Record<string, Table>} byMetric
 * @param {(parts: Table, sums: Amounts) => void} addKept adds to each row what is kept of its parts
 * @returns {Profile}
 */
function profileOfParts(byMetric, addKept) {
  const narrowed = { ...data.profile, hasPartOfTime: true };
  for (const [name, parts] of Object.entries(byMetric)) {
    const metric = /** @type {Metric} */ (name);
    const rows = data.profile[metric];
    const unit = data.metrics[metric].isDuration ? NS_PER_TICK : 1;
    const sums = noAmounts(rows.value.length);
    addKept(parts, sums);
    for (let row = 0; unit > 1 && row < sums.value.length; row++) sums.value[row] = Math.round(sums.value[row] * unit);
    narrowed[metric] = { ...rows, ...sums };
  }
  return narrowed;
}

/** @type {(stretch: Stretch) => Profile} */
export const profileOfStretch = ({ since, until }) =>
  profileOfParts(data.profile.timeline?.stamps ?? {}, ({ end, length, row, value, samples }, sums) => {
    for (let i = 0; i < row.length; i++) {
      const start = end[i] - length[i];
      if (start >= until || end[i] < since) continue;
      const share = start >= since && end[i] <= until ? 1 : (Math.min(end[i], until) - Math.max(start, since)) / length[i];
      sums.value[row[i]] += value[i] * share;
      sums.samples[row[i]] += share < 1 ? Math.round(samples[i] * share) : samples[i];
    }
  });

/** @type {(index: number) => Profile} */
export const profileOfCall = (index) =>
  profileOfParts(data.profile.timeline?.sightings ?? {}, ({ call, row, value, samples }, sums) => {
    for (let i = call.indexOf(index); call[i] === index; i++) {
      sums.value[row[i]] += value[i];
      sums.samples[row[i]] += samples[i];
    }
  });
