// Keeps each part of a view current, unless the reader has paused the page.

import { Refusal, message, repeat } from "./api.js";
import { card, empty, nodes, warning } from "./dom.js";
import { moment, sentence } from "./format.js";
import { patch } from "./patch.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./types.js").Part} Part */

let paused = false;

/** @param {Element} button */
export function togglePause(button) {
  paused = !paused;
  button.textContent = paused ? `Paused at ${moment(new Date().toISOString())}. Resume` : "Pause";
  button.classList.toggle("on", paused);
}

/** A part that asks the server nothing. @param {Child[]} children @returns {Part} */
export const fixed = (...children) => (place) => patch(place, nodes(children));

/**
 * A part that is drawn from an answer. If a later answer fails to come, the last one stays, and is marked as old.
 * @template Answer
 * @param {number} seconds The rest between answers; 0 asks once.
 * @param {(signal: AbortSignal) => Promise<Answer>} ask
 * @param {(answer: Answer) => Child[]} draw
 * @returns {Part}
 */
export const part = (seconds, ask, draw) => async (place, signal) => {
  /** @type {Answer | undefined} */
  let shown;
  let shownAt = "";
  /** @param {boolean} unasked */
  const refresh = async (unasked) => {
    const result = await ask(signal).then((answer) => ({ answer }), (/** @type {unknown} */ error) => ({ error }));
    if (signal.aborted || (unasked && paused)) return;
    place.ariaBusy = null;
    if ("answer" in result) {
      if (result.answer !== shown || place.querySelector("[data-held], .old")) patch(place, nodes(draw(result.answer)), unasked);
      [shown, shownAt] = [result.answer, new Date().toISOString()];
    } else if (shown === undefined || result.error instanceof Refusal) {
      patch(place, [card("failure", "", "", empty(sentence(message(result.error))))]);
      shown = undefined;
    } else if (!place.querySelector(".old")) {
      place.prepend(warning(`This is as of ${moment(shownAt)}, since ${message(result.error)}.`, "old"));
    }
  };
  place.ariaBusy = "true";
  await refresh(false);
  if (seconds) await repeat(seconds, signal, async () => (paused ? undefined : refresh(true)));
};
