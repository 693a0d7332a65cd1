// Reads what people type, in the forms that the page itself writes.

/** @type {[words: RegExp, unit: string][]} */
const unitWords = [[/min(ute)?s?/g, "m"], [/sec(ond)?s?/g, "s"], [/h(ou)?rs?/g, "h"], [/days?/g, "d"], [/weeks?/g, "w"]];

/** Turns "5 min, 2 days" into "5m,2d". @param {string} text */
export const readDurations = (text) => unitWords.reduce((rest, [words, unit]) => rest.replace(words, unit), text.toLowerCase().replace(/\s/g, ""));

/** Turns "purchase within 7 d" into "purchase:7d", and likewise a deadline. @param {string} text */
export function readWatch(text) {
  const [, type, time] = /^(.+)(?::| within | by )(.+?)(?: from the start)?$/.exec(text.trim()) ?? [];
  return type ? `${type === "Any event" ? "*" : type.trim()}:${readDurations(time)}` : text.trim();
}

/** Gives a time without a zone the viewer's, and a clock time today's date. Other text is only trimmed. @param {string} text */
export function readTime(text) {
  const parts = /^(\d{4}-\d\d-\d\d)?[ T]*(?:(\d?\d:\d\d)(:\d\d)?(\.\d+)?)?$/.exec(text.trim());
  if (!parts?.[0]) return text.trim();
  const [, day = new Date().toLocaleDateString("sv"), clock = "00:00", seconds = ":00", fraction = ""] = parts;
  const date = new Date(`${day}T${clock.padStart(5, "0")}${seconds}`);
  return date.toLocaleDateString("sv") === day ? `${date.toISOString().slice(0, 19)}${fraction}Z` : text.trim();
}

/** Refuses a moment that the server might read in another zone than the viewer's. @param {string} text */
export function checkMoment(text) {
  if (/^(|now|last|-?[\d.]+(e[+-]?\d+)? ?s?|.*:\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d:?\d\d))$/.test(text)) return text;
  throw new Error(`"${text}" is not a time: write now, 13:55, or 2027-01-31 13:55:00`);
}

/** A time from an answer, as a question gives it. @param {import("./types.js").Time} time */
export const exactly = (time) => (typeof time === "number" ? `${time}s` : time);

/** Returns a form's field as an address holds it, so that a link means the same in every zone. @param {string} key @param {string} text */
export const readField = (key, text) => (key === "at" ? readTime(text) : text);
