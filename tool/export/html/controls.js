// The header: the summary, the metric, the filters, the search and the theme.
import { allProfiles, availableMetrics, data } from "./data.js";
import { byId, element, showList, showText } from "./dom.js";
import {
  countOf,
  formatAmount,
  formatChange,
  formatDuration,
  formatShare,
  isDuration,
  metricNoun,
  metricTitle,
} from "./format.js";
import { pathTo } from "./frames.js";
import { listedFunctions } from "./function_list.js";
import { amountOfAll } from "./search.js";
import { state, update } from "./state.js";
import { currentView } from "./view.js";

/** @import { View } from "./view.js" */

const FILTERS = /** @type {const} */ (["process", "thread", "region", "rank", "module"]);
const SWITCHES = /** @type {const} */ (["invert", "foldStd", "foldRecursion"]);
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** @type {(id: string) => HTMLInputElement} */
const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {typeof FILTERS[number]} key */
function addFilter(key) {
  const values =
    key === "module" ? data.functions.module : allProfiles().flatMap(({ origins }) => origins.map((origin) => origin[key]));
  const distinct = new Set(values);
  for (const path of key === "region" ? distinct : []) distinct.add(path.replace(/ > (?:(?! > ).)*$/, ""));
  const choices = [...distinct].filter(Boolean).sort(new Intl.Collator("en", { numeric: true }).compare);
  if (!choices.length || (choices.length === 1 && (key === "module" || distinct.size === 1))) return;
  const options = choices.map((value) => element("option", { value }, key === "rank" ? `rank ${value}` : value));
  const all = element("option", { value: "" }, `All ${key === "process" ? "processes" : `${key}s`}`);
  const select = document.createElement("select");
  select.id = key;
  for (const option of [all, ...options]) select.append(option);
  select.addEventListener("change", () => update({ [key]: select.value }));
  select.setAttribute("aria-label", `Filter by ${key}`);
  byId("filters").append(select);
}

/** Chooses the best match, or the one after the match that is chosen, and brings its widest frame into view. */
function goToMatch() {
  const view = currentView();
  const listed = listedFunctions(view);
  if (!state.search.trim() || !listed.length) return;
  const fn = listed[isOnMatch ? (listed.indexOf(Number(state.fn)) + 1) % listed.length : 0];
  isOnMatch = true;
  update({ fn: String(fn), zoom: pathTo(view.root, fn) });
}

let isOnMatch = false;

function listenToSearch() {
  const search = inputById("search");
  let isTyping = false;
  search.addEventListener("input", () => {
    isOnMatch = false;
    update({ search: search.value }, isTyping);
    isTyping = true;
  });
  search.addEventListener("blur", () => (isTyping = false));
  addEventListener("popstate", () => (isTyping = isOnMatch = false));
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    isTyping = false;
    goToMatch();
  });
  byId("next-match").addEventListener("click", goToMatch);
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) search.select();
    else if (event.key === "Escape") update(event.target === search && state.search ? { search: "" } : { zoom: "" });
    else return;
    event.preventDefault();
    if (event.key === "/") search.focus();
  });
}

function showTheme() {
  const isDark = state.theme ? state.theme === "dark" : prefersDark.matches;
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  byId("theme").textContent = isDark ? "Light theme" : "Dark theme";
}

export function buildControls() {
  const { profile, before } = data;
  /** @type {(key: "warnings" | "notes") => string[]} */
  const texts = (key) => [
    ...new Set(
      allProfiles().flatMap((each) => each[key].map((text) => (before && key === "warnings" ? `${each.path}: ${text}` : text))),
    ),
  ];
  byId("title").textContent = before ? `${data.title}: ${before.path} → ${profile.path}` : data.title;
  document.title = `${byId("title").textContent} · arctally`;
  showList("warnings", texts("warnings"));
  showList("notes", texts("notes"));
  for (const metric of availableMetrics())
    byId("metrics").append(
      element("button", { type: "button", name: metric, onclick: () => update({ metric }) }, metricTitle(metric)),
    );
  FILTERS.forEach(addFilter);
  for (const key of SWITCHES)
    byId(key).addEventListener("change", () => update({ [key]: inputById(key).checked ? "1" : "", zoom: "" }));
  byId("theme").addEventListener("click", () =>
    update({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }),
  );
  prefersDark.addEventListener("change", showTheme);
  listenToSearch();
}

/** @param {View} view */
function describeWork({ after, before }) {
  const { processes, threads, isRunning, interval } = data.profile;
  const parts = availableMetrics().map((metric) => {
    const { whole, samples } = after[metric];
    const noun = `${isDuration(metric) ? "of " : ""}${metricNoun(metric)}`;
    const amount = metric === "time" && !whole ? `${formatDuration(0)} s` : formatAmount(metric, whole, samples);
    return `${amount} ${noun}${before ? ` (${formatChange(metric, whole - before[metric].whole)})` : ""}`;
  });
  const scope = after.isKept.every(Boolean)
    ? [countOf(processes, "process", "processes"), countOf(threads, "thread"), interval]
    : ["filtered"];
  return [...parts, ...scope, isRunning ? "still running" : ""].filter(Boolean).join(" · ");
}

/** @param {View} view */
function describeMatches(view) {
  const { metric, after } = view;
  const count = listedFunctions(view).length;
  if (!state.search.trim()) return "";
  if (!count) return "No function matches";
  const sum = amountOfAll(after, metric, listedFunctions(view));
  const noun = `the ${metric === "time" ? metric : metricNoun(metric)}`;
  return `${countOf(count, "function matches", "functions match")}, ${formatShare(sum, after[metric].whole)} of ${noun}`;
}

/** @param {View} view */
export function showControls(view) {
  showTheme();
  byId("summary").textContent = describeWork(view);
  showText("answer", view.after.isKept.every(Boolean) ? data.profile.answer : "");
  for (const button of byId("metrics").querySelectorAll("button"))
    button.setAttribute("aria-pressed", String(button.name === view.metric));
  for (const select of byId("filters").querySelectorAll("select"))
    select.value = state[/** @type {typeof FILTERS[number]} */ (select.id)];
  for (const key of SWITCHES) inputById(key).checked = Boolean(state[key]);
  if (inputById("search").value !== state.search) inputById("search").value = state.search;
  byId("matches").textContent = describeMatches(view);
  byId("next-match").hidden = !state.search.trim() || !listedFunctions(view).length;
}
