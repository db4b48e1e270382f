// The header, and the panels beside the timeline.

import { START, data } from "./data.js";
import { byId, element, fill, linked, prose, withAttributes } from "./dom.js";

/** @typedef {import("./data.js").Place} Place */

const SOURCE_CONTEXT = 3;
const sources = new Map(Object.entries(data.sources));

/** @param {Place} place */
function placeText({ file, line }) {
  return `${file}:${line}`;
}

/**
 * @param {string | number} number
 * @param {string} text
 * @param {string} className
 */
function codeLine(number, text, className = "") {
  // As a margin, the indentation also holds for the rest of a line that wraps.
  const gutter = element("span", "", String(number));
  gutter.style.marginRight = `min(${2 + Math.max(text.search(/\S/), 0)}ch, 40%)`;
  return element("div", className, gutter, text.trimStart());
}

export function showHeader() {
  const place = data.tellingLocation && placeText(data.tellingLocation);
  byId("telling").hidden = place === null;
  if (place !== null) {
    const opening = data.steps[data.openingStep ?? START]?.location;
    const step = opening && placeText(opening) === place ? ` (step ${Number(data.openingStep) + 1})` : "";
    fill("telling", ["Look at ", element("code", "", place), ...linked(step)]);
  }
  fill("story", data.story.map((sentence) => element("li", "", ...prose(sentence))));
  const facts = [data.scenario, ...data.facts].join(" · ");
  fill("scenario", data.description ? [...prose(data.description), `\n${facts}`] : [facts]);
  byId("scenario-panel").hidden = data.scenarioText === null;
  fill("scenario-text", data.scenarioText?.split("\n").map((line, index) => codeLine(index + 1, line)) ?? []);
}

/**
 * Such as `step 7 of owner`.
 * @param {number} index
 */
function stepOfThread(index) {
  return `step ${index + 1} of ${data.threads[data.steps[index].thread].name}`;
}

/** @param {number} current */
export function showDetail(current) {
  const step = data.steps[current];
  if (!step) {
    fill("position", ["Before the first step"]);
    fill("detail", []);
    return;
  }
  fill("position", [`Step ${current + 1} of ${data.steps.length} · ${data.threads[step.thread].name}`]);
  const context = [step.call && `in ${step.call}`, step.ordering, step.site];
  if (step.missed === null && step.saw !== null) context.push(`sees ${stepOfThread(step.saw)}`);
  if (step.missed === null && step.saw === null && step.reads) context.push("sees the initial value");
  if (step.handover !== null) context.push(`comes after ${stepOfThread(step.handover)}`);
  fill("detail", [
    element("div", "", step.full),
    element("div", "origin", ...linked(context.filter(Boolean).join(" · "))),
    ...step.remarks.map((remark) => element("div", "remark", ...linked(remark))),
  ]);
}

/** @param {number} last */
function memoryAfter(last) {
  const memory = data.words.map(({ initial }) => initial);
  for (const { word, written } of data.steps.slice(0, last + 1)) {
    if (word !== null && written) memory[word] = written;
  }
  return memory;
}

/**
 * Marks what changed since an earlier step, so that a folded call shows its whole effect.
 * @param {number} current
 * @param {number} since
 */
export function showMemory(current, since) {
  const before = memoryAfter(since);
  const text = (/** @type {import("./data.js").Value} */ value) => value.text ?? value.number;
  const rows = memoryAfter(current).flatMap((value, word) => {
    const old = before[word];
    if (!value || !old) return [];
    const changed = value.number !== old.number;
    const cell = changed
      ? element("td", "", element("del", "", text(old)), element("ins", "", text(value)))
      : element("td", "", text(value));
    cell.title = value.number;
    const name = withAttributes(element("th", "", data.words[word].name), { scope: "row" });
    const touched = data.steps[current]?.word === word ? "touched" : "";
    return [element("tr", changed ? "changed" : touched, name, cell)];
  });
  byId("memory-panel").hidden = rows.length === 0;
  fill("state", rows);
}

/**
 * The lines around a place, without the indentation that they share.
 * @param {Place} place
 * @param {string} mark the class of the place's own line
 */
function excerpt(place, mark) {
  const near = Object.entries(sources.get(place.file) ?? {})
    .filter(([number]) => Math.abs(Number(number) - place.line) <= SOURCE_CONTEXT);
  const indent = Math.min(...near.map(([, line]) => line.search(/\S/)).filter((column) => column >= 0));
  return near.map(([number, line]) => codeLine(number, line.slice(indent), Number(number) === place.line ? mark : ""));
}

/** A failed assertion is no step, so its lines stay in view at every step. */
export function showFailure() {
  const lines = data.failedAt ? excerpt(data.failedAt, "marked") : [];
  byId("failure-panel").hidden = lines.length === 0;
  if (data.failedAt) fill("failure-file", [`It fails at ${placeText(data.failedAt)}`]);
  fill("failure", lines);
}

/**
 * A step that has no line of its own shows the last one that its thread ran.
 * @param {number} current
 */
export function showSource(current) {
  const step = data.steps[current];
  const shown = data.steps.findLastIndex((other, index) => index <= current && other.thread === step.thread && other.location);
  const place = data.steps[shown]?.location;
  byId("source-panel").hidden = !place;
  if (!place) return;

  const lines = excerpt(place, shown === current ? "marked here" : "marked");
  const notes = [];
  if (shown !== current) {
    notes.push(`This step has no line. This is the line of step ${shown + 1}.`);
  } else if (step.faulted) {
    const fault = ["The planted fault", data.fault].filter(Boolean).join(" ");
    const deed = [step.ordering, step.brief].filter(Boolean).join(" ");
    notes.push(`${fault} changes this line, or acts just before it: ${deed}.`);
  }
  if (lines.length === 0) notes.push("The trace holds no text of this file.");
  fill("file", [placeText(place)]);
  fill("source-note", linked(notes.join(" ")));
  byId("source-note").className = step.faulted ? "remark" : "origin";
  byId("source").hidden = lines.length === 0;
  fill("source", lines);
  revealLine();
}

/** Where `revealLine` left the panels. If they are further down, the reader wants them there. */
let revealedAt = 0;

/** Scrolls the panels as little as it takes to show the marked line. */
function revealLine() {
  const [panels, source] = [byId("panels"), byId("source")];
  const line = source.querySelector(".marked");
  if (!line) return;
  source.scrollTop += line.getBoundingClientRect().top - source.getBoundingClientRect().top
    - Math.max(source.clientHeight - line.clientHeight, 0) / 2;
  if (panels.scrollTop > revealedAt) return;
  panels.scrollTop = 0;
  panels.scrollTop = Math.max(line.getBoundingClientRect().bottom + 4 - panels.getBoundingClientRect().bottom, 0);
  revealedAt = panels.scrollTop;
}
