"""Time EasyTPP's networks from a history of 64 events of 22 types to their least answer.

That is each type's intensity at one moment, or IFTPP's mixture and logits. Prints JSON: microseconds of
CPU for each history, one at a time and at the best batch size. The weights are untrained, which changes no cost.
"""

import json
import time
from collections.abc import Callable
from functools import partial

import torch
from easy_tpp.model import BaseModel

import networks
from networks import HIDDEN, HISTORY

TYPES = 22
BATCHES = 16, 64, 256, 1024
SECONDS = 0.2


def intensities(network: BaseModel, gaps: torch.Tensor, types: torch.Tensor) -> None:
    network.compute_intensities_at_sample_times(gaps, gaps, types, gaps[:, -1:, None], compute_last_step_only=True)


def sahp(network: BaseModel, gaps: torch.Tensor, types: torch.Tensor) -> None:
    """Decode the last event alone, where the package's own method decodes them all."""
    encoded = network(gaps, gaps, types, networks.future_mask(HISTORY))[:, -1]
    network.softplus(network.state_decay(encoded, gaps[:, -1:]))


def iftpp(network: BaseModel, gaps: torch.Tensor, types: torch.Tensor) -> None:
    hidden = network(gaps, types)[:, -1]
    network.linear(hidden)
    network.mark_linear(hidden)


def cached_iftpp(network: BaseModel, gaps: torch.Tensor, types: torch.Tensor) -> None:
    newest = torch.cat([gaps[:, -1:, None].log(), network.layer_type_emb(types[:, -1:])], -1)
    hidden = network.layer_rnn(newest, gaps[None, :, :HIDDEN].contiguous())[1][0]
    network.linear(hidden)
    network.mark_linear(hidden)


def microseconds(predict: Callable[[torch.Tensor, torch.Tensor], None], batch: int) -> float:
    gaps, types = torch.rand(batch, HISTORY), torch.randint(TYPES, (batch, HISTORY))
    predict(gaps, types)
    began, calls = time.process_time(), 0
    while (spent := time.process_time() - began) < SECONDS:
        predict(gaps, types)
        calls += 1
    return 1e6 * spent / (calls * batch)


@torch.inference_mode()
def main() -> None:
    figures = {}
    for name, answer in (
        ("SAHP", sahp),
        ("NHP", intensities),
        ("S2P2", intensities),
        ("IFTPP", iftpp),
        ("cached IFTPP", cached_iftpp),
    ):
        predict = partial(answer, networks.build(name.removeprefix("cached "), TYPES).eval())
        figures[f"{name} single"] = microseconds(predict, 1)
        figures[f"{name} batched"] = min(microseconds(predict, batch) for batch in BATCHES)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
