"""The pipeline that a Python team would write: Kafka → Redis → batched inference → Kafka.

Usage: pipeline.py SAHP|IFTPP USERS TYPES, with nextwhen's variables for servers and topics.

It keeps each user's history in Redis, writes nextwhen's record for each event with acks=all, and then
commits. It does not check its input, drop repeats, order late events, expire histories, log for training
or fence a stale process. The network runs in the faster of PyTorch and ONNX Runtime. Its weights are
untrained, which changes no cost.
"""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
import orjson
import redis
import torch
from confluent_kafka import Consumer, Message, Producer
from easy_tpp.model import BaseModel
from numpy.typing import NDArray

import networks
from networks import HIDDEN, HISTORY
from runtimes import Tensors, fastest

EVENTS_PER_POLL = 2048
SAHP_BATCH = 16
TOP = 5
PERCENTILES = torch.tensor([0.1, 0.5, 0.9])
# Both networks give the distribution of the wait on this grid of seconds, which holds the three horizons.
GRID = torch.tensor([0.01, 0.1, 1, 3, 10, 30, 100, 300, 1000, 3600, 1e4, 3e4, 86400, 3e5, 1e6])
HORIZONS = [7, 9, 12]

# One Redis value for each user.
HISTORY_FIELDS = [("time", "i8"), ("count", "i4"), ("gaps", "f4", HISTORY), ("types", "u1", HISTORY)]
STATE_FIELDS = {"SAHP": HISTORY_FIELDS, "IFTPP": [*HISTORY_FIELDS, ("hidden", "f4", HIDDEN)]}

States: TypeAlias = NDArray[np.void]
# Each type's chance of being next, and the chance of any event by each point of GRID.
Forecast = tuple[torch.Tensor, torch.Tensor]


def column(states: States, name: str) -> torch.Tensor:
    return torch.from_numpy(np.ascontiguousarray(states[name]))


def iftpp_step(network: BaseModel, gaps: torch.Tensor, types: torch.Tensor, hidden: torch.Tensor) -> Tensors:
    newest = torch.cat([(gaps + network.eps).log().unsqueeze(-1), network.layer_type_emb(types)], -1)
    hidden = network.layer_rnn(newest, hidden[None])[1][0]
    means, log_scales, logits = network.linear(hidden)[:, None].chunk(3, -1)
    below = 0.5 + 0.5 * ((GRID.log()[:, None] - means) * (0.5**0.5 * (-log_scales.clamp(-5, 3)).exp())).erf()
    return network.mark_linear(hidden)[:, :-1].softmax(-1), (below * logits.softmax(-1)).sum(-1), hidden


def iftpp(network: BaseModel) -> Callable[[States], Forecast]:
    """Advance each cached hidden state by one event."""
    rows = EVENTS_PER_POLL
    step = fastest(network, iftpp_step, (torch.rand(rows, 1), torch.ones(rows, 1).long(), torch.rand(rows, HIDDEN)))

    def forecast(states: States) -> Forecast:
        gaps, types = torch.tensor(states["gaps"][:, -1:]), torch.tensor(states["types"][:, -1:]).long()
        chances, by_then, hidden = step(gaps, types, column(states, "hidden"))
        states["hidden"] = hidden.numpy()
        return chances, by_then

    return forecast


def sahp_encoding(network: BaseModel, gaps: torch.Tensor, types: torch.Tensor) -> Tensors:
    return (network(gaps, gaps, types, networks.future_mask(HISTORY))[:, -1:],)


def sahp(network: BaseModel) -> Callable[[States], Forecast]:
    """Encode each history, and integrate the last event's intensities over the grid."""
    encode = fastest(network, sahp_encoding, (torch.rand(SAHP_BATCH, HISTORY), torch.ones(SAHP_BATCH, HISTORY).long()))

    def forecast(states: States) -> Forecast:
        parts = zip(column(states, "gaps").split(SAHP_BATCH), column(states, "types").long().split(SAHP_BATCH), strict=True)
        encoded = torch.cat([encode(gaps, types)[0] for gaps, types in parts])
        hazards = network.softplus(network.state_decay(encoded, GRID[:, None])) * GRID.diff(prepend=torch.zeros(1))[:, None]
        total = hazards.sum(-1, keepdim=True)
        silent = (-total.cumsum(1)).exp()
        chances = (hazards / total * -silent.diff(dim=1, prepend=torch.ones(len(states), 1, 1))).sum(1)
        return chances / chances.sum(-1, keepdim=True), 1 - silent[..., 0]

    return forecast


