// Follows the deployment's status under every view, and remembers the last minutes of it.

import { get, message, repeat } from "./api.js";
import { badge, warning } from "./dom.js";
import { sentence } from "./format.js";
import { patch } from "./patch.js";

const rememberedSeconds = 300;
/** After so long without an answer, the last one is no longer trusted. */
const slowSeconds = 3;
const forever = new AbortController().signal;

/** @typedef {{ at: number, status: import("./types.js").Status }} Sample */

/** Oldest first. @type {Sample[]} */
export const samples = [];

/** The latest request for the status. */
let asking = sample();

/** Returns the newest sample, or throws if the server does not give one now. */
export const latest = () => asking;

async function sample() {
  const newest = { status: await get("v1/status", forever), at: Date.now() / 1000 };
  samples.push(newest);
  samples.splice(0, samples.findIndex(({ at }) => at > newest.at - rememberedSeconds));
  return newest;
}

/** @param {Element} state @param {Element} warnings */
export async function followStatus(state, warnings) {
  let answering = true;
  /** @param {HTMLElement} summary @param {string[]} lines */
  const show = (summary, lines) => {
    patch(state, [summary]);
    patch(warnings, lines.map((line) => warning(sentence(line))));
    document.body.classList.toggle("silent", !answering);
  };
  /** @param {string} reason */
  const fail = (reason) => {
    answering = false;
    show(badge("No answer", "bad"), [`The figures below are not current: ${reason}. The page keeps trying`]);
  };
  const report = async () => {
    const slow = setTimeout(() => answering && fail(`the server has not answered for ${slowSeconds} s`), 1000 * slowSeconds);
    await asking.then(({ status }) => {
      const lines = [...status.warnings, ...(status.model?.warning ? [status.model.warning] : [])];
      answering = true;
      show(lines.length ? badge("Needs attention", "doubtful") : badge("Healthy", "good"), lines);
    }, (error) => fail(message(error)));
    clearTimeout(slow);
  };
  await report();
  await repeat(1, forever, () => {
    asking = sample();
    return report();
  });
}
