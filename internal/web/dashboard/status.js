// Follows the deployment's status under every view, and remembers the last minutes of it.

import { get, message, poll } from "./api.js";
import { badge, fill, warning } from "./dom.js";

const remembered = 300;

/** @typedef {{ at: number, status: import("./types.js").Status }} Sample */

/** Oldest first. @type {Sample[]} */
export const samples = [];

/** It fires "sample" when one is added. */
export const changes = new EventTarget();

/** @param {Element} state @param {Element} warnings */
export function followStatus(state, warnings) {
  const forever = new AbortController().signal;
  /** @param {HTMLElement} summary @param {string[]} lines */
  const show = (summary, lines) => {
    if (state.textContent !== summary.textContent) fill(state, summary);
    if (warnings.textContent !== lines.join("")) fill(warnings, ...lines.map(warning));
  };
  const work = async () => {
    const status = await get("v1/status", forever);
    const at = Date.now() / 1000;
    samples.push({ at, status });
    samples.splice(0, samples.findIndex((sample) => sample.at > at - remembered));
    const lines = [...status.warnings, ...(status.model?.warning ? [status.model.warning] : [])];
    show(lines.length ? badge("Needs attention", "doubtful") : badge("Healthy", "good"), lines);
    changes.dispatchEvent(new Event("sample"));
  };
  poll(1, forever, work, (error) => show(badge("No answer", "bad"), [`The figures below are not current: ${message(error)}`]));
}
