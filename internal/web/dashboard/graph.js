// The view of the graph: triggers, arrows, heat map, the strongest edges, and what changed.

import { get } from "./api.js";
import { address, badge, bar, card, choice, downloads, drawing, empty, field, form, html, name, note, phone, row, span, table } from "./dom.js";
import { count, decimal, digits, duration, sentence } from "./format.js";
import { part } from "./part.js";
import { latest } from "./status.js";

/** @typedef {import("./types.js").Graph} Graph */
/** @typedef {import("./types.js").Learned} Learned */
/** @typedef {import("./types.js").Ends} Ends */
/** @typedef {import("./types.js").Truth} Truth */
/** @typedef {{ version: string, diff: string, type: string }} Asked */

/** The widest drawing that fits half a row. */
const halfRow = 700;

/** @type {import("./types.js").View} */
export function graphView(params) {
  const [version, diff, type] = ["version", "diff", "type"].map((key) => params.get(key) ?? "");
  const asked = { version, diff, type };
  /** @type {{ graph: Graph, versions: string } | undefined} */
  let held;
  // A large graph is costly to draw, so it is asked for again only when the versions, or a simulation's rules, may have changed.
  const ask = async (/** @type {AbortSignal} */ signal) => {
    const { status } = await latest();
    const versions = [status.model?.created, status.waiting, status.last_run?.run].join();
    if (held?.versions !== versions || held.graph.truth) held = { graph: await get("ui/graph", signal, { ...asked, narrow: String(phone.matches) }), versions };
    return held.graph;
  };
  return [part(2, ask, (graph) => [chooser(graph, asked), ...draw(graph, asked)])];
}

/** @param {Graph} graph @param {Asked} asked */
function chooser({ versions, learned }, asked) {
  /** @param {string} label @param {"version" | "diff"} key @param {string} usual */
  const menu = (label, key, usual) => {
    const kept = versions.map(String);
    /** @type {[string, string][]} */
    const options = [...new Set([...kept, asked[key]])].filter(Boolean).map((v) => [v, `Version ${v}${kept.includes(v) ? "" : " (not kept)"}`]);
    return choice(label, key, [["", usual], ...options], asked[key]);
  };
  return card("chooser", "What sets off what", "This is evidence from timing and predictive dependence within one user's history, not proof of cause.",
    form("graph", menu("Version", "version", "The live one"), menu("Compare with", "diff", "The one before"),
      field("Only around one type", { name: "type", type: "search", list: "types", value: asked.type, placeholder: "All types" }),
      html("datalist", { id: "types" }, ...(learned?.types ?? []).map((type) => html("option", { value: type }))),
      html("button", {}, "Show")));
}

/** @param {Graph} graph @param {Asked} asked */
function draw({ learned, absent, truth, around }, asked) {
  const real = truth && card("truth", "True graph", "The rules that the simulation follows now. They change once, and the model is never told.", drawing(truth.nodes));
  if (!learned) return [row(card("arrows", "Learned graph", "", empty(`There is nothing to draw: ${absent}.`)), real)];
  const arrows = card("arrows", span("Learned graph", around && span(" around ", name(around)), `, version ${learned.version}`), "", drawing(learned.nodes));
  const heatMap = card("heat", "Heat map",
    `A row is an earlier event, and a column is the event to predict.${around && " Only the chosen type's row and column are filled."}`, drawing(learned.heat_map));
  /** Two cards share a row, unless a drawing needs all of it. @param {HTMLElement[]} cards */
  const beside = (...cards) => (cards.some((c) => Number(c.querySelector("svg")?.getAttribute("width")) > halfRow) ? cards : [row(...cards)]);
  const triggers = triggerCard(learned, truth, asked);
  return [
    ...(truth && real ? [row(triggers, missedCard(learned, truth, asked)), ...beside(arrows, real)] : beside(triggers, arrows)),
    ...beside(edgeCard(learned, truth, asked), heatMap), changeCard(learned, asked),
  ];
}

/** @param {Ends} edge @param {Asked} asked */
function ends({ cause, effect }, asked) {
  const link = (/** @type {string} */ type) => html("a", { href: address("graph", { ...asked, type }) }, name(type));
  return span(link(cause), " ", html("span", { class: "whole" }, "→ ", link(effect)));
}

