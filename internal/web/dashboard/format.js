// Writes values for people to read.

/** @param {number} n */
export const count = (n) => Math.round(n).toLocaleString("en");

/** Three significant digits, and all before the point. @param {number} x */
export const digits = (x) => (Math.abs(x) >= 100 ? count(x) : String(Number(x.toPrecision(3))));

/** @param {number} x */
export const compact = (x) => x.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} x */
export const signed = (x) => (x < 0 ? "−" : "+") + Math.abs(x).toFixed(3);

/** It never rounds a doubt to a certainty. @param {number} share */
export function percent(share) {
  if (share > 0 && share < 0.0995) return share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
  return share >= 0.995 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`;
}

/** @type {[name: string, seconds: number][]} */
export const units = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1], ["ms", 1e-3]];

/** @param {number | null} seconds Null is a wait beyond what the data can tell. */
export function duration(seconds) {
  if (seconds === null) return "unknown";
  const [unit, size] = units.find(([, size]) => Math.abs(seconds) >= size) ?? ["s", 1];
  const amount = seconds / size;
  return `${Math.abs(amount) >= 10 ? count(amount) : Number(amount.toPrecision(2))} ${unit}`;
}

/** A time in the viewer's zone, without the date if that is today. @param {import("./types.js").Time} time */
export function moment(time) {
  if (typeof time === "number") return `${digits(time)} s`;
  const date = new Date(time);
  const clock = date.toLocaleTimeString("en-GB");
  return date.toDateString() === new Date().toDateString() ? clock : `${date.toLocaleDateString("sv")} ${clock}`;
}

/** @param {string} identifier */
export const words = (identifier) => identifier.replaceAll("_", " ");
