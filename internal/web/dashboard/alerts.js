// The view of the newest alerts.

import { get } from "./api.js";
import { badge, card, empty, moving, name, prose, span, table, userLink } from "./dom.js";
import { unreadNote } from "./feed.js";
import { deadlineLabel, watchLabel } from "./figures.js";
import { count, duration, moment, percent } from "./format.js";
import { part } from "./part.js";

/** @typedef {import("./types.js").Alert} Alert */

/** @type {import("./types.js").View} */
export const alertsView = () => [part(2, (signal) => get("ui/alerts", signal), (topic) => [alertCard(topic)])];

/** @param {import("./types.js").Topic<Alert> | null} topic */
function alertCard(topic) {
  if (!topic) return card("alerts", "Alerts", "", empty("This process raises no alerts. Start it with --overdue, or give a --watch or a --deadline a threshold."));
  return card("alerts", `Newest alerts: ${topic.items.length} of ${count(topic.total)}`, "'nextwhen tail --alerts --from-start' prints them all.",
    moving(table(["User", "Raised at", "Kind", "Why", "Last event"], topic.items.map(({ at, record: a }) => [
      userLink(a.user), moment(at), badge(a.kind, "doubtful"), prose(reason(a)), span(name(a.type), ` at ${moment(a.time)}`),
    ]), "None has been raised.")),
    unreadNote(topic));
}

/** @param {Alert} alert */
function reason({ watch, overdue, deadline }) {
  if (deadline) return `${deadlineLabel(deadline)} has a chance of ${percent(deadline.miss)} to be missed`;
  if (watch) return `${watchLabel(watch)} has a chance of ${percent(watch.p)}, past ${percent(watch.threshold)}`;
  return overdue ? `silent for ${duration(overdue.silence)}; ${percent(overdue.quantile)} of such waits end within ${duration(overdue.wait)}` : "";
}
