// What is stored of one user: the events, the sums over their life, and the attributes in force.

import { card, html, name, prose, table } from "./dom.js";
import { amount, count, counted, duration, moment } from "./format.js";

/** @typedef {import("./types.js").Shown} Shown */

/** @param {Shown} user @param {(time: import("./types.js").Time) => string} asOf The address of the user at another time. */
export function eventCard({ events, lifetime }, asOf) {
  const described = events.some((e) => e.attributes);
  return card("events", `Events: the newest ${events.length} of ${count(lifetime)}`, "Choose a time to see what was expected then.",
    table(["Time", "Type", "Ago", ...(described ? ["With"] : [])], events.toReversed().map((e) => [
      html("a", { href: asOf(e.time) }, moment(e.time)), name(e.type), duration(e.age),
      ...(described ? [prose(Object.entries(e.attributes ?? {}).map((pair) => pair.join("=")).join(", "))] : []),
    ])));
}

/** @param {Shown} user */
export function lifeCard({ lifetime, life }) {
  const priced = life.amount !== null;
  return card("life", "Whole life", `${counted(lifetime, "event")} since ${moment(life.first)}${priced ? `, worth ${amount(life.amount)}` : ""}.`,
    table(["Type", "Events", ...(priced ? ["Amount"] : []), "Last"], life.types.map((t) => [
      name(t.type), count(t.count), ...(priced ? [amount(t.amount)] : []), moment(t.last),
    ])));
}

/** @param {Shown} user */
export const attributeCard = ({ life: { attributes } }) => attributes.length > 0 &&
  card("attributes", "Attributes in force", "A value stays in force until an event gives another.",
    table(["Attribute", "Value", "Given at"], attributes.map((a) => [name(a.name), name(String(a.value)), moment(a.at)])));
