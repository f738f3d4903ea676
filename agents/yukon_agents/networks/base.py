"""What every network offers, in its compiled form and in its torch form."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np

from yukon_agents.networks.passes import CompiledPasses
from yukon_agents.storage.checkpoint import Arrays, Checkpoint, under
from yukon_agents.storage.files import PathLike, as_path, replace_file
from yukon_agents.storage.parts import UserCode
from yukon_agents.support.extras import require_extra
from yukon_agents.support.isolation import torch_seeded
from yukon_env import PositionBatch
from yukon_env.compiled import Array
from yukon_env.encodings import ENCODERS, as_inputs, given_games
from yukon_env.engine import ACTIONS, Games, Rules
from yukon_env.errors import InputError

if TYPE_CHECKING:
    from torch import nn

Shapes = dict[str, tuple[int, ...]]


class Prediction(NamedTuple):
    """A network's opinion of one position or of a batch.

    Attributes:
        probabilities: Shape (..., 417). They sum to 1, and are 0 outside the mask.
        values: Shape (...). For a planner's network, the chance of winning. For a policy, the
            discounted return under the reward that it trained on, or NaN if its checkpoint has
            format 1 and so holds no value head.
    """

    probabilities: Array
    values: Array


class TorchForm(Protocol):
    """The `torch.nn.Module` that a learner trains."""

    def export(self) -> Arrays:
        """The weights as a checkpoint holds them, for the compiled form."""

    def adopt(self, arrays: Arrays) -> None:
        """Take over weights that `export` gave."""


def softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Array = weights / weights.sum(axis=1, keepdims=True)
    return shares


class Network(ABC):
    """A trained network, for use as a prior or a value in a search. `load_network` makes one."""

    encoding: str  # of the environment that it trains on
    encoder: str  # of its torch module

    def __init__(self, checkpoint: Checkpoint, rules: Rules, user_code: UserCode) -> None:
        self.rules, self._arrays = rules, checkpoint.arrays

    @staticmethod
    @abstractmethod
    def torch_form() -> type[Any]:
        """The class that trains it. Import it here, so that playing needs no torch."""

    @abstractmethod
    def _module(self) -> "nn.Module":
        """A new torch module with its weights."""

    @abstractmethod
    def evaluate(self, games: Games) -> tuple[Array, Array]:
        """A logit for each entry of `games.offered`, -inf for padding, and each game's value."""

    def choose(self, games: Games) -> Array:
        """The likeliest action in each game."""
        actions: Array = games.offered[np.arange(games.size), self.evaluate(games)[0].argmax(1)]
        return actions

    def predict(
        self, observations: Array | PositionBatch, masks: Array | None = None
    ) -> Prediction:
        """Move probabilities and values, for one game or a batch.

        Args:
            observations: Shape (163,) or (games, 163). Or a `PositionBatch`, with no masks.
            masks: Shape (417,) or (games, 417).
        """
        games, is_lone = given_games(self.rules, observations, masks)
        if not games.size:
            return Prediction(np.empty((0, ACTIONS), np.float32), np.empty(0, np.float32))
        (scores, values), in_use = self.evaluate(games), games.in_use()
        probabilities = np.zeros((len(scores), ACTIONS), np.float32)
        probabilities[in_use.nonzero()[0], games.offered[in_use]] = softmax(scores)[in_use]
        if is_lone:
            return Prediction(probabilities[0], values[0])
        return Prediction(probabilities, values)

    def inputs(
        self, observations: Array | PositionBatch, masks: Array | None = None
    ) -> dict[str, Array]:
        """What `to_torch` and `to_onnx` take: arrays by name, each with one row a position.

        Args:
            observations: Shape (games, 163), or (163,) for a batch of one. Or a `PositionBatch`.
            masks: Shape (games, 417), or (417,).
        """
        games, _ = given_games(self.rules, observations, masks)
        return as_inputs(ENCODERS[self.encoder].read(self.rules, games))

    def to_torch(self) -> "nn.Module":
        """A copy of the network as a plain torch module, in evaluation mode.

        Called with `inputs` as keyword tensors, it gives `(logits, values)`. The logits have shape
        (games, 417), and are very low outside the mask. The values have shape (games,).
        """
        with torch_seeded(0):
            return self._module().eval()

    def to_onnx(self, path: PathLike) -> None:
        """Write `to_torch` as an ONNX model for any batch size. It needs the `onnx` extra.

        Args:
            path: The file. Its inputs are named as in `inputs`, and its outputs are `logits` and
                `values`.
        """
        require_extra("onnxscript", "onnx", "to_onnx")
        from yukon_agents.networks.onnx import onnx_model

        replace_file(as_path("path", path), onnx_model(self))


def by_slot(in_use: Array, values: Array, padding: float = -np.inf) -> Array:
    """Spread a value for each offered move over the shape of `Games.offered`."""
    table = np.full(in_use.shape, padding, np.float32)
    table[in_use] = values
    return table


class _Thread(threading.local):
    def __init__(self) -> None:
        self.passes = WeakKeyDictionary[Network, CompiledPasses]()


_THREAD = _Thread()


class CompiledNetwork(Network):
    """One that plays through the same `Passes` that it trains with."""

    passes_class: ClassVar[type[CompiledPasses]]
    _weights: list[Array]  # in the order of those passes

    def _sizes(self) -> dict[str, Any]:
        layers, width = under("play", self._arrays)["layers_bias"].shape
        return {"width": width, "layers": layers}

    def _module(self) -> "nn.Module":
        form = self.torch_form()
        module: nn.Module = getattr(form, "module_class", form)(**self._sizes())
        module.adopt(self._arrays)  # type: ignore[operator]
        return module

    def passes(self) -> Any:
        """Passes hold working memory, so each thread that uses the network has its own."""
        if self not in _THREAD.passes:
            passes = self.passes_class([weight.shape for weight in self._weights], self.rules)
            passes.load(self._weights)
            _THREAD.passes[self] = passes
        return _THREAD.passes[self]

    def evaluate(self, games: Games) -> tuple[Array, Array]:
        passes = self.passes()
        scores, values = passes.forward(passes.read(games))
        return by_slot(games.in_use(), scores), values


def sized_weights(weights: Arrays, shapes_of: Callable[[int, int], Shapes], fault: str) -> Arrays:
    """In the order of `shapes_of(width, layers)`, whose arguments the weights themselves give."""
    *_, layers, width = 0, 0, *weights.get("layers_bias", np.empty(0)).shape
    shapes = shapes_of(width, layers)
    if {name: array.shape for name, array in weights.items()} != shapes:
        raise InputError(fault)
    return {name: weights[name] for name in shapes}
