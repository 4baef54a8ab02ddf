// The table of functions.
import { data, Flag, hasFlag, hasTotals, isMetered, isSampled } from "./data.js";
import { byId, element, remembering } from "./dom.js";
import { isTotalEstimated } from "./figures.js";
import { estimateMark, formatAmount, formatCount, metricTitle, nameElement } from "./format.js";
import { state, update } from "./state.js";
import { changeCell, shareCell, showTable, textCell } from "./table.js";

/** @import { Metric } from "./data.js" */
/** @import { Figures } from "./figures.js" */
/** @import { View } from "./view.js" */
/** @typedef {import("./table.js").Column<number> & { key: string, value: (fn: number) => number | string }} FunctionColumn */

/** @type {(figures: Figures, metric: Metric, reach: "self" | "total", heading: string) => FunctionColumn} */
function figureColumn(figures, metric, reach, heading) {
  const {
    [reach]: { value, samples },
    whole,
  } = figures[metric];
  /** @type {(fn: number) => HTMLTableCellElement} */
  const cell = (fn) => {
    if (metric === "calls") return textCell(hasFlag(fn, Flag.COUNTED) ? formatCount(value[fn]) : "–");
    if (metric === "instructions" && !value[fn]) return textCell("–");
    const mark = estimateMark(reach === "total" && isTotalEstimated(figures, metric, fn));
    return shareCell(metric, value[fn], samples[fn], whole, mark);
  };
  return { heading, key: `${metric}.${reach}`, cell, value: (fn) => value[fn] };
}

/** @type {(metric: Metric, fn: number) => boolean} false where a run has no count for a function that ran in it */
const isChangeKnown = (metric, fn) =>
  isSampled(metric) || !hasFlag(fn, metric === "calls" ? Flag.LACKS_CALLS : Flag.LACKS_INSTRUCTIONS);

/** @type {(after: Figures, before: Figures, metric: Metric) => FunctionColumn[]} */
function comparisonColumns(after, before, metric) {
  const reach = isSampled(metric) && metric !== "time" ? "total" : "self";
  /** @type {(each: "self" | "total") => string} */
  const title = (each) => (!hasTotals(metric) ? metricTitle(metric) : each === "self" ? "Self" : "Total");
  /** @type {(each: "self" | "total", fn: number, ...sides: Figures[]) => string} */
  const mark = (each, fn, ...sides) => estimateMark(each === "total" && sides.some((side) => isTotalEstimated(side, metric, fn)));
  /** @type {(each: "self" | "total") => FunctionColumn} */
  const change = (each) => {
    const [now, then] = [after[metric][each], before[metric][each]];
    /** @type {(fn: number) => boolean} */
    const isKnown = (fn) => isChangeKnown(metric, fn) || (each === "total" && now.value[fn] > 0 && then.value[fn] > 0);
    return {
      heading: `${title(each)} change`,
      key: `change.${each}`,
      cell: (fn) =>
        isKnown(fn)
          ? changeCell(
              metric,
              now.value[fn] - then.value[fn],
              Math.max(now.samples[fn], then.samples[fn]),
              mark(each, fn, after, before) ||
                estimateMark(data.metrics[metric].isMetered && now.samples[fn] + then.samples[fn] > 0),
            )
          : textCell("–"),
      value: (fn) => (isKnown(fn) ? Math.abs(now.value[fn] - then.value[fn]) : -1),
    };
  };
  /** @type {(figures: Figures, key: string) => FunctionColumn} */
  const side = (figures, key) => {
    const { value, samples } = figures[metric][reach];
    return {
      heading: `${title(reach)} ${key}`,
      key,
      cell: (fn) =>
        textCell(
          value[fn] || isChangeKnown(metric, fn) ? mark(reach, fn, figures) + formatAmount(metric, value[fn], samples[fn]) : "–",
        ),
      value: (fn) => value[fn],
    };
  };
  const total = reach === "self" && hasTotals(metric) ? [change("total")] : [];
  return [change(reach), ...total, side(before, "before"), side(after, "after")];
}

/**
 * The module of a function that is not instrumented stands beside its name, and so takes no column.
 * @param {number} fn
 */
function nameCell(fn) {
  const name = nameElement(fn);
  if (!hasFlag(fn, Flag.INSTRUMENTED)) name.dataset.module = data.functions.module[fn];
  return textCell(name);
}

/** @type {(after: Figures, before: Figures | undefined, metric: Metric) => FunctionColumn[]} the first is the metric's own */
function figureColumns(after, before, metric) {
  if (before) return comparisonColumns(after, before, metric);
  const own =
    metric === "time" || isMetered(metric)
      ? [figureColumn(after, metric, "self", "Self"), figureColumn(after, metric, "total", "Total")]
      : [figureColumn(after, metric, isSampled(metric) ? "total" : "self", metricTitle(metric))];
  if (hasTotals(metric) && !isSampled(metric)) own.push(figureColumn(after, metric, "total", "Total"));
  if (metric === "wait" && after.busyWait.whole < after.wait.whole)
    own.unshift({ ...figureColumn({ ...after, wait: after.busyWait }, metric, "total", "Held up"), key: "busy" });
  const others = [figureColumn(after, "calls", "self", "Calls"), figureColumn(after, "time", "self", "Self time")];
  return [...own, ...others.filter(({ key }) => key !== own[0].key)];
}

