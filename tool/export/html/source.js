// A function's source, with each line's figures.
import { data } from "./data.js";
import { byId, element, showText } from "./dom.js";
import { formatCount, metricTitle } from "./format.js";
import { linesOf } from "./relations.js";
import { shareCell, textCell } from "./table.js";

/** @import { Metric } from "./data.js" */
/** @import { Figures } from "./figures.js" */
/** @import { LineFigures } from "./relations.js" */

/** @typedef {{ heading: string, value: (line: LineFigures) => number, samples?: (line: LineFigures) => number, metric: Metric }} LineColumn */

/** @type {(metric: Metric) => LineColumn[]} the first says which line matters most */
function lineColumns(metric) {
  /** @type {LineColumn} */
  const calls = { heading: "Calls made", metric: "calls", value: (line) => line.calls };
  /** @type {LineColumn} */
  const executions = { heading: "Ran", metric: "calls", value: (line) => line.executions };
  if (metric === "calls") return [calls];
  if (metric === "instructions") return [{ heading: "Instructions", metric, value: (line) => line.instructions }, executions];
  /** @type {LineColumn} */
  const total = { heading: metricTitle(metric), metric, value: (line) => line.total, samples: (line) => line.totalSamples };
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
    const cells = columns.map(({ metric: unit, value, samples }, index) => {
      if (!line || !value(line)) return textCell();
      return index && !samples
        ? textCell(formatCount(value(line)))
        : shareCell(unit, value(line), samples?.(line) ?? 0, sums[index]);
    });
    const code = number ? (text[number - first] ?? "") : "(in no known line)";
    return element("tr", {}, ...cells, textCell(number ? String(number) : ""), element("td", { className: "code" }, code));
  };
  const headings = [...columns.map((column) => column.heading), "Line"].map((heading) =>
    element("th", { scope: "col" }, heading),
  );
  const head = element("thead", {}, element("tr", {}, ...headings, element("th", { scope: "col", className: "code" }, "Source")));
  const body = element("tbody", {}, ...numbers.map(row));
  showText("source-note", sourceNote(fn));
  byId("source").replaceChildren(...(numbers.some(Boolean) ? [element("table", {}, head, body)] : []));

  const weights = numbers.map((number) =>
    number && lines.has(number) ? columns[0].value(/** @type {LineFigures} */ (lines.get(number))) : 0,
  );
  const hottest = body.rows[weights.indexOf(weights.reduce((a, b) => Math.max(a, b), 0))];
  if (hottest && sums[0]) hottest.setAttribute("aria-current", "true");
  byId("source").scrollTop = hottest ? hottest.offsetTop - byId("source").clientHeight / 2 : 0;
}
