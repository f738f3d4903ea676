"""What the training loop needs from an algorithm, and torch state as plain arrays."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, Protocol

import numpy as np
import torch

from yukon_agents.networks import TorchForm
from yukon_agents.storage.checkpoint import Arrays, Checkpoint, prefixed, under
from yukon_env.compiled import Array


class Round(NamedTuple):
    steps: int
    figures: dict[str, float]  # to log
    stop: bool = False  # whether the user's callback ended the run
    logged: Mapping[str, float] = MappingProxyType({})  # by that callback
    wants_a_row: bool = False  # whether it asked for them to be written now


class Learner(Protocol):
    network: str  # the name of its folder in `networks`
    encoding: str
    form: TorchForm

    def start_from(self, init: Checkpoint) -> None: ...

    def begin(self, folder: Path) -> None:
        """Rounds follow. `folder` is for a TensorBoard log of its own."""

    def advance(self, remaining: float, random: np.random.RandomState) -> Round:
        """Play and learn for one round, with this share of the budget `remaining`.

        All chance comes from `random`, which the loop seeds anew each round, so it needs no saving.
        """

    def finish(self) -> None:
        """No more rounds follow."""

    def snapshot(self) -> Arrays:
        """What the next round needs."""

    def restore(self, snapshot: Arrays, steps: int) -> None: ...


def _to_arrays(tensors: dict[str, torch.Tensor]) -> Arrays:
    return {
        k: torch.as_tensor(v).numpy(force=True).copy() for k, v in tensors.items() if v is not None
    }


def _to_tensors(arrays: Arrays) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def _optimised(
    network: torch.nn.Module, optimizer: torch.optim.Optimizer
) -> dict[str, torch.Tensor]:
    """The optimiser's parameters by name, in its own order."""
    names = {
        parameter: name.removeprefix("module.") for name, parameter in network.named_parameters()
    }
    return {names[each]: each for group in optimizer.param_groups for each in group["params"]}


def torch_snapshot(network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> Arrays:
    snapshot = prefixed("network", _to_arrays(network.state_dict()))
    for name, parameter in _optimised(network, optimizer).items():
        snapshot |= prefixed(f"optimizer/{name}", _to_arrays(optimizer.state.get(parameter, {})))
    return snapshot


def torch_restore(
    network: torch.nn.Module, optimizer: torch.optim.Optimizer, snapshot: Arrays
) -> None:
    network.load_state_dict(_to_tensors(under("network", snapshot)))
    state = {
        index: _to_tensors(arrays)
        for index, name in enumerate(_optimised(network, optimizer))
        if (arrays := under(f"optimizer/{name}", snapshot))
    }
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def fields_of(records: Array) -> Arrays:
    """A record array by field name, so that a checkpoint does not depend on the memory layout."""
    return {name: np.ascontiguousarray(records[name]) for name in records.dtype.names or ()}


def restore_fields(records: Array, fields: Arrays) -> None:
    """Fields that an older format lacks keep the values that the settings gave them."""
    for name in set(records.dtype.names or ()) & fields.keys():
        records[name] = fields[name]
