// Draws the flame graph, and moves about in it.
import { data, Flag, hasFlag, hasTotals, isSampled } from "./data.js";
import { byId, element, showText } from "./dom.js";
import { estimateMark, formatAmount, formatChange, formatShare, metricTitle, nameElement } from "./format.js";
import { state, update } from "./state.js";
import { changeCell, shareCell, showTable, textCell } from "./table.js";

/** @import { Frame } from "./frames.js" */
/** @import { View } from "./view.js" */

/** @typedef {{ frame: Frame, left: number, width: number, rest?: Frame[] }} Box With `rest`, it stands for those narrow frames. */

const ROW_HEIGHT = 19;
const NARROWEST_FRAME = 3;
const NARROWEST_LABEL = 26;
const MOST_FRAMES = 1500;
const SHOWN_ANCESTORS = 200;

/**
 * The frames under `zoom` that have room, with places from 0 to 1.
 * @type {(zoom: Frame, pixels: number) => Box[]}
 */
function layOut(zoom, pixels) {
  for (let least = NARROWEST_FRAME / pixels; ; least *= 2) {
    /** @type {Box[]} */
    const boxes = [{ frame: zoom, left: 0, width: 1 }];
    for (let i = 0; i < boxes.length && boxes.length <= MOST_FRAMES; i++) {
      const { frame, rest } = boxes[i];
      let left = boxes[i].left;
      for (const [index, child] of rest ? [] : frame.children.entries()) {
        const width = child.width / zoom.width;
        if (width >= least) {
          boxes.push({ frame: child, left, width });
          left += width;
          continue;
        }
        const narrow = frame.children.slice(index);
        const all = narrow.reduce((sum, each) => sum + each.width, 0) / zoom.width;
        if (all >= least) boxes.push({ frame: child, left, width: all, rest: narrow });
        break;
      }
    }
    if (boxes.length <= MOST_FRAMES || least > 0.25) return boxes;
  }
}

/** @type {(frame: Frame) => HTMLElement} */
const frameName = (frame) => nameElement(frame.fn, frame.isInlined ? " (inlined)" : "");

/** @type {(frames: Frame[]) => string} */
const crowdName = (frames) => `${frames.length} more`;

export class Flame {
  /** @type {{ box: Box, shown: HTMLElement }[]} */
  drawn = [];
  /** @type {View | undefined} */
  view;
  /** @type {Frame | undefined} */
  zoom;
  /** @type {Frame | undefined} */
  current;
  pixels = 0;

  constructor() {
    /** @type {(event: Event) => Box | undefined} */
    const boxAt = (event) => this.drawn.find(({ shown }) => shown.contains(/** @type {Node} */ (event.target)))?.box;
    byId("frames").addEventListener("click", (event) => {
      const box = boxAt(event);
      if (box?.rest) this.listCrowd(box.rest);
      else this.zoomTo(box?.frame);
    });
    // A pointer that only rests over new frames must not take the place of the keyboard's choice.
    byId("frames").addEventListener("mousemove", (event) => {
      const box = boxAt(event);
      this.describe(box?.frame ?? this.current, box?.rest);
    });
    byId("frames").addEventListener("mouseleave", () => this.describe(this.current));
    byId("crowd").addEventListener("keydown", (event) => {
      if (event.key !== "Escape") return;
      event.stopPropagation();
      this.closeCrowd();
    });
    byId("flame").addEventListener("keydown", (event) => this.press(event));
    byId("reset").addEventListener("click", () => update({ zoom: "" }));
    addEventListener("resize", () => this.view && this.show(this.view));
    const legend = data.before
      ? { grew: "grew", shrank: "shrank", match: "match" }
      : { counted: "instrumented", "counted inlined": "inlined", plain: "plain", match: "match" };
    for (const [style, text] of Object.entries(legend))
      byId("legend").append(element("i", { className: `swatch ${style}` }), text);
  }

  /** @param {Frame | undefined} frame */
  zoomTo(frame) {
    this.closeCrowd();
    if (frame) update({ zoom: frame.path, fn: frame.parent ? String(frame.fn) : state.fn });
  }

  /** @param {Frame[]} frames those that are too narrow to draw; choosing one zooms to it */
  listCrowd(frames) {
    if (!this.view) return;
    const { metric, after } = this.view;
    /** @type {import("./table.js").Column<Frame>[]} */
    const columns = [
      { heading: crowdName(frames), className: "wide", cell: (frame) => textCell(frameName(frame)) },
      {
        heading: metricTitle(metric),
        cell: (frame) => shareCell(metric, frame.after, frame.samples, after[metric].whole, estimateMark(frame.isEstimated)),
      },
    ];
    if (data.before)
      columns.push({
        heading: "Change",
        cell: (frame) => changeCell(metric, frame.after - frame.before, frame.samples, estimateMark(frame.isEstimated)),
      });
    showTable(byId("crowd"), { columns, rows: frames, choose: (frame) => this.zoomTo(frame) });
    byId("crowd").scrollTop = 0;
    byId("crowd").querySelector("button")?.focus();
  }

