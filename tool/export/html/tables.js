// Sortable tables of functions. A row is {fn, ...figures}; rows are shown a page at a time.

const PAGE_ROWS = 100;

function timeCell(time, samples) {
  const cell = element("td", { title: counted(samples, "sample") }, formatTime(time, samples));
  cell.classList.toggle("rough", isRough(time, samples));
  return cell;
}

function shareCell(time, samples) {
  const cell = timeCell(time, samples);
  if (!time) return cell;
  cell.classList.add("share");
  cell.style.setProperty("--width", `${percentOf(time)}%`);
  cell.append(" ", element("small", {}, formatShare(time)));
  return cell;
}

// `key` gives the value to sort by. Text sorts upwards at first, and numbers downwards.
const COLUMNS = {
  name: {
    isText: true,
    key: (row) => row.fn.searchText,
    cell: (row) => element("td", { title: row.fn.name },
                           element("button", { type: "button", tabIndex: -1 }, row.fn.name)),
  },
  module: {
    isText: true,
    key: (row) => row.fn.module,
    cell: (row) => element("td", { className: "module", title: row.fn.module }, row.fn.module),
  },
  calls: { key: (row) => row.calls ?? -1, cell: (row) => element("td", {}, formatCount(row.calls)) },
  self: { key: (row) => row.fn.self, cell: (row) => shareCell(row.fn.self, row.fn.selfSamples) },
  total: { key: (row) => row.total, cell: (row) => shareCell(row.total, row.totalSamples) },
  perCall: { key: (row) => row.fn.perCall ?? -1, cell: (row) => timeCell(row.fn.perCall, row.totalSamples) },
};

class FunctionTable {
  // `headings` maps the names of COLUMNS to their headings. `onChoose` gets a clicked function.
  constructor(container, headings, sortedBy, onChoose) {
    Object.assign(this, { sortedBy, isAscending: false, rows: [], current: null });
    this.headers = new Map(Object.entries(headings).map(([name, heading]) => [
      name,
      element("th", { scope: "col" },
              element("button", { type: "button", onclick: () => this.sortBy(name) }, heading)),
    ]));
    this.body = element("tbody");
    this.empty = element("p", { className: "empty" }, "None");
    this.more = element("button", { type: "button", className: "more" });
    container.append(
      element("table", {}, element("thead", {}, element("tr", {}, ...this.headers.values())), this.body),
      this.empty, this.more);

    this.more.addEventListener("click", () => this.focusRow(this.body.rows.length));
    this.body.addEventListener("keydown", (event) => this.press(event));
    this.body.addEventListener("click", (event) => {
      const index = event.target.closest("tr")?.sectionRowIndex;
      if (index === undefined) return;
      this.focusRow(index);
      onChoose(this.rows[index].fn);
    });
  }

  sortBy(name) {
    this.isAscending = name === this.sortedBy ? !this.isAscending : Boolean(COLUMNS[name].isText);
    this.sortedBy = name;
    this.show(this.rows);
  }

  show(rows) {
    const { key } = COLUMNS[this.sortedBy];
    const sign = this.isAscending ? 1 : -1;
    this.rows = rows.sort((a, b) =>
      sign * ((key(a) > key(b)) - (key(a) < key(b))) || b.total - a.total || b.calls - a.calls);
    for (const header of this.headers.values()) header.removeAttribute("aria-sort");
    this.headers.get(this.sortedBy).setAttribute("aria-sort", this.isAscending ? "ascending" : "descending");
    this.empty.hidden = rows.length > 0;
    this.body.replaceChildren();
    this.addPage();
    this.setTabStop(0);
  }

  addPage() {
    const shown = this.body.rows.length;
    for (const row of this.rows.slice(shown, shown + PAGE_ROWS)) {
      this.body.append(element("tr", {}, ...[...this.headers.keys()].map((name) => COLUMNS[name].cell(row))));
    }
    const left = this.rows.length - this.body.rows.length;
    this.more.hidden = left === 0;
    this.more.textContent = `Show more (${formatCount(left)} left)`;
    this.markCurrent(this.current);
  }

  markCurrent(fn) {
    this.current = fn;
    [...this.body.rows].forEach((line, i) => line.setAttribute("aria-current", this.rows[i].fn === fn));
  }

  // Tab stops at one row only; the arrow keys reach the others.
  setTabStop(index) {
    if (this.tabStop) this.tabStop.tabIndex = -1;
    this.tabStop = this.body.rows[index]?.querySelector("button");
    if (this.tabStop) this.tabStop.tabIndex = 0;
  }

  focusRow(wanted) {
    const index = Math.max(Math.min(wanted, this.rows.length - 1), 0);
    if (index >= this.body.rows.length) this.addPage();
    this.setTabStop(index);
    this.tabStop?.focus();
  }

  press(event) {
    const at = event.target.closest("tr").sectionRowIndex;
    const target = {
      ArrowUp: at - 1, ArrowDown: at + 1, PageUp: at - 10, PageDown: at + 10,
      Home: 0, End: this.body.rows.length - 1,
    }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    this.focusRow(target);
  }
}
