"""A network's answer under PyTorch and, where it exports, under ONNX Runtime."""

import io
import time
from collections.abc import Callable

import onnxruntime
import torch
from easy_tpp.model import S2P2

Tensors = tuple[torch.Tensor, ...]
Answer = Callable[..., Tensors]


class Exported(torch.nn.Module):
    def __init__(self, network: torch.nn.Module, answer: Answer) -> None:
        super().__init__()
        self.network, self.answer = network, answer

    def forward(self, *inputs: torch.Tensor) -> Tensors:
        return self.answer(self.network, *inputs)


def onnx_twin(module: Exported, example: Tensors) -> Answer:
    """Export for any number of rows, and check that the answers agree."""
    model, names = io.BytesIO(), [f"input{i}" for i in range(len(example))]
    torch.onnx.export(module, example, model, input_names=names, dynamic_axes={name: {0: "rows"} for name in names}, dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(model.getvalue(), options)

    def twin(*inputs: torch.Tensor) -> Tensors:
        return tuple(map(torch.from_numpy, session.run(None, {name: x.numpy() for name, x in zip(names, inputs, strict=True)})))

    torch.testing.assert_close(twin(*example), module(*example), rtol=1e-3, atol=1e-4)
    return twin


def runtimes(network: torch.nn.Module, answer: Answer, example: Tensors) -> dict[str, Answer]:
    module = Exported(network, answer).eval()
    if isinstance(network, S2P2):  # ONNX has no complex numbers
        return {"PyTorch": module.forward}
    return {"PyTorch": module.forward, "ONNX": onnx_twin(module, example)}


@torch.inference_mode()
def microseconds(answer: Answer, example: Tensors) -> float:
    """Return the CPU time for each row of the example."""
    answer(*example)
    began, calls = time.process_time(), 0
    while (spent := time.process_time() - began) < 0.2:
        answer(*example)
        calls += 1
    return 1e6 * spent / (calls * len(example[0]))


@torch.no_grad()
def fastest(network: torch.nn.Module, answer: Answer, example: Tensors) -> Answer:
    return min(runtimes(network, answer, example).values(), key=lambda run: microseconds(run, example))
