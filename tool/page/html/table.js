// Tables whose first column can be chosen, by mouse or with the arrow keys.
import { element } from "./dom.js";
import { formatAmount, formatChange, formatShare } from "./format.js";

/** @import { Metric } from "./data.js" */

/**
 * @template Row
 * @typedef {{ heading: string, key?: string, className?: string, cell: (row: Row) => HTMLTableCellElement }} Column
 */

/**
 * @template Row
 * @typedef {{ columns: Column<Row>[], rows: Row[], choose?: (row: Row) => void, isChosen?: (row: Row) => boolean,
 *   sort?: { key: string, isDescending: boolean, change: (key: string) => void } }} Table
 */

const PAGE_ROWS = 50;
// What the wide column should have at least, in pixels, unless all its texts are shorter.
const ROOM_FOR_NAMES = 260;
const ROOM_FOR_SOURCE = 420;
const CHARACTER_WIDTH = 7.5;

/** @type {(...content: (Node | string)[]) => HTMLTableCellElement} */
export const textCell = (...content) => element("td", {}, ...content);

/** @type {(metric: Metric, value: number, samples: number, whole: number, mark?: string) => HTMLTableCellElement} */
export function shareCell(metric, value, samples, whole, mark = "") {
  const share = formatShare(value, whole);
  const cell = element(
    "td",
    { className: "share" },
    mark + formatAmount(metric, value, samples),
    " ",
    element("small", {}, share),
  );
  cell.style.setProperty("--width", share);
  return cell;
}

/** @type {(metric: Metric, change: number, samples?: number, mark?: string) => HTMLTableCellElement} */
export const changeCell = (metric, change, samples, mark = "") =>
  element(
    "td",
    { className: change > 0 ? "worse" : change < 0 ? "better" : "" },
    (change ? mark : "") + formatChange(metric, change, samples),
  );

/**
 * @template Row
 * @param {Table<Row>} table
 * @param {Column<Row>} column
 */
function headingCell({ sort }, { heading, key, className = "" }) {
  const cell = element("th", { scope: "col", className }, heading);
  if (!sort || !key) return cell;
  cell.replaceChildren(element("button", { type: "button", name: key, onclick: () => sort.change(key) }, heading));
  if (sort.key === key) cell.setAttribute("aria-sort", sort.isDescending ? "descending" : "ascending");
  return cell;
}

/**
 * @template Row
 * @param {Table<Row>} table
 * @param {Row} row
 */
function bodyRow({ columns, choose, isChosen }, row) {
  const cells = columns.map(({ cell, className }) => {
    const made = cell(row);
    if (className) made.classList.add(className);
    return made;
  });
  const line = element("tr", { onclick: choose ? () => choose(row) : null }, ...cells);
  if (choose) cells[0].append(element("button", { type: "button", tabIndex: -1 }, ...cells[0].childNodes));
  if (isChosen?.(row)) line.setAttribute("aria-current", "true");
  return line;
}

/** @type {(body: HTMLTableSectionElement, index: number, takesFocus: boolean) => void} */
function moveToRow(body, index, takesFocus) {
  const buttons = [...body.querySelectorAll("button")];
  const target = buttons[Math.max(0, Math.min(index, buttons.length - 1))];
  for (const button of buttons) button.tabIndex = button === target ? 0 : -1;
  if (takesFocus) target?.focus();
}

/**
 * Makes room for the wide column without cutting or hiding any other. First the percentages go and the headings wrap,
 * and then the figures move under it.
 * @param {Element} holder
 */
export function fitColumns(holder) {
  const [heading, ...cells] = holder.querySelectorAll(".wide");
  holder.classList.remove("tight", "stacked");
  holder.classList.add("fitted");
  if (!heading) return;
  const figures = holder.querySelectorAll("th:not(.wide, .number)").length;
  const longest = CHARACTER_WIDTH * cells.reduce((most, cell) => Math.max(most, (cell.textContent ?? "").length + 2), 10);
  const least = Math.min(holder.id === "source" ? ROOM_FOR_SOURCE : ROOM_FOR_NAMES, holder.clientWidth * 0.6);
  heading.closest("table")?.style.setProperty("--figures", String(figures));
  holder.classList.toggle("tight", heading.clientWidth < Math.min(longest, 1.3 * least));
  holder.classList.toggle("stacked", heading.clientWidth < Math.min(longest, least));
}

addEventListener("resize", () => document.querySelectorAll(".fitted").forEach(fitColumns));

/**
 * Replaces what `holder` has. The focus stays in its place.
 * @template Row
 * @param {HTMLElement} holder
 * @param {Table<Row>} table
 */
export function showTable(holder, table) {
  const focused = holder.contains(document.activeElement) ? /** @type {HTMLButtonElement} */ (document.activeElement) : null;
  const focusedRow = focused?.closest("tr")?.sectionRowIndex ?? 0;
  const body = element("tbody", {});
  const more = element("button", { type: "button", className: "more" });
  const addPage = () => {
    body.append(...table.rows.slice(body.rows.length, body.rows.length + PAGE_ROWS).map((row) => bodyRow(table, row)));
    more.textContent = `Show more of the other ${table.rows.length - body.rows.length}`;
    more.hidden = body.rows.length >= table.rows.length;
    fitColumns(holder);
  };
  more.onclick = () => {
    const index = body.rows.length;
    addPage();
    moveToRow(body, index, true);
  };
  body.onkeydown = (event) => {
    /** @type {Record<string, number>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: body.rows.length, Home: -body.rows.length };
    const from = /** @type {Element} */ (event.target).closest("tr")?.sectionRowIndex ?? 0;
    if (!steps[event.key]) return;
    if (event.key !== "End" && from + steps[event.key] >= body.rows.length) addPage();
    moveToRow(body, from + steps[event.key], true);
    event.preventDefault();
  };
  const head = element("thead", {}, element("tr", {}, ...table.columns.map((column) => headingCell(table, column))));
  holder.replaceChildren(...(table.rows.length ? [element("table", {}, head, body), more] : []));
  addPage();
  moveToRow(body, focusedRow, Boolean(focused && !focused.name));
  if (focused?.name) [...head.querySelectorAll("button")].find((button) => button.name === focused.name)?.focus();
}
