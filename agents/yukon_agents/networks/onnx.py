"""A network as an ONNX model."""

import warnings

import numpy as np
import torch

from yukon_agents.networks.base import Network
from yukon_env import Position
from yukon_env.engine import numbered_states


class _ByPosition(torch.nn.Module):
    """Torch cannot give sizes to the arguments of a `forward(**inputs)`."""

    def __init__(self, module: torch.nn.Module, names: list[str]) -> None:
        super().__init__()
        self.module, self.names = module, names

    def forward(self, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, torch.Tensor]:
        logits, values = self.module(**dict(zip(self.names, inputs, strict=True)))
        return logits, values.flatten()


def onnx_model(network: Network) -> bytes:
    # Torch takes a size of 1 for a constant, so the example has more positions than that.
    positions = [Position(numbered_states(network.rules, [n]), network.rules) for n in range(3)]
    arrays = network.inputs(
        np.array([each.observation() for each in positions]),
        np.array([each.action_mask() for each in positions]),
    )
    inputs = tuple(map(torch.from_numpy, arrays.values()))
    sizes = [tuple({0: torch.export.Dim.DYNAMIC} for _ in inputs)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        module = _ByPosition(network.to_torch(), list(arrays)).eval()
        program = torch.onnx.export(
            torch.export.export(module, (inputs,), dynamic_shapes=sizes),
            input_names=list(arrays),
            output_names=["logits", "values"],
            verbose=False,
        )
    assert program
    content: bytes = program.model_proto.SerializeToString()
    return content
