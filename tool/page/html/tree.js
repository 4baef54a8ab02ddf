// The tree under a flame graph: one node for each chain of functions, with the figures of both profiles.
import { data, Estimate, Flag, hasFlag, linkChildren, OUTSIDE } from "./data.js";

/** @import { Metric } from "./data.js" */
/** @import { Figures } from "./figures.js" */

/**
 * @typedef {{ module: string, foldsStd: boolean, foldsRecursion: boolean }} Folding
 * @typedef {{ after: number[], before: number[], samples: number[], width: number[] }} Weights
 * @typedef {{ parent: number[], fn: number[], isInlined: number[], isEstimated: number[], own: Weights, under: Weights,
 *   first: Int32Array, next: Int32Array }} Tree Node 0 is the root, and a parent precedes its children.
 */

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
  const [parent, fn, isInlined, isEstimated, after, before, samples] = [[0], [OUTSIDE], [0], [0], [0], [0], [0]];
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
      [isEstimated, after, before, samples].forEach((column) => column.push(0));
    }
    return node;
  };
  sides.forEach(({ profile: { nodes }, [metric]: { atTop, under, estimates } }, side) => {
    const merged = new Int32Array(nodes.parent.length);
    for (let i = 1; i < merged.length; i++) {
      if (!under.value[i]) continue;
      const node = (merged[i] = nodeFor(merged[nodes.parent[i]], nodes.function[i], nodes.is_inlined[i]));
      if (!node) continue;
      (side ? before : after)[node] += atTop.value[i];
      samples[node] += atTop.samples[i];
      if (fn[node] === nodes.function[i]) isEstimated[node] |= estimates[i] & Estimate.STACK;
    }
  });
  const width = after.map((value, node) => Math.max(value, before[node]));
  const under = {
    after: sumUnder(after, parent),
    before: sumUnder(before, parent),
    samples: sumUnder(samples, parent),
    width: sumUnder(width, parent),
  };
  return { parent, fn, isInlined, isEstimated, own: { after, before, samples, width }, under, ...linkChildren(parent) };
}
