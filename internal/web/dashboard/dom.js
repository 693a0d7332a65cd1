// Builds elements. Strings only ever become text nodes or attribute values, so users' text stays text.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
  return element;
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 */
function describe(element, attributes) {
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const html = (tag, attributes = {}, ...children) => fill(describe(document.createElement(tag), attributes), ...children);

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const svg = (tag, attributes = {}, ...children) =>
  fill(describe(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), ...children);

/** Shows an SVG that the server drew, and whose text it escaped. @param {string} source */
export function drawing(source) {
  const picture = new DOMParser().parseFromString(source, "image/svg+xml").documentElement;
  // It may shrink to fit, but only while its labels can be read.
  picture.style.minWidth = `${0.62 * Number(picture.getAttribute("width"))}px`;
  return html("div", { class: "drawing scroll" }, picture);
}

/** @param {Child[]} children */
export const span = (...children) => html("span", {}, ...children);

/** @param {Child[]} children */
export const note = (...children) => html("p", { class: "note" }, ...children);

/** @param {Child[]} children */
export const empty = (...children) => html("p", { class: "empty" }, ...children);

/** @param {string} text */
export const warning = (text) => html("p", { class: "warning" }, text);

/** @param {Child[]} cards */
export const row = (...cards) => html("div", { class: "row" }, ...cards);

/** A table cell's text that may wrap. @param {string} text */
export const prose = (text) => html("span", { class: "prose" }, text);

/** @param {string} text @param {"" | "good" | "doubtful" | "bad"} tone */
export const badge = (text, tone = "") => html("span", { class: `badge ${tone}` }, text);

/** The name of a user or a type, which cannot reorder or push away its neighbours. @param {string} text */
export const name = (text) => html("bdi", { class: "name", title: text }, text);

/** @param {Child} title @param {string} explanation @param {Child[]} children */
export const card = (title, explanation, ...children) =>
  html("section", { class: "card" }, html("h2", {}, title), explanation && note(explanation), ...children);

/** @param {number} share From 0 to 1. @param {boolean} lowers */
export function bar(share, lowers = false) {
  const element = html("span", { class: lowers ? "bar lowers" : "bar" });
  element.style.setProperty("--share", `${100 * share}%`);
  return element;
}

/** @param {string[]} headings @param {Child[][]} rows @param {string} otherwise What to say if there are no rows. */
export function table(headings, rows, otherwise = "None.") {
  if (rows.length === 0) return empty(otherwise);
  const head = html("thead", {}, html("tr", {}, ...headings.map((heading) => html("th", {}, heading))));
  const body = html("tbody", {}, ...rows.map((cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, cell)))));
  return html("div", { class: rows.length > 13 ? "scroll long" : "scroll" }, html("table", {}, head, body));
}

/** @param {string} view @param {Record<string, string>} params */
export const address = (view, params) => `#${view}?${new URLSearchParams(Object.entries(params).filter(([, value]) => value))}`;

/** @param {string} id */
export const userLink = (id) => html("a", { href: address("user", { id }) }, name(id));

/** A form that puts its fields in the page's address, so that each view can be linked to. @param {string} view @param {Child[]} fields */
export function form(view, ...fields) {
  const element = html("form", {}, ...fields);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const next = address(view, Object.fromEntries([...new FormData(element)].map(([key, value]) => [key, String(value)])));
    if (next === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
    else location.hash = next;
  });
  element.addEventListener("change", (event) => event.target instanceof HTMLSelectElement && element.requestSubmit());
  return element;
}

/** @param {string} label @param {string} key @param {[value: string, text: string][]} options @param {string} chosen */
export const choice = (label, key, options, chosen) =>
  html("label", {}, label, html("select", { name: key }, ...options.map(([value, text]) => new Option(text, value, false, value === chosen))));
