"""EasyTPP's networks, at the size of nextwhen's, on one thread."""

import torch
from easy_tpp.config_factory import ModelConfig
from easy_tpp.model import NHP, S2P2, SAHP, BaseModel, IntensityFree

torch.set_num_threads(1)
torch.set_flush_denormal(True)
torch.distributions.Distribution.set_default_validate_args(False)

HIDDEN = 32
HISTORY = 64
NETWORKS = {"IFTPP": IntensityFree, "NHP": NHP, "S2P2": S2P2, "SAHP": SAHP}


def build(name: str, types: int, log_gap_deviation: float = 1.0) -> BaseModel:
    """Return a network with fresh weights. Type number `types` is padding."""
    torch.manual_seed(1)
    config = ModelConfig(
        hidden_size=HIDDEN,
        num_event_types=types,
        num_event_types_pad=types + 1,
        event_pad_index=types,
        model_specs={
            "num_mix_components": 16,
            # S2P2's own, in the variant that its paper uses.
            "P": 16,
            "act_func": "gelu",
            "pre_norm": False,
            "post_norm": True,
            "relative_time": True,
            "int_backward_variant": True,
        },
    )
    config.set("mean_log_inter_time", 0.0)
    config.set("std_log_inter_time", log_gap_deviation)
    return NETWORKS[name](config)


def future_mask(length: int) -> torch.Tensor:
    """Return the attention mask that hides each event's successors."""
    return torch.ones(1, length, length, dtype=torch.bool).triu(1)
