// One user's events, under the rates that the model gave each type as they came.

import { card, html, name, note, phone, span, svg } from "./dom.js";
import { compact, count, digits, duration, moment, shorten, units } from "./format.js";
import { grey, legend, palette, plot, ticks } from "./plot.js";

/** @typedef {import("./types.js").Shown} Shown */
/** @typedef {import("./plot.js").Axis} Axis */

const mostLanes = 10;
const mostDecades = 8;

/**
 * @param {Shown} user Whose events and curves to draw.
 * @param {Shown} asked The same user, as of the moment asked about.
 * @param {number} most The number of newest events to draw.
 * @param {(most: number) => string} zoom The address that draws another number.
 */
export function timeline(user, asked, most, zoom) {
  const events = user.events.slice(-most);
  const curves = user.curves?.types ?? [];
  const color = (/** @type {string} */ type) => palette[curves.findIndex((c) => c.type === type)] ?? grey;
  const across = timeAxis(Math.max(1, events[0].age), user !== asked ? "last event" : moment(user.at));
  // Names stand beside their lanes if there is room, and otherwise above them.
  const widest = Math.max(...events.map((e) => 8 + 7 * e.type.length));
  const room = Math.max(62, widest > (phone.matches ? 90 : 200) ? 0 : widest);
  const stored = Math.min(128, user.events.length);
  const choices = [...[8, 20].filter((n) => n < stored), stored];
  return card("timeline", span("Timeline of ", name(user.user)),
    span(`Dots are events: the newest ${events.length} of ${count(user.lifetime)}. `,
      curves.length > 0 && `A curve is the rate at which model ${user.model} expected a type. The shaded part is the future, if the user stays silent.`),
    legend(curves.map((c, k) => [palette[k], name(c.type)])),
    user.curves && curves.length > 0 && rates(user.curves, events, across, room),
    lanes(events, across, color, room, widest > room),
    choices.length > 1 && html("p", { class: "links" }, "Events to draw:", ...choices.map((n) => html("a", { href: zoom(n) }, String(n)))),
    user !== asked && note(`The last event was ${duration(asked.silence)} before ${moment(asked.at)}, so the timeline stops near it.`));
}

/** @param {number} past @param {string} origin @returns {Axis} */
function timeAxis(past, origin) {
  const [unit, size] = units.find(([, size]) => past >= 2 * size) ?? ["s", 1];
  const [from, to] = [-1.01 * past, 0.15 * past];
  return { from, to, ticks: ticks(from, 0, 6, size), label: (t) => (t ? `−${digits(-t / size)} ${unit}` : origin) };
}

/** @param {Axis} up @param {import("./plot.js").Scales} scales @param {Axis} across */
const future = (up, { x, y }, across) =>
  svg("rect", { class: "future", x: x(0), y: y(up.to), width: x(across.from + across.to), height: y(up.from) - y(up.to) });

/**
 * Rates span decades, so they are drawn by their logarithms.
 * @param {import("./types.js").Curves} curves
 * @param {Shown["events"]} events
 * @param {Axis} across
 * @param {number} room For labels, in pixels.
 */
function rates({ offsets, types }, events, across, room) {
  const seen = offsets.flatMap((offset, i) => ((offsets[i + 1] ?? offset) >= across.from && (offsets[i - 1] ?? offset) <= across.to ? [i] : []));
  // A burst that is over within a pixel of its event may run off the top. Ties make those thousands of times as high as the rest.
  const pixel = (across.to - across.from) / 1000;
  const lasting = seen.filter((i) => !events.some((e) => offsets[i] >= -e.age && offsets[i] < pixel - e.age));
  const values = types.flatMap((c) => lasting.map((i) => c.intensities[i] ?? 0)).sort((a, b) => a - b);
  const highest = values.at(-1) ?? 1;
  const [unit, size] = units.findLast(([, size]) => size >= 1 && size * highest >= 10) ?? units[0];
  const height = (/** @type {number | null} */ rate) => Math.log10(Math.max(1e-30, (rate ?? 0) * size));
  const to = height(highest) + 0.2;
  const from = Math.max(to - mostDecades, Math.min(to - 2, height(values[0]) - 0.1));
  const label = (/** @type {number} */ power) => `${power < -3 ? `1e${power}` : compact(10 ** power)}/${unit}`;
  /** @type {Axis} */
  const up = { from, to, ticks: ticks(from, to, to - from + 0.01).filter(Number.isInteger), label };
  return plot("Rates of the likeliest next types", 220, { ...across, ticks: [] }, up, (scales) => [
    future(up, scales, across),
    ...events.map((e) => svg("line", { class: "grid", x1: scales.x(-e.age), x2: scales.x(-e.age), y1: scales.y(to), y2: scales.y(from) + 20 })),
    ...types.map((c, k) => scales.line(seen.map((i) => [offsets[i], height(c.intensities[i])]), palette[k])).reverse(),
  ], room);
}

/**
 * A row of dots for each type; past a number of types, the oldest share one.
 * @param {Shown["events"]} events
 * @param {Axis} across
 * @param {(type: string) => string} color
 * @param {number} room For labels, in pixels.
 * @param {boolean} above Whether names stand above their rows.
 */
function lanes(events, across, color, room, above) {
  const types = [...new Set(events.map((e) => e.type).reverse())];
  const labels = types.length > mostLanes ? [...types.slice(0, mostLanes - 1), `${types.length - mostLanes + 1} others`] : types;
  /** @type {Axis} */
  const up = { from: 0.5 - labels.length, to: 0.5, ticks: labels.map((_, i) => -i), label: (lane) => (above ? "" : labels[-lane]) };
  return plot("Events by type", 26 + (above ? 28 : 17) * labels.length, across, up, (scales) => [
    future(up, scales, across),
    ...(above ? labels : []).map((label, i) => svg("text", { class: "lane", x: -room, y: scales.y(-i) - 8 }, shorten(label, phone.matches ? 48 : 120))),
    ...events.map((e) => svg("circle", {
      cx: scales.x(-e.age), cy: scales.y(-Math.min(types.indexOf(e.type), labels.length - 1)), r: 5, fill: color(e.type), stroke: "#fff",
    }, svg("title", {}, `${e.type} at ${moment(e.time)}`))),
  ], room);
}
