"""A stack of linear layers with ReLUs, as checkpoints hold it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from yukon_agents.storage.checkpoint import Arrays
from yukon_env.compiled import Array
from yukon_env.errors import InputError

if TYPE_CHECKING:
    from torch import nn

Layer = tuple[Array, Array]  # an (inputs, outputs) matrix, and a bias


def checked_layers(weights: Arrays, inputs: int, outputs: int, source: str) -> list[Layer]:
    layers, width = [], inputs
    for index in range(len(weights) // 2):
        weight, bias = (weights.get(f"{index}.{part}", np.empty(0)) for part in ("weight", "bias"))
        if bias.ndim != 1 or weight.shape != (width, len(bias)):
            break
        layers.append((np.array(weight, np.float32, order="C"), bias.astype(np.float32)))
        width = len(bias)
    if 2 * len(layers) != len(weights) or width != outputs:
        raise InputError(f"{source} does not hold the layers of the network that it names")
    return layers


def exported(layers: Sequence["nn.Linear"], input_sizes: Array) -> Arrays:
    """Torch's layers, with the scaling of the inputs folded into the first."""
    weights = {}
    for index, layer in enumerate(layers):
        weights[f"{index}.weight"] = layer.weight.numpy(force=True).T.copy()
        weights[f"{index}.bias"] = layer.bias.numpy(force=True).copy()
    weights["0.weight"] /= input_sizes[:, None]
    return weights


def adopt_into(layers: Sequence["nn.Linear"], weights: Arrays, input_sizes: Array) -> None:
    """The inverse of `exported`."""
    import torch

    if len(weights) != 2 * len(layers):
        raise RuntimeError(f"it has {len(weights) // 2 - 1} hidden layers")
    for index, layer in enumerate(layers):
        weight = weights[f"{index}.weight"].T * (1 if index else input_sizes)
        bias = weights[f"{index}.bias"]
        layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
