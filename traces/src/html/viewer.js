// Moves through the trace: by key, by click and by address.

import { START, data, lastStep } from "./data.js";
import { byId } from "./dom.js";
import { showDetail, showFailure, showHeader, showMemory, showSource } from "./panels.js";
import { isStop, showThreads, showTimeline, stepsBeyond } from "./timeline.js";

/**
 * The rows of a view, and the steps that the arrow keys visit in it.
 * @param {import("./data.js").Row[]} rows
 */
function viewOf(rows) {
  const stops = new Set([START, lastStep, ...rows.filter(isStop).map((row) => row.last)]);
  return { rows, stops: [...stops].sort((a, b) => a - b) };
}

const [folded, unfolded] = [data.folded, data.unfolded].map(viewOf);
const markedSteps = data.steps.flatMap((step, index) => (step.races || step.unsynchronised ? [index] : []));

let view = folded;
/** The step after which memory is shown. */
let current = START;
/** How often stepping has gone round the loop, and so how often going back does. */
let laps = 0;

function previousStop() {
  return view.stops.findLast((stop) => stop < current) ?? START;
}

/**
 * A button that is switched off hands the focus on, or the keyboard would lose its place.
 * @param {string} id
 * @param {boolean} isOn
 */
function enable(id, isOn) {
  if (!isOn && document.activeElement === byId(id)) byId("rows").focus({ preventScroll: true });
  byId(id).toggleAttribute("disabled", !isOn);
}

function show() {
  enable("previous", current > START);
  enable("next", current < lastStep || data.loopStart !== null);
  byId("unfold").setAttribute("aria-pressed", String(view === unfolded));
  showDetail(current);
  showMemory(current, previousStop());
  showSource(current);
  showTimeline(view.rows, current);
}

/**
 * Goes to a step, and opens all calls if it is folded away.
 * @param {number} step
 * @param {number} lap
 */
function select(step, lap = 0) {
  [current, laps] = [step, lap];
  if (!view.stops.includes(step)) view = unfolded;
  show();
}

function loopStop() {
  return view.stops.find((stop) => data.loopStart !== null && stop >= data.loopStart);
}

function next() {
  const stop = view.stops.find((stop) => stop > current);
  if (stop !== undefined) select(stop, laps);
  else if (data.loopStart !== null) select(loopStop() ?? current, laps + 1);
}

function previous() {
  if (laps > 0 && current === loopStop()) select(lastStep, laps - 1);
  else select(previousStop(), laps);
}

function race() {
  select(markedSteps.find((step) => step > current) ?? markedSteps[0] ?? current);
}

function unfold() {
  view = view === folded ? unfolded : folded;
  select(view.stops.find((stop) => stop >= current) ?? lastStep, laps);
}

function earlier() {
  select(stepsBeyond().earlier ?? current);
}

function later() {
  select(stepsBeyond().later ?? current);
}

function theme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
}

/** Reads an address such as `#step=12` or `#step=12&all`. Step 0 is the start. */
function followAddress() {
  const [, number, all] = /^#step=(\d+)(&all)?$/.exec(location.hash) ?? [];
  if (all) view = unfolded;
  select(Number(number) <= lastStep + 1 ? Number(number) - 1 : (data.openingStep ?? START));
}

function writeAddress() {
  history.replaceState(null, "", `#step=${current + 1}${view === unfolded ? "&all" : ""}`);
}

/** The keys that also scroll. They do that while the header or the panels have the focus. */
const scrollingKeys = new Map(Object.entries({
  ArrowDown: next, ArrowUp: previous, Home: () => select(START), End: () => select(lastStep),
}));
const keys = new Map([...scrollingKeys, ...Object.entries({
  ArrowRight: next, j: next, ArrowLeft: previous, k: previous, r: race, a: unfold, t: theme,
})]);

/** @param {KeyboardEvent} event */
function actionOf(event) {
  const scrolls = scrollingKeys.has(event.key) && document.activeElement?.closest("header, aside");
  return scrolls || event.ctrlKey || event.metaKey || event.altKey ? undefined : keys.get(event.key);
}

addEventListener("keydown", (event) => {
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
});
// Browsers refuse to change the address as often as a held key repeats.
addEventListener("keyup", (event) => actionOf(event) && writeAddress());
addEventListener("hashchange", () => {
  followAddress();
  byId("rows").focus({ preventScroll: true });
});
addEventListener("resize", show);
byId("account").addEventListener("toggle", show);
byId("rows").addEventListener("click", ({ target }) => {
  const step = target instanceof Element && target.closest("[data-step]")?.getAttribute("data-step");
  if (!step) return;
  select(Number(step));
  writeAddress();
});
for (const [id, action] of Object.entries({ next, previous, race, unfold, theme, earlier, later })) {
  byId(id).addEventListener("click", () => {
    action();
    writeAddress();
  });
}

showHeader();
showFailure();
showThreads();
enable("race", markedSteps.length > 0);
followAddress();
