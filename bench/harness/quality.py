"""Prediction and graph quality on public data sets, and the time that training takes to reach IFTPP's."""

import csv
import json
import os
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .report import Figure, Table, ratio, repeat
from .rig import CACHE, BenchError, Done, Rig, Word, run, say

NETWORKS = "IFTPP", "NHP", "S2P2", "SAHP"
PASSES = 0.5, 1, 2, 4, 8


@dataclass(frozen=True)
class DataSet:
    """A folder, the resolution of its times in seconds, and its target."""

    name: str
    tick: float
    target: tuple[str, float]


PREDICTED = (
    DataSet("taxi", 0.000277778, ("≥", 0.525)),
    DataSet("taobao", 0.0001, ("≥", 1.447)),
    DataSet("stackoverflow", 0.000122, ("≥", -2.158)),
    DataSet("helpdesk", 1, ("≥", -11.84)),
    DataSet("bpi2012_w", 1, ("≥", -11.378)),
    DataSet("sepsis", 1, ("≥", -6.026)),
)
GRAPHS = (
    DataSet("planted12", 0.000001, ("≥", 0.95)),
    DataSet("alarm_18v", 1, ("≥", 0.62)),
    DataSet("alarm_24v", 1, ("≥", 0.42)),
)
# A planted graph has inhibitions, which only the mask can find. Experts name what sets off what.
MASKED = {"planted12"}


def present(rig: Rig, sets: tuple[DataSet, ...]) -> dict[DataSet, Path]:
    folders = {s: rig.data / s.name for s in sets if rig.data and (rig.data / s.name).is_dir()}
    if missing := [s.name for s in sets if s not in folders]:
        say(f"skipping {', '.join(missing)}: not under --data")
    return folders


def train(rig: Rig, data: DataSet, folder: Path, seed: int, *flags: Word) -> Done:
    split: list[Word] = [folder / "train.csv.gz", "--dev", folder / "dev.csv.gz"]
    files = split if (folder / "train.csv.gz").exists() else [folder / "events.csv.gz"]
    return rig.train(*files, "--tick", f"{data.tick:.9f}s", "--seed", seed + 1, *flags)


def peer_file(data: DataSet, network: str) -> Path:
    return CACHE / f"trained/{data.name}-{network}.json"


def peer_results(rig: Rig, data: DataSet) -> dict[str, dict[str, float]]:
    files = {network: peer_file(data, network) for network in NETWORKS}
    return {network: json.loads(file.read_text()) for network, file in files.items() if rig.peers and file.exists()}


def peers(rig: Rig) -> Iterator[Table]:
    """Train EasyTPP's networks for `quality` and `training`: an hour of CPU, once, as the results are kept."""
    folders = present(rig, PREDICTED)
    if not (rig.peers and folders and rig.python):
        return

    def ensure(network: str, data: DataSet) -> None:
        if not (file := peer_file(data, network)).exists():
            say(f"training {network} on {data.name}")
            file.parent.mkdir(exist_ok=True)
            file.write_text(rig.peer("train.py", network, folders[data], data.tick).output)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for job in [pool.submit(ensure, network, data) for network in NETWORKS for data in folders]:
            job.result()
    yield from ()


def quality(rig: Rig) -> Iterator[Table]:
    """Test log-likelihood and accuracy beside the peers, with a seed for each round."""
    likelihood = Table(["Log-likelihood", "nextwhen", *NETWORKS, "Markov"])
    accuracy = Table(["Accuracy", "nextwhen", "IFTPP", "Markov"])
    for data, folder in present(rig, PREDICTED).items():
        scores = []
        for seed in range(rig.rounds):
            train(rig, data, folder, seed)
            test = folder / "test.csv.gz", "--observed-until", "none", "--json"
            scores.append(json.loads(run(rig.nextwhen, "evaluate", rig.last_model, *test).output))
        theirs, markov = peer_results(rig, data), scores[0]["baselines"]["markov"]
        if any(peer["events"] != scores[0]["events"] for peer in theirs.values()):
            raise BenchError(f"the peers scored other events of {data.name}: delete {CACHE / 'trained'}")
        cells = {name: f"{Figure([peer['test']], decimals=3)}{'†' if peer['capped'] else ''}" for name, peer in theirs.items()}
        likelihood.add(
            data.name,
            Figure([score["log_likelihood"] for score in scores], target=data.target, decimals=3),
            *(cells.get(network, "not trained") for network in NETWORKS),
            Figure([markov["log_likelihood"]], decimals=3),
        )
        iftpp = theirs["IFTPP"]["accuracy"] if "IFTPP" in theirs else None
        accuracy.add(
            data.name,
            Figure([score["accuracy"] for score in scores], target=("≥", round(iftpp - 0.005, 4)) if iftpp else None),
            Figure([iftpp]) if iftpp else "not trained",
            Figure([markov["accuracy"]]),
        )
    if likelihood.rows:
        yield from (likelihood, accuracy)


