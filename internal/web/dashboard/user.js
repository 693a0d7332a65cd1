// The view of one user: what comes next, the timeline, why, and the forecast.

import { Refusal, get, message } from "./api.js";
import { address, badge, bar, card, empty, field, form, html, name, note, phone, row, span, table, warning } from "./dom.js";
import { chance, deadlineLabel, miss, waitRange, watchLabel } from "./figures.js";
import { amount, count, decimal, digits, duration, moment, percent, sentence, typedTime, zone } from "./format.js";
import { fixed, part } from "./part.js";
import { attributeCard, eventCard, lifeCard } from "./profile.js";
import { checkMoment, exactly, readDurations, readTime } from "./read.js";
import { userList } from "./search.js";
import { timeline } from "./timeline.js";

/** @typedef {import("./types.js").Shown} Shown */
/** @typedef {{ id: string, at: string, type: string, within: string, events: string }} Asked */

const listed = 8;

/** @type {import("./types.js").View} */
export function userView(params) {
  const [id, at, type, within, events, prefix, cursor] = ["id", "at", "type", "within", "events", "prefix", "cursor"].map((key) => params.get(key) ?? "");
  const asked = { id, at: readTime(at), type, within, events };
  return [
    fixed(card("search", "Look at one user", "", form("user",
      field("User id", { name: "id", value: id || prefix, placeholder: "or its start" }),
      field(`As of (${zone})`, { name: "at", value: typedTime(asked.at), placeholder: "now, last, or a time" }),
      field("Explain the type", { name: "type", value: type, placeholder: "the likeliest" }),
      field("Forecast within", { name: "within", value: within, placeholder: "such as 5 min, 7 d" }),
      html("button", {}, id ? "Refresh" : "Show")),
    id && html("p", { class: "links" }, html("a", { href: address("user", { prefix: id.trim() }) }, "List the users whose id starts like this")))),
    part(0, async (signal) => (id ? answers(asked, signal) : [await userList(prefix, cursor, signal)]), (cards) => cards),
  ];
}

/**
 * Asks about a name as it was typed and then, if that is refused, without the spaces around it.
 * @template Answer
 * @param {string} typed
 * @param {(name: string) => Promise<Answer>} ask
 */
const trimming = (typed, ask) => ask(typed).catch((error) => (error instanceof Refusal && typed !== typed.trim() ? ask(typed.trim()) : Promise.reject(error)));

/** @param {string} key @param {string} title */
const failure = (key, title) => (/** @type {unknown} */ error) => card(key, title, "", empty(sentence(message(error))));

/** @param {Asked} asked @param {AbortSignal} signal */
async function answers(asked, signal) {
  const user = await trimming(asked.id, (id) => get("v1/users/-", signal, { id, at: checkMoment(asked.at), curves: "true" }))
    .catch((error) => (error instanceof Refusal && error.status === 404 ? null : Promise.reject(error)));
  if (!user) return [warning(`No such user: "${asked.id}".`), await userList(asked.id.trim(), "", signal).catch(failure("users", "Users"))];
  // The wall clock moves on, and every card must speak of the same moment.
  const [id, at] = [user.user, asked.at || exactly(user.at)];
  const drawn = Number(asked.events) || (phone.matches ? 8 : 20);
  // After a long silence, the events would shrink to one point at the left edge.
  const distant = user.events.length > 1 && user.silence > 3 * (user.events.slice(-drawn)[0].age - user.silence);
  const [traced, why, forecast] = await Promise.all([
    distant ? get("v1/users/-", signal, { id, at: exactly(user.events[user.events.length - 1].time), curves: "true" }) : user,
    !user.ended && trimming(asked.type, (type) => get("v1/users/-/explain", signal, { id, at, type })).then(explanationCard, failure("why", "Why")),
    !user.ended && get("v1/users/-/forecast", signal, { id, at, within: readDurations(asked.within) || horizons(user) })
      .then((answer) => forecastCard(answer, asked), failure("forecast", "Forecast")),
  ]);
  return [
    ...caveats(user, asked),
    timeline(traced, user, drawn, (n) => address("user", { ...asked, events: String(n) })),
    watchCard(user), deadlineCard(user),
    why && row(nextCard(user, asked), why), forecast && row(waitCard(user), forecast),
    row(eventCard(user, (time) => address("user", { ...asked, at: exactly(time) })), html("div", { class: "stack" }, attributeCard(user), lifeCard(user))),
  ];
}