  closeCrowd() {
    if (byId("crowd").contains(document.activeElement)) byId("flame").focus();
    byId("crowd").replaceChildren();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { current, zoom } = this;
    if (!current || !zoom || event.altKey || event.ctrlKey || event.metaKey) return;
    const siblings = current.parent && current.depth > zoom.depth ? current.parent.children : [current];
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowUp: () => this.moveTo(current.parent),
      ArrowDown: () =>
        this.moveTo(current.depth < zoom.depth ? (this.ancestors()[current.depth + 1] ?? zoom) : current.children[0]),
      ArrowLeft: () => this.moveTo(siblings[siblings.indexOf(current) - 1]),
      ArrowRight: () => this.moveTo(siblings[siblings.indexOf(current) + 1]),
      Enter: () => this.zoomTo(current),
      Backspace: () => this.zoomTo(zoom.parent ?? zoom),
    };
    if (!actions[event.key]) return;
    actions[event.key]();
    event.preventDefault();
  }

  /** @returns {Frame[]} those of the zoomed frame, the root first */
  ancestors() {
    const frames = [];
    for (let frame = this.zoom?.parent; frame; frame = frame.parent) frames.push(frame);
    return frames.reverse();
  }

  /** @param {Frame | null | undefined} frame */
  moveTo(frame) {
    if (!frame) return;
    this.current = frame;
    for (const { box, shown } of this.drawn)
      shown.classList.toggle("current", box.frame === frame || Boolean(box.rest?.includes(frame)));
    const flame = byId("flame");
    const top = frame.depth * ROW_HEIGHT;
    if (top < flame.scrollTop || top + ROW_HEIGHT > flame.scrollTop + flame.clientHeight) flame.scrollTop = top - 2 * ROW_HEIGHT;
    this.describe(frame);
  }

  /**
   * @param {Frame | undefined} frame
   * @param {Frame[]} [crowd] to be described as one, in its place
   */
  describe(frame, crowd) {
    if (!frame || !this.view) return;
    const { metric, after } = this.view;
    const frames = crowd ?? [frame];
    /** @type {(key: "after" | "before" | "samples") => number} */
    const sum = (key) => frames.reduce((all, each) => all + each[key], 0);
    const mark = estimateMark(frames.some((each) => each.isEstimated));
    const reach = !hasTotals(metric) ? "" : frame.isInverted ? " self" : " total";
    const change = `${reach}, ${mark}${formatChange(metric, sum("after") - sum("before"))} from ${mark}${formatAmount(metric, sum("before"))}`;
    const amount = mark + formatAmount(metric, sum("after"), sum("samples"));
    byId("frame-name").replaceChildren(crowd ? crowdName(crowd) : frame.parent ? frameName(frame) : "all");
    byId("frame-figures").textContent =
      `${amount} (${formatShare(sum("after"), after[metric].whole)})${data.before ? change : ""}`;
  }

  /** @param {Box} box */
  drawBox({ frame, left, width, rest }) {
    const shown = element("div", { className: "frame" });
    const isOurs = hasFlag(frame.fn, Flag.INSTRUMENTED);
    shown.style.cssText = `left:${100 * left}%;width:${100 * width}%;top:${frame.depth * ROW_HEIGHT}px`;
    if (rest || (!frame.parent && !data.before)) {
      shown.classList.add("crowd");
    } else if (data.before) {
      shown.classList.add(frame.after > frame.before ? "grew" : "shrank");
      shown.style.setProperty(
        "--change",
        String(Math.abs(frame.after - frame.before) / (Math.max(frame.after, frame.before) || 1)),
      );
    } else {
      shown.classList.add(isOurs ? "counted" : "plain");
      shown.style.setProperty("--hue", String((isOurs ? 12 : 190) + ((frame.fn * 13) % 34)));
    }
    shown.classList.toggle("inlined", frame.isInlined && !rest);
    if (width * this.pixels < NARROWEST_LABEL) return shown;
    const plain = element("span", { className: "name" }, element("span", {}, rest ? crowdName(rest) : "all"));
    shown.append(frame.parent && !rest ? nameElement(frame.fn, "") : plain);
    return shown;
  }

  /** @param {Frame} zoom */
  draw(zoom) {
    const above = this.ancestors()
      .slice(-SHOWN_ANCESTORS)
      .map((frame) => ({ frame, left: 0, width: 1 }));
    const boxes = zoom.width ? [...above, ...layOut(zoom, this.pixels)] : [];
    this.drawn = boxes.map((box) => ({ box, shown: this.drawBox(box) }));
    byId("frames").style.height = `${ROW_HEIGHT * boxes.reduce((rows, box) => Math.max(rows, box.frame.depth + 1), 0)}px`;
    byId("frames").replaceChildren(...this.drawn.map(({ shown }) => shown));

    // A graph that is taller than its window opens where it starts to branch.
    let fork = zoom;
    while (fork.children[0]?.width > 0.9 * zoom.width) fork = fork.children[0];
    const { clientHeight, scrollHeight } = byId("flame");
    const isHidden = scrollHeight > clientHeight && fork.depth * ROW_HEIGHT > clientHeight / 2;
    byId("flame").scrollTop = ((isHidden && !zoom.parent ? fork : zoom).depth - 2) * ROW_HEIGHT;
    this.moveTo(isHidden && !zoom.parent ? fork : zoom);
  }

  /** @param {View} view */
  show(view) {
    const zoom = view.root.follow(state.zoom);
    const pixels = byId("frames").clientWidth || 1;
    const hasChanged = zoom !== this.zoom || pixels !== this.pixels;
    if (zoom !== this.zoom) this.closeCrowd();
    Object.assign(this, { view, zoom, pixels });
    if (hasChanged) this.draw(zoom);
    for (const { box, shown } of this.drawn)
      shown.classList.toggle(
        "has-match",
        (box.rest ?? [box.frame]).some((frame) => frame.parent && view.matches[frame.fn]),
      );
    byId("reset").toggleAttribute("disabled", !zoom.parent);
    const shapeNote = isSampled(view.metric)
      ? data.profile.hasStacks
        ? ""
        : "This log has no stacks."
      : "Counts have no stacks of their own. A figure marked ? is shared out among callers, by their calls and samples.";
    showText("flame-note", zoom.width ? shapeNote : "There is nothing to draw for this metric and these filters.");
  }
}
