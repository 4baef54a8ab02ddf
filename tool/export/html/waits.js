// What threads waited for: each object with its waiters and its holders.
import { Flag, hasFlag } from "./data.js";
import { byId, element, remembering } from "./dom.js";
import { formatPlace, nameElement } from "./format.js";
import { chooseFunction } from "./function_list.js";
import { update } from "./state.js";
import { shareCell, showTable, textCell } from "./table.js";

/** @import { Profile } from "./data.js" */
/** @import { Figures } from "./figures.js" */

/**
 * @typedef {{ nodes: number[], doing: string, value: number, samples: number }} Site
 * @typedef {{ name: string, idleOrder: number, value: number, samples: number, waiters: Map<string, Site>,
 *   holders: Map<string, Site> }} Wait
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
    if (!isKept[rows.origin[row]]) return;
    const { kind, object, holder, order, isBlocked, isIdle } = profile.causes[rows.cause[row]];
    const name = [kind, object, isIdle && "(idle)"].filter(Boolean).join(" ");
    const idleOrder = isIdle ? order : 0;
    const wait = waits.get(name) ?? { name, idleOrder, value: 0, samples: 0, waiters: new Map(), holders: new Map() };
    const nodes = holder ? ownNodes(profile, rows.subject[row]) : [rows.waiter[row]];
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
      { heading: "Waiting", cell: (site) => shareCell("wait", site.value, site.samples, wait.value) },
    ],
    choose: (site) => chooseFunction(nodes.function[site.nodes[0]]),
  });
}

const waitsFor = remembering(collectWaits);

export const showWaits = remembering(
  /** @type {(figures: Figures, chosenName: string) => void} */
  (figures, chosenName) => {
    const waits = waitsFor(figures);
    const chosen = waits.find((wait) => wait.name === chosenName) ?? waits[0];
    const whole = waits.reduce((sum, wait) => sum + wait.value, 0);
    byId("waits-section").hidden = !chosen;
    if (!chosen) return;
    showTable(byId("waits"), {
      rows: waits,
      columns: [
        { heading: "Waited for", className: "wide", cell: (wait) => textCell(wait.name) },
        { heading: "Waiting", cell: (wait) => shareCell("wait", wait.value, wait.samples, whole) },
      ],
      choose: (wait) => update({ wait: wait.name }),
      isChosen: (wait) => wait === chosen,
    });
    byId("wait-name").textContent = chosen.name;
    showSites("waiters", "Waiters", figures.profile, chosen, chosen.waiters);
    showSites("holders", "Holders, while others waited", figures.profile, chosen, chosen.holders);
  },
);