/** Says what makes the figures doubtful, as the command does. @param {Shown} user @param {Asked} asked */
function caveats({ ended, model, silence, horizon = Infinity }, asked) {
  if (ended) return [warning("This case has ended, so no next event is predicted.")];
  if (model === 0) return [warning("No model is trained yet, so a baseline of this user's own events answers.")];
  return [silence > horizon && warning(span(
    `This user has been silent for ${duration(silence)}. That is longer than any silence that the model learned from (${duration(horizon)}), so the figures below are guesses. `,
    html("a", { href: address("user", { ...asked, at: "last" }) }, "Ask as of their last event.")))];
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
const explainLink = (type, asked) => html("a", { href: address("user", { ...asked, type }), "data-answer": "why" }, name(type));

/** @param {Shown} user @param {Asked} asked */
function nextCard({ next, wait, silence, horizon = 0 }, asked) {
  return card("next", "What comes next", `If an event comes, and given ${duration(silence)} of silence so far. Choose a type to have it explained.`,
    next.length > 0 && wait.p50 === null && silence <= horizon &&
      warning("More likely than not, no event comes for as long as the data can tell. These chances hold only if one does."),
    table(["Type", "Chance"], next.map((c) => [explainLink(c.type, asked), chance(c.p)]), "There are too few events to tell."));
}

/** @param {Shown} user */
const waitCard = ({ at, wait, within }) => card("when", "When", `Counted from ${moment(at)}.`, table(["Question", "Answer"], [
  ["Typical wait", duration(wait.p50)], ["8 in 10 waits", waitRange(wait)],
  ...within.map((w) => [`Any event within ${duration(w.seconds)}`, chance(w.p)]),
]));

/** @param {Shown} user */
function watchCard({ watch = [] }) {
  const priced = watch.some((w) => w.amount !== null);
  return watch.length > 0 && card("watches", "Watches", "",
    table(["Watch", "Chance", "Expected number", ...(priced ? ["Expected amount"] : []), "Typical wait for the first", "8 in 10 waits"], watch.map((w) => [
      name(watchLabel(w)), chance(w.p), w.count === null ? "unknown" : digits(w.count), ...(priced ? [amount(w.amount)] : []), duration(w.until.p50), waitRange(w.until),
    ])));
}

/** @param {Shown} user */
const deadlineCard = ({ deadline = [] }) => deadline.length > 0 && card("deadlines", "Deadlines", "",
  table(["Deadline", "Chance to miss", "Due"], deadline.map((d) => [
    name(deadlineLabel(d)), miss(d), d.left === null ? "unknown" : d.left < 0 ? `${duration(-d.left)} ago` : `in ${duration(d.left)}`,
  ])));

/** @param {import("./types.js").Explanation} explanation */
function explanationCard({ type, p, events, attributes = [] }) {
  const most = Math.max(0.01, ...[...events, ...attributes].map((e) => Math.abs(e.change ?? 0)));
  const hidden = events.filter((e) => e.hidden).length;
  /** @param {import("./types.js").Effect} effect */
  const cells = ({ change, lift }) => [
    change === null ? "unknown" : span(bar(Math.abs(change) / most, change < 0), `${change < 0 ? "−" : "+"}${Math.abs(100 * change).toFixed(most < 0.02 ? 2 : 1)} points`),
    lift !== null && `×${decimal(lift, 2)}`,
  ];
  return card("why", span("Why ", name(type), ` has a chance of ${percent(p)}`),
    `Each past event${attributes.length ? " and attribute" : ""} is left out in turn. Blue ones raised the chance, and orange ones lowered it.`,
    attributes.length > 0 && table(["Attribute", "Is", "Effect on the chance", "On the rate"], attributes.map((a) => [name(a.name), name(a.value), ...cells(a)])),
    table(["Event", "Ago", "Effect on the chance", "On the rate"], events.slice(0, listed).map((e) => [
      span(name(e.type), " ", e.hidden && badge("masked")), duration(e.age), ...cells(e),
    ])),
    events.length > listed && note(`These are the ${listed} that matter most, of ${events.length}.`),
    hidden > 0 && note(`Masked (${hidden} of ${events.length}): the graph has no edge from that type to this one, so the event acts only through its time and attributes, and through rival types.`));
}

/** @param {import("./types.js").Forecast} forecast @param {Asked} asked */
function forecastCard({ within }, asked) {
  const { types } = within[0];
  const rollouts = Math.min(...within.map((horizon) => horizon.rollouts));
  const drawn = types.slice(0, listed).some((t) => t.source === "rollouts");
  return card("forecast", "Forecast", "The chance that a type occurs at all, and in brackets how many times to expect it.",
    table(["Type", ...within.map((horizon) => `Within ${duration(horizon.seconds)}`)], types.slice(0, listed).map(({ type }, i) => [
      explainLink(type, asked),
      ...within.map(({ types: { [i]: t } }) =>
        span(chance(t.p), html("span", { class: "note" }, `(${t.count < 10 ? t.count.toFixed(1) : digits(t.count)})`))),
    ])),
    note(types.length > listed && `These are the ${listed} likeliest types. `,
      drawn && `Types that the model does not watch are counted in ${count(rollouts)} or more simulated futures.`,
      drawn && within.some((horizon) => horizon.extrapolated) && " Some held too many events to draw, so the rest follows from their pace.",
      drawn && rollouts < 100 && " So few make this a rough guide: shorter horizons allow more."));
}
