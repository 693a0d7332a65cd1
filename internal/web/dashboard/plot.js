// Draws the charts that follow live data. Each fits its card, at any width.

import { html, span, svg } from "./dom.js";

/** These stay apart under common colour blindness. */
export const palette = ["#1f5fa8", "#d9660b", "#009e73", "#cc79a7", "#56b4e9", "#b89600", "#6a3d9a", "#8c564b"];
export const grey = "#8a93a1";

/** @typedef {{ from: number, to: number, ticks: number[], label: (value: number) => string }} Axis */
/** @typedef {{ x: (value: number) => number, y: (value: number) => number }} Scales */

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
  const frame = html("div", { class: "plot" });
  frame.style.height = `${height}px`;
  const observer = new ResizeObserver(() => {
    if (!frame.isConnected) return observer.disconnect();
    const width = Math.max(frame.clientWidth, 2 * left);
    /** @type {Scales} */
    const { x, y } = {
      x: (value) => left + ((value - across.from) / (across.to - across.from)) * (width - left - 12),
      y: (value) => height - 20 - ((value - up.from) / (up.to - up.from)) * (height - 26),
    };
    const every = Math.ceil((across.ticks.length * 56) / (width - left));
    frame.replaceChildren(svg("svg", { width, height, role: "img", "aria-label": title },
      ...up.ticks.flatMap((tick) => [
        svg("line", { class: "grid", x1: left, x2: x(across.to), y1: y(tick), y2: y(tick) }),
        svg("text", { x: left - 6, y: y(tick), dy: ".35em", "text-anchor": "end" }, up.label(tick)),
      ]),
      ...across.ticks.filter((_, i, all) => (all.length - 1 - i) % every === 0).map((tick) =>
        svg("text", { x: x(tick), y: height - 3, "text-anchor": "middle" }, across.label(tick))),
      ...marks({ x, y })));
  });
  observer.observe(frame);
  return frame;
}

/** @param {[x: number, y: number][]} points @param {string} color */
export const curve = (points, color) => svg("polyline", { class: "curve", stroke: color, points: points.join(" ") });

/** @param {[color: string, label: Node | string][]} entries */
export function legend(entries) {
  return html("div", { class: "legend" }, ...entries.map(([color, label]) => {
    const swatch = html("span", { class: "swatch" });
    swatch.style.background = color;
    return span(swatch, label);
  }));
}
