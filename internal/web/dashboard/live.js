// The first view: rates, lag and rejects, and the newest records.

import { follow, get } from "./api.js";
import { card, fill, html, note, svg } from "./dom.js";
import { feed } from "./feed.js";
import { compact, count, digits, duration, moment, percent, words } from "./format.js";
import { telling } from "./models.js";
import { axisFor, curve, palette, plot } from "./plot.js";
import { changes, samples } from "./status.js";

/** @typedef {import("./status.js").Sample} Sample */

/** @type {import("./types.js").View} */
export function liveView(_, signal) {
  const tiles = html("div", { class: "row tiles" });
  const draw = () => {
    const newest = samples.at(-1);
    if (newest) fill(tiles, ...streamTiles(newest), modelTile(newest.status));
  };
  draw();
  changes.addEventListener("sample", draw, { signal });
  return [tiles, follow(html("div"), 2, signal, () => get("ui/feed", signal), feed)];
}

/** @param {string} value @param {string} unit */
const figure = (value, unit) => html("div", { class: "figure" }, value, html("small", {}, unit));

/** @param {Sample} newest */
function streamTiles({ at, status: { rate, lag, counts, partitions } }) {
  const processors = new Set(partitions.map((p) => p.processor).filter(Boolean)).size;
  const skipped = Object.entries(counts.skipped).map(([reason, n]) => `${count(n)} as ${reason}`).join(", ");
  return [
    card("Predictions", "", figure(digits(rate), "a second"),
      note(`${count(counts.predicted)} in all, ${count(counts.late)} on late events`),
      trend("Predictions a second", at, palette[0], (sample) => sample.status.rate)),
    card("Lag", "", lag === null ? figure("?", "Kafka was not reached") : figure(count(lag), "records waiting"),
      note(`${count(partitions.length)} partitions on ${count(processors)} ${processors === 1 ? "processor" : "processors"}`),
      trend("Records waiting", at, palette[2], (sample) => sample.status.lag ?? 0)),
    card("Rejects", "", figure(count(counts.rejected), `${percent(counts.rejected / (counts.records || 1))} of records`),
      note("The chart is rejects a second"),
      trend("Rejects a second", at, palette[1], (sample, before) =>
        Math.max(0, sample.status.counts.rejected - before.status.counts.rejected) / (sample.at - before.at || 1)),
      skipped && note(`Skipped on purpose: ${skipped}`)),
  ];
}

/**
 * Plots a figure since the page was opened.
 * @param {string} title
 * @param {number} now
 * @param {string} color
 * @param {(sample: Sample, before: Sample) => number} read
 */
function trend(title, now, color, read) {
  const values = samples.map((sample, i) => read(sample, samples[Math.max(0, i - 1)]));
  const span = [20, 60, 120].find((seconds) => seconds >= now - samples[0].at) ?? 300;
  /** @type {import("./plot.js").Axis} */
  const across = { from: -span, to: 0, ticks: [-span, 0], label: (t) => (t ? `${duration(-t)} ago` : "now") };
  return plot(title, 92, across, axisFor(values, compact, 3), ({ x, y }) => [
    curve(samples.map((sample, i) => [x(sample.at - now), y(values[i])]), color),
    svg("circle", { cx: x(0), cy: y(values[values.length - 1]), r: 3, fill: color }),
  ]);
}

/** @param {import("./types.js").Status} status */
function modelTile({ model, quality, learner, last_run: run, waiting }) {
  const activity = learner?.running ? `Training now: ${percent(learner.running.done)} done` : !learner && "No learner is running";
  return card("Model", "",
    model ? figure(`Version ${model.version}`, model.family + (model.pinned ? ", pinned" : "")) : figure("None yet", ""),
    note(model
      ? `${count(model.types)} types, learned from ${count(model.events)} events`
      : "A simple baseline, model 0, answers until there are enough events to learn from."),
    quality && quality.events >= telling && html("p", {}, `Names the next type ${percent(quality.accuracy)} of the time; the baseline, ${percent(quality.baseline.accuracy)}.`),
    run && note(`Last retrain at ${moment(run.started)}: ${words(run.verdict)}`),
    !!waiting && note(`Version ${waiting} waits to be promoted`),
    activity && note(activity));
}
