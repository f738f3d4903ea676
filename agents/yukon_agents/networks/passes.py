"""A network's forward and backward passes: all that a round of training needs of it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from yukon_agents.networks.matrices import aligned_zeros
from yukon_agents.networks.objective import FIGURES, Objective, Sample, logsumexp
from yukon_env.compiled import Array, Vector, kernel
from yukon_env.engine import Games, Rules

_ALIGNMENT = 16
Read = TypeVar("Read")


class Inputs(NamedTuple):
    """What a compiled network reads of some positions and their offered moves."""

    bounds: Array  # (positions + 1,) where each position's moves begin
    positions: Array  # (positions, ...)
    moves: Array  # (moves, ...)

    def empty_outputs(self) -> tuple[Array, Array]:
        """Room for a score for each move, and a value for each position."""
        return np.empty(len(self.moves), np.float32), np.empty(len(self.positions), np.float32)


def bounds_of(games: Games) -> Array:
    """Where each game's moves begin in a list of them all, and then its length."""
    bounds = np.zeros(games.size + 1, np.int64)
    games.notes["count"].cumsum(out=bounds[1:])
    return bounds


def _laid_out(shapes: Sequence[tuple[int, ...]]) -> tuple[Array, list[Array]]:
    """One flat array, and a view into it of each shape."""
    sizes = [math.prod(shape) for shape in shapes]
    starts = np.cumsum([0, *(size + -size % _ALIGNMENT for size in sizes)]).tolist()
    flat = aligned_zeros(starts[-1])
    places = zip(starts, sizes, shapes, strict=False)
    return flat, [flat[start : start + size].reshape(shape) for start, size, shape in places]


@kernel
def _draw(
    scores: Vector[np.float32],
    bounds: Vector[np.int64],
    randoms: Vector[np.float64],
    samples: Vector[Sample],
) -> None:
    for game in range(len(samples)):
        own = scores[bounds[game] : bounds[game + 1]]
        normaliser, slot = logsumexp(own), 0
        left = randoms[game] - math.exp(own[0] - normaliser)
        while left >= 0 and slot + 1 < len(own):
            slot += 1
            left -= math.exp(own[slot] - normaliser)
        samples[game].slot, samples[game].log_prob = slot, own[slot] - normaliser


class Passes(ABC, Generic[Read]):
    """For one thread. `Read` is what the network reads of some positions and their moves."""

    @abstractmethod
    def read(self, games: Games) -> Read: ...

    @abstractmethod
    def joined(self, parts: Sequence[Read]) -> Read: ...

    @abstractmethod
    def forward(self, inputs: Read) -> tuple[Array, Array]:
        """A score for each move, and a value for each position."""

    def act(self, games: Games, inputs: Read, randoms: Array, samples: Array) -> None:
        """Draw a move in each position, given a number from 0 to 1 for each.

        It fills in each sample's `slot`, `log_prob` and `value`.
        """
        scores, samples["value"] = self.forward(inputs)
        _draw(scores, bounds_of(games), randoms, samples)

    def values(self, games: Games) -> Array:
        return self.forward(self.read(games))[1]

    @abstractmethod
    def backward(self, inputs: Read, samples: Array, picks: Array, objective: Objective) -> Array:
        """Work out and keep the picked positions' part of the gradient.

        Returns their sums of `objective.FIGURES`.
        """


class CompiledPasses(Passes[Inputs]):
    """A copy of a network's weights, and memory for kernels to work in."""

    def __init__(self, shapes: Sequence[tuple[int, ...]], rules: Rules) -> None:
        self.rules = rules
        self.all_weights, self.weights = _laid_out(shapes)
        self.all_gradients, self.gradients = _laid_out(shapes)

    def load(self, weights: Sequence[Array]) -> None:
        for own, given in zip(self.weights, weights, strict=True):
            own[...] = given

    def joined(self, parts: Sequence[Inputs]) -> Inputs:
        counts = np.concatenate([[0], *(part.bounds[1:] - part.bounds[:-1] for part in parts)])
        _, positions, moves = zip(*parts, strict=True)
        return Inputs(counts.cumsum(), np.concatenate(positions), np.concatenate(moves))

    def backward(self, inputs: Inputs, samples: Array, picks: Array, objective: Objective) -> Array:
        self.all_gradients[:], figures = 0, np.zeros(len(FIGURES))
        self._add_gradients(inputs, samples, picks, objective, figures)
        return figures

    @abstractmethod
    def _add_gradients(
        self, inputs: Inputs, samples: Array, picks: Array, objective: Objective, figures: Array
    ) -> None: ...
