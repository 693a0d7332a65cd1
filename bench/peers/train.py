"""Train one of EasyTPP's networks and score it as `nextwhen evaluate` would.

Usage: train.py NETWORK FOLDER TICK_SECONDS. Prints JSON.
"""

import copy
import json
import math
import random
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from easy_tpp.model import BaseModel
from torch.nn.utils.rnn import pad_sequence

import networks

CPU_CAP = 900
USERS_PER_BATCH = 32
RATE = 0.01
# The rate halves after this many epochs without a gain, and training ends after three times as many.
PATIENCE = 4
LEAST_GAIN = 0.001
# The points of each gap at which intensities are integrated.
TRAINING_POINTS, TEST_POINTS = 8, 64

Batch = dict[str, torch.Tensor]


def read(path: Path, tick: float) -> pd.DataFrame:
    """Return events with the gap before each, spread over its tick. A user's first gap is NaN."""
    events = pd.read_csv(path, dtype={"user": str, "type": str}, keep_default_na=False)
    events["gap"] = events.groupby("user").time.diff() + tick * np.random.default_rng(1).random(len(events))
    return events


def batches(events: pd.DataFrame, names: list[str], unit: float) -> list[Batch]:
    """Group users of like length, so that little work goes on padding."""
    gaps = torch.tensor((events.gap.fillna(0) / unit).to_numpy(), dtype=torch.float32)
    types = torch.tensor(pd.Index(names).get_indexer(events.type))
    users = sorted((rows for rows in events.groupby("user").indices.values() if len(rows) > 1), key=len)
    result = []
    for start in range(0, len(users), USERS_PER_BATCH):
        group = users[start : start + USERS_PER_BATCH]
        padded_gaps = pad_sequence([gaps[rows] for rows in group], batch_first=True)
        padded_types = pad_sequence([types[rows] for rows in group], batch_first=True, padding_value=len(names))
        result.append(
            {
                "time_seqs": padded_gaps.cumsum(1),
                "time_delta_seqs": padded_gaps,
                "type_seqs": padded_types,
                "seq_non_pad_mask": padded_types != len(names),
                "attention_mask": networks.future_mask(padded_types.shape[1]),
            }
        )
    return result


def integrate_at(network: BaseModel, points: int) -> None:
    """Replace EasyTPP's even grid, which misses the bursts just after an event, with one that is dense there.

    The points are gap·u³, for u at random in each equal part of [0, 1], so the integral has no bias to exploit.
    """
    u = torch.empty(0)

    def sample(gaps: torch.Tensor) -> torch.Tensor:
        nonlocal u
        u = (torch.arange(points) + torch.rand(*gaps.shape, points)) / points
        return gaps[..., None] * u**3

    def weigh(lambdas_loss_samples: torch.Tensor, **rest: torch.Tensor) -> object:
        weighted = lambdas_loss_samples.sum(-1, keepdim=True) * 3 * u[..., None] ** 2
        return BaseModel.compute_loglikelihood(network, lambdas_loss_samples=weighted, **rest)

    network.make_dtime_loss_samples, network.compute_loglikelihood = sample, weigh


def scored(data: list[Batch]) -> int:
    """Count every event but each user's first."""
    return sum(int(batch["seq_non_pad_mask"][:, 1:].sum()) for batch in data)


@torch.inference_mode()
def log_likelihood(network: BaseModel, data: list[Batch]) -> float:
    network.eval()
    return -sum(float(network.loglike_loss(**batch)[0]) for batch in data) / scored(data)


@torch.inference_mode()
def accuracy(iftpp: BaseModel, data: list[Batch]) -> float:
    hits = 0
    for batch in data:
        types = batch["type_seqs"]
        logits = iftpp.mark_linear(iftpp(batch["time_delta_seqs"][:, :-1], types[:, :-1]))
        hits += int((logits[..., :-1].argmax(-1) == types[:, 1:]).sum())
    return hits / scored(data)


def fit(network: BaseModel, train: list[Batch], dev: list[Batch]) -> tuple[float, float, bool]:
    """Keep the weights that do best on dev.

    Returns their score, the CPU-seconds of the training steps up to them, and whether the cap ended the run.
    """
    optimiser = torch.optim.Adam(network.parameters(), RATE, foreach=True)
    usual_events, order = scored(train) / len(train), random.Random(1)
    best, weights, spent_on_best = -math.inf, copy.deepcopy(network.state_dict()), 0.0
    spent, stale = 0.0, 0
    while spent < CPU_CAP and stale < 3 * PATIENCE:
        started = time.process_time()
        network.train()
        for batch in order.sample(train, len(train)):
            optimiser.zero_grad()
            (network.loglike_loss(**batch)[0] / usual_events).backward()
            if torch.nn.utils.clip_grad_norm_(network.parameters(), 1).isfinite():
                optimiser.step()
        spent += time.process_time() - started
        if (score := log_likelihood(network, dev)) > best + LEAST_GAIN:
            best, weights, spent_on_best, stale = score, copy.deepcopy(network.state_dict()), spent, 0
        elif (stale := stale + 1) % PATIENCE == 0:
            optimiser.param_groups[0]["lr"] /= 2
    network.load_state_dict(weights)
    return best, spent_on_best, spent >= CPU_CAP


def main(name: str, folder: str, tick: str) -> None:
    splits = [read(Path(folder, f"{split}.csv.gz"), float(tick)) for split in ("train", "dev", "test")]
    names = sorted({name for split in splits for name in split.type})
    gaps = splits[0].gap.dropna().to_numpy()
    # Every network does better on dev in this unit than in mean gaps. Scores go back to the file's unit.
    unit = math.exp(np.log(gaps).mean())
    train, dev, test = (batches(split, names, unit) for split in splits)
    network = networks.build(name, len(names), float(np.log(gaps).std()))
    integrate_at(network, TRAINING_POINTS)
    dev_score, seconds, capped = fit(network, train, dev)
    integrate_at(network, TEST_POINTS)
    result = {
        "dev": dev_score - math.log(unit),
        "test": log_likelihood(network, test) - math.log(unit),
        "events": scored(test),
        "seconds": seconds,
        "capped": capped,
    }
    if name == "IFTPP":
        result["accuracy"] = accuracy(network, test)
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
