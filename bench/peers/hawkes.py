"""Fit tick's Hawkes learners, and score them as `nextwhen evaluate` would.

Usage: hawkes.py TRAIN.csv DEV.csv TEST.csv TYPES DECAY. Types are numbers. Prints JSON: each learner's
log-likelihood, and the CPU-seconds of its fit alone.
"""

import json
import sys
import time
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tick.hawkes import HawkesADM4, HawkesSumExpKern

Floats: TypeAlias = NDArray[np.float64]
Sequence = tuple[Floats, NDArray[np.int64]]
# The baseline, the offspring and the decay.
Fit = tuple[Floats, Floats, float]


def read(path: str) -> list[Sequence]:
    """Return each user's times, counted from the first, and types."""
    return [(u.time.to_numpy() - u.time.min(), u.type.to_numpy()) for _, u in pd.read_csv(path).groupby("user")]


def log_likelihood(users: list[Sequence], baseline: Floats, offspring: Floats, decay: float) -> float:
    """Score each event but a user's first, under λ_u(t) = baseline_u + Σ offspring[u, v] · decay · exp(−decay · age)."""
    total, events = 0.0, 0
    for times, types in users:
        kernels = np.tril(decay * np.exp(-decay * np.abs(times[:, None] - times)), -1)
        intensities = baseline[types] + (offspring[np.ix_(types, types)] * kernels).sum(1)
        expected = baseline.sum() * times[-1] - offspring.sum(0)[types] @ np.expm1(-decay * (times[-1] - times))
        total += np.log(intensities[1:].clip(1e-9)).sum() - expected
        events += len(times) - 1
    return total / events


def main(train_file: str, dev_file: str, test_file: str, type_count: str, true_decay: str) -> None:
    train, dev, test, count = read(train_file), read(dev_file), read(test_file), int(type_count)
    realisations = [[times[types == u] for u in range(count)] for times, types in train]
    # Starting near the answer spares most iterations.
    flat = np.full((count, count), 0.5 / count)
    base = np.full(count, 0.5 * sum(len(t) for t, _ in train) / sum(t[-1] for t, _ in train) / count)

    def least_squares(decay: float) -> Fit:
        learner = HawkesSumExpKern([decay], max_iter=30).fit(realisations, start=np.concatenate([base, flat.ravel()]))
        return learner.baseline, learner.adjacency[..., 0], decay

    def adm4(decay: float, penalty: float = 1000) -> Fit:
        """Use the nuclear norm alone, and the fewest iterations that reach its best on dev."""
        learner = HawkesADM4(decay, C=1 / penalty, rho=10 * penalty, lasso_nuclear_ratio=0, max_iter=10, em_max_iter=1)
        learner.fit(realisations, baseline_start=base, adjacency_start=flat)
        return learner.baseline, learner.adjacency, decay

    def search(decay: float) -> Fit:
        """Choose on dev, as lowrank does. The grid holds the true decay."""
        fits = (adm4(decay * factor, penalty) for factor in (0.25, 1, 4) for penalty in (100, 1000, 10_000))
        return max(fits, key=lambda fit: log_likelihood(dev, *fit))

    figures = {}
    for learner in least_squares, adm4, search:
        began = time.process_time()
        fit = learner(float(true_decay))
        figures[f"{learner.__name__} cpu"] = time.process_time() - began
        figures[f"{learner.__name__} score"] = log_likelihood(test, *fit)
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
