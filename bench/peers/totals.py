"""LightGBM on lagged totals, and the same period before: totals.py FILE SECONDS TIME...

For each time, in seconds, it forecasts each type's count in the SECONDS after it. It prints each peer's RMSE.
"""

import json
import sys
from dataclasses import dataclass

import lightgbm
import numpy as np
import pandas as pd

HOUR, DAY, WEEK = 3600, 86400, 7 * 86400
# LightGBM is fitted anew this often over the times, on at most this many examples.
FITS, EXAMPLES = 4, 30_000
SETTINGS = {"learning_rate": 0.06, "num_leaves": 15, "feature_fraction": 0.6, "max_bin": 63, "seed": 1, "verbose": -1}


@dataclass
class Totals:
    """Each type's times, in order. A period holds its end, but not its start."""

    times: list[np.ndarray]
    period: float

    @property
    def start(self) -> float:
        return float(min(times[0] for times in self.times))

    def between(self, since: np.ndarray, until: np.ndarray) -> np.ndarray:
        """Return a row for each span, and a column for each type."""
        return np.stack([t.searchsorted(until, "right") - t.searchsorted(since, "right") for t in self.times], 1).astype(float)

    def ahead(self, at: np.ndarray) -> np.ndarray:
        return self.between(at, at + self.period)

    def mean(self, at: np.ndarray, span: float) -> np.ndarray:
        """Return the count for each period in the span before."""
        return self.between(at - span, at) * self.period / np.minimum(span, at - self.start + 1)[:, None]

    def usual(self, at: np.ndarray) -> np.ndarray:
        return self.mean(at, max(4 * self.period, 4 * WEEK)) + 0.01

    def features(self, at: np.ndarray, relative: bool) -> np.ndarray:
        """Return a row for each time and type: its lags, those of all events and of every type, and the calendar."""
        period, types = self.period, len(self.times)
        seasons = [lag for lag in (DAY, 2 * DAY, WEEK, 2 * WEEK, 3 * WEEK, 4 * WEEK) if lag >= period]
        lags = [self.ahead(at - lag) for lag in [period * n for n in range(1, 8)] + seasons]
        lags += [self.mean(at, period * n) for n in (1 / 8, 1 / 2, 2, 4, 8, 24, 168)]
        if period <= WEEK:
            lags.append(np.mean([self.ahead(at - n * WEEK) for n in range(1, 9)], 0))
        own, usual = np.stack(lags, 2), self.usual(at)[:, :, None]
        every = own.sum(1, keepdims=True)
        if relative:
            own, every = own / usual, every / usual.sum(1, keepdims=True)
        calendar = np.stack([at % DAY / HOUR, at % WEEK // DAY, at % WEEK / HOUR], 1)
        shared = np.concatenate([every[:, 0], own[:, :, 0], calendar], 1)[:, None].repeat(types, 1)
        kind = np.broadcast_to(np.arange(types)[None, :, None], usual.shape)
        return np.concatenate([kind, usual, own, shared], 2).reshape(len(at) * types, -1)


def boosted(totals: Totals, asked: np.ndarray, objective: str, relative: bool) -> np.ndarray:
    """Fit one model for all types on what is known at the first time. The latest fifth chooses the number of trees."""
    types, last = len(totals.times), asked[0] - totals.period
    step = HOUR if totals.period <= HOUR else 5 * HOUR
    past = np.arange(last, totals.start + DAY, -step)[: EXAMPLES // types][::-1]

    def unit(at: np.ndarray) -> np.ndarray:
        return totals.usual(at).ravel() if relative else np.ones(len(at) * types)

    features, units = totals.features(past, relative), unit(past)
    labels, split = totals.ahead(past).ravel() / units, len(past) * 4 // 5 * types

    def examples(rows: slice) -> lightgbm.Dataset:
        return lightgbm.Dataset(features[rows], labels[rows], weight=units[rows], categorical_feature=[0])

    settings, stop = SETTINGS | {"objective": objective}, lightgbm.early_stopping(25, verbose=False)
    trial = lightgbm.train(settings, examples(slice(split)), 500, [examples(slice(split, None))], callbacks=[stop])
    model = lightgbm.train(settings, examples(slice(None)), trial.best_iteration)
    return (model.predict(totals.features(asked, relative)).clip(0) * unit(asked)).reshape(-1, types)


def read(file: str, period: float) -> Totals:
    events = pd.read_csv(file, usecols=["type", "time"], dtype={"type": str})
    if not pd.api.types.is_numeric_dtype(events["time"]):
        events["time"] = (pd.to_datetime(events["time"], format="ISO8601") - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return Totals([np.sort(times.to_numpy(float)) for _, times in events.groupby("type")["time"]], period)


def errors(totals: Totals, asked: np.ndarray) -> dict[str, float]:
    said = {f"before {lag:.0f}": totals.ahead(asked - lag) for lag in (totals.period, DAY, WEEK) if lag >= totals.period}
    for objective, relative in ("l2", False), ("poisson", True):
        fits = [boosted(totals, some, objective, relative) for some in np.array_split(asked, FITS)]
        said[f"lightgbm {objective}"] = np.concatenate(fits)
    said["lightgbm mean"] = (said["lightgbm l2"] + said["lightgbm poisson"]) / 2
    return {name: float(np.sqrt(np.mean((counts - totals.ahead(asked)) ** 2))) for name, counts in said.items()}


if __name__ == "__main__":
    print(json.dumps(errors(read(sys.argv[1], float(sys.argv[2])), np.array(sys.argv[3:], float))))