def summarise(chances: torch.Tensor, by_then: torch.Tensor) -> Iterator[tuple[list[int], list[float]]]:
    """Yield each event's likeliest types, and its numbers in the order of the record."""
    top = chances.topk(TOP)
    intensity = by_then[:, :1] / GRID[0]
    after = torch.searchsorted(by_then, PERCENTILES.repeat(len(by_then), 1)).clamp(1, len(GRID) - 1)
    low, high = by_then.gather(1, after - 1), by_then.gather(1, after)
    waits = GRID[after - 1].lerp(GRID[after], ((PERCENTILES - low) / (high - low + 1e-9)).clamp(0, 1))
    numbers = torch.cat([intensity, top.values, top.values * intensity, waits, by_then[:, HORIZONS]], 1)
    return zip(top.indices.tolist(), numbers.double().round(decimals=6).tolist(), strict=True)


def waves(messages: list[Message]) -> Iterator[dict[bytes, Message]]:
    """Split a batch so that no part has a user twice, keeping each user's order."""
    while messages:
        wave: dict[bytes, Message] = {}
        messages = [message for message in messages if wave.setdefault(message.key(), message) is not message]
        yield wave


class Pipeline:
    def __init__(self, name: str, types: int) -> None:
        self.names = [f"t{i:0{len(str(types - 1))}}" for i in range(types)]
        self.numbers = {name: i for i, name in enumerate(self.names)}
        self.forecast = {"SAHP": sahp, "IFTPP": iftpp}[name](networks.build(name, types))
        self.state = np.dtype(STATE_FIELDS[name])
        self.redis = redis.Redis.from_url(os.environ["NEXTWHEN_REDIS_URL"])
        self.topic = os.environ["NEXTWHEN_KAFKA_TOPICS_PREDICTIONS"]
        brokers = {"bootstrap.servers": os.environ["NEXTWHEN_KAFKA_BROKERS"]}
        self.producer = Producer(brokers | {"acks": "all", "linger.ms": 50, "partitioner": "murmur2_random"})
        self.consumer = Consumer(
            brokers
            | {
                "group.id": os.environ["NEXTWHEN_KAFKA_GROUP"],
                "auto.offset.reset": "earliest",
                "enable.auto.commit": False,
                "fetch.queue.backoff.ms": 10,
            }
        )

    def seed(self, users: int) -> None:
        random, states = np.random.default_rng(1), np.zeros(1000, self.state)
        states["count"] = HISTORY
        states["gaps"] = random.uniform(0, 3600, states["gaps"].shape)
        states["types"] = random.integers(len(self.names), size=states["types"].shape)
        for first in range(0, users, len(states)):
            self.redis.mset({f"user-{first + i}": state.tobytes() for i, state in enumerate(states)})

    def step(self, wave: dict[bytes, Message]) -> None:
        users, size = list(wave), self.state.itemsize
        events = [orjson.loads(message.value()) for message in wave.values()]
        fresh = bytes(size)
        states = np.frombuffer(bytearray().join([value or fresh for value in self.redis.mget(users)]), self.state)
        times = np.array([event["time"][:-1] for event in events], "datetime64[ms]").astype("i8")
        for name in "gaps", "types":
            states[name][:, :-1] = states[name][:, 1:]
        states["gaps"][:, -1] = (times - states["time"]) / 1000
        states["types"][:, -1] = [self.numbers[event["type"]] for event in events]
        states["time"], states["count"] = times, np.minimum(states["count"] + 1, HISTORY)

        predictions = summarise(*self.forecast(states))
        names, produce, topic = self.names, self.producer.produce, self.topic
        for (user, message), record, count, (top, n) in zip(
            wave.items(), events, states["count"].tolist(), predictions, strict=True
        ):
            record["id"] = f"{message.topic()}/{message.partition()}/{message.offset()}"
            record["model"], record["history"], record["intensity"] = 1, count, n[0]
            record["next"] = [{"type": names[top[i]], "p": n[1 + i], "intensity": n[6 + i]} for i in range(TOP)]
            record["wait"] = {"p10": n[11], "p50": n[12], "p90": n[13]}
            record["within"] = [{"seconds": 300, "p": n[14]}, {"seconds": 3600, "p": n[15]}, {"seconds": 86400, "p": n[16]}]
            produce(topic, orjson.dumps(record), user)
        self.redis.mset(dict(zip(users, states.view(f"V{size}").tolist(), strict=True)))

    @torch.inference_mode()
    def run(self) -> None:
        self.consumer.subscribe([os.environ["NEXTWHEN_KAFKA_TOPICS_EVENTS"]])
        while True:
            if messages := self.consumer.consume(EVENTS_PER_POLL, 0.05):
                for wave in waves(messages):
                    self.step(wave)
                self.producer.flush()
                self.consumer.commit(asynchronous=True)


def main(name: str, users: str, types: str) -> None:
    pipeline = Pipeline(name, int(types))
    pipeline.seed(int(users))
    gc.disable()  # nothing here makes cycles
    print("ready", flush=True)
    pipeline.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
