// Shows the figures of a prediction, in the same way in every view.

import { badge, bar, html, span } from "./dom.js";
import { duration, percent } from "./format.js";

/** @param {number | null} p */
export const chance = (p) => (p === null ? "unknown" : span(bar(p), html("span", { class: "share" }, percent(p))));

/** @param {import("./types.js").Wait} wait */
export const waitRange = ({ p10, p90 }) =>
  p10 === null ? "unknown" : p90 === null ? `${duration(p10)} or more` : `${duration(p10)} to ${duration(p90)}`;

/** @param {{ type: string, seconds: number }} watch */
export const watchLabel = ({ type, seconds }) => `${type === "*" ? "Any event" : type} within ${duration(seconds)}`;

/** @param {{ type: string, seconds: number }} deadline */
export const deadlineLabel = ({ type, seconds }) => `${type} by ${duration(seconds)} from the start`;

/** The chance of missing a deadline, until it is met or missed. @param {import("./types.js").Due} due */
export function miss({ miss: p, left }) {
  if (p === 0) return badge("met", "good");
  return p === 1 && (left ?? 0) <= 0 ? badge("missed", "bad") : chance(p);
}
