"""Answer a task of `bench/run outcomes` as an analyst would: with LightGBM on features made in Polars, or with MBG/NBD.

Usage: outcomes.py lightgbm|mbgnbd|scoring EVENTS.csv TASK_JSON. Prints JSON: the answers as rows of moment, user, chance,
count and amount, and the CPU-seconds after the imports. `scoring` times only LightGBM's predictions, for a million rows.
"""

import json
import sys
import time
from dataclasses import dataclass
from datetime import datetime
from typing import TypeAlias

import lightgbm as lgb
import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import optimize, special

Floats: TypeAlias = NDArray[np.float64]
DAY = 86400
TREES = {"learning_rate": 0.03, "num_leaves": 15, "min_data_in_leaf": 40, "feature_fraction": 0.8, "verbose": -1}


@dataclass
class Task:
    """The harness's Task has the meanings. Times are in days since 1970."""

    type: str
    days: float
    moments: list[float]
    attributes: list[str]
    amount: str
    open_days: float

    @property
    def cut(self) -> float:
        return self.moments[0]


def read(path: str) -> pl.DataFrame:
    events = pl.read_csv(path, schema_overrides={"user": pl.String}, infer_schema_length=None)
    return events.with_columns(pl.col("time").str.to_datetime(time_zone="UTC").dt.epoch("ms") / (1000 * DAY))


def running_totals(events: pl.DataFrame, task: Task) -> tuple[pl.DataFrame, list[str]]:
    """Return what is known of a user after each event, and which columns are categories. Those named at_* are times."""
    now, hit = pl.col("time"), pl.col("type") == task.type
    own = {"n": now.cum_count(), "at_first": now.first(), "gap": now.diff(), "hits": hit.cum_sum()}
    own["hit_sum"] = (hit * pl.col(task.amount)).cum_sum() if task.amount else pl.lit(0.0)
    for i, name in enumerate(events["type"].unique().sort()):
        own[f"n_{i}"] = (pl.col("type") == name).cum_sum()
        own[f"at_{i}"] = pl.when(pl.col("type") == name).then(now).forward_fill()
    categories = ["type"]
    for spec in task.attributes + [task.amount] * bool(task.amount):
        name = spec.removesuffix(":category")
        own[name] = pl.col(name).forward_fill()
        if name == spec and events[name].dtype.is_numeric():
            own[f"{name}_sum"] = pl.col(name).fill_null(0).cum_sum()
            own[f"{name}_mean"] = own[f"{name}_sum"] / pl.col(name).cum_count()
        else:
            categories.append(name)
    totals = events.select("user", "time", "type", at_last=now, **{name: value.over("user") for name, value in own.items()})
    return totals.with_columns(pl.col(categories).rank("dense")), categories


def as_of(asked: pl.DataFrame, totals: pl.DataFrame, days_on: float = 0) -> pl.DataFrame:
    shifted = asked.select("user", time=pl.col("moment") + days_on)
    return shifted.join_asof(totals, on="time", by="user", check_sortedness=False)


