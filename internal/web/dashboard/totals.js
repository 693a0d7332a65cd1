// Expected against actual totals, over everyone.

import { get } from "./api.js";
import { card, empty, name, note, row, svg, table, warning } from "./dom.js";
import { amount, compact, count, digits, duration, moment, percent, sentence } from "./format.js";
import { part } from "./part.js";
import { axisFor, legend, palette, plot, ticks } from "./plot.js";
import { readDurations } from "./read.js";

/** @typedef {import("./types.js").Totals} Totals */
/** @typedef {import("./types.js").Horizon} Horizon */
/** @typedef {import("./types.js").Expected} Expected */

const listedTypes = 50;
/** Intervals that rest on fewer past periods are rough. */
const enoughPeriods = 8;

/** @param {{ within: string, type: string }} asked */
export function totalsPart(asked) {
  let within = readDurations(asked.within);
  return part(10, async (signal) => {
    within ||= suitablePeriod(await get("v1/forecast", signal, { within: "1h" }));
    return get("v1/forecast", signal, { within, type: asked.type.trim() });
  }, (totals) => [
    ...(totals.warnings ?? []).map((line) => warning(sentence(line))),
    ...totals.within.map((horizon) => row(chartCard(totals, horizon), tableCard(totals, horizon))),
  ]);
}

/** @param {import("./types.js").Time} time */
const secondsOf = (time) => (typeof time === "number" ? time : Date.parse(time) / 1000);

/** Returns the longest round period of which the events hold twenty. @param {Totals} totals */
const suitablePeriod = ({ from, at }) => `${[7 * 86400, 86400, 3600, 300, 60, 10].find((seconds) => 20 * seconds <= secondsOf(at) - secondsOf(from)) ?? 1}s`;

/** @param {Expected} expected */
const interval = ({ p10, p90 }) => `${count(p10)} to ${count(p90)}`;

/** @param {Totals} totals @param {Horizon} horizon */
function chartCard({ at }, { seconds, total, recent }) {
  const title = `Expected against actual events, per ${duration(seconds)}`;
  if (recent.length === 0) return card("totals-chart", title, "", empty("The events do not yet cover a period to compare with. Try a shorter one."));
  // Periods are counted from the one ahead, which runs from 0 to 1.
  const start = (/** @type {number} */ i) => i - recent.length;
  const periods = [...recent, total];
  /** @param {(period: Expected) => number} read @returns {import("./plot.js").Points} */
  const steps = (read) => periods.flatMap((period, i) => [[start(i), read(period)], [start(i) + 1, read(period)]]);
  const outside = (/** @type {import("./types.js").Period} */ p) => p.actual < p.p10 || p.actual > p.p90;
  /** @type {import("./plot.js").Axis} */
  const across = { from: start(0), to: 1, ticks: ticks(start(0), 0, 3).filter(Number.isInteger), label: (n) => (n ? `−${duration(-n * seconds)}` : "now") };
  const up = axisFor([...periods.flatMap((p) => [p.p90, p.count]), ...recent.map((p) => p.actual)], compact, 4);
  return card("totals-chart", title, `Each period was forecast at its start. The last ended at ${moment(at)}.`,
    plot(title, 220, across, up, ({ x, y, line }) => [
      line([...steps((p) => p.p90), ...steps((p) => p.p10).reverse()], palette[0], "band"),
      line(steps((p) => p.count), palette[0]),
      ...recent.map((p, i) => svg("circle", { cx: x(start(i) + 0.5), cy: y(p.actual), r: 4, fill: palette[outside(p) ? 1 : 2], stroke: "#fff" },
        svg("title", {}, `From ${moment(p.from)}: ${count(p.actual)} came, and ${digits(p.count)} were expected (${interval(p)})`))),
    ], 44),
    legend([[palette[0], "expected, with its 80% interval"], [palette[2], "actual"], [palette[1], "actual, outside the interval"]]),
    note(`${recent.filter((p) => !outside(p)).length} of these ${recent.length} fell within their intervals.`));
}

/** @param {Totals} totals @param {Horizon} horizon */
function tableCard({ at, share }, { seconds, periods, total, types }) {
  const priced = total.amount !== null;
  /** @param {Expected} e */
  const cells = (e) => [digits(e.count), interval(e), ...(priced ? [amount(e.amount), `${amount(e.amount_p10)} to ${amount(e.amount_p90)}`] : [])];
  return card("totals", `Expected in the next ${duration(seconds)}`, `From ${moment(at)}, with users who are yet to arrive.`,
    table(["Type", "Events", "80% interval", ...(priced ? ["Amount", "80% interval"] : [])],
      [["All together", ...cells(total)], ...types.slice(0, listedTypes).map((t) => [name(t.type), ...cells(t)])]),
    types.length > listedTypes && note(`These are the commonest ${listedTypes} of ${count(types.length)} types.`),
    periods < enoughPeriods && note("Few past periods stand behind these intervals, so they are rough."),
    share < 1 && note(`These are scaled up from ${percent(share)} of the users.`));
}
