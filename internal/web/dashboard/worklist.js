// The users who rank highest by a watch or a deadline.

import { get, query, scanSeconds } from "./api.js";
import { card, downloads, name, note, table, userLink } from "./dom.js";
import { chance, deadlineLabel, miss, watchLabel } from "./figures.js";
import { amount, digits, duration, moment } from "./format.js";
import { part } from "./part.js";
import { checkMoment, readWatch } from "./read.js";

const listed = 50;

/** It reads every stored user, so it is asked for once. @param {{ watch: string, deadline: string, by: string, where: string, at: string }} asked */
export function worklistPart(asked) {
  const question = { ...asked, watch: readWatch(asked.watch), deadline: readWatch(asked.deadline), where: asked.where.trim() };
  return part(0, async (signal) => get("v1/worklist", signal, { ...question, at: checkMoment(asked.at), limit: String(listed) }, scanSeconds),
    (records) => [worklistCard(records, question)]);
}

/** @param {import("./types.js").Output[]} records @param {Record<string, string>} question */
function worklistCard(records, question) {
  const { watch = [], deadline = [] } = records[0] ?? {};
  const priced = records.some((r) => r.watch?.some((w) => w.amount !== null));
  const headings = [
    ...watch.flatMap((w) => [watchLabel(w), "Expected number", ...(priced ? ["Expected amount"] : [])]), ...deadline.map((d) => `To miss ${deadlineLabel(d)}`),
  ];
  const rows = records.map((r) => [
    userLink(r.user),
    ...(r.watch ?? []).flatMap((w) => [chance(w.p), w.count === null ? "unknown" : digits(w.count), ...(priced ? [amount(w.amount)] : [])]),
    ...(r.deadline ?? []).map(miss), name(r.type), duration(r.silence ?? 0),
  ]);
  return card("worklist", records.length < listed ? "Worklist" : `Worklist: the first ${listed}`,
    `As of ${question.at.endsWith("Z") ? moment(question.at) : question.at || moment(new Date().toISOString())}. Cases that have ended are left out. An event during the ranking renews a row, but does not move it.`,
    rows.length > 0 && headings.length === 0 && note("These are in the order of their ids. To rank them, give a watch or a deadline that the model was trained on."),
    table(["User", ...headings, "Last event", "Silent for"], rows, "No stored user fits."),
    downloads("Everyone who fits:", ["csv", "json", "parquet"], (format) => `v1/worklist?${query({ ...question, format })}`, "worklist"));
}
