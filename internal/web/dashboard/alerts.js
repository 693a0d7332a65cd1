// The view of the newest alerts, and the incidents that they make up.

import { get } from "./api.js";
import { address, badge, card, empty, html, moving, name, prose, span, table, userLink } from "./dom.js";
import { unreadNote } from "./feed.js";
import { deadlineLabel, watchLabel } from "./figures.js";
import { count, counted, duration, moment, percent } from "./format.js";
import { part } from "./part.js";

/** @typedef {import("./types.js").Alert} Alert */
/** @typedef {import("./types.js").Written<Alert>} Raised */

const namedUsers = 3;

/** @type {import("./types.js").View} */
export const alertsView = (params) => [part(3, (signal) => get("ui/alerts", signal), (topic) => (topic
  ? [incidentCard(topic.items), alertCard(topic, params.get("incident"))]
  : [card("alerts", "Alerts", "", empty("This process raises no alerts. Start it with --overdue, or give a --watch or a --deadline a threshold."))]))];

/** An alert of an earlier release is an incident of its own. @param {Raised} raised */
const incidentOf = ({ record }) => record.incident ?? record.id;

/** @param {Raised[]} items Newest first. */
function incidentCard(items) {
  const ended = new Set(items.map(({ record }) => record.resolved?.id));
  const incidents = Map.groupBy(items.filter(({ record }) => !record.resolved), incidentOf);
  return incidents.size > 0 && card("incidents", "Incidents", "The alerts below, with those that belong together in one row. Only a silence has an end.",
    moving(table(["Since", "State", "Users", "Alerts", "What"], [...incidents].map(([incident, raised]) => {
      const alerts = raised.map(({ record }) => record).reverse();
      const silences = alerts.filter((a) => a.overdue || a.feed);
      const users = [...new Set(alerts.flatMap((a) => a.user ?? []))];
      return [
        moment(raised[raised.length - 1].at), silences.length > 0 && (silences.every((a) => ended.has(a.id)) ? badge("resolved", "good") : badge("open", "bad")),
        span(...users.slice(0, namedUsers).flatMap((user, i) => [i > 0 && ", ", userLink(user)]), users.length > namedUsers && ` and ${users.length - namedUsers} more`),
        html("a", { href: address("alerts", { incident }), "data-answer": "alerts" }, counted(alerts.length, "alert")),
        prose(reason(alerts[0])),
      ];
    }))));
}

/** @param {import("./types.js").Topic<Alert>} topic @param {string | null} incident */
function alertCard(topic, incident) {
  const items = topic.items.filter((raised) => !incident || incidentOf(raised) === incident);
  return card("alerts", incident ? span("Newest alerts of the incident ", name(incident)) : `Newest alerts: ${items.length} of ${count(topic.total)}`,
    incident ? html("a", { href: "#alerts" }, "Show all") : "'nextwhen tail --alerts --from-start' prints them all.",
    moving(table(["Raised at", "Kind", "User", "Why", "Last event"], items.map(({ at, record: a }) => [
      moment(at), badge(a.kind, a.resolved ? "good" : "doubtful"), a.user && userLink(a.user), prose(reason(a)),
      a.type && a.time !== undefined && span(name(a.type), ` at ${moment(a.time)}`),
    ]), incident ? "None is among the newest." : "None has been raised.")),
    unreadNote(topic));
}

/** @param {Alert} alert */
function reason({ type, watch, overdue, deadline, odd, feed, resolved }) {
  if (deadline) return `${deadlineLabel(deadline)} has a chance of ${percent(deadline.miss)} to be missed`;
  if (watch) return `${watchLabel(watch)} has a chance of ${percent(watch.p)}, past ${percent(watch.threshold)}`;
  if (overdue) return `Silent for ${duration(overdue.silence)}; ${percent(overdue.quantile)} of such waits end within ${duration(overdue.wait)}`;
  if (feed) return `${counted(feed.users, "user")} fell silent together${feed.partitions.length ? `, and nothing comes from ${feed.partitions.join(", ")}` : ""}`;
  if (resolved) return `The ${resolved.kind === "feed" ? "stall" : "silence"} ended after ${duration(resolved.seconds)}`;
  if (!odd) return "";
  const events = `${counted(odd.events, "event")} in ${duration(odd.seconds)}`;
  return { new_type: `${type} is a type that was never seen before`, flood: `A flood: ${events}`, unlikely: `Unlikely behaviour: ${events}` }[odd.reason];
}
