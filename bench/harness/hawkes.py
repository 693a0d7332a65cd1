"""The low-rank family beside tick's learners."""

import random
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from .report import Figure, Table, ratio, repeat
from .rig import Rig, run

TYPES, GROUPS, DECAY = 100, 5, 1.0
# Held-out likelihoods this close count as equal.
EQUAL = 0.005
LEARNERS = {
    "least_squares": "tick's least squares, told the decay",
    "adm4": "tick's ADM4, told the decay and the best penalty",
    "told": f"`lowrank --pure --rank {GROUPS}`",
    "search": "tick's ADM4, choosing among three decays and three penalties",
    "default": "`lowrank`",
}
RIVALS = {"told": "adm4", "default": "search"}


def grouped_events(rig: Rig, users: int, types: int = TYPES) -> Path:
    """Simulate a linear Hawkes process with one exponential kernel: the model that tick fits.

    A user has about 100 events. Each brings 0.7 more, in its own group or the next, and some types are commoner.
    """
    rng, file = random.Random(users), rig.scratch / f"groups-{users}-{types}.csv"
    members = range(types // GROUPS)
    popularity = list(accumulate(1 / (5 + member) for member in members))

    def arrivals(rate: float, span: float) -> Iterator[float]:
        at = 0.0
        while (at := at + rng.expovariate(rate)) < span:
            yield at

    def rows(user: int) -> Iterator[str]:
        events = [(at, rng.randrange(GROUPS)) for at in arrivals(0.2, 150)]
        for at, group in events:  # the list grows with their offspring
            children = ((at + rng.expovariate(DECAY), (group + (rng.random() < 0.3)) % GROUPS) for _ in arrivals(0.7, 1))
            events.extend(child for child in children if child[0] < 150)
        for at, group in sorted(events):
            yield f"{user},{group + GROUPS * rng.choices(members, cum_weights=popularity)[0]},{at:.6f}\n"

    with file.open("w") as out:
        out.write("user,type,time\n")
        for user in range(users):
            out.writelines(rows(user))
    return file


def lowrank(rig: Rig) -> Iterator[Table]:
    """The CPU time of a `lowrank` fit beside tick's Hawkes learners, at 100 types."""
    train, dev, test = (grouped_events(rig, users) for users in (500, 100, 200))

    def one_round() -> dict[str, float]:
        figures = rig.peer("hawkes.py", train, dev, test, TYPES, DECAY).figures() if rig.peers else {}
        for name, flags in ("default", ()), ("told", ("--pure", "--rank", GROUPS)):
            figures[f"{name} cpu"] = rig.train(train, "--dev", dev, "--family", "lowrank", *flags).cpu
            scores = run(rig.nextwhen, "evaluate", rig.last_model, test, "--json").figures()
            figures[f"{name} score"] = scores["log_likelihood"]
        return figures

    found = repeat(rig.rounds, one_round)
    table = Table(["Learner", "Test log-likelihood", "CPU-seconds", "Speed against the row above"])
    for key, name in LEARNERS.items():
        if f"{key} cpu" not in found:
            continue
        score, seconds = Figure(found[f"{key} score"], decimals=3), found[f"{key} cpu"]
        speed: Figure | str = ""
        if rig.peers and (rival := RIVALS.get(key)):
            score.target = "≥", round(found[f"{rival} score"][0] - EQUAL, 3)
            speed = ratio(found[f"{rival} cpu"], seconds, ("≥", 10))
        table.add(name, score, Figure(seconds), speed)
    yield table
