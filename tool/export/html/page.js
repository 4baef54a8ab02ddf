// Joins the header, the flame graph and the tables.

function showHeader() {
  document.title = `${profile.title} – arctally`;
  byId("title").textContent = profile.title;
  byId("summary").textContent = [
    profile.time ? `${formatTime(profile.time)} of CPU time` : "no time sampled",
    counted(profile.calls, "call"),
    counted(profile.processes, "process", "processes"),
    counted(profile.threads, "thread"),
    ...(profile.isRunning ? ["still running"] : []),
    ...(profile.timeline ? [profile.timeline.interval] : []),
  ].join(" · ");
  byId("warnings").append(...profile.warnings.map((text) => element("li", {}, text)));
  byId("warnings").hidden = !profile.warnings.length;
  byId("few-samples").textContent = `~ marks a time from fewer than ${profile.enoughSamples} samples`;
}

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  byId("theme").textContent = isDark ? "Light theme" : "Dark theme";
  flame.draw();
}

function choose(fn) {
  const source = fn.file.split("/").pop() + (fn.line ? `:${fn.line}` : "");
  const kind = fn.module && !fn.isInstrumented ? "only calls from instrumented code are counted" : "";
  byId("details-name").textContent = fn.name;
  byId("details-place").textContent = [fn.module, source, kind].filter(Boolean).join(" · ");
  byId("details-place").title = fn.file;
  byId("details-figures").textContent = [
    fn.calls && counted(fn.calls, "call"),
    fn.self && `${formatTime(fn.self, fn.selfSamples)} self`,
    fn.total && `${formatTime(fn.total, fn.totalSamples)} total`,
    fn.perCall && `${formatTime(fn.perCall, fn.totalSamples)} per call`,
  ].filter(Boolean).join(" · ");
  const { incoming, outgoing } = arcsOf(fn);
  callers.show(incoming);
  callees.show(outgoing);
  byId("uncounted").hidden = ![...incoming, ...outgoing].some((arc) => arc.calls === null);
  functions.markCurrent(fn);
  flame.highlight(fn);
}

// The row that had the focus is replaced, so the focus goes to the heading above it.
function follow(fn) {
  choose(fn);
  byId("details-name").focus();
}

function search() {
  const text = byId("search").value;
  const time = markMatches(text);
  const rows = allRows.filter((row) => !text || row.fn.isMatch);
  byId("matches").textContent =
    text && `${counted(rows.length, "function matches", "functions match")}, ${formatShare(time)} of the time`;
  functions.show(rows);
  flame.draw();
}

showHeader();
const allRows = profile.functions.filter((fn) => fn.calls || fn.total || fn.isCaller).map(
  (fn) => ({ fn, calls: fn.calls, total: fn.total, totalSamples: fn.totalSamples }));
const functions = new FunctionTable(
  byId("functions"),
  { name: "Function", module: "Module", calls: "Calls", self: "Self", total: "Total", perCall: "Per call" },
  profile.time ? "self" : "calls", choose);
const callers = new FunctionTable(byId("callers"), { name: "Callers", calls: "Calls", total: "Time" }, "total", follow);
const callees = new FunctionTable(byId("callees"), { name: "Callees", calls: "Calls", total: "Time" }, "total", follow);
const flame = new FlameGraph(choose);
if (profile.timeline) {
  new Timeline(profile.timeline);
  // A log has no stacks and no arcs.
  for (const id of ["flame-section", "callers", "callees"]) byId(id).hidden = true;
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
byId("theme").addEventListener("click", () => setTheme(document.documentElement.dataset.theme !== "dark"));
byId("search").addEventListener("input", search);
byId("search").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || !functions.rows.length) return;
  event.preventDefault();
  functions.focusRow(0);
  choose(functions.rows[0].fn);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === byId("search")) return;
  event.preventDefault();
  byId("search").focus();
  byId("search").select();
});

setTheme(prefersDark.matches);
search();
if (functions.rows.length) choose(functions.rows[0].fn);
