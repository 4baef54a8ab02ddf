// The frames of a flame graph, upright or inverted. A frame's children are worked out when they are first shown.
import { OUTSIDE } from "./data.js";

/** @import { Tree, Weights } from "./tree.js" */

export class Frame {
  after = 0;
  before = 0;
  samples = 0;
  width = 0;
  isInlined = false;
  isEstimated = false;
  /** @type {number[]} Upright, its node. Inverted, pairs of a node with figures and that one's ancestor in this frame. */
  nodes = [];
  /** @type {Frame[] | undefined} */
  #children;

  /**
   * @param {Tree} tree
   * @param {boolean} isInverted
   * @param {Frame | null} parent
   * @param {number} fn
   */
  constructor(tree, isInverted, parent, fn) {
    this.tree = tree;
    this.isInverted = isInverted;
    this.parent = parent;
    this.fn = fn;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** @type {(weights: Weights, node: number) => void} */
  add(weights, node) {
    this.after += weights.after[node];
    this.before += weights.before[node];
    this.samples += weights.samples[node];
    this.width += weights.width[node];
  }

  #callees() {
    const children = [];
    for (let node = this.tree.first[this.nodes[0]]; node; node = this.tree.next[node]) {
      const child = new Frame(this.tree, false, this, this.tree.fn[node]);
      child.add(this.tree.under, node);
      child.nodes.push(node);
      child.isInlined = this.tree.isInlined[node] > 0;
      child.isEstimated = this.tree.isEstimated[node] > 0;
      children.push(child);
    }
    return children;
  }

  #callers() {
    /** @type {Map<number, Frame>} */
    const children = new Map();
    /** @type {(leaf: number, node: number) => void} */
    const visit = (leaf, node) => {
      const fn = this.tree.fn[node];
      let child = children.get(fn);
      if (!child) children.set(fn, (child = new Frame(this.tree, true, this, fn)));
      child.add(this.tree.own, leaf);
      child.nodes.push(leaf, node);
      child.isInlined ||= this.tree.isInlined[node] > 0;
      // A function's own figure is exact, until it is parted among its callers.
      child.isEstimated ||= leaf !== node && this.tree.isEstimated[leaf] > 0;
    };
    if (!this.parent) this.tree.own.width.forEach((width, node) => width && visit(node, node));
    for (let i = 0; this.parent && i < this.nodes.length; i += 2)
      if (this.tree.parent[this.nodes[i + 1]]) visit(this.nodes[i], this.tree.parent[this.nodes[i + 1]]);
    return [...children.values()];
  }

  /** @returns {Frame[]} the widest first */
  get children() {
    this.#children ??= (this.isInverted ? this.#callers() : this.#callees()).sort((a, b) => b.width - a.width || a.fn - b.fn);
    return this.#children;
  }

  get path() {
    const functions = [];
    for (let frame = /** @type {Frame} */ (this); frame.parent; frame = frame.parent) functions.push(frame.fn);
    return functions.reverse().join(".");
  }

  /**
   * Goes as far along the path as it leads.
   * @param {string} path
   */
  follow(path) {
    let frame = /** @type {Frame} */ (this);
    for (const fn of path ? path.split(".") : []) {
      const child = frame.children.find((each) => each.fn === Number(fn));
      if (!child) break;
      frame = child;
    }
    return frame;
  }
}

/** @type {(tree: Tree, isInverted: boolean) => Frame} */
export function rootFrame(tree, isInverted) {
  const root = new Frame(tree, isInverted, null, OUTSIDE);
  root.add(tree.under, 0);
  root.nodes.push(0);
  return root;
}

/**
 * The path to a function's widest frame, or "" if it has none.
 * @type {(root: Frame, fn: number) => string}
 */
export function pathTo({ tree, isInverted }, fn) {
  let node = 0;
  tree.fn.forEach((each, at) => {
    if (each === fn && (!node || tree.under.width[at] > tree.under.width[node])) node = at;
  });
  const chain = [];
  while (node) {
    chain.push(tree.fn[node]);
    if (isInverted && tree.own.width[node]) break;
    node = isInverted ? widestChild(tree, node) : tree.parent[node];
  }
  return chain.reverse().join(".");
}

/** @type {(tree: Tree, node: number) => number} */
function widestChild(tree, node) {
  let widest = tree.first[node];
  for (let child = widest; child; child = tree.next[child])
    if (tree.under.width[child] > tree.under.width[widest]) widest = child;
  return widest;
}
