"""What a policy offers the compiled round of training: its forward and backward passes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from yukon_agents.networks.matrices import aligned_zeros
from yukon_agents.networks.objective import Objective
from yukon_env.compiled import Array
from yukon_env.encodings import Views
from yukon_env.engine import Rules

_ALIGNMENT = 16


class Inputs(NamedTuple):
    """What a network reads of some positions and their offered moves."""

    bounds: Array  # (positions + 1,) where each position's moves begin
    positions: Array  # (positions, ...)
    moves: Array  # (moves, ...)

    @classmethod
    def joined(cls, parts: Sequence["Inputs"]) -> "Inputs":
        counts = np.concatenate([[0], *(part.bounds[1:] - part.bounds[:-1] for part in parts)])
        _, positions, moves = zip(*parts, strict=True)
        return cls(counts.cumsum(), np.concatenate(positions), np.concatenate(moves))

    def empty_outputs(self) -> tuple[Array, Array]:
        """Room for a score for each move, and a value for each position."""
        return np.empty(len(self.moves), np.float32), np.empty(len(self.positions), np.float32)


def _laid_out(shapes: Sequence[tuple[int, ...]]) -> tuple[Array, list[Array]]:
    """One flat array, and a view into it of each shape."""
    sizes = [math.prod(shape) for shape in shapes]
    starts = np.cumsum([0, *(size + -size % _ALIGNMENT for size in sizes)]).tolist()
    flat = aligned_zeros(starts[-1])
    places = zip(starts, sizes, shapes, strict=False)
    return flat, [flat[start : start + size].reshape(shape) for start, size, shape in places]


class Passes(ABC):
    """A copy of a policy's weights, and memory for one thread to work in."""

    def __init__(self, shapes: Sequence[tuple[int, ...]], rules: Rules) -> None:
        self.rules = rules
        self.all_weights, self.weights = _laid_out(shapes)
        self.all_gradients, self.gradients = _laid_out(shapes)

    def load(self, weights: Sequence[Array]) -> None:
        for own, given in zip(self.weights, weights, strict=True):
            own[...] = given

    @abstractmethod
    def read(self, views: Views) -> Inputs: ...

    @abstractmethod
    def forward(self, inputs: Inputs) -> tuple[Array, Array]:
        """A score for each move, and a value for each position."""

    def values(self, views: Views) -> Array:
        return self.forward(self.read(views))[1]

    @abstractmethod
    def backward(self, inputs: Inputs, samples: Array, picks: Array, objective: Objective) -> Array:
        """Add the picked positions' part of the gradient to `gradients`.

        Returns their sums of `objective.FIGURES`.
        """
