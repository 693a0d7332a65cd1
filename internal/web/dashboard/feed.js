// The newest predictions, alerts and rejects.

import { badge, bar, card, html, name, prose, span, table, userLink } from "./dom.js";
import { duration, moment, percent } from "./format.js";

/** @param {number | null} p */
export const chance = (p) => (p === null ? "unknown" : span(bar(p), html("span", { class: "share" }, percent(p))));

/** @param {import("./types.js").Prediction["wait"]} wait */
export const waitRange = ({ p10, p90 }) =>
  p10 === null ? "unknown" : p90 === null ? `${duration(p10)} or more` : `${duration(p10)} to ${duration(p90)}`;

/** @param {import("./types.js").Watched} watch */
export const watchLabel = (watch) => `${watch.type} within ${duration(watch.seconds)}`;

/** @param {import("./types.js").Feed} records */
export function feed({ predictions, alerts, rejects }) {
  const cards = [predictionCard(predictions)];
  if (alerts.length) {
    cards.push(card("Newest alerts", "A watched chance passed its threshold, a deadline is at risk, or a user has been silent for unusually long.",
      table(["User", "Last event", "Kind", "Why"], alerts.map((a) => [
        userLink(a.user), span(name(a.type), ` at ${moment(a.time)}`), badge(a.kind, "doubtful"), prose(alertReason(a)),
      ]))));
  }
  if (rejects.length) {
    cards.push(card("Newest rejects", "Records that could not be used. The rejects topic keeps each in full.",
      table(["Position", "Reason", "Record"], rejects.map((r) => [
        r.id, prose(r.reason.slice(0, 300)), html("code", { class: "prose" }, r.value?.slice(0, 160) ?? "not text"),
      ]))));
  }
  return cards;
}

/** @param {import("./types.js").Output[]} predictions */
function predictionCard(predictions) {
  const watches = predictions[0]?.watch ?? [];
  return card("Newest predictions",
    "Each event is answered with what that user will do next, and when. Point at the table to hold it still, and choose a user to see more.",
    table(["User", "Just did", "Likeliest next", "Typical wait", "8 in 10 waits", ...watches.map(watchLabel), "Event time", "Model"],
      predictions.map((p) => [
        userLink(p.user), name(p.type), p.next.length > 0 && span(chance(p.next[0].p), name(p.next[0].type)),
        duration(p.wait.p50), waitRange(p.wait), ...watches.map((_, i) => p.watch?.[i] && chance(p.watch[i].p)),
        moment(p.time), String(p.model),
      ]),
      "This process has made no prediction lately. Write to the events topic, or try: nextwhen replay events.csv"));
}

/** @param {import("./types.js").Alert} alert */
function alertReason({ watch, overdue, deadline }) {
  if (deadline) return `${deadline.type} within ${duration(deadline.seconds)} of the start has a chance of ${percent(deadline.miss)} to be missed`;
  if (watch) return `${watchLabel(watch)} has a chance of ${percent(watch.p)}, past ${percent(watch.threshold)}`;
  return overdue ? `silent for ${duration(overdue.silence)}; ${percent(overdue.quantile)} of such waits end within ${duration(overdue.wait)}` : "";
}
