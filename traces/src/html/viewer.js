// Lays out the data that `mod.rs` embeds. A trace's text only ever becomes text nodes.

/**
 * @typedef {{number: string, text?: string}} Value
 * @typedef {{kind: "whole" | "enter" | "return" | "step" | "loop", step: number, last: number,
 *   text: string | null}} Row
 * @typedef {{thread: number, call: string | null, brief: string, full: string, site: string,
 *   word: number | null, written: Value | null, reads: boolean, ordering: string | null,
 *   location: {file: string, line: number} | null, saw: number | null, missed: number | null,
 *   stale: string | null, races: string, faulted: boolean}} Step
 * @typedef {{scenario: string, description: string, scenarioText: string | null, facts: string[],
 *   story: string[], threads: {name: string, ending: string, blocked: boolean}[],
 *   words: {name: string, initial: Value}[], steps: Step[], races: [number, number][],
 *   folded: Row[], unfolded: Row[], loopStart: number | null,
 *   sources: Record<string, Record<string, string>>}} Data
 * @typedef {{from: number, to: number, kind: "saw" | "missed" | "race"}} Link
 */

/** @type {Data} */
const data = JSON.parse(byId("data").textContent ?? "");
const sources = new Map(Object.entries(data.sources));
const racingSteps = [...new Set(data.races.flat())].sort((a, b) => a - b);
const lastStep = data.steps.length - 1;
const SOURCE_CONTEXT = 3;

/** The step after which memory is shown; -1 is the initial state. */
let current = -1;
let unfolded = false;
/**
 * The row of each step: its own, or that of the call it is folded into.
 * @type {Map<number, HTMLElement>}
 */
const rowOf = new Map();
/**
 * The steps that the arrow keys visit.
 * @type {number[]}
 */
let stops = [];

/** @param {string} id */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * Unlike `replaceChildren(...nodes)`, this takes any number of nodes.
 * @param {string} id
 * @param {Node[]} nodes
 */
function fill(id, nodes) {
  const parent = byId(id);
  parent.replaceChildren();
  for (const node of nodes) parent.append(node);
}

/**
 * Sets what stands between backticks as code.
 * @param {string} text
 */
function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));
}

function showHeader() {
  const facts = `${data.scenario} · ${data.facts.join(" · ")}`;
  byId("scenario").textContent = data.description ? `${data.description}\n${facts}` : facts;
  fill("story", data.story.map((sentence) => element("li", "", ...prose(sentence))));
  byId("scenario-panel").hidden = data.scenarioText === null;
  byId("scenario-text").textContent = data.scenarioText;
  byId("lanes").style.setProperty("--threads", String(Math.max(data.threads.length, 1)));
  byId("lanes").classList.toggle("crowded", data.threads.length > 3);
  byId("race").toggleAttribute("disabled", racingSteps.length === 0);
}

/**
 * @param {string} className
 * @param {string} number
 * @param {HTMLElement[]} lanes
 */
function laneRow(className, number, lanes) {
  return element("div", `row ${className}`, element("div", "number", number), ...lanes);
}

/** @param {Step} step */
function stepBox(step) {
  const box = element("div", step.races ? "box racing" : "box", unfolded ? step.full : step.brief);
  const place = step.location && `${step.location.file.split("/").pop()}:${step.location.line}`;
  const origin = element("div", "origin", [step.ordering, place].filter(Boolean).join(" · "));
  for (const letter of step.races) origin.append(element("span", "badge", `race ${letter}`));
  if (step.faulted) origin.append(element("span", "badge fault", "! fault"));
  box.append(origin);
  if (step.stale) box.append(element("div", "stale", step.stale));
  return box;
}

/**
 * @param {Row} row
 * @param {number[]} openCalls how many calls each thread is inside
 */
