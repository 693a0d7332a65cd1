// The view of everyone at once: totals, and the worklist.

import { card, carried, choice, field, form, html } from "./dom.js";
import { typedTime, zone } from "./format.js";
import { fixed } from "./part.js";
import { readTime } from "./read.js";
import { totalsPart } from "./totals.js";
import { worklistPart } from "./worklist.js";

/** @type {import("./types.js").View} */
export function everyoneView(params) {
  const [within, type, watch, deadline, by, where, at] = ["within", "type", "watch", "deadline", "by", "where", "at"].map((key) => params.get(key) ?? "");
  const [totals, worklist] = [{ within, type }, { watch, deadline, by, where, at: readTime(at) }];
  return [
    fixed(card("ask-totals", "How much will come, from everyone", "", form("everyone",
      field("Period", { name: "within", value: within, placeholder: "such as 1 h, 7 d" }),
      field("Only the type", { name: "type", value: type, placeholder: "All types" }),
      ...carried(worklist), html("button", {}, "Show")))),
    totalsPart(totals),
    fixed(card("ask-worklist", "Whom to attend to", "", form("everyone",
      field("Watch", { name: "watch", value: watch, placeholder: "purchase within 7 d" }),
      field("Deadline", { name: "deadline", value: deadline, placeholder: "Closed by 30 d" }),
      choice("Rank by", "by", [["", "Chance"], ["count", "Expected number"], ["amount", "Expected amount"], ["miss", "Chance to miss"]], by),
      field("Only where", { name: "where", value: where, placeholder: "plan=pro" }),
      field(`As of (${zone})`, { name: "at", value: typedTime(worklist.at), placeholder: "now, or a time" }),
      ...carried(totals), html("button", {}, "Refresh")))),
    worklistPart(worklist),
  ];
}
