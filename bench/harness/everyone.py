"""Questions about everyone in Redis, and what they cost the predictions beside them."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from .report import Figure, Table, ratio, repeat
from .rig import Done, Rig, run
from .servers import Deployment, Traffic, real_servers
from .streaming import ROOMY_BROKER

USERS, RATE = 1_000_000, 10_000
WORKLIST = "worklist", "--watch", "t03:1h"
COMMANDS = {
    "`worklist --limit 100`": (*WORKLIST, "--limit", "100"),
    "`worklist`, everyone as CSV": (*WORKLIST, "--format", "csv"),
    "The same as Parquet": (*WORKLIST, "--format", "parquet"),
    "`user list PREFIX`": ("user", "list", "user-1234"),
    "`user list --recent`": ("user", "list", "--recent"),
}


def command(deployment: Deployment, name: str) -> Done:
    return run(deployment.rig.nextwhen, *COMMANDS[name], env=deployment.env, keep=False)


def under_traffic(deployment: Deployment) -> dict[str, float]:
    """Time predictions while quiet, and then while worklists are made one after another."""

    def latency() -> float:
        return deployment.load("latency", users=USERS, rate=RATE, duration="15s").figures()["p99"]

    def keep_listing() -> Done:
        over.wait(2)  # until the traffic flows
        first = command(deployment, next(iter(COMMANDS)))
        while not over.is_set():
            command(deployment, next(iter(COMMANDS)))
        return first

    quiet, over = latency(), Event()
    with ThreadPoolExecutor() as pool:
        listing = pool.submit(keep_listing)
        try:
            beside = latency()
        finally:
            over.set()
        return {"quiet": quiet, "beside": beside, "seconds": listing.result().seconds}


def everyone(rig: Rig) -> Iterator[Table]:
    """Worklists and searches over a million stored users, and the latency of predictions meanwhile."""
    with real_servers(rig, **ROOMY_BROKER) as servers:
        deployment = servers.deploy(Traffic(0, users=USERS))
        costs = Table([f"{USERS:,} users with full histories", "Seconds", "CPU-seconds", "Peak MB"])
        for name in COMMANDS:
            done = command(deployment, name)
            costs.add(name, Figure([done.seconds]), Figure([done.cpu]), Figure([done.megabytes]))
        yield costs
        with deployment.serve():
            deployment.wait_until_ready()
            deployment.load("latency", users=USERS, rate=RATE, duration="3s")  # the broker's code gets compiled
            found = repeat(rig.rounds, lambda: under_traffic(deployment))
    table = Table([f"At {RATE:,} events/s", "Seconds", "p99, quiet", "p99 meanwhile", "Ratio"])
    table.add(
        next(iter(COMMANDS)),
        Figure(found["seconds"]),
        Figure(found["quiet"], " ms"),
        Figure(found["beside"], " ms"),
        ratio(found["beside"], found["quiet"], ("≤", 2)),
    )
    yield table
