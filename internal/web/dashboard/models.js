// The view of learning: live quality, the kept versions, and the gate's verdicts.

import { get } from "./api.js";
import { address, badge, bar, card, empty, html, note, prose, row, svg, table } from "./dom.js";
import { count, counted, digits, duration, moment, percent, signed, words } from "./format.js";
import { part } from "./part.js";
import { axisFor, grey, legend, palette, plot, ticks } from "./plot.js";

/** @typedef {import("./types.js").Model} Model */
/** @typedef {import("./types.js").Run} Run */
/** @typedef {import("./types.js").Status} Status */

/** The fewest scored events that say something of a model. */
export const telling = 100;

/** @type {import("./types.js").View} */
export const modelsView = () => [
  part(1.5, (signal) => Promise.all([get("v1/status", signal), get("v1/models", signal), get("v1/runs", signal)]), ([status, models, runs]) => [
    card("verdict", verdict(status), "", progress(status)),
    row(qualityCard(status), gateCard(runs)), versionCard(models), runCard(runs),
  ]),
];

/** Says in one sentence whether the live model is better than its baseline. @param {Status} status */
function verdict({ model, quality: q }) {
  if (!model) return "No model has been trained yet, so a simple baseline answers.";
  if (!q || q.events < telling) return `It is too soon to say whether version ${model.version} is better than the baseline: ${counted(q?.events ?? 0, "arriving event")} scored so far.`;
  const gain = q.log_likelihood - q.baseline.log_likelihood;
  const standing = q.poor ? "far worse than" : gain > q.margin ? "better than" : gain < -q.margin ? "worse than" : "not clearly better or worse than";
  return `Version ${q.version} is ${standing} the baseline: ${lead({ gain, margin: q.margin })} in log-likelihood, on the latest ${counted(q.events, "scored event")}.`;
}

/** @param {Status} status */
function progress({ learner }) {
  if (!learner?.running) return note(learner ? "No retrain is running." : "No learner is running, so no new model will come.");
  return html("p", {}, bar(learner.running.done), `A retrain is running (${words(learner.running.trigger)}): ${percent(learner.running.done)} done.`);
}

/** @param {Status} status */
function qualityCard({ model: live, quality: q }) {
  if (!q) return card("quality", "Live quality", "", empty(live ? `No arriving event has been scored on version ${live.version} yet.` : "There is no model to score."));
  return card("quality", "Live quality", `The latest ${count(q.events)} of a sample of arriving events, each scored before the model saw it. The baseline looks only at the last event.`,
    table(["", `Version ${q.version}`, "Baseline", "Good is"], [
      ["Log-likelihood per event", q.log_likelihood.toFixed(3), q.baseline.log_likelihood.toFixed(3), "higher"],
      ["Next type named correctly", percent(q.accuracy), percent(q.baseline.accuracy), "higher"],
      ["Its own expectation of that", percent(q.confidence), percent(q.baseline.confidence), "the same"],
      ["Waits in the predicted range", percent(q.wait_coverage), percent(q.baseline.wait_coverage), "near 80%"],
    ]),
    q.events < telling && note("These are too few events to judge by."),
    live?.choice && note(`Why ${live.family}: ${live.choice}`));
}

/** @param {Run} run */
const passed = (run) => ["published", "waiting", "passed"].includes(run.verdict);

/** @param {Run[]} runs */
function gateCard(runs) {
  const title = "Each candidate's lead over the baseline";
  const judged = runs.flatMap((run) => (run.gate?.baseline ? [{ run, ...run.gate.baseline }] : [])).slice(0, 40);
  if (judged.length === 0) return card("gate", title, "", empty("No candidate has been judged yet."));
  const [from, to] = [judged[judged.length - 1].run.run - 0.5, judged[0].run.run + 0.5];
  /** @type {import("./plot.js").Axis} */
  const across = { from, to, ticks: ticks(from, to, 8).filter(Number.isInteger), label: (n) => `run ${n}` };
  const up = axisFor(judged.flatMap(({ gain, margin }) => [gain - margin, gain + margin]), digits, 4);
  return card("gate", title, "Log-likelihood per held-out event, with its 95% interval. Above 0, the candidate predicts better.",
    plot(title, 160, across, up, ({ x, y }) => [
      svg("line", { stroke: grey, x1: x(from), x2: x(to), y1: y(0), y2: y(0) }),
      ...judged.map(({ run, gain, margin }) => {
        const color = palette[passed(run) ? 0 : 1];
        return svg("g", { stroke: color, fill: color, "stroke-width": 2 },
          svg("title", {}, `Run ${run.run}: ${lead({ gain, margin })}`),
          svg("line", { x1: x(run.run), x2: x(run.run), y1: y(gain - margin), y2: y(gain + margin) }),
          svg("circle", { cx: x(run.run), cy: y(gain), r: 3.5 }));
      }),
    ]),
    legend([[palette[0], "passed the gate"], [palette[1], "turned down"]]));
}

/** @param {import("./types.js").Comparison | undefined} comparison */
const lead = (comparison) => (comparison ? `${signed(comparison.gain)} ± ${comparison.margin.toFixed(3)}` : "–");

/** @param {Model} m */
function state(m) {
  if (m.live) return badge(m.pinned ? "live, pinned" : "live", "good");
  return m.served ? badge("served") : badge("waiting", "doubtful");
}

/** @param {Model[]} models */
function versionCard(models) {
  return card("versions", "Versions", "The kept models, and how each did over all the time that it served, where Live quality counts only the latest events. Choose one to see its graph.",
    table(["Version", "State", "Made", "From", "Family", "Types", "Edges", "Events", "Scored in all", "Lead over baseline", "Accuracy in all"],
      models.map((m) => [
        html("a", { href: address("graph", { version: String(m.version) }) }, `Version ${m.version}`), state(m), moment(m.created),
        m.run ? `run ${m.run.run}` : "import", m.family, count(m.types), count(m.edges), count(m.events),
        count(m.quality?.events ?? 0),
        ...(m.quality && m.quality.events >= telling ? [signed(m.quality.log_likelihood - m.quality.baseline.log_likelihood), percent(m.quality.accuracy)] : ["–", "–"]),
      ]),
      "None yet. The learner starts as soon as there are enough events."));
}

/** @param {Run[]} runs */
function runCard(runs) {
  return card("runs", "Retrains", "A gate tries each candidate on held-out events, and turns it down if it is worse than the live model or the baseline.",
    table(["Run", "Verdict", "Started", "Trigger", "Took", "Events", "Over live", "Over baseline", "Reason"],
      runs.map((r) => [
        String(r.run), badge(words(r.verdict), passed(r) ? "good" : r.verdict === "failed" ? "bad" : "doubtful"), moment(r.started),
        words(r.trigger), duration(r.seconds), count(r.window.events), lead(r.gate?.live), lead(r.gate?.baseline), prose(r.reason),
      ]),
      "None yet. To ask for one now: nextwhen retrain"));
}
