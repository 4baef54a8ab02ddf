// Picks a range of the cells along a time axis, by dragging or with the keys.

/**
 * @typedef {{ anchor: number, head: number }} Picked The head is the end that moves.
 * @typedef {{ holder: HTMLElement, surface: string, ends: number[], stride: number,
 *   mark: (first: number, last: number) => void, commit: (first: number, last: number) => void, clear: () => void }} Axis
 *   `surface` selects the parts of the holder that span the axis. `ends` has where each cell ends, from 0 to 100. A key or a
 *   click picks a block of `stride` cells.
 */

const LEAST_DRAG_PIXELS = 3;

/** @type {(picked: Picked) => [number, number]} */
const inOrder = ({ anchor, head }) => [Math.min(anchor, head), Math.max(anchor, head)];

export class RangePicker {
  /** @type {Picked | undefined} */
  picked;

  /** @param {Axis} axis */
  constructor(axis) {
    this.axis = axis;
    axis.holder.addEventListener("keydown", (event) => this.press(event));
    axis.holder.addEventListener("pointerdown", (event) => this.drag(event));
  }

  /** @param {[number, number] | undefined} cells the first and the last that the page shows */
  follow(cells) {
    if (!cells) this.picked = undefined;
    else if (!this.picked || String(inOrder(this.picked)) !== String(cells)) this.picked = { anchor: cells[0], head: cells[1] };
  }

  /** @param {Picked} picked */
  pickCells(picked) {
    this.axis.commit(...inOrder((this.picked = picked)));
  }

  /** @param {Picked} picked is widened to whole blocks */
  pickBlocks(picked) {
    const { stride, ends } = this.axis;
    const [low, high] = inOrder(picked);
    const [first, last] = [low - (low % stride), Math.min(high - (high % stride) + stride, ends.length) - 1];
    this.pickCells(picked.anchor <= picked.head ? { anchor: first, head: last } : { anchor: last, head: first });
  }

  /** @param {PointerEvent} start */
  drag(start) {
    const { holder, surface, ends, mark } = this.axis;
    const target = /** @type {Element} */ (start.target);
    const box = target.closest(surface)?.getBoundingClientRect();
    if (!box || start.button) return;
    /** @type {(event: PointerEvent) => number} */
    const cellAt = (event) => {
      const found = ends.findIndex((end) => end > Math.max(0, (100 * (event.clientX - box.left)) / box.width));
      return found < 0 ? ends.length - 1 : found;
    };
    const anchor = cellAt(start);
    /** @type {(event: PointerEvent) => boolean} */
    const isClick = (event) => Math.abs(event.clientX - start.clientX) < LEAST_DRAG_PIXELS;
    /** @type {(event: PointerEvent) => void} */
    const move = (event) => {
      if (isClick(event)) return;
      holder.setPointerCapture(event.pointerId); // so that a button under the drag gets no click
      mark(...inOrder({ anchor, head: cellAt(event) }));
    };
    /** @type {(event: PointerEvent) => void} */
    const finish = (event) => {
      if (!isClick(event)) this.pickCells({ anchor, head: cellAt(event) });
      else if (!target.closest("button")) this.pickBlocks({ anchor, head: anchor });
    };
    const dragging = new AbortController();
    const options = { signal: dragging.signal };
    addEventListener("pointermove", move, options);
    addEventListener("pointerup", finish, options);
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => dragging.abort(), options);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { ends, stride, clear } = this.axis;
    const [first, last] = [ends.findIndex((end) => end > 0), ends.length - 1];
    const from = this.picked?.head;
    /** @type {Record<string, number>} */
    const targets = {
      ArrowLeft: (from ?? last + stride) - stride,
      ArrowRight: (from ?? first - stride) + stride,
      Home: first,
      End: last,
    };
    if (event.key === "Escape" && this.picked) {
      clear();
    } else if (event.key in targets && !event.altKey) {
      const head = Math.max(first, Math.min(targets[event.key], last));
      this.pickBlocks({ anchor: event.shiftKey ? (this.picked?.anchor ?? head) : head, head });
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  }
}
