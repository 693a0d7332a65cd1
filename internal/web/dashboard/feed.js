// The newest predictions and rejects.

import { badge, card, html, moving, name, note, prose, table, userLink } from "./dom.js";
import { chance, deadlineLabel, miss, waitRange, watchLabel } from "./figures.js";
import { count, duration, moment } from "./format.js";

/** @param {import("./types.js").Written<import("./types.js").Output>[]} feed */
export function predictionCard(feed) {
  const predictions = feed.map(({ record }) => record);
  const { watch = [], deadline = [] } = predictions[0] ?? {};
  const headings = [...watch.map(watchLabel), ...deadline.map((d) => `To miss ${deadlineLabel(d)}`)];
  return card("predictions", "Newest predictions",
    "Each event is answered with what that user will do next, if anything, and when. These are from the process that serves this page.",
    moving(table(["User", "Just did", "Likeliest next", "Typical wait", "8 in 10 waits", ...headings, "Event time", "Model"],
      predictions.map((p) => [
        userLink(p.user), name(p.type), p.ended ? badge("ended") : p.next.length > 0 && html("span", { class: "whole" }, chance(p.next[0].p), " ", name(p.next[0].type)),
        !p.ended && duration(p.wait.p50), !p.ended && waitRange(p.wait),
        ...watch.map((_, i) => p.watch?.[i] && chance(p.watch[i].p)), ...deadline.map((_, i) => p.deadline?.[i] && miss(p.deadline[i])),
        moment(p.time), String(p.model),
      ]),
      "This process has made no prediction lately. Write to the events topic, or try: nextwhen replay events.csv")));
}

/** Says when a topic's records are only this process's own. @param {import("./types.js").Topic<object>} topic */
export const unreadNote = ({ unread }) => unread && note(`These are only what this process wrote in the last 15 minutes, since the topic cannot be read: ${unread}`);

/** @param {import("./types.js").Topic<import("./types.js").Reject>} topic @param {number} rejected How many the status counts. */
export function rejectCard(topic, rejected) {
  const { items, total, unread } = topic;
  if (rejected + total === 0) return null;
  return card("rejects", `Newest rejects: ${items.length} of ${count(unread ? rejected : total)}`,
    "Records that could not be used. 'nextwhen tail --rejects --from-start' prints each in full.",
    moving(table(["Position", "Rejected at", "Reason", "Record"], items.map(({ at, record: r }) => [
      r.id, moment(at), prose(r.reason), html("code", { class: "prose" }, r.value_base64 ? "not text" : r.value || "empty", r.truncated && "…"),
    ]), "None is left to show.")),
    unreadNote(topic) || (total < rejected && note(`Kafka no longer keeps the oldest ${count(rejected - total)}.`)));
}
