// Runs the wasm32 port on node's event loop: node host.mjs MODULE.wasm
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { MessageChannel } from "node:worker_threads";

/**
 * @typedef {object} Guest
 * @property {(budget: number) => number} step
 * @property {() => void} produce
 * @property {WebAssembly.Memory} memory
 */

/** Small, so that the dispatcher returns to the loop in the middle of tasks and of the close. */
const BUDGET = 3;
const STATUSES = /** @type {const} */ (["busy", "asleep", "joining", "done"]);
const seen = { busy: 0, asleep: 0, joining: 0, done: 0 };

// The outside world. Its close finishes only on a later turn of the loop.
const { port1: events, port2: outside } = new MessageChannel();
let isUnregistered = false;
events.on("message", () => guest.produce());
events.on("close", () => (isUnregistered = true));

const host = {
  ring() {
    setImmediate(step);
  },
  /** @param {number} atOnce */
  start_producer(atOnce) {
    console.log("asleep");
    if (atOnce) {
      guest.produce();
    } else {
      setTimeout(() => outside.postMessage(null), 5);
    }
  },
  unregister() {
    events.close();
    return isUnregistered;
  },
  /** @type {(file: number, length: number, line: number) => never} */
  fail(file, length, line) {
    throw new Error(`panic at ${Buffer.from(guest.memory.buffer, file, length)}:${line}`);
  },
};

const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), { host });
const guest = /** @type {Guest} */ (instance.exports);

/** After "asleep" only a ring schedules the next step. */
function step() {
  const status = STATUSES[guest.step(BUDGET)];
  seen[status] += 1;
  if (status === "busy" || status === "joining") {
    setImmediate(step);
  } else if (status === "done") {
    assert.ok(seen.busy > 0 && seen.asleep > 0 && seen.joining > 0 && isUnregistered);
    console.log("closed:", seen);
  }
}

step();