const sortedFor = remembering(
  /** @type {(seen: number[], after: Figures, before: Figures | undefined, metric: Metric, sort: string) =>
   *    { columns: FunctionColumn[], rows: number[], key: string, isDescending: boolean }} */
  (seen, after, before, metric, sort) => {
    const { label } = data.functions;
    /** @type {FunctionColumn[]} */
    const columns = [
      {
        heading: "Function",
        key: "name",
        className: "wide",
        cell: nameCell,
        value: (fn) => label[fn].toLowerCase(),
      },
      ...figureColumns(after, before, metric),
    ];
    const { key, value } = columns.find((column) => column.key === sort.replace(/^-/, "")) ?? columns[1];
    const isDescending = (typeof value(0) === "number") !== (sort === `-${key}`);
    const values = label.map((_, fn) => value(fn));
    const [total, calls] = [after.time.total.value, after.calls.self.value];
    const rows = seen.toSorted(
      (a, b) =>
        (isDescending ? -1 : 1) * (Number(values[a] > values[b]) - Number(values[a] < values[b])) ||
        total[b] - total[a] ||
        calls[b] - calls[a],
    );
    return { columns, rows, key, isDescending };
  },
);

const listedFor = remembering(
  /** @type {(rows: number[], matches: Uint8Array, isSearching: boolean) => number[]} */
  (rows, matches, isSearching) => {
    /** @type {number[][]} */
    const byRank = [[], [], []];
    if (!isSearching) return rows;
    for (const fn of rows) if (matches[fn]) byRank[matches[fn] - 1].push(fn);
    return byRank[0].concat(byRank[1], byRank[2]);
  },
);

/** @type {(view: View) => number[]} in the table's order; with a search, the exact names first */
export const listedFunctions = ({ seen, after, before, metric, matches }) =>
  listedFor(sortedFor(seen, after, before, metric, state.sort).rows, matches, state.search.trim() !== "");

/** @type {(view: View) => number | undefined} the one that the address names, or else the first of the program's own */
export function chosenFunction(view) {
  const listed = listedFunctions(view);
  const named = Number(state.fn);
  if (Number.isInteger(named) && named > 0 && named < data.functions.label.length) return named;
  return listed.slice(0, 20).find((fn) => state.search || hasFlag(fn, Flag.OWN)) ?? listed[0];
}

/** @param {number} fn */
export function chooseFunction(fn) {
  update({ fn: String(fn) });
  const { top, bottom } = byId("details").getBoundingClientRect();
  // Firefox repeats a scrollIntoView some frames later, which would undo any scrolling meanwhile.
  if (top < 0 || top > innerHeight - 200) scrollBy(0, top < 0 ? top : Math.max(0, Math.min(top, bottom - innerHeight)));
}

const drawList = remembering(
  /** @type {(rows: number[], sorted: ReturnType<typeof sortedFor>) => void} */
  (rows, { columns, key, isDescending }) => {
    /** @type {(next: string) => void} */
    const change = (next) => update({ sort: next === key && !state.sort.startsWith("-") ? `-${next}` : next });
    showTable(byId("functions"), { columns, rows, choose: chooseFunction, sort: { key, isDescending, change } });
    byId("functions").scrollTop = 0;
    if (!rows.length) byId("functions").append(element("p", { className: "empty" }, "No function matches."));
  },
);

/** @param {View} view */
export function showFunctionList(view) {
  const rows = listedFunctions(view);
  const chosen = chosenFunction(view);
  drawList(rows, sortedFor(view.seen, view.after, view.before, view.metric, state.sort));
  byId("functions")
    .querySelectorAll("tbody tr")
    .forEach((row, index) => row.setAttribute("aria-current", String(rows[index] === chosen)));
  /** @type {(metric: Metric) => boolean} */
  const hasEstimates = (metric) => view.sides.some((side) => side[metric].estimates.some(Boolean));
  byId("marks").textContent = [
    `~ rests on fewer than ${data.enoughSamples} samples`,
    isMetered(view.metric) && "? is estimated from a sample of stacks; Self takes in what libraries do for a function",
    view.metric !== "time" && hasEstimates(view.metric)
      ? "? is estimated: it is shared out among several callers"
      : hasEstimates("time") && "? is estimated from the counts of tail calls",
    view.before && !isSampled(view.metric) && "– was not counted",
  ]
    .filter(Boolean)
    .join("; ");
}
