"""Every interface, once, at a usual size and at ten times that. Nothing here has a target."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection

from .report import Figure, Table, ratio
from .rig import ATTRIBUTES, VECTORS, BenchError, Rig, Word, background, run
from .servers import Deployment, Servers, Traffic, free_port, real_servers

FAMILIES = "attention", "sahp", "lowrank", "markov", "poisson"
TYPES = {3: "attention", 100: "attention", 256: "attention", 1000: "lowrank", 10_000: "lowrank"}
USERS = 200, 2000


def file_commands(rig: Rig) -> Table:
    table = Table(["Command", "20,000 events: CPU-seconds", "200,000", "Growth", "Seconds", "Peak MB"])

    def add(command: str, family: str = "attention") -> None:
        def fill(users: int) -> Iterator[Word]:
            words: dict[str, Word] = {
                "MODEL": rig.model(family, attributes="--attribute" in command),
                "FILE": rig.events_with_attributes(users) if "--attribute" in command else rig.events(users),
                "FOUR": ATTRIBUTES,
                "OUT": rig.scratch / "out",
                "USERS": users,
            }
            return (words.get(word, word) for word in command.split())

        small, large = (run(rig.nextwhen, *fill(users), keep=False) for users in USERS)
        name = " ".join(
            word for word in command.split() if word not in {"FILE", "MODEL", "OUT", "-o", "--model", "--users", "USERS"}
        )
        name = f"`{name}`" + (f", {family}" if family != "attention" else "")
        figures = Figure([small.cpu]), Figure([large.cpu]), ratio([large.cpu], [small.cpu])
        table.add(name, *figures, Figure([large.seconds]), Figure([large.megabytes]))

    add("simulate planted --events=100 --users USERS")
    add("doctor FILE")
    for family in FAMILIES:
        add(f"train FILE --family {family} -o OUT" + (" --passes 2" if family in {"attention", "sahp"} else ""))
    for family in FAMILIES:
        add("predict MODEL FILE", family)
        add("evaluate MODEL FILE", family)
    add("predict MODEL FILE --watch t01:1h --surprise")
    add("train FILE --attribute FOUR -o OUT --passes 2")
    add("predict MODEL FILE --attribute FOUR --watch t01:1h")
    add("predict MODEL FILE --at end --watch t01:1h --format csv")
    add("backtest FILE --watch t01:1h --cut 2020-01-28")
    add("forecast FILE --within 1h,1d")
    add("predict MODEL FILE --last --at now --format csv")
    add("evaluate MODEL FILE --report OUT")
    add("predict MODEL FILE --causes")
    add("incidents MODEL FILE")
    add("embeddings MODEL", "lowrank")
    for query in "show", "explain", "forecast":
        add(f"user {query} u17 FILE --model MODEL")
    return table


def file_models(rig: Rig) -> Table:
    table = Table(["Model", "`predict`: µs of CPU an event", "`evaluate`", "`theta`: ms"])

    def add(name: str, family: str, types: int, env: dict[str, str] | None = None) -> None:
        model, events = rig.model(family, types), rig.events(500, types=types)
        costs = (run(rig.nextwhen, command, model, events, env=env, keep=False).cpu for command in ("predict", "evaluate"))
        theta = run(rig.nextwhen, "theta", "--model", model, "--format", "svg", keep=False)
        table.add(name, *(Figure([1e6 * cpu / 50_000]) for cpu in costs), Figure([1000 * theta.seconds]))

    for types, family in TYPES.items():
        add(f"{types:,} types, {family}", family, types)
    for name, env in VECTORS.items():
        add(f"22 types, attention, at most {name}", "attention", 22, env)
    return table


def formats(rig: Rig) -> Iterator[Table]:
    found = rig.go_benchmark("ingest", "^BenchmarkFiles$", "-test.benchtime=1x")
    table = Table(["Loading a file", "20,000 events: µs each", "200,000"])
    for name in dict.fromkeys(key.split("/")[1] for key in found):
        table.add(name, *(Figure([found[f"Files/{name}/{events} ns/event"] / 1000]) for events in (20_000, 200_000)))
    yield table
    table = Table(["Decoding a Kafka record", "µs"])
    for key, value in rig.go_benchmark("ingest", "^BenchmarkDecode$", "-test.benchtime=100ms").items():
        if key.endswith("ns/op"):
            table.add(key.split()[0].removeprefix("Decode/"), Figure([value / 1000]))
    yield table


def files(rig: Rig) -> Iterator[Table]:
    """Each file command, family, number of types, instruction set and input format."""
    yield file_commands(rig)
    yield file_models(rig)
    yield from formats(rig)


def backlogs(servers: Servers) -> Table:
    table = Table(["A backlog", "Events/s", "Processor, µs of CPU", "Redis, µs", "Kafka, µs", "Peak MB"])
    usual = Traffic(100_000, users=10_000)

    def add(name: str, traffic: Traffic = usual, family: str = "attention", vectors: str = "", **settings: Word) -> None:
        deployment = servers.deploy(traffic, family).set(**settings)
        deployment.env |= VECTORS.get(vectors, {})
        with deployment.serve() as processor:
            found = servers.drain(deployment, traffic, processor)
        table.add(name, *(Figure([found[key]]) for key in ("rate", "cost", "redis", "kafka", "megabytes")))

    servers.process(usual)  # the broker's code gets compiled
    add("100,000 events, 10,000 users, 22 types, 4 partitions")
    add("1,000,000 events", replace(usual, events=1_000_000))
    for users in 1, 10, 1_000_000:
        add(f"Users: {users:,}", replace(usual, users=users))
    for partitions in 1, 16, 64:
        add(f"Partitions: {partitions}", replace(usual, partitions=partitions))
    add("Not keyed by user", replace(usual, unkeyed=True))
    add("With event ids", replace(usual, ids=True))
    add("With a watch, surprise and overdue alerts", output_watch="t01:1h:0.9", output_surprise="true", alerts_overdue=0.99)
    add("With four attributes", replace(usual, attributes=True))
    add("With causes", output_causes="true")
    for family in FAMILIES[1:]:
        add(f"`{family}`", family=family)
    for types, family in TYPES.items():
        add(f"{types:,} types, `{family}`", replace(usual, types=types), family)
    for name in "AVX-512", "plain Go":
        add(f"At most {name}", vectors=name)
    return table


LIVE_COMMANDS = (
    "version",
    "status",
    "doctor",
    "tail --from-start --count 1000",
    "theta",
    "models list",
    "models show",
    "models pin",
    "models export",
    "user show u17",
    "user explain u17",
    "user forecast u17",
    "user list u17",
    "worklist --watch t01:1h --limit 100",
    "forecast --within 1h,1d",
    "user forget u17",
)
ENDPOINTS = (
    "/healthz",
    "/readyz",
    "/metrics",
    "/",
    "/v1/status",
    "/v1/models",
    "/v1/runs",
    "/v1/theta",
    "/v1/theta?format=svg",
    "/v1/users/u17",
    "/v1/users/u17/explain",
    "/v1/users/u17/forecast",
)
EVENT = '{"user":"posted","type":"t01","time":"2020-03-02T10:00:00Z"}'
POSTS = {
    "`POST /v1/events`, of 1": ("/v1/events", EVENT),
    "`POST /v1/events`, of 100": ("/v1/events", "\n".join([EVENT] * 100)),
    "`POST /v1/predict`, of 1": ("/v1/predict", f'{{"events":[{EVENT}]}}'),
    "`POST /v1/predict`, of 100": ("/v1/predict", f'{{"events":[{",".join([EVENT] * 100)}]}}'),
}


def request_times(port: int, path: str, posted: str | None = None) -> list[float]:
    """Return the sorted milliseconds of 100 requests, or half a second of them, one at a time."""
    times: list[float] = []
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        while len(times) < 100 and sum(times) < 500:
            began = time.perf_counter()
            connection.request("POST" if posted else "GET", path, posted)
            response = connection.getresponse()
            body = response.read()
            if response.status != 200:
                raise BenchError(f"{path} answered {response.status}: {body!r}")
            times.append(1000 * (time.perf_counter() - began))
    return sorted(times)


def operate(rig: Rig, deployment: Deployment) -> dict[str, Figure | str]:
    """Start a deployment, load it as a new user would, and ask it everything."""
    found: dict[str, Figure | str] = {}
    model = rig.model("attention")
    inputs = {100 * users: (rig.events(users), rig.events(users + 1)) for users in USERS}
    began = time.perf_counter()

    def note(name: str) -> None:
        nonlocal began
        found[name], began = Figure([1000 * (time.perf_counter() - began)]), time.perf_counter()

    with deployment.serve():
        deployment.wait_until_ready()
        note("`serve`, until ready")
        deployment.nextwhen("models", "import", model)
        note("`models import`")
        for command, which in ("backfill", 0), ("replay", 1):
            for events, pair in inputs.items():
                deployment.nextwhen(command, pair[which])
                deployment.settle()
                note(f"`{command}` of {events:,} events, until applied")
        for name, request in ({f"`GET {path}`": (path,) for path in ENDPOINTS} | POSTS).items():
            times = request_times(deployment.http_port, *request)
            median, p99 = (Figure([times[len(times) * percent // 100]]) for percent in (50, 99))
            found[f"{name}: median; p99"] = f"{median}; {p99}"
        began = time.perf_counter()
        for command in LIVE_COMMANDS:
            deployment.nextwhen(*command.split())
            note(f"`{command}`")
    began = time.perf_counter()
    with deployment.serve():
        deployment.wait_until_ready()
        deployment.settle()
        note("`serve` after a kill, until it has caught up")
    return found


def serving(rig: Rig) -> Iterator[Table]:
    """Backlogs of each shape; then start-up, each live command and each endpoint, on real and embedded servers."""
    with real_servers(rig) as servers:
        yield backlogs(servers)
        real = operate(rig, servers.deploy(Traffic(0), None, seeded=False))
    deployment = Deployment(rig).set(embedded_kafka_port=free_port(), embedded_redis_port=free_port())
    embedded = operate(rig, deployment.set(data_dir=rig.scratch / "embedded"))
    table = Table(["Milliseconds", "Real servers", "Embedded"], [[name, real[name], embedded[name]] for name in real])
    began = time.perf_counter()
    with background(rig.nextwhen, "demo", env=deployment.set(http_listen="off").env | {"TMPDIR": str(rig.scratch)}) as demo:
        demo.wait_for("what happened")  # a client that came before the topics would not see them for seconds
        deployment.load("await", events=1)
        table.add("`demo`, until it predicts", "", Figure([1000 * (time.perf_counter() - began)]))
    yield table
