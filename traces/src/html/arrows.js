// Draws the arrows between the boxes of the timeline.

import { data } from "./data.js";
import { byId, fill, withAttributes } from "./dom.js";

/** @typedef {{from: number, to: number, kind: "saw" | "missed" | "race" | "handover"}} Link */

/**
 * The arrows that end at a step. Those within one thread would crowd the page, so only the
 * current step has one.
 * @param {number} to
 * @param {number} current
 */
function linksTo(to, current) {
  const { saw, missed, handover, thread } = data.steps[to];
  /** @type {Link[]} */
  const found = [];
  if (saw !== null && (data.steps[saw].thread !== thread || to === current)) found.push({ from: saw, to, kind: "saw" });
  if (missed !== null) found.push({ from: missed, to, kind: "missed" });
  if (handover !== null) found.push({ from: handover, to, kind: "handover" });
  for (const [from, second] of data.races) {
    if (second === to && saw !== from && missed !== from) found.push({ from, to, kind: "race" });
  }
  return found;
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function shape(tag, attributes) {
  return withAttributes(document.createElementNS(byId("arrows").namespaceURI, tag), attributes);
}

/**
 * A curve between the facing sides of two boxes, or round their right if one is above the other.
 * @param {DOMRect} start
 * @param {DOMRect} end
 * @param {DOMRect} frame
 */
function curve(start, end, frame) {
  const heading = Number(start.right + 20 < end.left) - Number(end.right + 20 < start.left);
  const [leave, arrive] = [heading < 0 ? -1 : 1, heading > 0 ? -1 : 1];
  const x1 = (leave > 0 ? start.right : start.left) - frame.left;
  const x2 = (arrive > 0 ? end.right : end.left) - frame.left;
  const [y1, y2] = [start, end].map((box) => box.top + box.height / 2 - frame.top);
  const neck = x2 + arrive * 8;
  const bend = heading === 0 ? Math.min(Math.max(x1, neck) + 36, frame.width) : (x1 + neck) / 2;
  return [
    shape("path", { class: "line", d: `M${x1} ${y1}C${bend} ${y1} ${bend} ${y2} ${neck} ${y2}` }),
    shape("path", { class: "tip", d: `M${x2} ${y2}L${neck} ${y2 - 4.5}V${y2 + 4.5}Z` }),
  ];
}

/**
 * @param {Map<number, HTMLElement>} rowOf the row of each step that is on the page
 * @param {number} current
 */
export function showArrows(rowOf, current) {
  const frame = byId("lanes").getBoundingClientRect();
  const links = [...rowOf.keys()].flatMap((to) => linksTo(to, current));
  fill("arrows", links.flatMap(({ from, to, kind }) => {
    const [start, end] = [from, to].map((step) => rowOf.get(step)?.querySelector(".box"));
    if (!start || !end || start === end) return [];
    const group = shape("g", { class: from === current || to === current ? `${kind} active` : kind });
    group.append(...curve(start.getBoundingClientRect(), end.getBoundingClientRect(), frame));
    return [group];
  }));
}
