// The chosen function: its figures, its callers and its callees.
import { availableMetrics, data, Flag, hasFlag, hasTotals, isSampled, OUTSIDE, wholeName } from "./data.js";
import { byId, remembering, showList } from "./dom.js";
import { isTotalEstimated } from "./figures.js";
import {
  countOf,
  estimateMark,
  formatAmount,
  formatCount,
  formatDuration,
  formatPlace,
  formatShare,
  metricNoun,
  metricTitle,
  nameElement,
} from "./format.js";
import { chooseFunction } from "./function_list.js";
import { relationsOf } from "./relations.js";
import { showSource } from "./source.js";
import { changeCell, shareCell, showTable, textCell } from "./table.js";

/** @import { Metric } from "./data.js" */
/** @import { Figures } from "./figures.js" */
/** @import { Relation } from "./relations.js" */

/** @type {(figures: Figures, fn: number) => string} */
function describeFigures(figures, fn) {
  /** @type {(word: string, metric: Metric, reach: "self" | "total") => string} */
  const phrase = (word, metric, reach) => {
    const {
      [reach]: { value, samples },
      whole,
    } = figures[metric];
    const mark = estimateMark(reach === "total" && isTotalEstimated(figures, metric, fn));
    return `${word} ${mark}${formatAmount(metric, value[fn], samples[fn])} (${formatShare(value[fn], whole)})`;
  };
  const calls = figures.calls.self.value[fn];
  const total = figures.profile.hasPartOfTime ? 0 : figures.time.total.value[fn]; // a part of the time says nothing of a call
  const hasTimePerCall = calls && total && hasFlag(fn, Flag.INSTRUMENTED) && !hasFlag(fn, Flag.INLINED);
  return [
    hasFlag(fn, Flag.COUNTED) && countOf(calls, "call"),
    phrase("self", "time", "self"),
    phrase("total", "time", "total"),
    hasTimePerCall && `${formatDuration(total / calls)} a call`,
    ...availableMetrics()
      .filter((metric) => data.metrics[metric].isOptional)
      .flatMap((metric) =>
        isSampled(metric)
          ? [phrase(metricNoun(metric), metric, "total")]
          : [phrase(metricNoun(metric), metric, "self"), phrase(`total ${metricNoun(metric)}`, metric, "total")],
      ),
  ]
    .filter(Boolean)
    .join(" · ");
}

/** @type {(metric: Metric) => Metric} the one that stands beside the calls of callers and callees */
const relationMetric = (metric) => (hasTotals(metric) ? metric : "time");

/**
 * @param {"callers" | "callees"} direction
 * @param {{ after: Figures, metric: Metric, fn: number }} subject
 * @param {Relation[]} rows
 * @param {Relation[] | undefined} earlier
 */
function showRelations(direction, { after, metric, fn }, rows, earlier) {
  const shown = relationMetric(metric);
  const old = new Map(earlier?.map((row) => [row.fn, row]));
  const present = new Set(rows.map((row) => row.fn));
  const gone = (earlier ?? []).filter((row) => !present.has(row.fn)).map((row) => ({ ...row, calls: 0, value: 0, samples: 0 }));
  /** @type {(row: Relation) => string} */
  const places = (row) =>
    [...row.lines]
      .sort((a, b) => a - b)
      .map((line) => formatPlace(direction === "callers" ? row.fn : fn, line))
      .join(", ");
  /** @type {import("./table.js").Column<Relation>[]} */
  const columns = [
    { heading: direction === "callers" ? "Callers" : "Callees", className: "wide", cell: (row) => textCell(nameElement(row.fn)) },
    { heading: "Calls", cell: (row) => textCell(row.calls ? formatCount(row.calls) : "–") },
    {
      heading: metricTitle(shown),
      cell: (row) =>
        row.value ? shareCell(shown, row.value, row.samples, after[shown].whole, estimateMark(row.isEstimated)) : textCell("–"),
    },
    earlier
      ? {
          heading: metric === shown ? "Change" : "Change in calls",
          cell: (row) =>
            metric === shown
              ? changeCell(shown, row.value - (old.get(row.fn)?.value ?? 0), row.samples)
              : changeCell("calls", row.calls - (old.get(row.fn)?.calls ?? 0)),
        }
      : {
          heading: "At",
          cell: (row) => Object.assign(textCell(places(row).replace(/,.*/, "…")), { title: places(row) }),
        },
  ];
  const sorted = [...rows, ...gone].sort(
    (a, b) => (metric === "calls" ? b.calls - a.calls : b.value - a.value) || b.calls - a.calls,
  );
  /** @type {(row: Relation) => void} */
  const choose = (row) => {
    if (row.fn === OUTSIDE) return;
    chooseFunction(row.fn);
    byId("details-name").focus({ preventScroll: true });
  };
  showTable(byId(direction), { columns, rows: sorted, choose });
}

export const showDetails = remembering(
  /** @type {(after: Figures, before: Figures | undefined, metric: Metric, fn: number | undefined) => void} */
  (after, before, metric, fn) => {
    byId("details").hidden = fn === undefined;
    if (fn === undefined) return;
    const { module, file, line, name } = data.functions;
    const [now, then] = [after, before].map((side) => side && relationsOf(side, relationMetric(metric), fn));
    if (!now) return;
    byId("details-name").replaceChildren(nameElement(fn));
    byId("details-place").textContent = [module[fn], file[fn] && `${file[fn]}:${line[fn]}`].filter(Boolean).join(" · ");
    byId("details-whole").hidden = !name[fn];
    byId("whole-name").textContent = wholeName(fn);
    byId("details-figures").textContent = describeFigures(after, fn) + (before ? `. Before: ${describeFigures(before, fn)}` : "");
    showRelations("callers", { after, metric, fn }, now.callers, then?.callers);
    showRelations("callees", { after, metric, fn }, now.callees, then?.callees);
    showList(
      "details-notes",
      [
        now.callers.some((row) => row.fn === OUTSIDE)
          ? "<outside> is any caller that is not instrumented. The calls are counted there, and their time stands with the caller that was sampled."
          : "",
        now.isRecursive
          ? "It is recursive. Its time stands with the caller of the outermost call, and its callees' times overlap."
          : "",
      ].filter(Boolean),
    );
    showSource(after, metric, fn);
  },
);
