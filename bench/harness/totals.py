"""Forecasts of totals, beside LightGBM on lagged totals and the same period before."""

import csv
import gzip
import json
import math
import statistics
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from .report import Figure, Table
from .rig import BenchError, Rig, run, say

HOUR, DAY = 3600, 86400
LOGS = {name: f"outcomes/{name}.csv.gz" for name in ("cdnow", "retail", "helpdesk", "sepsis", "loans")}
LOGS["alarm_18v"] = "alarm_18v/events.csv.gz"
HORIZONS = {"1h": HOUR, "1d": DAY, "7d": 7 * DAY, "30d": 30 * DAY}
MOST_DATES = 60
# Under this many events in a period, a whole-numbered interval holds far more than its share.
BUSY = 5


def dates(log: Path) -> tuple[range, bool]:
    """Return times over the last third of a log, some days and an hour apart, and whether they have a calendar."""
    with gzip.open(log, "rt") as file:
        texts = [row["time"] for row in csv.DictReader(file)]
    dated = not texts[0].isdigit()
    times = [datetime.fromisoformat(text).timestamp() if dated else float(text) for text in texts]
    first, last = int(min(times) + 2 * (max(times) - min(times)) / 3) // HOUR * HOUR, int(max(times))
    return range(first, last, math.ceil((last - first) / MOST_DATES / DAY) * DAY + HOUR), dated


def totals(rig: Rig) -> Iterator[Table]:
    """The error and the coverage of forecasts of totals, beside LightGBM's."""
    if not rig.data:
        say("totals needs --data")
        return
    table = Table(
        ["Set", "Within", "Dates", "RMSE", "Over the period before's", "Over LightGBM's", "Held: all events", "Busy types"]
    )
    wins = {"before": 0, "lightgbm": 0}
    held = []
    for name, file in LOGS.items():
        log = rig.data / file
        asked, dated = dates(log)
        cut = datetime.fromtimestamp(asked.start, UTC).isoformat() if dated else asked.start
        within = [text for text in HORIZONS if (name, text) != ("cdnow", "1h")]  # it has no times of day
        flags = "--cut", cut, "--every", f"{asked.step}s", "--within", ",".join(within), "--json"
        found = json.loads(run(rig.nextwhen, "backtest", log, *flags).output)["totals"]
        ratios: dict[str, list[float]] = {peer: [] for peer in wins}
        for text, scores in zip(within, found, strict=True):
            if scores["dates"] < 20:
                raise BenchError(f"{name} has only {scores['dates']} dates for {text}")
            counts = [kind["count"] for kind in scores["types"]]
            error = math.sqrt(statistics.fmean(count["rmse"] ** 2 for count in counts))
            theirs = rig.peer("totals.py", log, HORIZONS[text], *asked[: scores["dates"]]).figures() if rig.peers else {}
            for peer in wins if theirs else ():
                ratios[peer].append(error / min(value for key, value in theirs.items() if key.startswith(peer)))
            busy = [count["coverage"] for count in counts if count["actual"] >= BUSY * scores["dates"]]
            over = (Figure(values[-1:], "×", decimals=2) if values else "" for values in ratios.values())
            covered = percent(scores["total"]["count"]["coverage"]), percent(statistics.fmean(busy)) if busy else ""
            table.add(name, text, str(scores["dates"]), Figure([error]), *over, *covered)
        for peer, values in ratios.items():
            wins[peer] += math.prod(values) < 1
        held.append(statistics.fmean(scores["total"]["count"]["coverage"] for scores in found))
    yield table
    summary = Table(["Over a set's horizons", "Figure"])
    for peer, title in {"before": "the period before", "lightgbm": "LightGBM"}.items() if rig.peers else ():
        summary.add(f"Sets with a lower error than {title}", Figure([wins[peer]], target=(">", len(LOGS) / 2), decimals=0))
    summary.add("Least share of dates that the interval of all events held", percent(min(held), ("≥", 70)))
    summary.add("Greatest share", percent(max(held), ("≤", 90)))
    yield summary


def percent(share: float, target: tuple[str, float] | None = None) -> Figure:
    return Figure([100 * share], "%", target, 0)
