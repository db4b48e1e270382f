// Builds elements. A trace's text only ever becomes text nodes and attributes.

import { lastStep } from "./data.js";

/** Such as `step 7` or `steps 8, 11 and 13`, but not the count in `and 5 more`. */
const STEP_NUMBERS = /\b([Ss]teps? \d+(?:(?:, | and | to )\d+\b(?! more))*)/;

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * @template {Element} T
 * @param {T} target
 * @param {Record<string, string>} attributes
 */
export function withAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, value);
  return target;
}

/**
 * Unlike `replaceChildren(...nodes)`, this takes any number of nodes.
 * @param {string} id
 * @param {(Node | string)[]} nodes
 */
export function fill(id, nodes) {
  const parent = byId(id);
  parent.replaceChildren();
  for (const node of nodes) parent.append(node);
}

/** @param {string} number a step's number, which counts from 1 */
function stepLink(number) {
  if (Number(number) < 1 || Number(number) > lastStep + 1) return number;
  return withAttributes(element("a", "", number), { href: `#step=${number}`, "aria-label": `step ${number}` });
}

/**
 * Splits a text at a separator, and turns every second part into something else.
 * @param {string} text
 * @param {string | RegExp} separator
 * @param {(part: string) => (Node | string)[]} inside
 * @param {(part: string) => (Node | string)[]} outside
 */
function alternate(text, separator, inside, outside = (part) => [part]) {
  return text.split(separator).flatMap((part, index) => (index % 2 ? inside(part) : outside(part)));
}

/**
 * Makes a link of each step number.
 * @param {string} text
 */
export function linked(text) {
  return alternate(text, STEP_NUMBERS, (list) => alternate(list, /(\d+)/, (number) => [stepLink(number)]));
}

/**
 * Sets what stands between backticks as code, and links the step numbers outside it.
 * @param {string} text
 */
export function prose(text) {
  return alternate(text, "`", (code) => [element("code", "", code)], linked);
}
