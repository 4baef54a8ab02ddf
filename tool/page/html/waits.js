// What threads waited for: each object with its waiters and its holders.
import { data, Flag, hasFlag } from "./data.js";
import { byId, element, remembering } from "./dom.js";
import { formatAmount, formatPlace, nameElement } from "./format.js";
import { chooseFunction } from "./function_list.js";
import { update } from "./state.js";
import { changeCell, shareCell, showTable, textCell } from "./table.js";

/** @import { Profile } from "./data.js" */
/** @import { Figures } from "./figures.js" */

/**
 * @typedef {{ nodes: number[], doing: string, value: number, samples: number }} Site
 * @typedef {{ name: string, idleOrder: number, value: number, samples: number, waiters: Map<string, Site>,
 *   holders: Map<string, Site> }} Wait
 * @typedef {{ name: string, isIdle: boolean, after?: Wait, before?: Wait }} WaitPair It has at least one of the two.
 */

const HOLDER_LINES = 4;

/** @type {(profile: Profile, leaf: number) => number[]} the innermost of the program's own, or else the leaf */
function ownNodes({ nodes }, leaf) {
  const found = [];
  for (let node = leaf; node && found.length < HOLDER_LINES; node = nodes.parent[node])
    if (hasFlag(nodes.function[node], Flag.OWN)) found.push(node);
  return found.length ? found : [leaf];
}

/** @type {(figures: Figures) => Wait[]} those that hold work up first */
function collectWaits({ profile, isKept }) {
  const rows = profile.wait;
  /** @type {Map<string, Wait>} */
  const waits = new Map();
  rows.value.forEach((value, row) => {
    if (!value || !isKept[rows.origin[row]]) return;
    const { kind, object, holder, order, isBlocked, isIdle } = profile.causes[rows.cause[row]];
    const name = [kind, object, isIdle && "(idle)"].filter(Boolean).join(" ");
    const idleOrder = isIdle ? order : 0;
    const wait = waits.get(name) ?? { name, idleOrder, value: 0, samples: 0, waiters: new Map(), holders: new Map() };
    const nodes = holder ? ownNodes(profile, rows.subject[row]) : [(rows.owner ?? rows.subject)[row]];
    const key = `${holder} ${nodes.map((node) => `${profile.nodes.function[node]}:${profile.nodes.line[node]}`)}`;
    const sites = holder ? wait.holders : wait.waiters;
    const site = sites.get(key) ?? { nodes, doing: holder, value: 0, samples: 0 };
    waits.set(name, wait);
    if (holder || isBlocked) sites.set(key, site);
    for (const sum of holder ? [site] : [site, wait]) {
      sum.value += value;
      sum.samples += rows.samples[row];
    }
  });
  return [...waits.values()].filter((wait) => wait.value).sort((a, b) => a.idleOrder - b.idleOrder || b.value - a.value);
}

/** @type {(id: string, heading: string, profile: Profile, wait: Wait, sites: Map<string, Site>) => void} */
function showSites(id, heading, { nodes }, wait, sites) {
  /** @type {(node: number) => HTMLElement} */
  const line = (node) => {
    const place = formatPlace(nodes.function[node], nodes.line[node]);
    return nameElement(nodes.function[node], place && ` at ${place}`);
  };
  showTable(byId(id), {
    rows: [...sites.values()].sort((a, b) => b.value - a.value),
    columns: [
      {
        heading,
        className: "wide",
        cell: (site) => textCell(...(site.doing ? [element("b", {}, site.doing)] : []), ...site.nodes.map(line)),
      },
      { heading: "Of this wait", cell: (site) => shareCell("wait", site.value, site.samples, wait.value) },
    ],
    choose: (site) => chooseFunction(nodes.function[site.nodes[0]]),
  });
}

/** @type {(pair: WaitPair) => number} */
const changeInWait = ({ after, before }) => (after?.value ?? 0) - (before?.value ?? 0);

/** @type {(after: Figures, before: Figures | undefined) => WaitPair[]} the idle ones last; in a comparison, by their change */
function pairWaits(after, before) {
  /** @type {Map<string, WaitPair>} */
  const pairs = new Map();
  for (const [side, figures] of Object.entries({ after, before }))
    for (const wait of figures ? collectWaits(figures) : [])
      pairs.set(wait.name, { ...pairs.get(wait.name), name: wait.name, isIdle: wait.idleOrder > 0, [side]: wait });
  return [...pairs.values()].sort(
    (a, b) => Number(a.isIdle) - Number(b.isIdle) || (before ? Math.abs(changeInWait(b)) - Math.abs(changeInWait(a)) : 0),
  );
}

/**
 * A share is of all the time that threads were blocked, as in the other views. A wait for a CPU is no part of that.
 * @type {(whole: number) => import("./table.js").Column<WaitPair>[]}
 */
function waitColumns(whole) {
  /** @type {(wait: Wait | undefined) => HTMLTableCellElement} */
  const amount = (wait) => textCell(formatAmount("wait", wait?.value ?? 0, wait?.samples));
  if (!data.before)
    return [
      {
        heading: "Waiting",
        cell: ({ after }) => (after?.waiters.size ? shareCell("wait", after.value, after.samples, whole) : amount(after)),
      },
    ];
  return [
    { heading: "Change", cell: (pair) => changeCell("wait", changeInWait(pair)) },
    { heading: "Before", cell: ({ before }) => amount(before) },
    { heading: "After", cell: ({ after }) => amount(after) },
  ];
}

const waitsFor = remembering(pairWaits);

export const showWaits = remembering(
  /** @type {(after: Figures, before: Figures | undefined, chosenName: string) => void} */
  (after, before, chosenName) => {
    const pairs = waitsFor(after, before);
    const chosen =
      pairs.find((pair) => pair.name === chosenName) ?? pairs.find((pair) => !pair.after || pair.after.waiters.size) ?? pairs[0];
    const wait = chosen?.after ?? chosen?.before;
    byId("waits-section").hidden = !wait;
    if (!wait) return;
    for (const isIdle of [false, true])
      showTable(byId(isIdle ? "idle-waits" : "busy-waits"), {
        rows: pairs.filter((pair) => pair.isIdle === isIdle),
        columns: [
          { heading: isIdle ? "With nothing to do" : "Waited for", className: "wide", cell: (pair) => textCell(pair.name) },
          ...waitColumns(after.wait.whole),
        ],
        choose: (pair) => update({ wait: pair.name }),
        isChosen: (pair) => pair === chosen,
      });
    const { profile } = chosen.after || !before ? after : before;
    byId("wait-name").textContent = chosen.name + (before ? (chosen.after ? ", after" : ", before") : "");
    showSites("waiters", "Waiters", profile, wait, wait.waiters);
    showSites("holders", "Holders, while others waited", profile, wait, wait.holders);
  },
);
