"""Memory, and how time and memory grow with the job."""

import json
from collections.abc import Callable, Iterator

from .hawkes import grouped_events
from .report import Figure, Table, ratio
from .rig import BenchError, Done, Rig, run
from .servers import Servers, Traffic, real_servers

DELETE = "redis.call('DEL', 'none') for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end"


def history_bytes(servers: Servers, *, ids: bool) -> float:
    """Fill histories with events half an hour apart, and see what deleting them frees."""
    traffic = Traffic(2000 * 110, users=2000, gap="901ms", ids=ids)
    deployment = servers.deploy(traffic, "markov", seeded=False)
    with deployment.serve() as processor:
        servers.drain(deployment, traffic, processor)
        deployment.settle()
    # The first use of each command takes memory too, so two rounds delete nothing.
    used = []
    for pattern in "none", "none", "*:user:*":
        servers.redis_cli("EVAL", DELETE, 0, pattern)
        used.append(servers.redis_number("used_memory"))
    return (used[1] - used[2]) / traffic.users


def learner_megabytes(servers: Servers) -> tuple[float, str]:
    """Return the peak memory of a learner's first run on a full log, and what that run was."""
    traffic = Traffic(2_000_000, users=20_000)
    deployment = servers.deploy(traffic, "markov", seeded=False)
    with deployment.serve() as processor:
        servers.drain(deployment, traffic, processor)
        deployment.settle()
    with deployment.serve("learn") as learner:
        learner.wait_for("verdict=")
        last = json.loads(deployment.nextwhen("models", "runs", "--json").output)[0]
        if last["verdict"] not in {"published", "refused"}:
            raise BenchError(f"the learner did not finish: {last}")
        return learner.megabytes(), f"a run of {last['seconds']:.0f} s on {last['window']['events']:,} events"


def memory(rig: Rig) -> Iterator[Table]:
    """Redis's bytes for each history, and the peak memory of a processor and a learner."""
    table = Table(["What", "Measured"])
    with real_servers(rig) as servers:
        table.add("Redis, a full history", Figure([history_bytes(servers, ids=False)], " bytes", ("≤", 800)))
        table.add("The same with event ids", Figure([history_bytes(servers, ids=True)], " bytes", ("≤", 1200)))
        for traffic in Traffic(1_000_000, users=1_000_000), Traffic(500_000, partitions=64), Traffic(1_000_000, attributes=True):
            case = f"Processor: {traffic.users:,} users, {traffic.partitions} partitions, a lag of {traffic.events:,}"
            case += ", four attributes" * traffic.attributes
            table.add(case, Figure([servers.process(traffic)["megabytes"]], " MB", ("≤", 300)))
        megabytes, first_run = learner_megabytes(servers)
        table.add(f"Learner: a log of 2 million events, and {first_run}", Figure([megabytes], " MB", ("≤", 1000)))
    yield table


def scaling(rig: Rig) -> Iterator[Table]:
    """CPU time and peak memory at ten times the events, users or types."""
    table = Table(["Job", "From, to ten times that", "CPU-seconds at first", "CPU time", "Memory"])

    def compare(job: str, size: str, measure: Callable[[int], Done]) -> None:
        small, large = measure(1), measure(10)
        growth = ratio([large.cpu], [small.cpu], ("≤", 12)), ratio([large.megabytes], [small.megabytes], ("≤", 12))
        table.add(job, size, Figure([small.cpu]), *growth)

    def predict(users: int, each: int) -> Done:
        return run(rig.nextwhen, "predict", rig.model("attention"), rig.events(users, each), keep=False)

    def fit_lowrank(users: int, types: int) -> Done:
        return rig.train(grouped_events(rig, users, types), "--family", "lowrank")

    compare("`train`", "20,000 events", lambda times: rig.train(rig.events(200 * times)))
    compare("`predict`", "100,000 events, of 300 users", lambda times: predict(300, 333 * times))
    compare("`predict`", "20,000 users, of 5 events", lambda times: predict(20_000 * times, 5))
    compare("`train --family lowrank`", "20,000 events, of 100 types", lambda times: fit_lowrank(200 * times, 100))
    compare("`train --family lowrank`", "500 types, in 100,000 events", lambda times: fit_lowrank(1000, 500 * times))
    with real_servers(rig) as servers:

        def serve(traffic: Traffic) -> Done:
            found = servers.process(traffic)
            return Done("", traffic.events / found["rate"], found["cost"] * traffic.events / 1e6, found["megabytes"])

        compare("`serve`", "60,000 events, of 10,000 users", lambda times: serve(Traffic(60_000 * times, 10_000)))
        compare("`serve`", "30,000 users, in 200,000 events", lambda times: serve(Traffic(200_000, 30_000 * times)))
    yield table
