// The profile as objects, and its figures as text. Times are in nanoseconds.

// There can be millions of arcs, so they stay one flat list: caller, callee, calls, time, samples.
const ARC_FIELDS = 5;

const byId = (id) => document.getElementById(id);

// Names reach the page only as text, through this or textContent.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function readFunctions(data) {
  const functions = data.functions.map(
    ([name, module, file, line, isInstrumented, self, selfSamples, calls, total, totalSamples]) => ({
      name, module, file, line, isInstrumented, self, selfSamples, calls, total, totalSamples,
      // A plain function's time includes calls that were not counted.
      perCall: isInstrumented && calls && total ? total / calls : null,
      searchText: name.toLowerCase(), isMatch: false, isCaller: false,
    }));
  for (let at = 0; at < data.arcs.length; at += ARC_FIELDS) functions[data.arcs[at]].isCaller = true;
  return functions;
}

// A parent precedes its children. `start` is the time to the left of a node; the root has no `fn`.
function readNodes(data, functions) {
  const nodes = [];
  for (const [parentIndex, fn, self, samples] of data.nodes) {
    const parent = nodes[parentIndex];
    const node = {
      parent, fn: functions[fn], self, total: self, totalSamples: samples,
      depth: parent ? parent.depth + 1 : 0, start: 0, children: [], isInMatch: false,
    };
    parent?.children.push(node);
    nodes.push(node);
  }
  for (let i = nodes.length - 1; i > 0; i--) {
    nodes[i].parent.total += nodes[i].total;
    nodes[i].parent.totalSamples += nodes[i].totalSamples;
  }
  for (const node of nodes) {
    let start = node.start;
    for (const child of node.children.sort((a, b) => b.total - a.total)) {
      child.start = start;
      start += child.total;
    }
  }
  return nodes;
}

function readProfile() {
  const data = JSON.parse(byId("data").textContent);
  const functions = readFunctions(data);
  return { ...data, functions, nodes: readNodes(data, functions) };
}

const profile = readProfile();

function arcsOf(fn) {
  const { arcs, functions } = profile;
  const index = functions.indexOf(fn);
  const row = (other, at) =>
    ({ fn: functions[other], calls: arcs[at + 2], total: arcs[at + 3], totalSamples: arcs[at + 4] });
  const found = { incoming: [], outgoing: [] };
  for (let at = 0; at < arcs.length; at += ARC_FIELDS) {
    if (arcs[at + 1] === index) found.incoming.push(row(arcs[at], at));
    if (arcs[at] === index) found.outgoing.push(row(arcs[at + 1], at));
  }
  return found;
}

// Marks the functions whose name holds `text`. Returns the time with any of them on the stack.
function markMatches(text) {
  const wanted = text.toLowerCase();
  let time = 0;
  for (const fn of profile.functions) fn.isMatch = wanted !== "" && fn.searchText.includes(wanted);
  for (const node of profile.nodes) {
    node.isInMatch = Boolean(node.fn?.isMatch || node.parent?.isInMatch);
    if (node.isInMatch) time += node.self;
  }
  return time;
}

const countFormat = new Intl.NumberFormat("en-US");
const formatCount = (count) => (count === null ? "–" : countFormat.format(count));
const counted = (count, one, many = `${one}s`) => `${formatCount(count)} ${count === 1 ? one : many}`;
const percentOf = (time) => (profile.time ? (100 * time) / profile.time : 0);
const formatShare = (time) => `${percentOf(time).toFixed(1)}%`;
const isRough = (time, samples) => time > 0 && samples < profile.enoughSamples;

function formatTime(time, samples = Infinity) {
  if (!time) return "–";
  const [unit, size] =
    [["s", 1e9], ["ms", 1e6], ["µs", 1e3]].find(([, size]) => time >= 0.9995 * size) ?? ["ns", 1];
  const value = time / size;
  const digits = value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
  return `${isRough(time, samples) ? "~" : ""}${digits} ${unit}`;
}
