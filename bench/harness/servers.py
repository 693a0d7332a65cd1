"""Apache Kafka and Redis on loopback, and deployments on them."""

import itertools
import json
import math
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection

from .rig import ATTRIBUTES, ROOT, BenchError, Done, Rig, Running, Word, background, run

numbers = itertools.count()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait(done: Callable[[], bool], failure: str) -> None:
    deadline = time.monotonic() + 120
    while not done():
        if time.monotonic() > deadline:
            raise BenchError(failure)
        time.sleep(0.01)


def flags(**values: Word) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items()]


@dataclass
class Deployment:
    """Settings that nextwhen, bench/load and the Python pipelines all read."""

    rig: Rig
    env: dict[str, str] = field(default_factory=dict)
    http_port: int = field(default_factory=free_port)

    def set(self, **settings: Word) -> "Deployment":
        self.env |= {f"NEXTWHEN_{key.upper()}": str(value) for key, value in settings.items()}
        return self

    def nextwhen(self, *arguments: Word) -> Done:
        return run(self.rig.nextwhen, *arguments, env=self.env)

    def load(self, command: str, **values: Word) -> Done:
        return run(self.rig.build("load", "build", "./bench/load"), command, *flags(**values), env=self.env)

    def serve(self, role: str = "predict") -> AbstractContextManager[Running]:
        listen = f"127.0.0.1:{self.http_port}"
        return background(self.rig.nextwhen, "serve", *flags(role=role, listen=listen), env=self.env)

    def get(self, path: str) -> bytes | None:
        with closing(HTTPConnection("127.0.0.1", self.http_port)) as connection, suppress(ConnectionError):
            connection.request("GET", path)
            if (response := connection.getresponse()).status == 200:
                return response.read()
        return None

    def wait_until_ready(self) -> None:
        wait(lambda: self.get("/readyz") is not None, "serve did not become ready")

    def settle(self) -> None:
        """Wait until a processor has applied every record."""
        wait(lambda: json.loads(self.get("/v1/status") or "{}").get("lag") == 0, "the lag did not end")


@dataclass(frozen=True)
class Traffic:
    """A backlog of events, each of a random user."""

    events: int
    users: int = 100_000
    types: int = 22
    partitions: int = 4
    gap: str = "1ms"
    ids: bool = False
    attributes: bool = False
    unkeyed: bool = False
    learnable: bool = False


@dataclass
class Servers:
    rig: Rig
    kafka: Running
    redis: Running
    kafka_port: int
    redis_port: int
    backlogs: dict[Traffic, str] = field(default_factory=dict)

    def redis_cli(self, *command: Word) -> str:
        return run("redis-cli", "-e", "-p", self.redis_port, *command).output

    def redis_number(self, name: str) -> int:
        return int(self.redis_cli("INFO").split(f"\n{name}:")[1].split()[0])

    def deploy(self, traffic: Traffic, family: str | None = "attention", *, seeded: bool = True) -> Deployment:
        """Return a fresh deployment, with a live model, full histories and a backlog that earlier ones also read."""
        self.redis_cli("FLUSHALL")
        number = next(numbers)
        events = self.backlogs.get(traffic, f"events-{number}")
        deployment = Deployment(self.rig).set(
            kafka_brokers=f"127.0.0.1:{self.kafka_port}",
            redis_url=f"redis://127.0.0.1:{self.redis_port}",
            kafka_partitions=traffic.partitions,
            kafka_group=f"group-{number}",
            kafka_topics_events=events,
            kafka_topics_predictions=f"predictions-{number}",
            kafka_topics_internal=f"internal-{number}",
        )
        if traffic.attributes:
            deployment.set(input_attributes=ATTRIBUTES)
        users = traffic.users if seeded else 0
        deployment.load("seed", users=users, types=traffic.types, learnable=traffic.learnable, attributes=traffic.attributes)
        if traffic.events and traffic not in self.backlogs:
            deployment.load("backlog", **{name: value for name, value in vars(traffic).items() if name != "partitions"})
            self.backlogs[traffic] = events
        if family:
            deployment.nextwhen("models", "import", self.rig.model(family, traffic.types, attributes=traffic.attributes))
        return deployment

    def drain(
        self, deployment: Deployment, traffic: Traffic, *processors: Running, seconds: float = math.inf, cpu_before: float = 0
    ) -> dict[str, float]:
        """Wait for a backlog's predictions, or for some seconds. Costs are microseconds of CPU for each event."""
        redis, kafka = self.redis.cpu(), self.kafka.cpu()
        waited = deployment.load("await", events=traffic.events, duration=f"{min(seconds, 3600)}s").figures()
        events = waited["predictions"]
        if events > traffic.events or (events < traffic.events and waited["last"] < seconds):
            raise BenchError(f"{traffic.events} events got {events} predictions")
        return {
            "cost": 1e6 * (sum(processor.cpu() for processor in processors) - cpu_before) / events,
            "redis": 1e6 * (self.redis.cpu() - redis) / events,
            "kafka": 1e6 * (self.kafka.cpu() - kafka) / events,
            "rate": events / waited["last"],
            "seconds": waited["last"],
            "megabytes": max(processor.megabytes() for processor in processors),
        }

    def delete_predictions(self, deployment: Deployment) -> None:
        """Free the gigabytes that a long drain writes."""
        tool = ROOT / "scripts/kafka", "java", "org.apache.kafka.tools.TopicCommand"
        topic = deployment.env["NEXTWHEN_KAFKA_TOPICS_PREDICTIONS"]
        run(*tool, "--bootstrap-server", f"127.0.0.1:{self.kafka_port}", "--delete", "--topic", topic)

    def process(self, traffic: Traffic, family: str = "attention") -> dict[str, float]:
        """Time `serve` from its start to the end of a backlog."""
        deployment = self.deploy(traffic, family)
        with deployment.serve() as processor:
            return self.drain(deployment, traffic, processor)


@contextmanager
def real_servers(rig: Rig, **broker: str) -> Iterator[Servers]:
    kafka_port, redis_port = free_port(), free_port()
    with tempfile.TemporaryDirectory(dir=rig.scratch) as directory:
        env = {"KAFKA_DIR": directory, "KAFKA_PORT": str(kafka_port), "KAFKA_CONTROLLER_PORT": str(free_port())}
        options = "--bind", "127.0.0.1", "--port", redis_port, "--dir", directory, "--save", ""
        with (
            background(ROOT / "scripts/kafka", "run", env=env | broker) as kafka,
            background("redis-server", *options) as redis,
        ):
            kafka.wait_for("Kafka Server started")
            redis.wait_for("Ready to accept connections")
            yield Servers(rig, kafka, redis, kafka_port, redis_port)
