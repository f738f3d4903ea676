"""What the training loop needs from an algorithm, and torch state as plain arrays."""

from typing import Protocol

import numpy as np
import torch

from yukon_agents.storage.checkpoint import Arrays, prefixed, under
from yukon_env.compiled.jit import Array


class Learner(Protocol):
    def advance(self, learning_rate: float) -> tuple[int, dict[str, float]]:
        """Play and learn for one round. Returns the steps taken, and figures to log.

        The loop seeds torch and NumPy before each round, so their streams need no saving.
        """

    def playing_weights(self) -> Arrays:
        """What a player needs."""

    def snapshot(self) -> Arrays:
        """What the next round needs."""

    def restore(self, snapshot: Arrays) -> None: ...


def _to_arrays(tensors: dict[str, torch.Tensor]) -> Arrays:
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}


def _to_tensors(arrays: Arrays) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def torch_snapshot(network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> Arrays:
    snapshot = prefixed("network", _to_arrays(network.state_dict()))
    for name, parameter in network.named_parameters():
        snapshot |= prefixed(f"optimizer/{name}", _to_arrays(optimizer.state.get(parameter, {})))
    return snapshot


def torch_restore(
    network: torch.nn.Module, optimizer: torch.optim.Optimizer, snapshot: Arrays
) -> None:
    network.load_state_dict(_to_tensors(under("network", snapshot)))
    state = {
        index: _to_tensors(under(f"optimizer/{name}", snapshot))
        for index, (name, _) in enumerate(network.named_parameters())
    }
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def fields_of(records: Array) -> Arrays:
    """A record array by field name, so that a checkpoint does not depend on the memory layout."""
    return {name: np.ascontiguousarray(records[name]) for name in records.dtype.names or ()}


def restore_fields(records: Array, fields: Arrays) -> None:
    for name in records.dtype.names or ():
        records[name] = fields[name]
