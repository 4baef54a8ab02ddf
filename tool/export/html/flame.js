// The flame graph, with callers above callees. Only frames that are in view and wide enough to see
// are drawn, so the cost follows the size of the window and not that of the profile.

const ROW_HEIGHT = 19;
const NARROWEST_FRAME = 0.5;
const NARROWEST_LABEL = 30;
const TRUNK_SHARE = 0.9;

class FlameGraph {
  // `onChoose` gets the function of a frame that is clicked or entered.
  constructor(onChoose) {
    this.onChoose = onChoose;
    this.view = byId("flame");
    this.canvas = byId("flame-canvas");
    this.root = this.zoomed = this.cursor = profile.nodes[0];
    this.highlighted = null;
    this.rows = [];

    if (!this.root.total) {
      for (const id of ["flame", "flame-keys", "flame-footer", "reset"]) byId(id).hidden = true;
      byId("no-samples").hidden = false;
      return;
    }
    this.canvas.addEventListener("mousemove", (event) => this.describe(this.nodeAt(event)));
    this.canvas.addEventListener("mouseleave", () => this.describe());
    this.canvas.addEventListener("click", (event) => this.zoom(this.nodeAt(event)));
    this.view.addEventListener("keydown", (event) => this.press(event));
    this.view.addEventListener("scroll", () => this.draw());
    // Scroll bars change the width too. Laying out changes the height, so it waits for the next frame.
    new ResizeObserver(() => requestAnimationFrame(() => this.layOut())).observe(this.view);
    byId("reset").addEventListener("click", () => {
      this.zoom(this.root);
      this.view.focus();
    });
    this.zoom(this.root);
  }

  // Fills `rows` with the frames of each depth, from left to right.
  layOut() {
    const width = this.view.clientWidth;
    const scale = width / this.zoomed.total;
    this.rows = [];
    for (let node = this.zoomed; node; node = node.parent) {
      this.rows[node.depth] = [{ node, x: 0, width }];
    }
    for (let level = [this.zoomed]; ; ) {
      level = level.flatMap((node) => node.children)
        .filter((node) => node.total * scale >= NARROWEST_FRAME);
      if (!level.length) break;
      this.rows.push(level.map((node) => ({
        node, x: (node.start - this.zoomed.start) * scale, width: node.total * scale,
      })));
    }
    // It never shrinks, so that a zoom does not move the rest of the page.
    const extent = byId("flame-extent");
    extent.style.height = `${Math.max(extent.offsetHeight, this.rows.length * ROW_HEIGHT)}px`;
    this.draw();
  }

  draw() {
    const { clientWidth: width, clientHeight: height, scrollTop } = this.view;
    const style = getComputedStyle(this.view);
    const colors = Object.fromEntries(["text", "line", "match", "counted", "plain"].map(
      (name) => [name, style.getPropertyValue(`--${name}`)]));

    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    const context = this.canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `12px ${style.fontFamily}`;
    context.textBaseline = "middle";
    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT), 0);
    for (const row of this.rows.slice(first, Math.ceil((scrollTop + height) / ROW_HEIGHT))) {
      for (const frame of row) {
        this.drawFrame(context, colors, frame, frame.node.depth * ROW_HEIGHT - scrollTop);
      }
    }
  }

  drawFrame(context, colors, { node, x, width }, y) {
    const inner = width > 2 ? width - 1 : width;
    context.globalAlpha = node.depth < this.zoomed.depth ? 0.45 : 1;
    context.fillStyle = frameColor(node.fn, colors);
    context.fillRect(x, y, inner, ROW_HEIGHT - 1);
    context.globalAlpha = 1;
    context.fillStyle = context.strokeStyle = colors.text;
    if (width >= NARROWEST_LABEL) {
      context.fillText(fitText(context, frameName(node), width - 9), x + 4, y + ROW_HEIGHT / 2);
    }
    if (node === this.cursor && node !== this.root) {
      context.lineWidth = 2;
      context.strokeRect(x + 1, y + 1, Math.max(inner - 2, 1), ROW_HEIGHT - 3);
    } else if (node.fn === this.highlighted) {
      context.fillRect(x, y + ROW_HEIGHT - 3, inner, 2);
    }
  }

  nodeAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.view.scrollTop) / ROW_HEIGHT)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.node;
  }

  describe(node = this.cursor) {
    const self = node.self ? `, ${formatShare(node.self)} self` : "";
    byId("frame-name").textContent = frameName(node);
    byId("frame-figures").textContent =
      `${formatTime(node.total, node.totalSamples)}, ${formatShare(node.total)}${self}`;
  }

  // Underlines every frame of a function.
  highlight(fn) {
    this.highlighted = fn;
    this.draw();
  }

  zoom(node) {
    if (!node) return;
    this.zoomed = node;
    byId("reset").disabled = node === this.root;
    this.layOut();
    this.moveTo(node);
    if (node.fn) this.onChoose(node.fn);
    else this.skipTrunk();
  }

  // A graph that is taller than its window opens where it starts to branch.
  skipTrunk() {
    if (this.rows.length * ROW_HEIGHT <= this.view.clientHeight) return;
    let node = this.root;
    while (node.children[0]?.total >= TRUNK_SHARE * this.root.total) node = node.children[0];
    this.view.scrollTop = (node.depth - 2) * ROW_HEIGHT;
    this.moveTo(node);
  }

  moveTo(node) {
    const top = node.depth * ROW_HEIGHT;
    const lowest = top + ROW_HEIGHT - this.view.clientHeight;
    this.cursor = node;
    this.view.scrollTop = Math.min(Math.max(this.view.scrollTop, lowest), top);
    this.describe();
    this.draw();
  }

  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const nodesAt = (depth) => (this.rows[depth] ?? []).map((frame) => frame.node);
    const row = nodesAt(this.cursor.depth);
    const moves = {
      ArrowLeft: row[row.indexOf(this.cursor) - 1],
      ArrowRight: row[row.indexOf(this.cursor) + 1],
      ArrowUp: this.cursor.parent,
      ArrowDown: nodesAt(this.cursor.depth + 1).find((node) => node.parent === this.cursor),
    };
    const zooms = { Enter: this.cursor, " ": this.cursor, Backspace: this.zoomed.parent, Escape: this.root };

    if (event.key in moves) this.moveTo(moves[event.key] ?? this.cursor);
    else if (event.key in zooms) this.zoom(zooms[event.key]);
    else return;
    event.preventDefault();
  }
}

const frameName = (node) => node.fn?.name ?? "all";

// A function keeps its hue wherever it appears.
function frameColor(fn, colors) {
  if (!fn) return colors.line;
  if (fn.isMatch) return colors.match;
  fn.shade ??= [...fn.name].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 997, 0) / 997;
  return fn.isInstrumented ? `hsl(${10 + 30 * fn.shade} ${colors.counted})`
                           : `hsl(${192 + 32 * fn.shade} ${colors.plain})`;
}

function fitText(context, text, room) {
  const NARROWEST_LETTER = 3;
  let letters = [...text.slice(0, room / NARROWEST_LETTER + 1)];
  let shown = letters.join("");
  for (let width; letters.length && (width = context.measureText(shown).width) > room; ) {
    letters = letters.slice(0, Math.min((letters.length * room) / width, letters.length - 1));
    shown = `${letters.join("")}…`;
  }
  return letters.length ? shown : "";
}
