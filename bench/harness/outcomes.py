"""Outcomes by a date beside LightGBM and MBG/NBD: the answers, and what they cost."""

import csv
import json
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .report import Figure, Table, ratio, repeat
from .rig import Done, Rig, run, say
from .servers import Deployment, free_port
from .tasks import TESTS, TRIALS, Answers, Scores, Task, followed, read_log, score, write_until

CUSTOMERS = Task("customers", "purchase", 90, "2026-09-01T00:00", ("channel",), "amount")
MILLION = 1_000_000


@dataclass
class Exam:
    """A task with its files: the events up to its cut, and those up to its last moment."""

    rig: Rig
    task: Task
    past: Path
    asked: Path
    truth: Answers

    @property
    def model(self) -> Path:
        return self.rig.last_model

    @property
    def watch(self) -> str:
        return f"{self.task.type}:{self.task.days}d"

    def train(self, seed: int, family: str = "markov") -> Done:
        """Every family gives the same answers to a watch."""
        task = self.task
        fields = [f"--attribute={name}" for name in task.attributes] + [f"--amount-field={task.amount}"] * bool(task.amount)
        choices = f"--watch={self.watch}", f"--observed-until={task.cut}:00Z", f"--family={family}", f"--seed={seed}"
        return run(self.rig.nextwhen, "train", self.past, "-o", self.model, *fields, *choices)

    def learn_live(self) -> None:
        """Backfill embedded servers, and take the model that their learner then publishes."""
        with tempfile.TemporaryDirectory() as folder:
            live = Deployment(self.rig).set(data_dir=folder, embedded_kafka_port=free_port(), embedded_redis_port=free_port())
            live.set(
                output_watch=self.watch, input_attributes=",".join(self.task.attributes), input_amount_field=self.task.amount
            )
            with live.serve("all"):
                live.wait_until_ready()
                live.nextwhen("backfill", self.past)
                live.nextwhen("retrain", "--wait")
                live.nextwhen("models", "export", "-o", self.model)

    def worklist(self, moment: int) -> Done:
        events, at = self.asked if moment else self.past, self.task.moments[moment].isoformat()
        return run(self.rig.nextwhen, "predict", self.model, events, "--at", at, "--watch", self.watch, "--format", "csv")

    def score_model(self) -> Scores:
        columns = [f"{kind}_{self.task.type}_{self.task.days * 86400}" for kind in ("watch", "count", "amount")]
        answers = {
            (moment, row["user"]): [float(row.get(name) or 0) for name in columns]
            for moment in range(self.task.asks)
            for row in csv.DictReader(self.worklist(moment).output.splitlines())
        }
        return score(self.truth, answers)

    def score_peer(self, method: str) -> tuple[Scores, float]:
        """Also return the CPU-seconds of one worklist."""
        found = json.loads(self.rig.peer("outcomes.py", method, self.asked, self.task.for_peer()).output)
        scores = score(self.truth, {(moment, user): answer for moment, user, *answer in found["answers"]})
        if self.task.asks > 1:
            found = json.loads(self.rig.peer("outcomes.py", method, self.past, replace(self.task, asks=1).for_peer()).output)
        return scores, found["cpu"]


def exams(rig: Rig, tasks: Sequence[Task]) -> Iterator[Exam]:
    for task in tasks:
        if not rig.data or not (path := rig.data / f"outcomes/{task.log}.csv.gz").exists():
            say(f"skipping {task}: not under --data")
            continue
        rows, moments = read_log(path), task.moments
        past, asked = (write_until(rig.scratch / f"{name}.csv", rows, moments[i]) for name, i in (("past", 0), ("asked", -1)))
        yield Exam(rig, task, past, asked, followed(rows, task))


@dataclass
class Result:
    """nextwhen's scores and CPU-seconds have a seed for each round. The peers, which take far longer, run once."""

    task: Task
    ours: list[Scores]
    cpu: list[float]
    theirs: list[Scores]
    lightgbm_cpu: float

    def figures(self, name: str, decimals: int) -> list[Figure | str]:
        rivals = [self.ours, *([scores] for scores in self.theirs)]
        found: list[Figure | str] = [Figure([getattr(s, name) for s in rounds], decimals=decimals) for rounds in rivals]
        return [*found, ""][:3]

    def against_best(self, name: str) -> list[float]:
        return [getattr(scores, name) / min(getattr(peer, name) for peer in self.theirs) for scores in self.ours]


def sit(exam: Exam) -> Result:
    ours, cpu = [], []
    for seed in range(exam.rig.rounds):
        cpu.append(exam.train(seed + 1).cpu + exam.worklist(0).cpu)
        ours.append(exam.score_model())
    lightgbm, lightgbm_cpu = exam.score_peer("lightgbm")
    return Result(
        exam.task, ours, cpu, [lightgbm] + ([] if exam.task.open_days else [exam.score_peer("mbgnbd")[0]]), lightgbm_cpu
    )


