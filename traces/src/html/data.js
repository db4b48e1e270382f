// The data that `mod.rs` embeds. It joins the modules into one, so their names must all differ.

/**
 * @typedef {{number: string, text?: string}} Value
 * @typedef {{file: string, line: number}} Place
 * @typedef {{kind: "whole" | "enter" | "return" | "step" | "loop", step: number, last: number,
 *   text: string | null}} Row
 * @typedef {{thread: number, call: string | null, brief: string, full: string, site: string,
 *   word: number | null, written: Value | null, reads: boolean, ordering: string | null,
 *   location: Place | null, saw: number | null, missed: number | null, handover: number | null,
 *   unsynchronised: boolean, remarks: string[], races: string, faulted: boolean}} Step
 * @typedef {{scenario: string, description: string, scenarioText: string | null,
 *   fault: string | null, tellingLocation: Place | null, failedAt: Place | null,
 *   openingStep: number | null, facts: string[], story: string[],
 *   threads: {name: string, ending: string, stuck: boolean}[],
 *   words: {name: string, initial: Value | null}[], steps: Step[], races: [number, number][],
 *   folded: Row[], unfolded: Row[], loopStart: number | null,
 *   sources: Record<string, Record<string, string>>}} Data
 */

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
export const lastStep = data.steps.length - 1;

/** Stands for the state before the first step. */
export const START = -1;
