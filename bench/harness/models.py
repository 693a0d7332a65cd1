"""The cost of a prediction, and of the search for the graph."""

from collections.abc import Iterator

from .report import Figure, Table, ratio, repeat
from .rig import Rig, run

BRIEFLY = "-test.benchtime=300ms"
PEER_TARGETS = {"SAHP": 20, "NHP": None, "S2P2": None, "IFTPP": 3, "cached IFTPP": None}


def prediction(rig: Rig) -> Iterator[Table]:
    """From a history to a full prediction, beside EasyTPP's networks."""

    def one_round() -> dict[str, float]:
        ours = rig.go_benchmark("model/families", "^BenchmarkPrediction$/attention/types=(22|256)$", BRIEFLY)
        peers = rig.peer("predict.py").figures() if rig.peers else {}
        return peers | {types: ours[f"Prediction/attention/types={types} ns/op"] / 1000 for types in ("22", "256")}

    found = repeat(rig.rounds, one_round)
    table = Table(["Model", "µs, one at a time", "Batched, in PyTorch", "In ONNX Runtime", "The faster, over nextwhen's time"])
    table.add("nextwhen", Figure(found["22"]), "", "", "")
    table.add("nextwhen, at 256 types", Figure(found["256"]), "", "", ratio(found["256"], found["22"], ("≤", 3)))
    for name, least in PEER_TARGETS.items() if rig.peers else ():
        torch, onnx = found[f"{name} PyTorch"], found.get(f"{name} ONNX")
        slower = ratio(map(min, torch, onnx or torch), found["22"], ("≥", least) if least else None)
        table.add(name, Figure(found[f"{name} single"]), Figure(torch), Figure(onnx) if onnx else "does not export", slower)
    yield table


def ratios(rig: Rig) -> Iterator[Table]:
    """Kernels against the core's peak, `predict` against `markov`, and the search for θ against a fixed mask."""

    def one_round() -> dict[str, float]:
        figures = rig.go_benchmark("internal/model/kernel", "^BenchmarkProduct$", "-test.benchtime=100ms")
        figures |= rig.go_benchmark("model/families", "^BenchmarkBilevel$", "-test.benchtime=1x")
        for family in "attention", "markov":
            figures[family] = run(rig.nextwhen, "predict", rig.model(family), rig.events(3000), keep=False).cpu
        return figures

    found = repeat(rig.rounds, one_round)
    table = Table(["What", "Measured"])
    products = {key: Figure(values, "%", ("≥", 60)) for key, values in found.items() if key.endswith("%peak")}
    for vectors in sorted({key.split("/")[1] for key in products}):
        worst = min((share for key, share in products.items() if f"/{vectors}/" in key), key=lambda share: share.median)
        table.add(f"The worst matrix product of a prediction, against the core's peak, with {vectors}", worst)
    table.add("CPU of `predict` on 300,000 events, against `markov`", ratio(found["attention"], found["markov"], ("≤", 5)))
    table.add("Training with the search for θ, against a fixed mask", Figure(found["Bilevel ×fixed"], "×", ("≤", 1.15)))
    yield table