def snapshots(totals: pl.DataFrame, task: Task, moments: list[float]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return who is asked about at each moment, and their features."""
    lives = totals.group_by("user", maintain_order=True).agg(
        first=pl.col("time").first(), done=pl.col("time").filter(pl.col("hits") > 0).first()
    )
    moment = pl.col("moment")
    asked = pl.DataFrame({"moment": moments}).lazy().join(lives.lazy(), how="cross").filter(pl.col("first") <= moment)
    if task.open_days:
        asked = asked.filter(pl.col("first") > moment - task.open_days, pl.col("done").fill_null(np.inf) > moment)
    who = asked.sort("moment", maintain_order=True).select("moment", "user").collect()
    features, counts = as_of(who, totals), totals.select("user", "time", "n")
    lately = {f"within_{k}": features["n"] - as_of(who, counts, -k * task.days)["n"].fill_null(0) for k in (0.25, 1, 3)}
    return who, features.with_columns(
        -(pl.col("^at_.*$") - pl.col("time")),
        mean_gap=(pl.col("at_last") - pl.col("at_first")) / (pl.col("n") - 1),
        weekday=pl.col("time").floor() % 7 * bool(task.open_days),
        **lately,
    )


def matrix(features: pl.DataFrame) -> tuple[Floats, list[str]]:
    inputs = features.drop("user", "time", "hits", "hit_sum")
    return inputs.cast(pl.Float32).to_numpy(order="c"), inputs.columns


def fit_lightgbm(events: pl.DataFrame, task: Task) -> tuple[pl.DataFrame, Floats, list[lgb.Booster]]:
    """Learn from snapshots whose outcomes are known by the cut. A fifth of the users choose the number of trees."""
    totals, categories = running_totals(events, task)
    start, last = float(events["time"][0]), task.cut - task.days
    # A small log has few cases open at once, so it takes more snapshots.
    count = 120 if task.open_days and len(events) < 50_000 else 12
    who, features = snapshots(totals, task, list(np.linspace(start + (last - start) / 5, last, count)))
    later = as_of(who, totals.select("user", "time", "hits", "hit_sum"), task.days)
    hits = (later["hits"] - features["hits"]).to_numpy()
    labels = {"binary": hits > 0}
    if task.amount:
        labels |= {"poisson": hits, "tweedie": (later["hit_sum"] - features["hit_sum"]).clip(0).to_numpy()}
    (x, names), held = matrix(features), (who["user"].hash(1) % 5 == 0).to_numpy()
    everyone = lgb.Dataset(x, hits, feature_name=names, categorical_feature=categories, params=TREES, free_raw_data=False)
    models = []
    for objective, label in labels.items():
        options = TREES | {"objective": objective, "num_threads": 1}
        everyone.construct().set_label(label)
        most, rest = (everyone.subset(np.flatnonzero(part)) for part in (~held, held))
        trial = lgb.train(options, most, 1000, [rest], callbacks=[lgb.early_stopping(40, verbose=False)])
        models.append(lgb.train(options, everyone, trial.best_iteration))
    who, features = snapshots(totals, task, task.moments)
    return who, matrix(features)[0], models


def lightgbm(events: pl.DataFrame, task: Task) -> pl.DataFrame:
    who, x, models = fit_lightgbm(events, task)
    return who.with_columns(pl.Series(str(i), model.predict(x, num_threads=1)) for i, model in enumerate(models))


def mbgnbd(events: pl.DataFrame, task: Task) -> pl.DataFrame:
    """The model of Batislam, Denizel and Filiztekin (2007), in weeks. Amounts are each user's mean, shrunk by one purchase."""
    bought = events.filter(pl.col("type") == task.type, pl.col("time") <= task.cut)
    now, amount = pl.col("time"), pl.col(task.amount) if task.amount else pl.lit(0.0)
    users = bought.group_by("user").agg(x=pl.len() - 1, last=now.max() - now.min(), age=task.cut - now.min(), spent=amount.sum())
    x, last, age, ahead = (
        users["x"].to_numpy().astype(float),
        users["last"].to_numpy() / 7,
        users["age"].to_numpy() / 7,
        task.days / 7,
    )

    def log_odds_of_leaving(r: float, alpha: float, a: float, b: float) -> Floats:
        return np.log(a / (b + x)) + (r + x) * np.log((alpha + age) / (alpha + last))

    def loss(logs: Floats) -> float:
        r, alpha, a, b = np.exp(logs)
        staying = special.betaln(a, b + x + 1) - special.betaln(a, b)
        buying = special.gammaln(r + x) - special.gammaln(r) + r * np.log(alpha) - (r + x) * np.log(alpha + age)
        likelihood = staying + buying + np.logaddexp(0, log_odds_of_leaving(r, alpha, a, b))
        return float(1e-4 * (r * r + a * a + b * b) - likelihood.mean())

    r, alpha, a, b = np.exp(optimize.minimize(loss, np.zeros(4), method="L-BFGS-B", bounds=[(-8, 8)] * 4).x)
    alive, z = special.expit(-log_odds_of_leaving(r, alpha, a, b)), ahead / (alpha + age + ahead)
    none = (1 - z) ** (r + x)
    count = alive * (a + b + x) / (a - 1) * (1 - none * special.hyp2f1(r + x, b + x + 1, a + b + x, z))
    worth = (users["spent"].to_numpy() + bought.select(amount.mean()).item()) / (x + 2)
    return pl.DataFrame({"moment": task.cut, "user": users["user"], "p": alive * (1 - none), "n": count, "sum": count * worth})


def main(method: str, path: str, task_json: str) -> None:
    fields = json.loads(task_json)
    fields["moments"] = [datetime.fromisoformat(moment).timestamp() / DAY for moment in fields["moments"]]
    task, began = Task(**fields), time.process_time()
    events = read(path)
    if method == "scoring":
        _, x, models = fit_lightgbm(events, task)
        x = np.resize(x, (1_000_000, x.shape[1]))
        began = time.process_time()
        for model in models:
            model.predict(x, num_threads=1)
        print(json.dumps({"cpu": time.process_time() - began}))
        return
    answers = {"lightgbm": lightgbm, "mbgnbd": mbgnbd}[method](events, task)
    cpu, places = time.process_time() - began, {moment: i for i, moment in enumerate(task.moments)}
    print(json.dumps({"cpu": cpu, "answers": [(places[moment], *rest) for moment, *rest in answers.rows()]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
