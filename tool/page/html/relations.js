// One function's callers, callees and lines.
import { allMetrics, Estimate, isSampled, OUTSIDE } from "./data.js";
import { executionsOf } from "./figures.js";

/** @import { Metric } from "./data.js" */
/** @import { Figures } from "./figures.js" */

/**
 * @typedef {{ fn: number, calls: number, value: number, samples: number, isEstimated: boolean, lines: Set<number> }} Relation
 * @typedef {{ self: number, selfSamples: number, total: number, totalSamples: number,
 *   calls: number, instructions: number, executions: number, isEstimated: boolean }} LineFigures
 */

/** @type {(column: number[], wanted: number) => number[]} */
function indexesOf(column, wanted) {
  const found = [];
  for (let at = column.indexOf(wanted); at >= 0; at = column.indexOf(wanted, at + 1)) found.push(at);
  return found;
}

/**
 * Whether a node above `node` passes the test, which only one of the same function can.
 * @type {(figures: Figures, node: number, test: (above: number) => boolean) => boolean}
 */
function repeatsAbove({ profile }, node, test) {
  const { parent, function: fn } = profile.nodes;
  if (profile.isOutermost[node]) return false;
  for (let above = parent[node]; above; above = parent[above]) if (fn[above] === fn[node] && test(above)) return true;
  return false;
}

/**
 * A stack's time goes to the caller of the function's outermost frame, so that the callers add up to its total.
 * @type {(figures: Figures, metric: Metric, chosen: number) => { callers: Relation[], callees: Relation[], isRecursive: boolean }}
 */
export function relationsOf(figures, metric, chosen) {
  const { nodes, arcs, isOutermost } = figures.profile;
  const { under, estimates } = figures[metric];
  /** @type {Map<number, Relation>[]} */
  const [callers, callees] = [new Map(), new Map()];
  let isRecursive = false;
  /** @type {(all: Map<number, Relation>, fn: number, line: number, calls: number, node?: number) => void} */
  const add = (all, fn, line, calls, node) => {
    const relation = all.get(fn) ?? { fn, calls: 0, value: 0, samples: 0, isEstimated: false, lines: new Set() };
    all.set(fn, relation);
    relation.calls += calls;
    relation.value += node ? under.value[node] : 0;
    relation.samples += node ? under.samples[node] : 0;
    relation.isEstimated ||= Boolean(node && estimates[node] & Estimate.ARC);
    if (line) relation.lines.add(line);
  };
  const calls = figures.calls.own.value;
  for (const arc of indexesOf(arcs.callee, chosen)) if (calls[arc]) add(callers, arcs.caller[arc], arcs.line[arc], calls[arc]);
  for (const arc of indexesOf(arcs.caller, chosen)) if (calls[arc]) add(callees, arcs.callee[arc], arcs.line[arc], calls[arc]);
  for (let node = 1; node < nodes.parent.length; node++) {
    const above = nodes.parent[node];
    if (!under.value[node] || !above) continue;
    if (nodes.function[node] === chosen) {
      isRecursive ||= !isOutermost[node];
      add(callers, nodes.function[above], nodes.line[above], 0, isOutermost[node] ? node : 0);
    }
    if (nodes.function[above] === chosen && !repeatsAbove(figures, node, (twin) => nodes.function[nodes.parent[twin]] === chosen))
      add(callees, nodes.function[node], nodes.line[above], 0, node);
  }
  if (!figures.profile.hasStacks) callers.delete(OUTSIDE);
  return { callers: [...callers.values()], callees: [...callees.values()], isRecursive: isRecursive || callers.has(chosen) };
}

/** @type {(figures: Figures, metric: Metric, chosen: number) => Map<number, LineFigures>} 0 has what is in no line of its file */
export function linesOf(figures, metric, chosen) {
  const { own, under, estimates } = figures[isSampled(metric) ? metric : "time"];
  const stacked = allMetrics().filter(isSampled);
  const { nodes, arcs, lines } = figures.profile;
  /** @type {Map<number, LineFigures>} */
  const all = new Map();
  /** @type {(line: number) => LineFigures} */
  const at = (line) => {
    const found = all.get(line) ?? {
      self: 0,
      selfSamples: 0,
      total: 0,
      totalSamples: 0,
      calls: 0,
      instructions: 0,
      executions: 0,
      isEstimated: false,
    };
    all.set(line, found);
    return found;
  };
  for (const node of indexesOf(nodes.function, chosen)) {
    if (!stacked.some((each) => figures[each].under.value[node])) continue;
    const line = at(nodes.line[node]);
    line.self += own.value[node];
    line.selfSamples += own.samples[node];
    if (repeatsAbove(figures, node, (twin) => nodes.line[twin] === nodes.line[node])) continue;
    line.total += under.value[node];
    line.totalSamples += under.samples[node];
    line.isEstimated ||= Boolean(under.value[node] && estimates[node] & Estimate.TOTAL);
  }
  for (const arc of indexesOf(arcs.caller, chosen))
    if (figures.calls.own.value[arc]) at(arcs.line[arc]).calls += figures.calls.own.value[arc];
  const executions = executionsOf(figures);
  lines.function.forEach((fn, index) => {
    if (fn !== chosen) return;
    at(lines.line[index]).instructions += figures.instructions.own.value[index];
    at(lines.line[index]).executions = executions[index];
  });
  return all;
}
