// What the page shows. It lives in the address, so that reloading, Back and a shared link all work.

const DEFAULT_STATE = {
  metric: "",
  thread: "",
  process: "",
  region: "",
  rank: "",
  module: "",
  range: "", // the numbers of its first and last snapshots, as in 3-7
  stretch: "", // in seconds from the start of the run, as in 0.41-0.48
  call: "", // the index of a slow call
  idleWaits: "",
  invert: "",
  foldStd: "",
  foldRecursion: "",
  zoom: "", // the functions from the root, as in 4.17.9
  search: "",
  sort: "", // a column's key; with a - in front, in the other direction
  fn: "",
  wait: "",
  theme: "",
};

/** @typedef {typeof DEFAULT_STATE} State */

export const state = { ...DEFAULT_STATE };

let onStateChange = () => {};

function readAddress() {
  const found = new URLSearchParams(location.hash.slice(1));
  for (const key of /** @type {(keyof State)[]} */ (Object.keys(state))) state[key] = found.get(key) ?? "";
}

/**
 * @param {Partial<State>} changes
 * @param {boolean} [continues] whether this goes on with the last step, as typing does, and so adds nothing to the history
 */
export function update(changes, continues = false) {
  Object.assign(state, changes);
  const hash = String(new URLSearchParams(Object.entries(state).filter(([, value]) => value)));
  if (hash !== location.hash.slice(1)) history[continues ? "replaceState" : "pushState"](null, "", `#${hash}`);
  onStateChange();
}

/** @param {() => void} render is called now, and after every change */
export function followState(render) {
  const follow = () => {
    readAddress();
    render();
  };
  onStateChange = render;
  addEventListener("popstate", follow);
  follow();
}
