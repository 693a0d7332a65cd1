// Writes values for people to read.

/** @param {number} n */
export const count = (n) => Math.round(n).toLocaleString("en");

/** Writes a number that would be mostly zeros, and no other. @param {number} x */
const tiny = (x) => (x === 0 ? "0" : Math.abs(x) < 1e-4 ? x.toExponential(1) : null);

/** Three significant digits, and all before the point. @param {number} x */
export const digits = (x) => (Math.abs(x) >= 100 ? count(x) : tiny(x) ?? String(Number(x.toPrecision(3))));

/** @param {number} x */
export const compact = (x) => x.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });

/** Some decimals or, if those would leave under two digits, two significant ones. @param {number} x @param {number} places */
export const decimal = (x, places) => (Math.abs(x) >= 10 ** (1 - places) ? x.toFixed(places) : tiny(x) ?? x.toPrecision(2));

/** @param {number | null} x */
export const amount = (x) => x?.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 }) ?? "unknown";

/** @param {number} n @param {string} thing */
export const counted = (n, thing) => `${count(n)} ${thing}${n === 1 ? "" : "s"}`;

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
  const many = seconds / size;
  return `${Math.abs(many) >= 10 ? Math.round(many) : Number(many.toPrecision(2))} ${unit}`;
}

/** A time in the viewer's zone, without the date if that is today. @param {import("./types.js").Time} time */
export function moment(time) {
  if (typeof time === "number") return `${Number(time.toFixed(3))} s`;
  const date = new Date(time);
  const clock = date.toLocaleTimeString("en-GB");
  return date.toDateString() === new Date().toDateString() ? clock : `${date.toLocaleDateString("sv")} ${clock}`;
}

/** A time in UTC as the viewer would type it, to its last digit. Other text stays as it is. @param {string} text */
export function typedTime(text) {
  const parts = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d+)?Z$/.exec(text);
  return parts ? new Date(`${parts[1]}Z`).toLocaleString("sv") + (parts[2] ?? "") : text;
}

/** The viewer's time zone. */
export const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** Drops the middle of a long text, since names tend to differ at their ends. @param {string} text @param {number} most */
export function shorten(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most / 3).join("")}…${letters.slice(1 - (2 * most) / 3).join("")}` : text;
}

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

/** @param {string} identifier */
export const words = (identifier) => identifier.replaceAll("_", " ");