def over_tasks(summary: Callable[[Sequence[float]], float], by_task: list[list[float]]) -> list[float]:
    return [summary(one_round) for one_round in zip(*by_task, strict=True)]


def compare(rig: Rig, tasks: Sequence[Task]) -> Iterator[Table]:
    if not rig.peers or not (results := [sit(exam) for exam in exams(rig, tasks)]):
        return
    rivals, near = ["nextwhen", "LightGBM", "MBG/NBD"], ("≤", 1.02)
    chances, sums = Table(["Brier score", *rivals, "Over the better"]), Table(["RMSE", *rivals, "Over the better"])
    totals = Table(["Expected users over real", *rivals])
    costs = Table(["CPU-seconds to read, train and list", "nextwhen", "LightGBM", "Over that"])
    shares = [[cpu / r.lightgbm_cpu for cpu in r.cpu] for r in results]
    for r, share in zip(results, shares, strict=True):
        chances.add(str(r.task), *r.figures("brier", 4), Figure(r.against_best("brier"), "", near, 3))
        totals.add(str(r.task), *r.figures("total", 2))
        costs.add(str(r.task), Figure(r.cpu), Figure([r.lightgbm_cpu]), Figure(share, "×"))
        for name, decimals in (("count", 3), ("amount", 1)) if r.task.amount else ():
            sums.add(f"{r.task}: {name}", *r.figures(name, decimals), Figure(r.against_best(name), "", near, 3))
    mean_lead = over_tasks(statistics.geometric_mean, [r.against_best("brier") for r in results])
    chances.add("Geometric mean", "", "", "", Figure(mean_lead, "", ("≤", 0.98), 3))
    off = over_tasks(statistics.median, [[100 * abs(scores.total - 1) for scores in r.ours] for r in results])
    lightgbm_off = statistics.median(100 * abs(r.theirs[0].total - 1) for r in results)
    totals.add("Off in the median task", Figure(off, "%", ("≤", 5), 1), Figure([lightgbm_off], "%", decimals=1), "")
    costs.add("Geometric mean", "", "", Figure(over_tasks(statistics.geometric_mean, shares), "×", ("≤", 0.5)))
    yield from (chances, sums, totals, costs)


def simulated_costs(rig: Rig) -> Table:
    events = rig.scratch / "customers.csv"
    run(rig.nextwhen, "simulate", "customers", "-o", events)
    past = write_until(rig.scratch / "past.csv", read_log(events), CUSTOMERS.moments[0])

    def one_round() -> dict[str, float]:
        ours = rig.go_benchmark("model/families", "^BenchmarkOutcomes$", f"-test.benchtime={MILLION}x")
        peer = rig.peer("outcomes.py", "scoring", past, CUSTOMERS.for_peer()).figures() if rig.peers else {}
        exam = Exam(rig, CUSTOMERS, past, past, {})
        return peer | {"scoring": ours["Outcomes ns/op"] / 1000} | {name: exam.train(1, name).cpu for name in ("auto", "markov")}

    found, table = repeat(rig.rounds, one_round), Table(["On simulated customers", "CPU-seconds", "Over LightGBM's"])
    share = ratio(found["scoring"], found["cpu"], ("≤", 0.5)) if rig.peers else ""
    table.add("Chance, count and amount for a million profiles", Figure(found["scoring"]), share)
    table.add("`train` on 17,500 events", Figure(found["auto"], "", ("≤", 10)), "")
    table.add("The same with `--family markov`", Figure(found["markov"]), "")
    return table


def outcomes(rig: Rig) -> Iterator[Table]:
    """Chances, counts and amounts by a date, and their cost, beside LightGBM and MBG/NBD."""
    yield from compare(rig, TESTS)
    yield simulated_costs(rig)


def trials(rig: Rig) -> Iterator[Table]:
    """The same on other cuts and questions, which are those to choose defaults on."""
    for table in compare(rig, TRIALS):
        yield Table(table.columns, [[replace(c, target=None) if isinstance(c, Figure) else c for c in row] for row in table.rows])


def parity(rig: Rig) -> Iterator[Table]:
    """The outcomes of a model that the learner trains after a backfill, over those of `train`."""
    table = Table(["The learner's error over `train`'s", "Brier score", "Count", "Amount"])
    for exam in exams(rig, TESTS):
        exam.train(1)
        files = exam.score_model()
        exam.learn_live()
        live, names = exam.score_model(), ["brier", "count", "amount"][: 3 if exam.task.amount else 1]
        cells: list[Figure | str] = [Figure([getattr(live, name) / getattr(files, name)], "", ("≤", 1.02), 3) for name in names]
        table.add(str(exam.task), *[*cells, "", ""][:3])
    if table.rows:
        yield table
