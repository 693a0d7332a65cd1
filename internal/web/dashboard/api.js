// Asks the server.

import { warning } from "./dom.js";

/**
 * Returns a path's JSON, or throws the server's own message.
 * @template {keyof import("./types.js").Answers} Path
 * @param {Path} path
 * @param {AbortSignal} signal
 * @param {Record<string, string>} params Empty ones are left out.
 * @returns {Promise<import("./types.js").Answers[Path]>}
 */
export async function get(path, signal, params = {}) {
  // Unlike the page's own address, this holds no password, which fetch would refuse.
  const url = new URL(path, location.origin + location.pathname);
  url.search = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  const response = await fetch(url, { signal });
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}

/** @param {unknown} error */
export const message = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Repeats work while the page is visible, until the signal aborts. A failure waits for the next turn.
 * @param {number} seconds
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} work
 * @param {(error: unknown) => void} failed
 */
export async function poll(seconds, signal, work, failed) {
  for (let first = true; !signal.aborted; first = false) {
    if (first || !document.hidden) await work().catch((error) => signal.aborted || failed(error));
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  }
}

/**
 * Fills an element from an answer, again and again. It redraws only when the answer
 * changes, so that tooltips, selections and scrolling last.
 * @template Answer
 * @param {HTMLElement} element
 * @param {number} seconds
 * @param {AbortSignal} signal
 * @param {() => Promise<Answer>} ask
 * @param {(answer: Answer) => Node[]} draw
 */
export function follow(element, seconds, signal, ask, draw) {
  let shown = "";
  const work = async () => {
    const answer = await ask();
    const text = JSON.stringify(answer);
    // A link must not move from under the pointer.
    if (text === shown || element.querySelector("table:hover a, table a:focus")) return;
    shown = text;
    element.replaceChildren(...draw(answer));
  };
  poll(seconds, signal, work, (error) => {
    shown = "";
    element.replaceChildren(warning(message(error)));
  });
  return element;
}
