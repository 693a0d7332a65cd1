// Draws the charts that follow live data. Places along a chart are in percent, so each fits its card at any width.

import { html, phone, svg } from "./dom.js";

/** These stay apart under common colour blindness. */
export const palette = ["#1f5fa8", "#d9660b", "#009e73", "#cc79a7", "#56b4e9", "#b89600", "#6a3d9a", "#8c564b"];
export const grey = "#8a93a1";

/** @typedef {{ from: number, to: number, ticks: number[], label: (value: number) => string }} Axis */
/** @typedef {[across: number, up: number][]} Points */
/**
 * @typedef {object} Scales
 * @property {(value: number) => string} x
 * @property {(value: number) => number} y
 * @property {(points: Points, color: string, kind?: "curve" | "band") => SVGElement} line What lies outside the axes is cut off.
 */

/**
 * Returns round numbers from one value to another.
 * @param {number} from
 * @param {number} to
 * @param {number} most The most steps between them.
 * @param {number} unit What the steps are round multiples of.
 */
export function ticks(from, to, most, unit = 1) {
  const least = (to - from) / most / unit;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = unit * decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step || 0);
}

/** An axis that holds 0 and some values. @param {number[]} values @param {Axis["label"]} label @param {number} steps */
export function axisFor(values, label, steps) {
  const from = 1.1 * values.reduce((a, b) => Math.min(a, b), 0);
  const to = 1.1 * values.reduce((a, b) => Math.max(a, b), 0) || 1;
  return { from, to, label, ticks: ticks(from, to, steps) };
}

/**
 * @param {string} title For screen readers.
 * @param {number} height
 * @param {Axis} across
 * @param {Axis} up
 * @param {(scales: Scales) => SVGElement[]} marks
 * @param {number} left The room for the labels of the upright axis.
 */
export function plot(title, height, across, up, marks, left = 36) {
  const floor = height - 20;
  const along = (/** @type {number} */ value) => ((100 * (value - across.from)) / (across.to - across.from)).toFixed(3);
  /** @type {Scales} */
  const { x, y, line } = {
    x: (value) => `${along(value)}%`,
    y: (value) => Number((floor - ((value - up.from) / (up.to - up.from)) * (floor - 6)).toFixed(1)),
    line: (points, color, kind = "curve") => svg("svg", { width: "100%", height: floor + 1, viewBox: `0 0 100 ${floor + 1}`, preserveAspectRatio: "none" },
      svg("polyline", { class: kind, color, points: points.map(([a, b]) => `${along(a)},${y(b)}`).join(" ") })),
  };
  const every = Math.ceil(across.ticks.length / (phone.matches ? 3 : 10));
  const frame = html("div", { class: "plot" }, svg("svg", { width: "100%", height, role: "img", "aria-label": title },
    ...up.ticks.flatMap((tick) => [
      svg("line", { class: "grid", x1: 0, x2: "100%", y1: y(tick), y2: y(tick) }),
      svg("text", { x: -6, y: y(tick), dy: ".35em", "text-anchor": "end" }, up.label(tick)),
    ]),
    ...across.ticks.filter((_, i, all) => (all.length - 1 - i) % every === 0).map((tick) =>
      svg("text", { x: x(tick), y: height - 3, "text-anchor": Number(along(tick)) > 80 && phone.matches ? "end" : "middle" }, across.label(tick))),
    ...marks({ x, y, line })));
  frame.style.paddingLeft = `${left}px`;
  return frame;
}

/** @param {[color: string, label: Node | string][]} entries */
export function legend(entries) {
  return html("div", { class: "legend" }, ...entries.map(([color, label]) => {
    const swatch = html("span", { class: "swatch" });
    swatch.style.background = color;
    return html("span", { "data-color": color }, swatch, label);
  }));
}

/** Fades a card's other curves while the pointer is on an entry of its legend. @param {Event} event */
export function spotlight({ target }) {
  const entry = target instanceof Element ? target.closest("[data-color]") : null;
  for (const line of document.querySelectorAll(".curve")) {
    line.classList.toggle("faded", !!entry?.closest(".card")?.contains(line) && line.getAttribute("color") !== entry.getAttribute("data-color"));
  }
}
