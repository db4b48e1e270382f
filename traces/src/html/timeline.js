// The swimlanes. Of a long trace, only the rows around the current step are on the page.

import { showArrows } from "./arrows.js";
import { START, data } from "./data.js";
import { byId, element, fill, prose, withAttributes } from "./dom.js";

/** @typedef {import("./data.js").Row} Row */

const MAX_ROWS = 200;
/** The rows that are kept on the page on each side of the current one. */
const MARGIN_ROWS = 20;

/**
 * The rows that are on the page: `rows` from `start` up to `end`.
 * @type {{rows: Row[], start: number, end: number}}
 */
let drawn = { rows: [], start: 0, end: 0 };
/**
 * The row of each step on the page: its own, or that of the call it is folded into.
 * @type {Map<number, HTMLElement>}
 */
const rowOf = new Map();

/**
 * Whether a row stands for steps, and not only for the edge of a call or of the loop.
 * @param {Row} row
 */
export function isStop({ kind }) {
  return kind === "step" || kind === "whole";
}

/** The nearest steps whose rows are left off the page, above and below. */
export function stepsBeyond() {
  const { rows, start, end } = drawn;
  return { earlier: rows.slice(0, start).findLast(isStop)?.last, later: rows.slice(end).find(isStop)?.last };
}

/**
 * @param {string} className
 * @param {string} number
 * @param {HTMLElement[]} lanes
 */
function laneRow(className, number, lanes) {
  return element("div", `row ${className}`, element("div", "number", number), ...lanes);
}

/** @param {import("./data.js").Step} step */
function stepBox(step) {
  const isMarked = step.races || step.unsynchronised;
  const box = element("div", isMarked ? "box racing" : "box", drawn.rows === data.unfolded ? step.full : step.brief);
  const place = step.location && `${step.location.file.split("/").pop()}:${step.location.line}`;
  const origin = element("div", "origin", [step.ordering, place].filter(Boolean).join(" · "));
  for (const letter of step.races) origin.append(" ", element("span", "badge", `race ${letter}`));
  if (step.unsynchronised) origin.append(" ", element("span", "badge", "* no sync"));
  if (step.faulted) origin.append(" ", element("span", "badge fault", "! fault"));
  box.append(origin, ...step.remarks.map((remark) => element("div", "remark", remark)));
  return box;
}

/**
 * @param {Row} row
 * @param {number[]} openCalls how many calls each thread is inside
 */
function timelineRow(row, openCalls) {
  const step = data.steps[row.step];
  const lanes = openCalls.map((open) => element("div", open > 0 ? "lane inside" : "lane"));
  // Only the column shows the thread, and a screen reader does not see columns.
  const verb = row.kind === "enter" ? " enters" : row.kind === "return" ? " leaves" : "";
  const actor = element("span", "spoken", ` ${data.threads[step.thread].name}${verb}: `);
  lanes[step.thread].append(actor, row.text === null ? stepBox(step) : element("div", "box", row.text));
  lanes[step.thread].classList.toggle("within", row.kind === "step" && step.call !== null && openCalls[step.thread] === 0);
  const number = row.last > row.step ? `${row.step + 1}–${row.last + 1}` : `${row.step + 1}`;
  const made = laneRow(row.kind, isStop(row) ? number : "", lanes);
  if (isStop(row)) {
    for (let index = row.step; index <= row.last; index++) rowOf.set(index, made);
  }
  return withAttributes(made, { role: "option", "aria-selected": "false", "data-step": String(row.last) });
}

/** @param {string} text */
function banner(text) {
  return withAttributes(element("div", "banner", text), { role: "option", "aria-disabled": "true" });
}

function drawRows() {
  const { rows, start, end } = drawn;
  rowOf.clear();
  const openCalls = data.threads.map(() => 0);
  const made = [];
  for (const [index, row] of rows.slice(0, end).entries()) {
    const { thread } = data.steps[row.step];
    if (row.kind === "enter") openCalls[thread]++;
    if (index >= start) made.push(row.kind === "loop" ? banner("The loop starts here") : timelineRow(row, openCalls));
    if (row.kind === "return") openCalls[thread]--;
  }
  const reachesEnd = end === rows.length;
  if (reachesEnd && data.loopStart !== null) made.push(banner(`Back to step ${data.loopStart + 1}, for ever`));
  fill("rows", made);
  const { earlier, later } = stepsBeyond();
  byId("earlier").hidden = earlier === undefined;
  byId("later").hidden = later === undefined;
  byId("ends").hidden = !reachesEnd;
}

/**
 * Puts the rows around a step on the page, unless they are there.
 * @param {Row[]} rows
 * @param {number} step
 */
function drawAround(rows, step) {
  const at = rows.findLastIndex((row) => row.step <= step);
  const [from, to] = [Math.max(at - MARGIN_ROWS, 0), Math.min(at + MARGIN_ROWS, rows.length)];
  if (rows === drawn.rows && drawn.start <= from && to <= drawn.end) return;
  const start = Math.max(Math.min(at - MAX_ROWS / 2, rows.length - MAX_ROWS), 0);
  drawn = { rows, start, end: Math.min(start + MAX_ROWS, rows.length) };
  drawRows();
}

/**
 * Scrolls the timeline alone, where `scrollIntoView` would move the page too.
 * @param {Element} box
 */
function reveal(box) {
  const timeline = byId("timeline");
  const [frame, target] = [timeline, box].map((one) => one.getBoundingClientRect());
  const { bottom: top } = byId("head").getBoundingClientRect();
  const left = frame.left + (document.querySelector(".number")?.clientWidth ?? 0);
  const [right, bottom] = [frame.left + timeline.clientWidth, frame.top + timeline.clientHeight];
  const margin = Math.max((bottom - top - target.height) / 4, 0);
  timeline.scrollTop += Math.min(target.top - margin - top, Math.max(target.bottom + margin - bottom, 0));
  timeline.scrollLeft += Math.min(target.left - left, Math.max(target.right - right, 0));
}

export function showThreads() {
  byId("lanes").style.setProperty("--threads", String(Math.max(data.threads.length, 1)));
  byId("lanes").classList.toggle("crowded", data.threads.length > 3);
  byId("lanes").classList.toggle("single", data.threads.length < 2);
  fill("head", [laneRow("head", "step", data.threads.map(({ name }) => element("div", "lane", name)))]);
  fill("ends", [laneRow("ends", "end", data.threads.map(({ name, ending, stuck }) =>
    element("div", stuck ? "lane stuck" : "lane", element("span", "spoken", `${name} is `), ...prose(ending))))]);
}

/**
 * @param {Row[]} rows
 * @param {number} current
 */
export function showTimeline(rows, current) {
  drawAround(rows, current);
  const list = byId("rows");
  const earlier = list.querySelector(".current");
  earlier?.classList.remove("current");
  earlier?.removeAttribute("id");
  earlier?.setAttribute("aria-selected", "false");
  list.removeAttribute("aria-activedescendant");

  const row = rowOf.get(current);
  if (row) {
    withAttributes(row, { id: `row-${current}`, "aria-selected": "true" }).classList.add("current");
    list.setAttribute("aria-activedescendant", row.id);
    reveal(row.querySelector(".box") ?? row);
  }
  if (current === START) byId("timeline").scrollTop = 0;
  showArrows(rowOf, current);
}
