// A function's source, with each line's figures.
import { data } from "./data.js";
import { byId, element, showText } from "./dom.js";
import { estimateMark, formatCount, formatPlace, metricTitle } from "./format.js";
import { linesOf } from "./relations.js";
import { fitColumns, shareCell, textCell } from "./table.js";

/** @import { Metric } from "./data.js" */
/** @import { Figures } from "./figures.js" */
/** @import { LineFigures } from "./relations.js" */

/** @typedef {{ heading: string, value: (line: LineFigures) => number, samples?: (line: LineFigures) => number,
 *   isTotal?: boolean, metric: Metric }} LineColumn */

const TAB_COLUMNS = 8;

/** @type {(metric: Metric) => LineColumn[]} the first says which line matters most */
function lineColumns(metric) {
  /** @type {LineColumn} */
  const calls = { heading: "Calls made", metric: "calls", value: (line) => line.calls };
  /** @type {LineColumn} */
  const executions = { heading: "Ran", metric: "calls", value: (line) => line.executions };
  if (metric === "calls") return [calls];
  if (metric === "instructions") return [{ heading: "Instructions", metric, value: (line) => line.instructions }, executions];
  /** @type {LineColumn} */
  const total = {
    heading: metricTitle(metric),
    metric,
    value: (line) => line.total,
    samples: (line) => line.totalSamples,
    isTotal: true,
  };
  if (metric !== "time") return [total, calls];
  return [
    { ...total, heading: "Total" },
    { heading: "Self", metric, value: (line) => line.self, samples: (line) => line.selfSamples },
    calls,
  ];
}

/** @type {(fn: number) => string} */
function sourceNote(fn) {
  if (!data.source) return "This page was made without source text.";
  if (data.source[fn]) return data.source[fn].isNewer ? "The file has changed since the run, so its lines may have moved." : "";
  return data.functions.file[fn]
    ? "The page lacks this source: the file was not found, or the function has too small a share."
    : "";
}

/** @type {(code: string) => HTMLTableCellElement} */
function codeCell(code) {
  const text = code.trimStart();
  const indent = code.slice(0, code.length - text.length);
  const cell = element("td", { className: "wide" }, element("span", { className: "indent" }, indent), text);
  cell.style.setProperty("--indent", String(indent.replaceAll("\t", " ".repeat(TAB_COLUMNS)).length));
  return cell;
}

/** @type {(figures: Figures, metric: Metric, fn: number) => void} */
export function showSource(figures, metric, fn) {
  const lines = linesOf(figures, metric, fn);
  const first = data.functions.line[fn];
  const text = data.source?.[fn]?.lines ?? [];
  const numbers = [...new Set([...text.map((_, index) => first + index), ...lines.keys()])].sort((a, b) => a - b);
  const columns = lineColumns(metric);
  const sums = columns.map((column) => [...lines.values()].reduce((sum, line) => sum + column.value(line), 0));
  /** @type {(number: number) => HTMLTableRowElement} */
  const row = (number) => {
    const line = lines.get(number);
    const cells = columns.map(({ metric: unit, value, samples, isTotal }, index) => {
      if (!line || !value(line)) return textCell();
      return index && !samples
        ? textCell(formatCount(value(line)))
        : shareCell(unit, value(line), samples?.(line) ?? 0, sums[index], estimateMark(Boolean(isTotal) && line.isEstimated));
    });
    const code = number ? (text[number - first] ?? "") : "(in no known line)";
    return element("tr", {}, ...cells, element("td", { className: "number" }, number ? String(number) : ""), codeCell(code));
  };
  /** @type {(title: string, className?: string) => HTMLTableCellElement} */
  const heading = (title, className = "") => element("th", { scope: "col", className }, title);
  const headings = [...columns.map((column) => heading(column.heading)), heading("Line", "number"), heading("Source", "wide")];
  const head = element("thead", {}, element("tr", {}, ...headings));
  const body = element("tbody", {}, ...numbers.map(row));
  showText("source-note", sourceNote(fn));
  byId("source").replaceChildren(...(numbers.some(Boolean) ? [element("table", {}, head, body)] : []));
  byId("source-place").textContent = formatPlace(fn, first);
  byId("source-section").hidden = !numbers.some(Boolean) && !sourceNote(fn);
  fitColumns(byId("source"));

  const weights = numbers.map((number) =>
    number && lines.has(number) ? columns[0].value(/** @type {LineFigures} */ (lines.get(number))) : 0,
  );
  const hottest = body.rows[weights.indexOf(weights.reduce((a, b) => Math.max(a, b), 0))];
  if (hottest && sums[0]) hottest.setAttribute("aria-current", "true");
  byId("source").scrollTop = hottest ? hottest.offsetTop - byId("source").clientHeight / 2 : 0;
}
