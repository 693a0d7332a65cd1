// The view of θ: arrows, heat map, the strongest edges, and what changed.

import { follow, get } from "./api.js";
import { address, badge, bar, card, choice, drawing, empty, form, html, name, note, row, span, table } from "./dom.js";
import { count, digits } from "./format.js";
import { samples } from "./status.js";

/** @typedef {import("./types.js").Learned} Learned */
/** @typedef {{ cause: string, effect: string }} Ends */

/** @type {import("./types.js").View} */
export function graphView(params, signal) {
  const asked = { version: params.get("version") ?? "", diff: params.get("diff") ?? "", type: params.get("type") ?? "" };
  const controls = html("div");
  /** @type {{ graph: import("./types.js").Graph, versions: string } | undefined} */
  let held;
  // A large graph is costly to draw, so it is asked for again only when the versions, or a simulation's rules, may have changed.
  const ask = async () => {
    const status = samples.at(-1)?.status;
    const versions = [status?.model?.created, status?.waiting].join();
    if (held?.versions === versions && !held.graph.truth) return held.graph;
    const graph = await get("ui/graph", signal, asked);
    if (graph.versions[0] !== held?.graph.versions[0] && !controls.matches(":focus-within")) controls.replaceChildren(chooser(asked, graph));
    held = { graph, versions };
    return graph;
  };
  return [
    card("Which events help to predict which", "The model learns, for each type of event, which earlier types to look at. This is predictive dependence within one user's history, not causation.", controls),
    follow(html("div"), 2, signal, ask, (graph) => draw(graph, asked.type)),
  ];
}

/** @param {Record<string, string>} asked @param {import("./types.js").Graph} graph */
function chooser(asked, { versions, learned }) {
  /** @type {[string, string][]} */
  const options = versions.map((version) => [String(version), `Version ${version}`]);
  return form("graph",
    choice("Show", "version", [["", "The live version"], ...options], asked.version),
    choice("Compare with", "diff", [["", "The version before"], ...options], asked.diff),
    html("label", {}, "Only around one type", html("input", { name: "type", type: "search", list: "types", value: asked.type, placeholder: "All types" })),
    html("datalist", { id: "types" }, ...(learned?.types ?? []).map((type) => html("option", { value: type }))),
    html("button", {}, "Show"));
}

/** @param {import("./types.js").Graph} graph @param {string} around */
function draw({ learned, absent, truth }, around) {
  const arrows = learned
    ? card(span("Learned graph", around && span(" around ", name(around)), `, version ${learned.version}`), "Point at an arrow for its figures.", drawing(learned.nodes))
    : card("Learned graph", "", empty(`There is nothing to draw: ${absent}.`));
  const real = truth && card("True graph", "The rules that the simulation follows now. They change once, and the model is never told.", drawing(truth.nodes));
  if (!learned) return [row(arrows, real)];
  const heatMap = card("Heat map", "A row is an earlier event, and a column is the event to predict.", drawing(learned.heat_map));
  const edges = edgeCard(learned, truth?.edges);
  if (real) return [row(arrows, real), row(edges, heatMap), changeCard(learned)];
  const large = Number(heatMap.querySelector("svg")?.getAttribute("width")) > 800;
  return large ? [row(arrows, edges), heatMap, changeCard(learned)] : [row(arrows, heatMap), row(edges, changeCard(learned))];
}

/** @param {Ends} edge */
function ends({ cause, effect }) {
  const link = (/** @type {string} */ type) => html("a", { href: address("graph", { type }) }, name(type));
  return span(link(cause), " → ", link(effect));
}

/** @param {Learned} learned @param {Ends[] | undefined} truth */
function edgeCard({ version, edges, active, measure, meaning }, truth) {
  const measured = edges.some((e) => e.gain !== null);
  const most = Math.max(Number.MIN_VALUE, ...edges.map((e) => e.gain ?? 0));
  const isTrue = (/** @type {Ends} */ e) => truth?.some((t) => t.cause === e.cause && t.effect === e.effect);
  const rows = edges.map((e) => [
    ends(e), e.theta.toFixed(3),
    ...(measured ? [e.lift !== null && `×${digits(e.lift)}`, e.gain !== null && span(bar(Math.max(0, e.gain) / most, (e.lift ?? 1) < 1), e.gain.toFixed(4))] : []),
    ...(truth ? [isTrue(e) ? badge("true", "good") : badge("extra")] : []),
  ]);
  return card(active > edges.length ? `The strongest ${edges.length} edges between two types, of ${count(active)}` : "Edges, strongest first",
    meaning + (measured ? " Lift is the factor by which the cause changes the effect's rate. Gain is the log-likelihood per event that the model would lose without the edge." : ""),
    table(["Cause → effect", measure, ...(measured ? ["Lift", "Gain"] : []), ...(truth ? ["Truth"] : [])], rows, "No edge is in use."),
    html("p", { class: "links" }, "Whole graph:", ...["csv", "json", "dot", "svg"].map((format) =>
      html("a", { href: `v1/theta?version=${version}&format=${format}`, download: `theta-${version}.${format}` }, format.toUpperCase()))));
}

/** @param {Learned} learned */
function changeCard({ changes, opened, closed, measure }) {
  if (!changes) return card("Changes", "", empty("No earlier version has a graph to compare with."));
  /** @param {string} heading @param {import("./types.js").Change[]} edges */
  const list = (heading, edges) => edges.length > 0 &&
    table([heading, `${measure} before`, `${measure} after`], edges.map((e) => [ends(e), e.before.toFixed(3), e.after.toFixed(3)]));
  return card(`Changes since version ${changes.from}`, `Edges: ${count(opened)} opened, ${count(closed)} closed, ${count(changes.kept)} stayed open.`,
    opened + closed > 0 ? row(list("Opened", changes.opened), list("Closed", changes.closed)) : empty("The same edges are open in both."),
    changes.opened.length + changes.closed.length < opened + closed && note("These are the strongest of each kind."));
}
