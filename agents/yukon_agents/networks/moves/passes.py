"""The move-scoring network's passes, compiled. `model.py` is the same network in torch."""

import math
from collections.abc import Sequence

import numpy as np

from yukon_agents.networks.layers import transpose
from yukon_agents.networks.objective import Objective, Sample, logsumexp, loss_backward
from yukon_agents.networks.passes import CompiledPasses, Inputs, bounds_of
from yukon_agents.networks.perceptron import Perceptron, backward, forward
from yukon_env.compiled import Array, Matrix, Vector, helper, inline, kernel, per_row
from yukon_env.encodings import FEATURE_SIZES, describe_moves
from yukon_env.engine import Games, Rules

_SCORE, _Q_VALUE = range(2)
_SCALES = 1 / FEATURE_SIZES
_FEATURES = len(FEATURE_SIZES)
# Enough positions for long matrix products, and few enough to stay in the nearest cache.
_BLOCK = 16


@per_row
def _read(game: int, games: Games, bounds: Vector[np.int64], features: Matrix[np.int8]) -> None:
    describe_moves(games, game, features[bounds[game] :])


@helper
def _forward_block(net: Perceptron, bounds: Array, moves: Array, picks: Array) -> int:
    """Returns how many rows the picked positions' moves take."""
    rows, features = 0, net.inputs
    for position in picks:
        for move in range(bounds[position], bounds[position + 1]):
            row, numbers = features[rows], moves[move]
            for index in range(_FEATURES):
                row[index] = np.float32(numbers[index]) * _SCALES[index]
            rows += 1
    forward(net, rows)
    return rows


@inline
def _value(outputs: Array, grad_outputs: Array) -> float:
    """The policy's mean of the Q-values. Its gradient at each is left in `grad_outputs`."""
    normaliser, value = logsumexp(outputs[:, _SCORE]), 0.0
    for slot in range(len(outputs)):
        grad_outputs[slot, _Q_VALUE] = math.exp(outputs[slot, _SCORE] - normaliser)
        value += grad_outputs[slot, _Q_VALUE] * outputs[slot, _Q_VALUE]
    return value


@kernel
def _forward(
    net: Perceptron,
    bounds: Vector[np.int64],
    moves: Matrix[np.int8],
    picks: Vector[np.int64],
    scores: Vector[np.float32],
    values: Vector[np.float32],
) -> None:
    outputs = net.outputs
    for first in range(0, len(picks), _BLOCK):
        block = picks[first : first + _BLOCK]
        for row in range(_forward_block(net, bounds, moves, block)):
            scores[bounds[first] + row] = outputs[row, _SCORE]
        for position in block:
            start, stop = bounds[position] - bounds[first], bounds[position + 1] - bounds[first]
            values[position] = _value(outputs[start:stop], net.grad_outputs)


@kernel
def _backward(
    net: Perceptron,
    bounds: Vector[np.int64],
    moves: Matrix[np.int8],
    samples: Vector[Sample],
    picks: Vector[np.int64],
    objective: Objective,
    figures: Vector[np.float64],
) -> None:
    for first in range(0, len(picks), _BLOCK):
        block, start = picks[first : first + _BLOCK], 0
        rows = _forward_block(net, bounds, moves, block)
        for position in block:
            stop = start + bounds[position + 1] - bounds[position]
            outputs, grad_outputs = net.outputs[start:stop], net.grad_outputs[start:stop]
            value, sample = _value(outputs, grad_outputs), samples[position]
            grad_value = loss_backward(
                objective, sample, outputs[:, _SCORE], value, grad_outputs[:, _SCORE], figures
            )
            for slot in range(len(grad_outputs)):
                grad_outputs[slot, _Q_VALUE] *= grad_value
            start = stop
        backward(net, rows, False)


class MovesPasses(CompiledPasses):
    def __init__(self, shapes: Sequence[tuple[int, ...]], rules: Rules) -> None:
        super().__init__(shapes, rules)
        self._net = Perceptron.on(self.weights, self.gradients, _BLOCK * rules.max_moves)

    def read(self, games: Games) -> Inputs:
        bounds = bounds_of(games)
        _read(games.size, games, bounds, features := np.zeros((bounds[-1], _FEATURES), np.int8))
        return Inputs(bounds, np.empty((games.size, 0), np.int8), features)

    def forward(self, inputs: Inputs) -> tuple[Array, Array]:
        scores, values = inputs.empty_outputs()
        _forward(self._net, inputs.bounds, inputs.moves, np.arange(len(values)), scores, values)
        return scores, values

    def _add_gradients(
        self, inputs: Inputs, samples: Array, picks: Array, objective: Objective, figures: Array
    ) -> None:
        transpose(*self._net.layers)
        _backward(self._net, inputs.bounds, inputs.moves, samples, picks, objective, figures)
