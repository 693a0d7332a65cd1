"""Questions about outcomes, what came of them, and the scores of answers."""

import csv
import gzip
import json
import math
import statistics
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

# An answer, or what came true, is a chance, a count and an amount. It is kept under its moment's position and its user.
Answers = Mapping[tuple[int, str], Sequence[float]]


@dataclass(frozen=True)
class Task:
    """Learn from a log up to a cut, and say of each user so far whether a type occurs in the next days."""

    log: str
    type: str
    days: float
    cut: str
    attributes: tuple[str, ...]
    amount: str = ""
    # Unless this is 0, only cases are asked about: those that began within so many days, and have not had the type.
    open_days: float = 0
    # Few cases are open at once, so the same model is asked several times, some days apart.
    asks: int = 1
    every: float = 0

    def __str__(self) -> str:
        return f"{self.log}: {self.type} in {self.days:g} d, {self.cut[:10]}"

    @property
    def moments(self) -> list[datetime]:
        return [datetime.fromisoformat(f"{self.cut}Z") + timedelta(i * self.every) for i in range(self.asks)]

    def for_peer(self) -> str:
        shared = {name: getattr(self, name) for name in ("type", "days", "attributes", "amount", "open_days")}
        return json.dumps(shared | {"moments": [moment.isoformat() for moment in self.moments]})


CDNOW = Task("cdnow", "purchase", 90, "1997-09-30T12:00", ("items",), "amount")
RETAIL = Task("retail", "purchase", 30, "2011-06-01T00:00", ("items", "country"), "amount")
DESK_FIELDS = "resource", "customer", "product", "seriousness_2", "service_level", "support_section", "workgroup"
HELPDESK = Task("helpdesk", "Closed", 7, "2012-01-01T00:00", DESK_FIELDS, open_days=60, asks=32, every=7)
WARD_FIELDS = "resource", "age", "crp", "leucocytes", "lacticacid", "disfuncorg", "hypotensie", "infusion"
SEPSIS = Task("sepsis", "Release", 2, "2014-09-01T06:00", WARD_FIELDS, open_days=30, asks=57, every=3)
LOANS = Task("loans", "A_ACTIVATED", 14, "2012-01-10T12:00", ("resource:category", "requested"), open_days=30, asks=6, every=7)

TESTS = (
    CDNOW,
    replace(CDNOW, cut="1998-03-31T12:00"),
    RETAIL,
    replace(RETAIL, days=90, cut="2011-09-01T00:00"),
    HELPDESK,
    SEPSIS,
    LOANS,
)
# Defaults are chosen on these. No answer to one of them falls in a period that a test scores.
TRIALS = (
    replace(CDNOW, days=30, cut="1997-05-31T12:00"),
    replace(CDNOW, days=60, cut="1997-07-31T12:00"),
    replace(CDNOW, cut="1997-06-30T12:00"),
    replace(CDNOW, cut="1997-12-30T12:00"),
    replace(RETAIL, cut="2011-04-01T00:00"),
    replace(RETAIL, cut="2011-05-01T00:00"),
    replace(RETAIL, days=14, cut="2011-05-15T00:00"),
    replace(RETAIL, days=60, cut="2011-07-02T00:00"),
    replace(RETAIL, type="cancel", cut="2011-08-01T00:00", amount=""),
    replace(HELPDESK, cut="2011-01-01T00:00", asks=24),
    replace(HELPDESK, cut="2011-07-01T00:00", asks=24),
    replace(HELPDESK, days=21, cut="2011-05-01T00:00", asks=30),
    replace(HELPDESK, type="Resolve ticket", days=3, cut="2011-05-01T00:00"),
    replace(SEPSIS, cut="2014-04-01T06:00", asks=48),
    replace(SEPSIS, cut="2014-06-01T06:00", asks=45, every=2),
    replace(SEPSIS, days=5, cut="2014-05-15T06:00", asks=50, every=2),
    replace(LOANS, cut="2011-12-01T12:00", asks=4),
    replace(LOANS, days=5, cut="2011-12-10T12:00", asks=5, every=5),
    replace(LOANS, type="A_CANCELLED", days=7, cut="2011-12-05T12:00", asks=4),
    replace(LOANS, type="O_SENT_BACK", days=7, cut="2011-11-20T12:00"),
)


def read_log(path: Path) -> list[dict[str, str]]:
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        return list(csv.DictReader(file))


def write_until(path: Path, rows: list[dict[str, str]], until: datetime) -> Path:
    with path.open("w") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(row for row in rows if datetime.fromisoformat(row["time"]) <= until)
    return path


def followed(rows: list[dict[str, str]], task: Task) -> Answers:
    """Return what came true, for everyone who is asked about."""
    firsts: dict[str, datetime] = {}
    times, amounts = defaultdict(list), defaultdict(list)
    for row in rows:
        user, time = row["user"], datetime.fromisoformat(row["time"])
        firsts.setdefault(user, time)
        if row["type"] == task.type:
            times[user].append(time)
            amounts[user].append(float(row.get(task.amount) or 0))
    truth = {}
    for i, moment in enumerate(task.moments):
        for user, first in firsts.items():
            before, until = (bisect_right(times[user], t) for t in (moment, moment + timedelta(task.days)))
            if first <= moment and (not task.open_days or (first > moment - timedelta(task.open_days) and not before)):
                truth[i, user] = float(until > before), until - before, sum(amounts[user][before:until])
    return truth


@dataclass
class Scores:
    """The Brier score, the RMSEs of counts and of amounts, and the expected users with the outcome over the real ones."""

    brier: float
    count: float
    amount: float
    total: float


def score(truth: Answers, answers: Answers) -> Scores:
    """What is not answered counts as 0."""
    guesses = [(*answers.get(key, ()), 0, 0, 0) for key in truth]
    squares = [statistics.fmean((g[i] - t[i]) ** 2 for g, t in zip(guesses, truth.values(), strict=True)) for i in range(3)]
    total = sum(guess[0] for guess in guesses) / sum(came[0] for came in truth.values())
    return Scores(squares[0], math.sqrt(squares[1]), math.sqrt(squares[2]), total)
