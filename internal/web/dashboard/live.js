// The first view: rates, lag and rejects, and the newest records.

import { get } from "./api.js";
import { card, html, note, svg } from "./dom.js";
import { predictionCard, rejectCard } from "./feed.js";
import { compact, count, counted, digits, duration, moment, percent, words } from "./format.js";
import { telling } from "./models.js";
import { part } from "./part.js";
import { axisFor, palette, plot } from "./plot.js";
import { latest, samples } from "./status.js";

/** @typedef {import("./status.js").Sample} Sample */

/** @type {import("./types.js").View} */
export const liveView = () => [
  part(1, latest, (newest) => [html("div", { class: "row tiles" }, ...streamTiles(newest), modelTile(newest.status))]),
  part(2, (signal) => get("ui/feed", signal), (feed) => [predictionCard(feed)]),
  // The count is read first, so the topic holds at least as many unless Kafka has deleted some.
  part(2, async (signal) => ({ sample: await latest(), topic: await get("ui/rejects", signal) }),
    ({ sample, topic }) => [rejectCard(topic, sample.status.counts.rejected)]),
];

/** @param {string} value @param {string} unit */
const figure = (value, unit) => html("div", { class: "figure" }, value, html("small", {}, unit));

/** @param {Sample} newest */
function streamTiles({ at, status: { rate, lag, counts, recent, partitions } }) {
  const processors = new Set(partitions.map((p) => p.processor).filter(Boolean)).size;
  const skipped = Object.entries(counts.skipped).map(([reason, n]) => `${count(n)} as ${reason}`).join(", ");
  return [
    card("rate", "Predictions", "", figure(digits(rate), "a second"),
      note(`${count(counts.predicted)} in all, ${count(counts.late)} on late events`),
      trend("Predictions a second", at, palette[0], (sample) => sample.status.rate)),
    card("lag", "Lag", "", lag === null ? figure("?", "Kafka was not reached") : figure(count(lag), "records waiting"),
      note(`${counted(partitions.length, "partition")} on ${counted(processors, "processor")}`),
      trend("Records waiting", at, palette[2], (sample) => sample.status.lag)),
    card("rejected", "Rejects", "", figure(count(counts.rejected), `${percent(counts.rejected / (counts.records || 1))} of all records`),
      note(`${count(recent.rejected)} of the newest ${count(recent.records)}; per second:`),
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
 * @param {(sample: Sample, before: Sample) => number | null} read
 */
function trend(title, now, color, read) {
  /** @type {import("./plot.js").Points} */
  const points = samples.flatMap((sample, i) => {
    const value = read(sample, samples[Math.max(0, i - 1)]);
    return value === null ? [] : [[sample.at - now, value]];
  });
  const span = [20, 60, 120].find((seconds) => seconds >= now - samples[0].at) ?? 300;
  /** @type {import("./plot.js").Axis} */
  const across = { from: -span, to: 0, ticks: [-span, 0], label: (t) => (t ? `${duration(-t)} ago` : "now") };
  return plot(title, 92, across, axisFor(points.map(([, value]) => value), compact, 3), ({ x, y, line }) => [
    line(points, color),
    ...points.slice(-1).map(([t, value]) => svg("circle", { cx: x(t), cy: y(value), r: 3, fill: color })),
  ]);
}

/** @param {import("./types.js").Status} status */
function modelTile({ model, quality, learner, last_run: run, waiting }) {
  const activity = learner?.running ? `Training now: ${percent(learner.running.done)} done` : !learner && "No learner is running";
  return card("model", "Model", "",
    model ? figure(`Version ${model.version}`, model.family + (model.pinned ? ", pinned" : "")) : figure("None yet", ""),
    note(model
      ? `${counted(model.types, "type")}, learned from ${counted(model.events, "event")}`
      : "A simple baseline, model 0, answers until there are enough events to learn from."),
    quality && quality.events >= telling && html("p", {},
      `Names the next type ${percent(quality.accuracy)} of the time, on the latest ${counted(quality.events, "scored event")}; the baseline, ${percent(quality.baseline.accuracy)}.`),
    run && note(`Last retrain at ${moment(run.started)}: ${words(run.verdict)}`),
    !!waiting && note(`Version ${waiting} waits to be promoted`),
    activity && note(activity));
}
