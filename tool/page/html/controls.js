// The header: the summary, the metric, the filters, the search and the theme.
import { allProfiles, availableMetrics, data, isOfHeap } from "./data.js";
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
import { secondsText } from "./stretch.js";
import { currentView, hasIdleWaits, heapMetrics } from "./view.js";

/** @import { Metric } from "./data.js" */
/** @import { View } from "./view.js" */

const FILTERS = /** @type {const} */ (["process", "thread", "region", "rank", "module"]);
const SWITCHES = /** @type {const} */ (["invert", "foldStd", "foldRecursion", "idleWaits"]);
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
  select.addEventListener("change", () => update({ [key]: select.value, call: "" }));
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

/** @type {(metric: Metric, ...content: (Node | string)[]) => HTMLElement} */
const metricButton = (metric, ...content) =>
  element("button", { type: "button", name: metric, onclick: () => update({ metric }) }, ...content);

/** The heap has one button among the other metrics, which brings out its own. */
function addMetricButtons() {
  for (const metric of availableMetrics())
    if (!isOfHeap(metric)) byId("metrics").append(metricButton(metric, metricTitle(metric)));
  for (const metric of heapMetrics())
    byId("heap-metrics").append(metricButton(metric, metricTitle(metric), " ", element("b", {})));
  if (heapMetrics().length) byId("metrics").append(metricButton(heapMetrics()[0], "Heap"));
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
  addMetricButtons();
  FILTERS.forEach(addFilter);
  for (const key of SWITCHES)
    byId(key).addEventListener("change", () => update({ [key]: inputById(key).checked ? "1" : "", zoom: "" }));
  byId("theme").addEventListener("click", () =>
    update({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }),
  );
  prefersDark.addEventListener("change", showTheme);
  listenToSearch();
}

/** @type {(view: View, metric: Metric, noun?: string) => string} */
function describeWhole({ after, before }, metric, noun) {
  const { whole, samples } = after[metric];
  const amount =
    metric === "time" && !whole
      ? `${formatDuration(0)} s`
      : formatAmount(metric, whole, data.metrics[metric].isExactInSum ? 0 : samples);
  return [amount, noun, before && `(${formatChange(metric, whole - before[metric].whole)})`].filter(Boolean).join(" ");
}

/** @type {(view: View) => boolean} whether the page's own controls leave nothing out */
const showsAll = ({ after, stretch, call }) => after.isKept.every(Boolean) && !stretch && !call;

/** @param {View} view */
function describeWork(view) {
  const { processes, threads, isRunning, interval, scope } = data.profile;
  const parts = availableMetrics()
    .filter((metric) => !isOfHeap(metric))
    .map((metric) => describeWhole(view, metric, `${isDuration(metric) ? "of " : ""}${metricNoun(metric)}`));
  const counts = scope.length ? [] : [countOf(processes, "process", "processes"), countOf(threads, "thread")];
  return [...parts, ...(showsAll(view) ? [...counts, interval] : []), isRunning ? "still running" : ""]
    .filter(Boolean)
    .join(" · ");
}

/** @type {(view: View) => string} what the export's options and the page's controls have kept; empty for the whole run */
function describeScope({ stretch, call, hasRange, metric }) {
  const parts = [
    ...data.profile.scope,
    ...FILTERS.map((key) => state[key] && (key === "module" ? `the functions of ${state[key]}` : `${key} ${state[key]}`)),
    hasRange && `snapshots ${state.range.replace("-", " to ")}`,
    stretch && `${secondsText(stretch.since)} s to ${secondsText(stretch.until)} s`,
    call && `one call of ${data.functions.label[call.fn]}, which took ${formatDuration(call.elapsed)}`,
  ].filter(Boolean);
  const timeline = data.profile.timeline;
  const isTimed = Boolean(timeline && metric in (call ? timeline.sightings : timeline.stamps));
  return [
    parts.length && `Only ${parts.join(" · ")}.`,
    state.module && "Sums and shares are of all modules.",
    (stretch || call) && `Calls${isTimed || metric === "calls" ? "" : ` and ${metricNoun(metric)}`} are those of the whole run.`,
    stretch && isOfHeap(metric) && "Of the heap's figures, only Leaked follows the stretch.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {View} view */
function showMetricButtons(view) {
  byId("heap-metrics").hidden = !isOfHeap(view.metric);
  for (const button of byId("metrics").querySelectorAll("button")) {
    const metric = /** @type {Metric} */ (button.name);
    button.setAttribute("aria-pressed", String(isOfHeap(metric) ? isOfHeap(view.metric) : metric === view.metric));
  }
  for (const button of byId("heap-metrics").querySelectorAll("button")) {
    button.setAttribute("aria-pressed", String(button.name === view.metric));
    button.querySelector("b")?.replaceChildren(describeWhole(view, /** @type {Metric} */ (button.name)));
  }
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
  showText("scope", describeScope(view));
  const answer = isOfHeap(view.metric) ? data.heapAnswer : data.waitAnswer;
  showText("answer", answer && !showsAll(view) ? `Unfiltered: ${answer}` : answer);
  showMetricButtons(view);
  byId("idle-switch").hidden = !hasIdleWaits(view) || Boolean(view.call);
  for (const select of byId("filters").querySelectorAll("select"))
    select.value = state[/** @type {typeof FILTERS[number]} */ (select.id)];
  for (const key of SWITCHES) inputById(key).checked = Boolean(state[key]);
  if (inputById("search").value !== state.search) inputById("search").value = state.search;
  byId("matches").textContent = describeMatches(view);
  byId("next-match").hidden = !state.search.trim() || !listedFunctions(view).length;
}
