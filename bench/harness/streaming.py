"""Kafka → Redis → Kafka: throughput beside the Python pipelines, and latency."""

import statistics
from collections.abc import Iterator

from .report import Figure, Table, ratio, repeat
from .rig import PEER_TUNING, PEERS, Rig, background
from .servers import Servers, Traffic, real_servers

BACKLOG = Traffic(400_000)
# SAHP would take a minute over the whole of it.
PEER_BACKLOGS = {"SAHP": Traffic(20_000), "IFTPP": BACKLOG}
# With the heap of a test's broker, its garbage collector stops it for about 1% of the time, and so sets the p99.
ROOMY_BROKER = {
    "KAFKA_HEAP": "3g",
    "KAFKA_JAVA_OPTIONS": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xms3g -Xmn2g -XX:+AlwaysPreTouch",
}
NAMES = {
    "attention": "nextwhen",
    "markov": "nextwhen with `markov`",
    "SAHP": "Python with SAHP",
    "IFTPP": "Python with IFTPP on cached states",
}


def python_pipeline(servers: Servers, network: str) -> dict[str, float]:
    """Time a peer from when it has loaded its libraries and seeded its histories."""
    traffic = PEER_BACKLOGS[network]
    deployment = servers.deploy(traffic, None, seeded=False)
    command = servers.rig.python, PEERS / "pipeline.py", network, traffic.users, traffic.types
    with background(*command, env=deployment.env | PEER_TUNING) as processor:
        processor.wait_for("ready")
        return servers.drain(deployment, traffic, processor, processor.cpu())


def pipeline(rig: Rig) -> Iterator[Table]:
    """Events per CPU-second from Kafka through Redis to Kafka, beside Python pipelines."""
    rivals = [name for name in NAMES if rig.peers or name not in PEER_BACKLOGS]
    with real_servers(rig) as servers:

        def one_round() -> Iterator[tuple[str, float]]:
            for name in rivals:
                figures = python_pipeline(servers, name) if name in PEER_BACKLOGS else servers.process(BACKLOG, name)
                yield from ((f"{name} {key}", value) for key, value in figures.items())

        found = repeat(rig.rounds, lambda: dict(one_round()))

    costs = Table(["Pipeline", "Events/s", "Processor, µs of CPU", "Redis, µs", "Kafka, µs", "Peak MB"])
    for name in rivals:
        costs.add(NAMES[name], *(Figure(found[f"{name} {key}"]) for key in ("rate", "cost", "redis", "kafka", "megabytes")))
    yield costs
    ratios = Table(["Events per CPU-second of the processor, against", "Ratio"])
    for name, least in ("SAHP", 15), ("IFTPP", 2), ("markov", 0.5):
        if name in rivals:
            ratios.add(NAMES[name], ratio(found[f"{name} cost"], found["attention cost"], ("≥", least)))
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
            found = deployment.load("latency", rate=rate, duration="2s", echo=True).figures()
            return {f"kafka {key}": value for key, value in found.items()}

        found = repeat(rig.rounds, lambda: kafka_alone() | measure("predict") | measure("all"))

    def delays(case: str, target: tuple[str, float] | None = None) -> list[Figure]:
        return [Figure(found[f"{case} {key}"], " ms", target if key == "p99" else None) for key in ("p50", "p99", "max")]

    table = Table([f"At {rate:,} events/s", "Median", "p99", "Worst", "p99 against quiet"])
    table.add("One pass through Kafka, with no processor", *delays("kafka"), "")
    table.add("Quiet", *delays("predict", ("≤", 20)), "")
    table.add("Retraining and swapping", *delays("all"), ratio(found["all p99"], found["predict p99"], ("≤", 2)))
    yield table
