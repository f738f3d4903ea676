"""The hybrid network's passes over many positions, for play and for PPO."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from yukon_agents.networks.hybrid.layers import (
    OTHER,
    WIN,
    Gradients,
    Memory,
    Net,
    Weights,
    backward,
    forward,
    output_grads,
    outputs_of,
)
from yukon_agents.networks.layers import link_layers, transpose
from yukon_agents.networks.matrices import aligned_zeros
from yukon_agents.networks.objective import Objective, Sample, loss_backward
from yukon_agents.networks.passes import CompiledPasses, Inputs, bounds_of
from yukon_agents.networks.perceptron import Perceptron
from yukon_env.compiled import Array, Matrix, Vector, inline, kernel, per_row
from yukon_env.encodings.hybrid import (
    FEATURES,
    GROUPS,
    LINK_ROLES,
    MOVE_CARDS,
    POSITION,
    PositionRow,
    read_position,
)
from yukon_env.engine import CARDS, Games, Rules

_OWN = len(dataclasses.fields(Weights))
_CRITIC, _SCORER = slice(_OWN, _OWN + 4), slice(_OWN + 4, None)


@per_row
def _read(
    game: int,
    games: Games,
    bounds: Vector[np.int64],
    positions: Vector[PositionRow],
    moves: Matrix[np.int8],
) -> None:
    own = moves[bounds[game] : bounds[game + 1]]
    actions = games.offered[game, : len(own)]
    read_position(games.states[game], games.notes[game].unseen, actions, positions[game], own, own)


def new_moves(count: int) -> Array:
    return np.empty((count, FEATURES + MOVE_CARDS), np.int8)


def records(positions: Array) -> Array:
    """`Inputs.positions`, which holds plain numbers for the sake of torch, as `POSITION`."""
    return positions.view(POSITION)[:, 0]


def _inputs(games: Games, bounds: Array) -> Inputs:
    positions = np.zeros((games.size, POSITION.itemsize // 2), np.int16)
    _read(games.size, games, bounds, records(positions), moves := new_moves(bounds[-1]))
    return Inputs(bounds, positions, moves)


@inline
def sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


@kernel
def _forward(
    net: Net,
    bounds: Vector[np.int64],
    positions: Vector[PositionRow],
    moves: Matrix[np.int8],
    scores: Vector[np.float32],
    values: Vector[np.float32],
) -> None:
    for index in range(len(values)):
        start, stop = bounds[index], bounds[index + 1]
        forward(net, positions[index], moves[start:stop])
        own, outputs = outputs_of(net, moves[start:stop])
        for move in range(start, stop):
            scores[move] = own[move - start]
        values[index] = sigmoid(outputs[WIN]) + outputs[OTHER]


@kernel
def _backward(
    net: Net,
    into: Gradients,
    bounds: Vector[np.int64],
    positions: Vector[PositionRow],
    moves: Matrix[np.int8],
    samples: Vector[Sample],
    picks: Vector[np.int64],
    objective: Objective,
    figures: Vector[np.float64],
) -> None:
    for index in picks:
        own = moves[bounds[index] : bounds[index + 1]]
        forward(net, positions[index], own)
        scores, outputs = outputs_of(net, own)
        grad_scores, grad_outputs = output_grads(net, own)
        probability = sigmoid(outputs[WIN])
        value = probability + outputs[OTHER]
        grad_value = loss_backward(objective, samples[index], scores, value, grad_scores, figures)
        grad_outputs[WIN], grad_outputs[OTHER] = (
            grad_value * probability * (1 - probability),
            grad_value,
        )
        backward(net, into, positions[index], own)


def _memory(layers: int, width: int) -> Memory:
    return Memory(
        aligned_zeros(layers + 1, CARDS + 1, width),
        aligned_zeros(layers + 1, GROUPS, width),
        aligned_zeros(GROUPS, width),
        aligned_zeros(GROUPS, 2 * width),
    )


class HybridPasses(CompiledPasses):
    """The weights come in the order of `shapes_of`."""

    def __init__(self, shapes: Sequence[tuple[int, ...]], rules: Rules) -> None:
        super().__init__(shapes, rules)
        own = Weights(*self.weights[:_OWN])
        layers, width = own.biases.shape
        critic = Perceptron.on(self.weights[_CRITIC], self.gradients[_CRITIC], 1)
        scorer = Perceptron.on(self.weights[_SCORER], self.gradients[_SCORER], rules.max_moves)
        values, gradients = _memory(layers, width), Weights(*self.gradients[:_OWN])
        stack = link_layers(LINK_ROLES, own.links, gradients.links, values.cards)
        self.net = Net(own, values, stack, critic, scorer)
        transposed = dataclasses.replace(
            own,
            groups=aligned_zeros(*own.groups.shape),
            summaries=aligned_zeros(*own.summaries.mT.shape),
        )
        self._into = Gradients(gradients, _memory(0, width), transposed)

    def read(self, games: Games) -> Inputs:
        return _inputs(games, bounds_of(games))

    def forward(self, inputs: Inputs) -> tuple[Array, Array]:
        bounds, positions, moves = inputs
        scores, values = inputs.empty_outputs()
        _forward(self.net, bounds, records(positions), moves, scores, values)
        return scores, values

    def values(self, games: Games) -> Array:
        """No value depends on the moves, so none is described."""
        return self.forward(_inputs(games, np.zeros(games.size + 1, np.int64)))[1]

    def prepare(self) -> Gradients:
        """Call this after the weights change, for the argument of a backward pass."""
        for name in ("groups", "summaries"):
            getattr(self._into.transposed, name)[:] = getattr(self.net.weights, name).mT
        transpose(*self.net.layers, *self.net.critic.layers, *self.net.scorer.layers)
        return self._into

    def _add_gradients(
        self, inputs: Inputs, samples: Array, picks: Array, objective: Objective, figures: Array
    ) -> None:
        arrays = records(inputs.positions), inputs.moves
        _backward(
            self.net, self.prepare(), inputs.bounds, *arrays, samples, picks, objective, figures
        )