function timelineRow(row, openCalls) {
  const step = data.steps[row.step];
  const lanes = openCalls.map((open) => element("div", open > 0 ? "lane inside" : "lane"));
  lanes[step.thread].append(row.text === null ? stepBox(step) : element("div", "box", row.text));
  if (row.kind === "step" && step.call !== null && openCalls[step.thread] === 0) lanes[step.thread].classList.add("within");
  if (row.kind === "enter" || row.kind === "return") return laneRow(row.kind, "", lanes);
  const number = row.last > row.step ? `${row.step + 1}–${row.last + 1}` : `${row.step + 1}`;
  const made = laneRow(row.kind, number, lanes);
  made.dataset.step = String(row.last);
  made.addEventListener("click", () => select(row.last));
  for (let index = row.step; index <= row.last; index++) rowOf.set(index, made);
  return made;
}

function showTimeline() {
  rowOf.clear();
  const openCalls = data.threads.map(() => 0);
  const rows = [laneRow("head", "", data.threads.map(({ name }) => element("div", "lane", name)))];
  const visited = new Set([-1, lastStep]);
  for (const row of unfolded ? data.unfolded : data.folded) {
    const { thread } = data.steps[row.step];
    if (row.kind === "enter") openCalls[thread]++;
    rows.push(row.kind === "loop" ? element("div", "banner", "The loop starts here") : timelineRow(row, openCalls));
    if (row.kind === "return") openCalls[thread]--;
    if (row.kind === "step" || row.kind === "whole") visited.add(row.last);
  }
  if (data.loopStart !== null) rows.push(element("div", "banner", `Back to step ${data.loopStart + 1}, for ever`));
  const endings = data.threads.map((t) => element("div", t.blocked ? "lane blocked" : "lane", ...prose(t.ending)));
  fill("rows", [...rows, laneRow("ends", "end", endings)]);
  stops = [...visited].sort((a, b) => a - b);
}

