// Starts the page.
import { buildControls, showControls } from "./controls.js";
import { data, load } from "./data.js";
import { showDetails } from "./details.js";
import { byId } from "./dom.js";
import { Flame } from "./flame.js";
import { chosenFunction, showFunctionList } from "./function_list.js";
import { showHotLines } from "./hot_lines.js";
import { keepPlace } from "./place.js";
import { followState, state } from "./state.js";
import { Timeline } from "./timeline.js";
import { Tracks } from "./tracks.js";
import { currentView } from "./view.js";
import { showWaits } from "./waits.js";

try {
  await load();
} catch (error) {
  byId("title").textContent = `This page is damaged, or the browser is too old for it: ${error}`;
  throw error;
}
buildControls();
const flame = new Flame();
const timeline = new Timeline();
const runTracks = data.profile.timeline && new Tracks(data.profile.timeline);
followState(() => {
  const view = currentView();
  showControls(view);
  timeline.show(view);
  runTracks?.show(view);
  showFunctionList(view);
  showHotLines(view);
  showWaits(view.after, view.before, state.wait);
  showDetails(view.after, view.before, view.metric, chosenFunction(view));
  flame.show(view);
});
keepPlace();
document.body.dataset.ready = "true";
