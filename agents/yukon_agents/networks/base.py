"""What every network offers, in its compiled form and in its torch form."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, runtime_checkable
from weakref import WeakKeyDictionary

import numpy as np

from yukon_agents.networks.passes import Passes
from yukon_agents.storage.checkpoint import Arrays, Checkpoint
from yukon_agents.storage.parts import UserCode
from yukon_env.compiled import Array
from yukon_env.encodings import Views, read_views
from yukon_env.engine import ACTIONS, Rules
from yukon_env.errors import InputError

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


@runtime_checkable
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

    algorithm: ClassVar[str]  # the learner that trains it
    encoding: str  # of its inputs
    settings: ClassVar[
        Mapping[str, object]
    ] = {}  # for training it, where the usual ones do not suit

    def __init__(self, checkpoint: Checkpoint, rules: Rules, user_code: UserCode) -> None:
        self.rules = rules

    @staticmethod
    @abstractmethod
    def torch_form() -> type[Any]:
        """The class of its `TorchForm`. Import it here, so that playing needs no torch."""

    @abstractmethod
    def evaluate(self, views: Views) -> tuple[Array, Array]:
        """A logit for each entry of `views.offered`, -inf for padding, and each game's value."""

    def choose(self, views: Views) -> Array:
        """The likeliest action in each game."""
        actions: Array = views.offered[
            np.arange(len(views.offered)), self.evaluate(views)[0].argmax(1)
        ]
        return actions

    def predict(self, observations: Array, masks: Array) -> Prediction:
        """Move probabilities and values, for one game or a batch.

        Args:
            observations: Shape (163,) or (games, 163).
            masks: Shape (417,) or (games, 417).
        """
        views = read_views(self.rules, observations, masks)
        (scores, values), in_use = self.evaluate(views), views.in_use()
        probabilities = np.zeros((len(scores), ACTIONS), np.float32)
        probabilities[in_use.nonzero()[0], views.offered[in_use]] = softmax(scores)[in_use]
        if np.ndim(observations) == 1:
            return Prediction(probabilities[0], values[0])
        return Prediction(probabilities, values)


def by_slot(in_use: Array, values: Array, padding: float = -np.inf) -> Array:
    """Spread a value for each offered move over the shape of `Views.offered`."""
    table = np.full(in_use.shape, padding, np.float32)
    table[in_use] = values
    return table


class _Thread(threading.local):
    def __init__(self) -> None:
        self.passes = WeakKeyDictionary[Network, Passes]()


_THREAD = _Thread()


class CompiledNetwork(Network):
    """One that plays through the same `Passes` that it trains with."""

    _new_passes: ClassVar[type[Passes]]
    _weights: list[Array]  # in the order of those passes

    def passes(self) -> Any:
        """Passes hold working memory, so each thread that uses the network has its own."""
        if self not in _THREAD.passes:
            passes = self._new_passes([weight.shape for weight in self._weights], self.rules)
            passes.load(self._weights)
            _THREAD.passes[self] = passes
        return _THREAD.passes[self]

    def evaluate(self, views: Views) -> tuple[Array, Array]:
        passes = self.passes()
        scores, values = passes.forward(passes.read(views))
        return by_slot(views.in_use(), scores), values


def sized_weights(weights: Arrays, shapes_of: Callable[[int, int], Shapes], fault: str) -> Arrays:
    """In the order of `shapes_of(width, layers)`, whose arguments the weights themselves give."""
    *_, layers, width = 0, 0, *weights.get("layers_bias", np.empty(0)).shape
    shapes = shapes_of(width, layers)
    if {name: array.shape for name, array in weights.items()} != shapes:
        raise InputError(fault)
    return {name: weights[name] for name in shapes}
