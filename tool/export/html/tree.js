// The tree under a flame graph: one node for each chain of functions, with the figures of both profiles.
import { data, Flag, hasFlag, hasStacks, linkChildren, OUTSIDE } from "./data.js";

/** @import { Metric } from "./data.js" */
/** @import { Figures } from "./figures.js" */

/**
 * @typedef {{ module: string, foldsStd: boolean, foldsRecursion: boolean }} Folding
 * @typedef {{ after: number[], before: number[], samples: number[], width: number[] }} Weights
 * @typedef {{ parent: number[], fn: number[], isInlined: number[], own: Weights, under: Weights,
 *   first: Int32Array, next: Int32Array }} Tree Node 0 is the root, and a parent precedes its children.
 * @typedef {{ parent: ArrayLike<number>, fn: ArrayLike<number>, isInlined: ArrayLike<number>,
 *   own: ArrayLike<number>, samples: ArrayLike<number>, under: ArrayLike<number> }} Stacks
 */

/**
 * Each function's most frequent caller. That to an inlined function has no calls, but still counts.
 * @param {Figures[]} sides
 */
function findMainCallers(sides) {
  const caller = new Int32Array(data.functions.label.length);
  const most = new Float64Array(caller.length);
  for (const { profile, calls } of sides)
    profile.arcs.callee.forEach((callee, arc) => {
      const weight = calls.own.value[arc] + 0.5;
      if (weight <= most[callee] || profile.arcs.caller[arc] === callee) return;
      most[callee] = weight;
      caller[callee] = profile.arcs.caller[arc];
    });
  return caller;
}

/** @param {Int32Array} caller by function */
function findRings(caller) {
  const isInRing = new Uint8Array(caller.length);
  const walkOf = new Int32Array(caller.length);
  for (let start = 1; start < caller.length; start++) {
    let fn = start;
    for (; fn && !walkOf[fn]; fn = caller[fn]) walkOf[fn] = start;
    for (; fn && walkOf[fn] === start && !isInRing[fn]; fn = caller[fn]) isInRing[fn] = 1;
  }
  return isInRing;
}

/**
 * Counts have no stacks, so each function stands once, under its most frequent caller. Where those form a ring, it is
 * entered by the first arc from the functions that are placed already.
 * @param {Figures[]} sides
 * @returns {{ parent: number[], fn: number[] }}
 */
function placeByCallers(sides) {
  const caller = findMainCallers(sides);
  const isInRing = findRings(caller);
  const { first, next } = linkChildren(caller);
  const nodeOf = new Int32Array(first.length).fill(-1);
  const placed = { parent: [0], fn: [OUTSIDE] };
  /** @type {(fn: number, parent: number) => void} */
  const place = (fn, parent) => {
    nodeOf[fn] = placed.fn.push(fn) - 1;
    placed.parent.push(parent);
  };
  let done = 0;
  const placeCallees = () => {
    for (; done < placed.fn.length; done++)
      for (let fn = first[placed.fn[done]]; fn; fn = next[fn]) if (nodeOf[fn] < 0) place(fn, done);
  };
  nodeOf[OUTSIDE] = 0;
  placeCallees();
  for (let count = 0; count < placed.fn.length && placed.fn.length < nodeOf.length; ) {
    count = placed.fn.length;
    for (const { arcs } of sides.map((side) => side.profile))
      arcs.callee.forEach((callee, arc) => {
        if (!isInRing[callee] || nodeOf[callee] >= 0 || nodeOf[arcs.caller[arc]] < 0) return;
        place(callee, nodeOf[arcs.caller[arc]]);
        placeCallees();
      });
  }
  nodeOf.forEach((node, fn) => node < 0 && place(fn, 0));
  return placed;
}

/** @type {(sides: Figures[], metric: Metric) => Stacks[]} */
function stacksOf(sides, metric) {
  if (hasStacks(metric))
    return sides.map(({ profile: { nodes }, [metric]: { own, under } }) => ({
      parent: nodes.parent,
      fn: nodes.function,
      isInlined: nodes.is_inlined,
      own: own.value,
      samples: own.samples,
      under: under.value,
    }));
  const { parent, fn } = placeByCallers(sides);
  const isInlined = fn.map((each) => Number(hasFlag(each, Flag.INLINED) && !hasFlag(each, Flag.HAS_REAL_COPY)));
  return sides.map((side) => {
    const own = fn.map((each) => side[metric].self.value[each]);
    return { parent, fn, isInlined, own, samples: new Uint8Array(fn.length), under: sumUnder(own, parent) };
  });
}

/** @type {(own: number[], parent: number[]) => number[]} */
function sumUnder(own, parent) {
  const under = own.slice();
  for (let node = under.length - 1; node > 0; node--) under[parent[node]] += under[node];
  return under;
}

/**
 * A folded function's figures go to its nearest caller that is shown. In a comparison a node is as wide as the larger of
 * its two figures, so that what has gone is still there to see.
 * @type {(sides: Figures[], metric: Metric, folding: Folding) => Tree}
 */
export function buildTree(sides, metric, { module, foldsStd, foldsRecursion }) {
  const [parent, fn, isInlined, after, before, samples] = [[0], [OUTSIDE], [0], [0], [0], [0]];
  /** @type {Map<number, number>} */
  const known = new Map();
  /** @type {(above: number, each: number, inlined: number) => number} */
  const nodeFor = (above, each, inlined) => {
    if ((module && data.functions.module[each] !== module) || (foldsStd && above && hasFlag(each, Flag.STD))) return above;
    for (let at = above; foldsRecursion && at; at = parent[at]) if (fn[at] === each) return at;
    const key = above * data.functions.label.length + each;
    let node = known.get(key);
    if (node === undefined) {
      known.set(key, (node = parent.push(above) - 1));
      fn.push(each);
      isInlined.push(inlined);
      [after, before, samples].forEach((column) => column.push(0));
    }
    return node;
  };
  stacksOf(sides, metric).forEach((stacks, side) => {
    const merged = new Int32Array(stacks.fn.length);
    for (let i = 1; i < merged.length; i++) {
      if (!stacks.under[i]) continue;
      const node = (merged[i] = nodeFor(merged[stacks.parent[i]], stacks.fn[i], stacks.isInlined[i]));
      if (!node) continue;
      (side ? before : after)[node] += stacks.own[i];
      samples[node] += stacks.samples[i];
    }
  });
  const width = after.map((value, node) => Math.max(value, before[node]));
  const under = {
    after: sumUnder(after, parent),
    before: sumUnder(before, parent),
    samples: sumUnder(samples, parent),
    width: sumUnder(width, parent),
  };
  return { parent, fn, isInlined, own: { after, before, samples, width }, under, ...linkChildren(parent) };
}
