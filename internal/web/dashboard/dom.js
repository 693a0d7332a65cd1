// Builds elements. Strings only ever become text nodes or attribute values, so users' text stays text.

import { query } from "./api.js";
import { shorten } from "./format.js";

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number>} Attributes */

export const phone = matchMedia("(max-width: 640px)");

/** An element that is sure to be on the page. @param {string} selector */
export const find = (selector) => /** @type {Element} */ (document.querySelector(selector));

/** @param {Child[]} children */
export const nodes = (children) => children.flatMap((child) => (child ? [typeof child === "string" ? new Text(child) : child] : []));

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  element.append(...nodes(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const svg = (tag, attributes = {}, ...children) => build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Shows an SVG that the server drew, and whose text it escaped. @param {string} source */
export function drawing(source) {
  const picture = new DOMParser().parseFromString(source, "image/svg+xml").documentElement;
  // It may shrink to fit, but only while its labels can be read.
  picture.style.minWidth = `${0.85 * Number(picture.getAttribute("width"))}px`;
  return html("div", { class: "scroll drawing" }, picture);
}

/** @param {Child[]} children */
export const span = (...children) => html("span", {}, ...children);

/** @param {Child[]} children */
export const note = (...children) => html("p", { class: "note" }, ...children);

/** @param {Child[]} children */
export const empty = (...children) => html("p", { class: "empty" }, ...children);

/** @param {Child} text @param {string} kind */
export const warning = (text, kind = "") => html("p", { class: `warning ${kind}` }, text);

/** @param {Child[]} cards */
export const row = (...cards) => html("div", { class: "row" }, ...cards);

/** A table cell's text that may wrap. @param {string} text */
export const prose = (text) => html("span", { class: "prose" }, text);

/** @param {string} text @param {"" | "good" | "doubtful" | "bad"} tone */
export const badge = (text, tone = "") => html("span", { class: `badge ${tone}` }, text);

/** The name of a user or a type, which cannot reorder or push away its neighbours. A long one wraps, after punctuation if it can. @param {string} text */
export const name = (text) =>
  html("bdi", { class: text.length > 18 ? "name wraps" : "name", title: text }, ...shorten(text, 120).split(/(?<=[._/:])/).flatMap((piece, i) => [i > 0 && text.length > 18 && html("wbr"), piece]));

/** @param {string} key What it is known by, whatever it shows. @param {Child} title @param {Child} explanation @param {Child[]} children */
export const card = (key, title, explanation, ...children) =>
  html("section", { class: "card", "data-key": key }, html("h2", {}, title), explanation && note(explanation), ...children);

/** @param {number} share From 0 to 1. @param {boolean} lowers */
export function bar(share, lowers = false) {
  const element = html("span", { class: lowers ? "bar lowers" : "bar" });
  element.style.setProperty("--share", `${100 * share}%`);
  return element;
}

/** A row is known by its first cell. @param {string[]} headings @param {Child[][]} rows @param {string} otherwise What to say if there are no rows. */
export function table(headings, rows, otherwise = "None.") {
  if (rows.length === 0) return empty(otherwise);
  const head = html("thead", {}, html("tr", {}, ...headings.map((heading) => html("th", {}, heading))));
  const body = html("tbody", {}, ...rows.map((cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, cell)))));
  for (const line of body.rows) line.dataset.key = line.cells[0].textContent;
  return html("div", { class: rows.length > 13 ? "scroll long" : "scroll" }, html("table", {}, head, body));
}

/** Marks a table whose rows come and go, so that its card holds still while it is pointed at. @param {HTMLElement} rows */
export function moving(rows) {
  rows.classList.add("moving");
  return rows;
}

/** @param {string} view @param {Record<string, string>} params */
export const address = (view, params) => `#${view}?${query(params)}`;

/** @param {string} id */
export const userLink = (id) => html("a", { href: address("user", { id }) }, name(id));

/** @param {string} view Where its fields lead. @param {Child[]} fields */
export const form = (view, ...fields) => html("form", { "data-view": view }, ...fields);

/** @param {string} label @param {Attributes} attributes */
export const field = (label, attributes) => html("label", {}, label, html("input", { autocomplete: "off", autocapitalize: "off", ...attributes }));

/** Fields that carry another form's choices along. @param {Record<string, string>} params */
export const carried = (params) => Object.entries(params).map(([name, value]) => html("input", { type: "hidden", name, value }));

/** @param {string} label @param {string} key @param {[value: string, text: string][]} options @param {string} chosen */
export const choice = (label, key, options, chosen) =>
  html("label", {}, label, html("select", { name: key, value: chosen }, ...options.map(([value, text]) =>
    html("option", { value, "data-key": value, ...(value === chosen && { selected: "" }) }, text))));

/** @param {string} label @param {string[]} formats @param {(format: string) => string} href @param {string} file */
export const downloads = (label, formats, href, file) =>
  html("p", { class: "links" }, label, ...formats.map((format) => html("a", { href: href(format), download: `${file}.${format}` }, format.toUpperCase())));
