// The view of one user: what comes next, the timeline, why, and the forecast.

import { get, message } from "./api.js";
import { address, badge, bar, card, empty, fill, form, html, name, note, row, span, table, userLink } from "./dom.js";
import { chance, waitRange, watchLabel } from "./feed.js";
import { count, digits, duration, moment, percent } from "./format.js";
import { timeline } from "./timeline.js";

/** @typedef {import("./types.js").Shown} Shown */
/** @typedef {{ id: string, at: string, type: string, within: string }} Asked */

const listed = 8;

/** @type {import("./types.js").View} */
export function userView(params, signal) {
  const [id, at, type, within] = ["id", "at", "type", "within"].map((key) => params.get(key) ?? "");
  /** @param {string} label @param {import("./dom.js").Attributes} attributes */
  const field = (label, attributes) => html("label", {}, label, html("input", { autocomplete: "off", ...attributes }));
  const search = card("Look at one user", "", form("user",
    field("User id", { name: "id", value: id, required: "" }),
    field("As of", { name: "at", value: at, placeholder: "now, last, or a time" }),
    field("Explain the type", { name: "type", value: type, placeholder: "the likeliest" }),
    field("Forecast within", { name: "within", value: within, placeholder: "such as 1h, 7d" }),
    html("button", {}, id ? "Refresh" : "Show")));
  return [search, later(id ? answers({ id, at, type, within }, signal) : recentUsers(signal), "")];
}

/** Holds the place of cards that are on their way. @param {Promise<HTMLElement[]>} cards @param {string} title */
function later(cards, title) {
  const place = html("div", { class: "place" }, card(title, "", empty("Working…")));
  cards.then((ready) => fill(place, ...ready), (error) => fill(place, card(title, "", empty(message(error)))));
  return place;
}

/** @param {AbortSignal} signal */
async function recentUsers(signal) {
  const users = new Set((await get("ui/feed", signal)).predictions.map((p) => p.user));
  return users.size ? [card("Users with a recent event", "", html("p", { class: "links" }, ...[...users].map(userLink)))] : [];
}

/** @param {Asked} asked @param {AbortSignal} signal */
async function answers(asked, signal) {
  const { id, type } = asked;
  const user = await get("v1/users/-", signal, { id, at: asked.at, curves: "true" });
  // After a long silence, the events would shrink to one point at the left edge.
  const stale = !asked.at && user.events.length > 1 && user.silence > 3 * (user.events[0].age - user.silence);
  const traced = stale ? await get("v1/users/-", signal, { id, at: "last", curves: "true" }) : user;
  // The wall clock moves on, and every card must speak of the same moment.
  const at = asked.at || (typeof user.at === "string" ? user.at : "");
  const within = asked.within || horizons(user);
  return [
    timeline(traced, user),
    row(nextCard(user, asked), waitCard(user)),
    row(
      later(get("v1/users/-/explain", signal, { id, at, type }).then((answer) => [explanationCard(answer)]), "Why"),
      later(get("v1/users/-/forecast", signal, { id, at, within }).then((answer) => [forecastCard(answer, asked)]), "Forecast")),
  ];
}

/** Returns three round horizons that suit the user's own pace. @param {Shown} user */
function horizons({ events }) {
  const gaps = events.slice(1).map((e, i) => events[i].age - e.age).sort((a, b) => a - b);
  const usual = gaps[gaps.length >> 1] ?? 300;
  const round = [1, 10, 60, 300, 3600, 86400, 7 * 86400, 30 * 86400];
  const first = Math.min(round.length - 3, round.filter((seconds) => seconds < usual).length);
  return round.slice(first, first + 3).map((seconds) => `${seconds}s`).join();
}

/** @param {string} type @param {Asked} asked */
const explainLink = (type, asked) => html("a", { href: address("user", { ...asked, type }) }, name(type));

/** @param {Shown} user @param {Asked} asked */
function nextCard(user, asked) {
  return card("What comes next", `If an event comes, and given ${duration(user.silence)} of silence so far. Choose a type to have it explained.`,
    table(["Type", "Chance"], user.next.map((c) => [explainLink(c.type, asked), chance(c.p)]), "There are too few events to tell."));
}

/** @param {Shown} user */
function waitCard({ at, wait, within, watch = [] }) {
  return card("When", `Counted from ${moment(at)}.`, table(["Question", "Answer"], [
    ["Typical wait", duration(wait.p50)], ["8 in 10 waits", waitRange(wait)],
    ...within.map((w) => [`Any event within ${duration(w.seconds)}`, chance(w.p)]),
    ...watch.map((w) => [watchLabel(w), chance(w.p)]),
  ]));
}

/** @param {import("./types.js").Explanation} explanation */
function explanationCard({ type, p, events }) {
  const most = Math.max(0.01, ...events.map((e) => Math.abs(e.change ?? 0)));
  const hidden = events.filter((e) => e.hidden).length;
  /** @param {number | null} change */
  const points = (change) => change === null ? "unknown" :
    span(bar(Math.abs(change) / most, change < 0), `${change < 0 ? "−" : "+"}${Math.abs(100 * change).toFixed(most < 0.02 ? 2 : 1)} points`);
  return card(span("Why ", name(type), ` has a chance of ${percent(p)}`),
    "Each past event is left out in turn. Blue ones raised the chance, and orange ones lowered it.",
    table(["Event", "Ago", "Effect on the chance", "On the rate"], events.slice(0, listed).map((e) => [
      span(name(e.type), " ", e.hidden && badge("masked")), duration(e.age), points(e.change), e.lift !== null && `×${e.lift.toFixed(2)}`,
    ])),
    events.length > listed && note(`These are the ${listed} that matter most, of ${events.length}.`),
    hidden > 0 && note(`Masked (${hidden} of ${events.length}): the graph has no edge from that type to this one, so the event acts only through its time, and through rival types.`));
}

/** @param {import("./types.js").Forecast} forecast @param {Asked} asked */
function forecastCard({ within }, asked) {
  const { types } = within[0];
  const rollouts = Math.min(...within.map((horizon) => horizon.rollouts));
  const drawn = types.slice(0, listed).some((t) => t.source === "rollouts");
  return card("Forecast", "The chance that a type occurs at all, and in brackets how many times to expect it.",
    table(["Type", ...within.map((horizon) => `Within ${duration(horizon.seconds)}`)], types.slice(0, listed).map(({ type }, i) => [
      explainLink(type, asked),
      ...within.map(({ types: { [i]: t }, at_least: atLeast }) =>
        span(chance(t.p), html("span", { class: "note" }, `(${atLeast && t.source === "rollouts" ? "≥" : ""}${t.count < 10 ? t.count.toFixed(1) : digits(t.count)})`))),
    ])),
    note(types.length > listed && `These are the ${listed} likeliest types. `,
      drawn && `Types that the model does not watch are counted in ${count(rollouts)} or more simulated futures.`,
      drawn && rollouts < 100 && " So few make this a rough guide: shorter horizons allow more."));
}