/** The cell, if the truth is known, that says whether an edge is true. @param {Ends} edge @param {Truth | null} truth */
const judged = ({ cause, effect }, truth) =>
  truth ? [truth.edges.some((t) => t.cause === cause && t.effect === effect) ? badge("true", "good") : badge("extra")] : [];

/** @param {import("./types.js").List<Ends>} list */
const cutNote = ({ items, total }) => items.length < total &&
  note(`Listed: ${items.length} of ${count(total)}, the strongest between two types and the strongest of a type on itself. Choose a type to see its own.`);

/** @param {Learned} learned @param {Truth | null} truth @param {Asked} asked */
function triggerCard({ triggers }, truth, asked) {
  if (!triggers) return card("triggers", "Triggers", "", empty("This version was not tested for triggers. The next retrain will be."));
  const most = Math.max(...triggers.items.map((e) => e.offspring ?? 0), Number.MIN_VALUE);
  return card("triggers", "Triggers", "How many effects one cause brings directly, and the median time until they come.",
    table(["Cause → effect", "Brings", "Delay", ...(truth ? ["Truth"] : [])], triggers.items.map((e) => [
      ends(e, asked), span(bar((e.offspring ?? 0) / most), decimal(e.offspring ?? 0, 3)), duration(e.delay), ...judged(e, truth),
    ]), "The timing shows no trigger."),
    cutNote(triggers));
}

/** @param {Learned} learned @param {Truth} truth @param {Asked} asked */
const missedCard = ({ measure }, { edges, missed }, asked) =>
  card("missed", `True edges that were missed: ${missed.length} of ${edges.length}`, "The simulation follows these rules, and the model does not use them.",
    table(["Cause → effect", measure], missed.map((e) => [ends(e, asked), decimal(e.theta, 3)]), "The model uses every true edge."));

/** @param {Learned} learned @param {Truth | null} truth @param {Asked} asked */
function edgeCard({ version, edges, measure, meaning }, truth, asked) {
  const measured = edges.items.some((e) => e.gain !== null);
  const most = Math.max(Number.MIN_VALUE, ...edges.items.map((e) => e.gain ?? 0));
  const rows = edges.items.map((e) => [
    ends(e, asked), decimal(e.theta, 3),
    ...(measured ? [e.lift !== null && `×${digits(e.lift)}`, e.gain !== null && span(bar(Math.max(0, e.gain) / most, (e.lift ?? 1) < 1), decimal(e.gain, 4))] : []),
    ...judged(e, truth),
  ]);
  return card("edges", "What helps to predict what",
    meaning + (measured ? " Lift is the factor by which the cause changes the effect's rate. Gain is the log-likelihood per event that the model would lose without the edge." : ""),
    table(["Cause → effect", measure, ...(measured ? ["Lift", "Gain"] : []), ...(truth ? ["Truth"] : [])], rows, "No edge is in use."),
    cutNote(edges),
    downloads("Whole graph:", ["csv", "json", "dot", "svg"], (format) => `v1/theta?version=${version}&format=${format}`, `theta-${version}`));
}

/** @param {Learned} learned @param {Asked} asked */
function changeCard({ changes, incomparable, measure }, asked) {
  if (!changes) return card("changes", "Changes", "", empty(sentence(`there is nothing to compare with: ${incomparable}`)));
  const { edges, triggers } = changes;
  /** @param {string} heading @param {string[]} measures @param {import("./types.js").List<import("./types.js").Change> | undefined} list */
  const listing = (heading, [before, after], list) => !!list?.total && html("div", { "data-key": heading },
    table([heading, `${before} before`, `${after} after`], list.items.map((e) => [ends(e, asked), decimal(e.before, 3), decimal(e.after, 3)])),
    list.items.length < list.total && note(`These are the strongest ${list.items.length}.`));
  const lists = [
    listing("Trigger gained", ["Brings", "Brings"], triggers?.came), listing("Trigger lost", ["Brings", "Brings"], triggers?.went),
    listing("Opened", [changes.measure, measure], edges.came), listing("Closed", [changes.measure, measure], edges.went),
  ];
  return card("changes", `Changes since version ${changes.from}`,
    span(triggers && `Triggers: ${count(triggers.came.total)} gained, ${count(triggers.went.total)} lost, ${count(triggers.kept)} kept. `,
      `Edges: ${count(edges.came.total)} opened, ${count(edges.went.total)} closed, ${count(edges.kept)} stayed open.`),
    lists.some(Boolean) ? row(...lists) : empty("Both have the same edges."));
}
