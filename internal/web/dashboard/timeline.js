// One user's events, under the rates that the model gave each type as they came.

import { card, empty, name, note, span, svg } from "./dom.js";
import { compact, count, duration, moment, units } from "./format.js";
import { curve, grey, legend, palette, plot, ticks } from "./plot.js";

/** @typedef {import("./types.js").Shown} Shown */
/** @typedef {import("./plot.js").Axis} Axis */

const mostLanes = 10;
const labelRoom = 100;

/** @param {Shown} user Whose events and curves to draw. @param {Shown} asked The same user, as of the moment asked about. */
export function timeline(user, asked) {
  const events = user.events.slice(innerWidth < 640 ? -8 : -20);
  const curves = user.curves?.types ?? [];
  const color = (/** @type {string} */ type) => palette[curves.findIndex((c) => c.type === type)] ?? grey;
  const origin = user !== asked ? "last event" : typeof user.at === "number" ? `t = ${moment(user.at)}` : moment(user.at);
  const across = timeAxis(Math.max(1, events[0].age), origin);
  const drawn = user.curves?.types.length ? rates(user.curves, events, across) : empty("There are too few events for curves.");
  return card(span("Timeline of ", name(user.user)),
    `Dots are events: the newest ${events.length} of ${count(user.lifetime)}. A curve is the rate at which model ${user.model} expected a type. The shaded part is the future, if the user stays silent.`,
    legend(curves.map((c, k) => [color(c.type), spotlight(name(c.type), drawn, curves.length - 1 - k)])),
    drawn,
    lanes(events, across, color),
    user !== asked && note(`The last event was ${duration(asked.silence)} before ${moment(asked.at)}, so the timeline stops near it.`));
}

/** Fades the other curves while the pointer is on a label. @param {HTMLElement} label @param {HTMLElement} drawn @param {number} position */
function spotlight(label, drawn, position) {
  const fade = (/** @type {boolean} */ on) => drawn.querySelectorAll(".curve").forEach((line, i) => line.classList.toggle("faded", on && i !== position));
  label.addEventListener("pointerenter", () => fade(true));
  label.addEventListener("pointerleave", () => fade(false));
  return label;
}

/** @param {number} past @param {string} origin @returns {Axis} */
function timeAxis(past, origin) {
  const [, unit] = units.find(([, size]) => past >= 2 * size) ?? ["s", 1];
  const [from, to] = [-1.01 * past, 0.15 * past];
  return { from, to, ticks: ticks(from, 0, 8, unit), label: (t) => (t ? `−${duration(-t)}` : origin) };
}

/** @param {Axis} across @param {Axis} up @param {import("./plot.js").Scales} scales */
const future = (across, up, { x, y }) =>
  svg("rect", { class: "future", x: x(0), y: y(up.to), width: x(across.to) - x(0), height: y(up.from) - y(up.to) });

/**
 * Rates span decades, so they are drawn by their logarithms.
 * @param {import("./types.js").Curves} curves
 * @param {Shown["events"]} events
 * @param {Axis} across
 */
function rates({ offsets, types }, events, across) {
  const seen = offsets.flatMap((offset, i) => (offset >= across.from && offset <= across.to ? [i] : []));
  const values = types.flatMap((c) => seen.map((i) => c.intensities[i] ?? 0));
  const [unit, size] = units.findLast(([, size]) => size >= 1 && size * Math.max(...values) >= 10) ?? units[0];
  const height = (/** @type {number | null} */ rate) => Math.log10(Math.max(1e-12, (rate ?? 0) * size));
  const to = height(Math.max(...values)) + 0.1;
  const from = Math.max(to - 6, Math.min(to - 2, height(Math.min(...values)) - 0.1));
  /** @type {Axis} */
  const up = { from, to, ticks: ticks(from, to, to - from + 0.01).filter(Number.isInteger), label: (power) => `${compact(10 ** power)} per ${unit}` };
  return plot("Rates of the likeliest next types", 220, { ...across, ticks: [] }, up, (scales) => [
    future(across, up, scales),
    ...events.map((e) => svg("line", { class: "grid", x1: scales.x(-e.age), x2: scales.x(-e.age), y1: scales.y(to), y2: scales.y(from) + 34 })),
    ...types.map((c, k) => curve(seen.map((i) => [scales.x(offsets[i]), scales.y(Math.max(from, height(c.intensities[i])))]), palette[k])).reverse(),
  ], labelRoom);
}

/** A row of dots for each type; past a number of types, the oldest share one. @param {Shown["events"]} events @param {Axis} across @param {(type: string) => string} color */
function lanes(events, across, color) {
  const types = [...new Set(events.map((e) => e.type).reverse())];
  const labels = types.length > mostLanes ? [...types.slice(0, mostLanes - 1), `${types.length - mostLanes + 1} others`] : types;
  const short = (/** @type {string[]} */ letters) => (letters.length > 13 ? `${letters.slice(0, 6).join("")}…${letters.slice(-6).join("")}` : letters.join(""));
  /** @type {Axis} */
  const up = { from: 0.5 - labels.length, to: 0.5, ticks: labels.map((_, i) => -i), label: (lane) => short([...labels[-lane]]) };
  return plot("Events by type", 26 + 17 * labels.length, across, up, (scales) => [
    future(across, up, scales),
    ...events.map((e) => svg("circle", {
      cx: scales.x(-e.age), cy: scales.y(-Math.min(types.indexOf(e.type), labels.length - 1)), r: 5, fill: color(e.type), stroke: "#fff",
    }, svg("title", {}, `${e.type} at ${moment(e.time)}`))),
  ], labelRoom);
}