/** Arrows within one thread would crowd the page, so only the current step's is drawn. */
function links() {
  /** @type {Link[]} */
  const found = [];
  data.steps.forEach(({ saw, missed, thread }, to) => {
    if (saw !== null && (data.steps[saw].thread !== thread || to === current)) found.push({ from: saw, to, kind: "saw" });
    if (missed !== null) found.push({ from: missed, to, kind: "missed" });
  });
  for (const [from, to] of data.races) {
    const { saw, missed } = data.steps[to];
    if (saw !== from && missed !== from) found.push({ from, to, kind: "race" });
  }
  return found;
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function shape(tag, attributes) {
  const made = document.createElementNS(byId("arrows").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/**
 * A curve between the facing sides of two boxes, or round their right if one is above the other.
 * @param {Link} link
 * @param {DOMRect} frame
 */
function arrow({ from, to, kind }, frame) {
  const [start, end] = [from, to].map((step) => rowOf.get(step)?.querySelector(".box")?.getBoundingClientRect());
  if (!start || !end || rowOf.get(from) === rowOf.get(to)) return [];
  const heading = Number(start.right + 20 < end.left) - Number(end.right + 20 < start.left);
  const [leave, arrive] = [heading < 0 ? -1 : 1, heading > 0 ? -1 : 1];
  const x1 = (leave > 0 ? start.right : start.left) - frame.left;
  const x2 = (arrive > 0 ? end.right : end.left) - frame.left;
  const [y1, y2] = [start, end].map((box) => box.top + box.height / 2 - frame.top);
  const neck = x2 + arrive * 8;
  const bend = heading === 0 ? Math.max(x1, neck) + 36 : (x1 + neck) / 2;
  const group = shape("g", { class: from === current || to === current ? `${kind} active` : kind });
  group.append(
    shape("path", { class: "line", d: `M${x1} ${y1}C${bend} ${y1} ${bend} ${y2} ${neck} ${y2}` }),
    shape("path", { class: "tip", d: `M${x2} ${y2}L${neck} ${y2 - 4.5}V${y2 + 4.5}Z` }),
  );
  return [group];
}

function showArrows() {
  const frame = byId("lanes").getBoundingClientRect();
  fill("arrows", links().flatMap((link) => arrow(link, frame)));
}

/** @param {Step | undefined} step */
function showDetail(step) {
  byId("position").textContent = step
    ? `Step ${current + 1} of ${data.steps.length} · ${data.threads[step.thread].name}`
    : "Before the first step";
  if (!step) return fill("detail", []);
  const context = [step.call && `in ${step.call}`, step.ordering, step.site].filter(Boolean).join(" · ");
  const lines = [element("div", "", step.full), element("div", "origin", context)];
  if (step.stale) {
    lines.push(element("div", "stale", step.stale));
  } else if (step.saw !== null) {
    const writer = data.threads[data.steps[step.saw].thread].name;
    lines.push(element("div", "origin", `sees step ${step.saw + 1} of ${writer}`));
  } else if (step.reads) {
    lines.push(element("div", "origin", "sees the initial value"));
  }
  fill("detail", lines);
}

/** @param {number} last */
function memoryAfter(last) {
  const memory = data.words.map(({ initial }) => initial);
  for (const { word, written } of data.steps.slice(0, last + 1)) {
    if (word !== null && written) memory[word] = written;
  }
  return memory;
}

/** Marks what changed since the previous stop, so that a folded call shows its whole effect. */
function showMemory() {
  const before = memoryAfter(stops.findLast((stop) => stop < current) ?? -1);
  const text = (/** @type {Value} */ value) => value.text ?? value.number;
  const rows = memoryAfter(current).map((value, word) => {
    const changed = value.number !== before[word].number;
    const cell = changed
      ? element("td", "", element("del", "", text(before[word])), element("ins", "", text(value)))
      : element("td", "", text(value));
    cell.title = value.number;
    const touched = data.steps[current]?.word === word ? "touched" : "";
    return element("tr", changed ? "changed" : touched, element("th", "", data.words[word].name), cell);
  });
  fill("state", rows);
}

/** @param {Step["location"] | undefined} location */
function showSource(location) {
  byId("source-panel").hidden = !location;
  if (!location) return;
  byId("file").textContent = `${location.file}:${location.line}`;
  const near = Object.entries(sources.get(location.file) ?? {})
    .filter(([number]) => Math.abs(Number(number) - location.line) <= SOURCE_CONTEXT);
  const indent = Math.min(...near.map(([, line]) => line.search(/\S/)).filter((column) => column >= 0));
  fill("source", near.map(([number, line]) =>
    element("div", Number(number) === location.line ? "here" : "", element("span", "", number), line.slice(indent))));
}

/** @param {number} index */
function select(index) {
  current = index;
  document.querySelector(".current")?.classList.remove("current");
  const row = rowOf.get(current);
  row?.classList.add("current");
  row?.querySelector(".box")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (current < 0) byId("timeline").scrollTop = 0;
  showDetail(data.steps[current]);
  showMemory();
  showSource(data.steps[current]?.location);
  showArrows();
}

function next() {
  select(stops.find((stop) => stop > current) ?? data.loopStart ?? current);
}

function previous() {
  select(stops.findLast((stop) => stop < current) ?? -1);
}

function race() {
  select(racingSteps.find((step) => step > current) ?? racingSteps[0] ?? current);
}

function unfold() {
  unfolded = !unfolded;
  byId("unfold").setAttribute("aria-pressed", String(unfolded));
  showTimeline();
  select(stops.find((stop) => stop >= current) ?? lastStep);
}

function theme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
}

const keys = new Map(Object.entries({
  ArrowRight: next, ArrowDown: next, j: next,
  ArrowLeft: previous, ArrowUp: previous, k: previous,
  Home: () => select(-1), End: () => select(lastStep),
  r: race, a: unfold, t: theme,
}));

addEventListener("keydown", (event) => {
  const action = keys.get(event.key);
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
addEventListener("resize", showArrows);
for (const [id, action] of Object.entries({ next, previous, race, unfold, theme })) {
  byId(id).addEventListener("click", action);
}

showHeader();
showTimeline();
select(data.races[0]?.[1] ?? lastStep);