def training(rig: Rig) -> Iterator[Table]:
    """The CPU time of the shortest `train --passes` that reaches IFTPP's dev likelihood."""
    table = Table(["Set", "IFTPP's dev likelihood", "Its CPU-seconds", "Passes", "nextwhen's CPU-seconds", "Ratio"])
    shares = []
    for data, folder in present(rig, PREDICTED).items():
        if not (iftpp := peer_results(rig, data).get("IFTPP")):
            say(f"skipping {data.name}: the section 'peers' has not trained IFTPP on it")
            continue
        for passes in *PASSES, 0:
            seconds = []
            for seed in range(rig.rounds):
                done = train(rig, data, folder, seed, "--passes", passes)
                if done.figures()["log_likelihood"] < iftpp["dev"]:
                    break
                seconds.append(done.cpu)
            else:
                break
        else:
            raise BenchError(f"no run reached IFTPP's dev likelihood on {data.name}")
        shares.append(ratio(seconds, [iftpp["seconds"]] * rig.rounds))
        theirs = Figure([iftpp["dev"]], decimals=3), Figure([iftpp["seconds"]])
        table.add(data.name, *theirs, str(passes or "default"), Figure(seconds), shares[-1])
    if shares:
        means = [statistics.geometric_mean(share.values[seed] for share in shares) for seed in range(rig.rounds)]
        table.add("Geometric mean", "", "", "", "", Figure(means, "×", ("≤", 0.25)))
        yield table


def edges(text: str, column: str | None = None) -> set[tuple[str, str]]:
    """Return the listed edges, or those for which a column is true, self-edges aside."""
    rows = (row for row in csv.DictReader(text.splitlines()) if not column or row[column] == "true")
    return {(row["cause"], row["effect"]) for row in rows if row["cause"] != row["effect"]}


def graph(rig: Rig) -> Iterator[Table]:
    """The F1 of triggers and of the mask against known graphs; false triggers, parents, and the cost of triggers."""
    table = Table(["Set", "Triggers", "Their F1", "The mask's F1", "Naming every edge"])
    for data, folder in present(rig, GRAPHS).items():
        true, listings = edges((folder / "graph.csv").read_text()), []
        for seed in range(rig.rounds):
            train(rig, data, folder, seed)
            listings.append(run(rig.nextwhen, "theta", "--model", rig.last_model, "--format", "csv").output)
        triggers, mask = ([edges(listing, column) for listing in listings] for column in ("trigger", "active"))
        scores = [
            Figure([2 * len(true & named) / (len(true) + len(named)) for named in runs], decimals=3) for runs in (triggers, mask)
        ]
        scores[data.name in MASKED].target = data.target
        types = len({name for edge in edges(listings[0]) for name in edge} - {"(other)"})
        every = Figure([2 * len(true) / (len(true) + types * (types - 1))], decimals=3)
        table.add(data.name, Figure([len(named) for named in triggers], target=("≤", 200), decimals=0), *scores, every)
    if table.rows:
        yield table

    table = Table(["On simulations", "Measured"])
    worst = rig.go_benchmark("model/trigger", "^BenchmarkQuality$", "-test.benchtime=1x")
    for unit, what, suffix, most in (
        ("%false", "Pairs of independent types that are called triggers", "%", 4),
        ("behind", "Points by which parents are named less often than by the true process", "", 3),
        ("behind-with-habits", "The same among users of unlike habits, whose own rates the true process is told", "", 3),
    ):
        table.add(what, Figure([worst[f"Quality {unit}"]], suffix, ("≤", most), 1))
    costs = repeat(rig.rounds, lambda: rig.go_benchmark("model/trigger", "^BenchmarkFit$", "-test.benchtime=1x"))
    for key, shares in costs.items():
        if key.endswith("%added"):
            _, family, types_setting = key.split()[0].split("/")
            what = f"Time that triggers add to `{family}`, at {int(types_setting.removeprefix('types=')):,} types"
            table.add(what, Figure(shares, "%", ("≤", 25), 0))
    yield table
