// The hottest lines of the whole program.
import { data, hasTotals, isSampled, OUTSIDE } from "./data.js";
import { byId, element, remembering, showText } from "./dom.js";
import { formatPlace, metricTitle, nameElement } from "./format.js";
import { chooseFunction } from "./function_list.js";
import { state } from "./state.js";
import { shareCell, showTable, textCell } from "./table.js";

/** @import { Metric } from "./data.js" */
/** @import { Figures, Sums } from "./figures.js" */
/** @import { View } from "./view.js" */

/** @typedef {{ fn: number, line: number, value: number, samples: number, parts: Map<number, number> }} HotLine `parts` are by function. */

/** @returns {number[]} by function, the first function of its file */
function numberFiles() {
  const firsts = new Map();
  return data.functions.file.map((file, fn) => firsts.get(file) ?? firsts.set(file, fn).get(file));
}

const filesFor = remembering(numberFiles);

/**
 * A template's line belongs to all its instances, and is named after the busiest.
 * @type {(figures: Figures, metric: Metric, sums: Sums, module: string) => HotLine[]}
 */
function rankLines({ profile: { nodes, arcs, lines } }, metric, { owned }, module) {
  const subjects = { nodes, lines, arcs: { function: arcs.caller, line: arcs.line } }[data.metrics[metric].subjects];
  const files = filesFor();
  /** @type {Map<number, HotLine>} */
  const all = new Map();
  owned.value.forEach((value, subject) => {
    const [fn, line] = [subjects.function[subject], subjects.line[subject]];
    if (!value || !line || fn === OUTSIDE || (module && data.functions.module[fn] !== module)) return;
    const key = line * files.length + files[fn];
    const hot = all.get(key) ?? { fn, line, value: 0, samples: 0, parts: new Map() };
    all.set(key, hot);
    hot.parts.set(fn, (hot.parts.get(fn) ?? 0) + value);
    if ((hot.parts.get(fn) ?? 0) > (hot.parts.get(hot.fn) ?? 0)) hot.fn = fn;
    hot.value += value;
    hot.samples += owned.samples[subject];
  });
  return [...all.values()].sort((a, b) => b.value - a.value);
}

const hotLinesFor = remembering(rankLines);

/** @type {(metric: Metric) => string} */
function whatLinesCount(metric) {
  if (!hasTotals(metric)) return "The calls that each line makes.";
  return isSampled(metric) && metric !== "time"
    ? "What happens in a library counts for the nearest line of the program's own code."
    : "Without what each line calls.";
}

const drawHotLines = remembering(
  /** @type {(all: HotLine[], metric: Metric, whole: number, matches: Uint8Array | undefined) => void} */
  (all, metric, whole, matches) => {
    const rows = matches ? all.filter(({ fn }) => matches[fn]) : all;
    /** @type {(hot: HotLine) => string} */
    const textOf = ({ fn, line }) => data.source?.[fn]?.lines[line - data.functions.line[fn]]?.trim() ?? "";
    showTable(byId("hot-lines"), {
      rows,
      columns: [
        {
          heading: "Line",
          className: "wide",
          cell: (hot) =>
            textCell(
              element("span", { className: "place" }, formatPlace(hot.fn, hot.line)),
              nameElement(hot.fn, ""),
              element("code", {}, textOf(hot)),
            ),
        },
        { heading: metricTitle(metric), cell: (hot) => shareCell(metric, hot.value, hot.samples, whole) },
      ],
      choose: (hot) => chooseFunction(hot.fn),
    });
    showText("no-lines", rows.length ? "" : "No known line has any in this view. Code that was built without -g has no lines.");
    byId("lines-note").textContent = `${whatLinesCount(metric)}${data.before ? " They are those of the later run." : ""}`;
  },
);

/** @param {View} view */
export function showHotLines({ after, metric, hidesIdle, matches }) {
  const all = hotLinesFor(after, metric, hidesIdle ? after.busyWait : after[metric], state.module);
  drawHotLines(all, metric, after[metric].whole, state.search.trim() ? matches : undefined);
}
