"""Kafka → Redis → Kafka: throughput beside the Python pipelines, and latency."""

import statistics
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace

from .report import Figure, Table, ratio, repeat
from .rig import PEER_TUNING, PEERS, BenchError, Rig, background
from .servers import Servers, Traffic, free_port, real_servers

BACKLOG = Traffic(400_000)
SECONDS = 30
# More than the quickest rival drains in that time.
LONG = Traffic(12_000_000)
# With the heap of a test's broker, its garbage collector stops it for about 1% of the time, and so sets the p99.
ROOMY_BROKER = {
    "KAFKA_HEAP": "3g",
    "KAFKA_JAVA_OPTIONS": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xms3g -Xmn2g -XX:+AlwaysPreTouch",
}


@dataclass(frozen=True)
class Rival:
    """A pipeline, and the least that nextwhen's events per CPU-second should be over its."""

    name: str
    family: str = "attention"
    peer: str | None = None
    watching: bool = False
    processors: int = 1
    least: float | None = None


OURS = Rival("nextwhen")
WATCHING = Rival("nextwhen with a watch and four attributes", watching=True)
RIVALS = (
    OURS,
    Rival("nextwhen, in two processes", processors=2),
    WATCHING,
    Rival("nextwhen with `markov`", family="markov"),
    Rival("Python with SAHP", peer="SAHP", least=15),
    Rival("Python with IFTPP on cached states", peer="IFTPP", least=2),
)


def long_drain(servers: Servers, rival: Rival) -> dict[str, float]:
    """Time nextwhen from its start, and a peer from when it has loaded its libraries and seeded its histories."""
    traffic = replace(LONG, events=LONG.events // 2, attributes=True) if rival.watching else LONG
    deployment = servers.deploy(traffic, None if rival.peer else rival.family, seeded=not rival.peer)
    if rival.watching:
        deployment.set(output_watch="t01:1h")
    with ExitStack() as running:
        if rival.peer:
            command = servers.rig.python, PEERS / "pipeline.py", rival.peer, traffic.users, traffic.types
            peer = running.enter_context(background(*command, env=deployment.env | PEER_TUNING))
            peer.wait_for("ready")
            found = servers.drain(deployment, traffic, peer, seconds=SECONDS, cpu_before=peer.cpu())
        else:
            processors = [
                running.enter_context(replace(deployment, http_port=free_port()).serve()) for _ in range(rival.processors)
            ]
            found = servers.drain(deployment, traffic, *processors, seconds=SECONDS)
    if found["seconds"] < SECONDS:
        raise BenchError(f"{rival.name} ran out of events within {SECONDS} s")
    servers.delete_predictions(deployment)
    return {f"{rival.name} {key}": value for key, value in found.items()}


def pipeline(rig: Rig) -> Iterator[Table]:
    """Events per CPU-second from Kafka through Redis to Kafka, beside Python pipelines."""
    rivals = [rival for rival in RIVALS if rig.peers or not rival.peer]
    with real_servers(rig) as servers:
        found = repeat(rig.rounds, lambda: {key: x for rival in rivals for key, x in long_drain(servers, rival).items()})

    costs = Table(["Pipeline", "Events/s", "Processor, µs of CPU", "Redis, µs", "Kafka, µs", "Peak MB"])
    for rival in rivals:
        costs.add(rival.name, *(Figure(found[f"{rival.name} {key}"]) for key in ("rate", "cost", "redis", "kafka", "megabytes")))
    yield costs
    ratios, ours = Table(["Events per CPU-second of the processor", "Ratio"]), found[f"{OURS.name} cost"]
    for rival in rivals:
        if rival.least:
            ratios.add(f"Over {rival.name}", ratio(found[f"{rival.name} cost"], ours, ("≥", rival.least)))
    ratios.add("With a watch and four attributes, over without", ratio(ours, found[f"{WATCHING.name} cost"], ("≥", 0.6)))
    yield ratios


def latency(rig: Rig) -> Iterator[Table]:
    """Open-loop latency at a quarter of the peak rate, quiet and while the model is retrained and swapped."""
    with real_servers(rig, **ROOMY_BROKER) as servers:
        servers.process(BACKLOG)  # the broker's code gets compiled
        rate = int(statistics.mean(servers.process(BACKLOG)["rate"] for _ in range(2)) / 4)

        def measure(role: str) -> dict[str, float]:
            deployment = servers.deploy(Traffic(0, learnable=True)).set(learn_every="1s")
            with deployment.serve(role):
                deployment.wait_until_ready()
                found = deployment.load("latency", rate=rate, duration="8s", swaps=int(role == "all")).figures()
            return {f"{role} {key}": value for key, value in found.items()}

        def kafka_alone() -> dict[str, float]:
            deployment = servers.deploy(Traffic(0, users=0), None)
            found = deployment.load("latency", rate=rate, duration="8s", echo=True).figures()
            return {f"kafka {key}": value for key, value in found.items()}

        found = repeat(rig.rounds, lambda: kafka_alone() | measure("predict") | measure("all"))

    def delays(case: str) -> list[Figure]:
        return [Figure(found[f"{case} {key}"], " ms") for key in ("p50", "p99", "max")]

    table = Table([f"At {rate:,} events/s", "Median", "p99", "Worst", "p99 over the row above"])
    table.add("One pass through Kafka, with no processor", *delays("kafka"), "")
    table.add("Quiet", *delays("predict"), ratio(found["predict p99"], found["kafka p99"], ("≤", 3)))
    table.add("Retraining and swapping", *delays("all"), ratio(found["all p99"], found["predict p99"], ("≤", 2)))
    yield table
