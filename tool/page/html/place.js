// Keeps the reader's place over a reload: how many rows each table shows, and how far everything is scrolled.
import { update } from "./state.js";

/** @typedef {{ address: string, top: number, parts: { id: string, rows: number, top: number, left: number }[] }} Place */

const PLACE_KEY = "arctally place";

/** @type {(holder: Element) => number} */
const rowsShownIn = (holder) => holder.querySelectorAll("tr").length;

/** @returns {Place} */
function presentPlace() {
  const parts = [...document.querySelectorAll("main [id]")]
    .filter((part) => part.scrollTop || part.scrollLeft || part.matches(".scrolling"))
    .map((part) => ({ id: part.id, rows: rowsShownIn(part), top: part.scrollTop, left: part.scrollLeft }));
  return { address: location.href, top: scrollY, parts };
}

/** @param {Place} place */
function returnTo(place) {
  for (const { id, rows } of place.parts) {
    const part = document.getElementById(id);
    const more = /** @type {HTMLElement | null | undefined} */ (part?.querySelector(".more"));
    while (part && more && !more.hidden && rowsShownIn(part) < rows) more.click();
  }
  update({}, true); // marks the chosen row, if it is among those that were added
  for (const { id, top, left } of place.parts) document.getElementById(id)?.scrollTo(left, top);
  scrollTo(0, place.top);
}

/** The page has to be drawn first. A browser's own attempt comes before that, and finds nothing to scroll. */
export function keepPlace() {
  try {
    /** @type {Place | null} */
    const place = JSON.parse(sessionStorage.getItem(PLACE_KEY) ?? "null");
    const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
    if (place?.address === location.href && arrival?.type !== "navigate") returnTo(place);
    addEventListener("pagehide", () => sessionStorage.setItem(PLACE_KEY, JSON.stringify(presentPlace())));
  } catch (error) {
    // A sandboxed frame has no storage, and then starts at the top.
    if (!(error instanceof DOMException)) throw error;
  }
}
