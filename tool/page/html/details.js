// The chosen function: its figures, its callers and its callees.
import { availableMetrics, data, Flag, hasFlag, hasTotals, isSampled, OUTSIDE, wholeName } from "./data.js";
import { byId, element, remembering, showList } from "./dom.js";
import { isTotalEstimated } from "./figures.js";
import {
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

/**
 * Of the optional metrics, it has only those of which the function has some.
 * @type {(figures: Figures, fn: number, title: string) => HTMLElement}
 */
function describeFigures(figures, fn, title) {
  /** @type {(lead: string, figure: string, trail?: string) => HTMLElement} */
  const item = (lead, figure, trail = "") => element("span", {}, `${lead} `, element("b", {}, figure), ` ${trail} `);
  /** @type {(word: string, metric: Metric, reach: "self" | "total") => HTMLElement} */
  const amount = (word, metric, reach) => {
    const {
      [reach]: { value, samples },
      whole,
    } = figures[metric];
    const mark = estimateMark(reach === "total" && isTotalEstimated(figures, metric, fn));
    return item(word, mark + formatAmount(metric, value[fn], samples[fn]), `(${formatShare(value[fn], whole)})`);
  };
  const calls = figures.calls.self.value[fn];
  const total = figures.profile.hasPartOfTime ? 0 : figures.time.total.value[fn]; // a part of the time says nothing of a call
  const items = title ? [element("b", {}, title)] : [];
  if (hasFlag(fn, Flag.COUNTED)) items.push(item("", formatCount(calls), calls === 1 ? "call" : "calls"));
  items.push(amount("self", "time", "self"), amount("total", "time", "total"));
  if (calls && total && hasFlag(fn, Flag.INSTRUMENTED) && !hasFlag(fn, Flag.INLINED))
    items.push(item("", estimateMark(isTotalEstimated(figures, "time", fn)) + formatDuration(total / calls), "a call"));
  for (const metric of availableMetrics()) {
    if (!data.metrics[metric].isOptional || !figures[metric].total.value[fn]) continue;
    if (!isSampled(metric)) items.push(amount(`self ${metricNoun(metric)}`, metric, "self"));
    items.push(amount(`total ${metricNoun(metric)}`, metric, "total"));
  }
  return element("span", {}, ...items);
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
  /** @type {(row: Relation) => boolean} */
  const isCounted = (row) => Boolean(row.calls || old.get(row.fn)?.calls);
  /** @type {(row: Relation) => HTMLTableCellElement} */
  const change = (row) => {
    const then = old.get(row.fn);
    if (metric !== shown) return isCounted(row) ? changeCell("calls", row.calls - (then?.calls ?? 0)) : textCell("–");
    const mark = estimateMark(row.isEstimated || Boolean(then?.isEstimated));
    return changeCell(shown, row.value - (then?.value ?? 0), Math.max(row.samples, then?.samples ?? 0), mark);
  };
  /** @type {(row: Relation) => string} */
  const places = (row) =>
    [...row.lines]
      .sort((a, b) => a - b)
      .map((line) => formatPlace(direction === "callers" ? row.fn : fn, line))
      .join(", ");
  /** @type {(row: Relation) => string} */
  const firstLine = ({ lines }) => (lines.size ? Math.min(...lines) + (lines.size > 1 ? ", …" : "") : "");
  /** @type {import("./table.js").Column<Relation>[]} */
  const columns = [
    { heading: direction === "callers" ? "Callers" : "Callees", className: "wide", cell: (row) => textCell(nameElement(row.fn)) },
    { heading: "Calls", cell: (row) => textCell(isCounted(row) ? formatCount(row.calls) : "–") },
    {
      heading: metricTitle(shown),
      cell: (row) =>
        row.value ? shareCell(shown, row.value, row.samples, after[shown].whole, estimateMark(row.isEstimated)) : textCell("–"),
    },
    earlier
      ? { heading: metric === shown ? "Change" : "Change in calls", cell: change }
      : { heading: "Line", cell: (row) => Object.assign(textCell(firstLine(row)), { title: places(row) }) },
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
    byId("details").hidden = byId("source-section").hidden = fn === undefined;
    if (fn === undefined) return;
    const { module, file, line, name } = data.functions;
    const [now, then] = [after, before].map((side) => side && relationsOf(side, relationMetric(metric), fn));
    if (!now) return;
    byId("details-name").replaceChildren(nameElement(fn));
    byId("details-place").textContent = [module[fn], file[fn] && `${file[fn]}:${line[fn]}`].filter(Boolean).join(" · ");
    byId("details-whole").hidden = !name[fn];
    byId("whole-name").textContent = wholeName(fn);
    byId("details-figures").replaceChildren(
      ...(before ? [describeFigures(before, fn, "Before: ")] : []),
      describeFigures(after, fn, before ? "After: " : ""),
    );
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
