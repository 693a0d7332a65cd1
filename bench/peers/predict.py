"""Time EasyTPP's networks from a history of 64 events of 22 types to their least answer.

That is each type's intensity at one moment, or IFTPP's mixture and logits. Prints JSON: microseconds of
CPU for each history, one at a time and at the best batch size, under each runtime.
The weights are untrained, which changes no cost.
"""

import json

import torch
from easy_tpp.model import BaseModel

import networks
from networks import HIDDEN, HISTORY
from runtimes import Tensors, microseconds, runtimes

TYPES = 22
BATCHES = 1, 16, 64, 256, 1024


def intensities(network: BaseModel, gaps: torch.Tensor, types: torch.Tensor) -> Tensors:
    return (network.compute_intensities_at_sample_times(gaps, gaps, types, gaps[:, -1:, None], compute_last_step_only=True),)


def sahp(network: BaseModel, gaps: torch.Tensor, types: torch.Tensor) -> Tensors:
    """Decode the last event alone, where the package's own method decodes them all."""
    encoded = network(gaps, gaps, types, networks.future_mask(HISTORY))[:, -1]
    return (network.softplus(network.state_decay(encoded, gaps[:, -1:])),)


def iftpp(network: BaseModel, gaps: torch.Tensor, types: torch.Tensor) -> Tensors:
    hidden = network(gaps, types)[:, -1]
    return network.linear(hidden), network.mark_linear(hidden)


def cached_iftpp(network: BaseModel, gaps: torch.Tensor, types: torch.Tensor) -> Tensors:
    newest = torch.cat([gaps[:, -1:, None].log(), network.layer_type_emb(types[:, -1:])], -1)
    hidden = network.layer_rnn(newest, gaps[None, :, :HIDDEN].contiguous())[1][0]
    return network.linear(hidden), network.mark_linear(hidden)


@torch.no_grad()
def main() -> None:
    figures: dict[str, float] = {}
    for name, answer in (
        ("SAHP", sahp),
        ("NHP", intensities),
        ("S2P2", intensities),
        ("IFTPP", iftpp),
        ("cached IFTPP", cached_iftpp),
    ):
        network = networks.build(name.removeprefix("cached "), TYPES)
        for batch in BATCHES:
            example = torch.rand(batch, HISTORY) + 0.001, torch.randint(TYPES, (batch, HISTORY))
            for runtime, run in runtimes(network, answer, example).items():
                key, cost = f"{name} {'single' if batch == 1 else runtime}", microseconds(run, example)
                figures[key] = min(cost, figures.get(key, cost))
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
