"""The graph network's passes, compiled. `model.py` is the same network in torch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from yukon_agents.networks.layers import (
    LinkLayer,
    embed,
    embed_backward,
    link,
    link_backward,
    link_layers,
    pick,
    pick_backward,
    transpose,
)
from yukon_agents.networks.matrices import (
    add_rows,
    add_to_rows,
    add_vector,
    aligned_zeros,
    fill_with_zeros,
    scale,
)
from yukon_agents.networks.objective import Objective, Sample, loss_backward
from yukon_agents.networks.passes import CompiledPasses, Inputs, bounds_of
from yukon_agents.networks.perceptron import Perceptron, backward, forward
from yukon_env.compiled import Array, Array3, Matrix, Struct, Vector, helper, kernel, per_row
from yukon_env.encodings.graph import (
    MOVE_CARDS,
    TABLES,
    index_cards,
    link_cards,
    link_roles,
    read_move,
)
from yukon_env.engine import CARDS, Games, Rules

_KIND = MOVE_CARDS  # The column of a move that follows its cards.


class GraphInputs(NamedTuple):
    """`Inputs`, with their types."""

    bounds: Vector[np.int64]
    positions: Array3[np.int16]
    moves: Matrix[np.int8]


@per_row
def _read(game: int, games: Games, out: GraphInputs) -> None:
    """For each card, its rows of the embeddings and then its linked cards."""
    state, note = games.states[game], games.notes[game]
    index_cards(state, note.unseen, out.positions[game])
    link_cards(state, note.unseen, out.positions[game, :, TABLES:])
    for slot in range(note.count):
        move = out.moves[out.bounds[game] + slot]
        move[_KIND] = read_move(state, note.unseen, games.offered[game, slot], move)


class _Weights(Struct):
    embeddings: Matrix[np.float32]
    kinds: Matrix[np.float32]
    layers: Array3[np.float32]
    layer_biases: Matrix[np.float32]


class _Net(Struct):
    """It works on one position at a time, which then stays in the nearest caches."""

    weights: _Weights
    gradients: _Weights
    layers: tuple[LinkLayer, ...]
    scorer: Perceptron
    critic: Perceptron
    links: Matrix[np.int16]  # (cards, links) of that position
    cards: Array3[np.float32]  # (layers + 1, cards, width) before each layer, and after the last
    grad_cards: Matrix[np.float32]


@kernel
def _forward_one(net: _Net, position: Matrix[np.int16], moves: Matrix[np.int8]) -> None:
    embed(position[:, :TABLES], net.weights.embeddings, net.cards[0])
    for card in range(CARDS):
        for slot in range(net.links.shape[1]):
            net.links[card, slot] = position[card, TABLES + slot]
    for layer in range(len(net.layers)):
        fill_with_zeros(net.layers[layer].added)
        add_to_rows(net.layers[layer].added, net.weights.layer_biases[layer])
        link(net.layers[layer], net.links)

    mean, rows, width = net.critic.inputs[0], net.scorer.inputs[: len(moves)], net.cards.shape[2]
    fill_with_zeros(mean)
    add_rows(mean, net.cards[-1])
    scale(mean, 1 / CARDS)
    fill_with_zeros(rows)
    pick(net.cards[-1], moves[:, :MOVE_CARDS], rows)
    for move in range(len(moves)):
        add_vector(rows[move, MOVE_CARDS * width :], mean, width)
        add_vector(rows[move, MOVE_CARDS * width :], net.weights.kinds[moves[move, _KIND]], width)
    forward(net.scorer, len(moves))
    forward(net.critic, 1)


@helper
def _backward_one(net: _Net, position: Array, moves: Array) -> None:
    """Just after `_forward_one`, from the `grad_outputs` of the scorer and the critic."""
    backward(net.scorer, len(moves), True)
    backward(net.critic, 1, True)
    grad_mean, grad_rows, width = (
        net.critic.grad_inputs[0],
        net.scorer.grad_inputs,
        net.cards.shape[2],
    )
    fill_with_zeros(net.grad_cards)
    pick_backward(net.grad_cards, moves[:, :MOVE_CARDS], grad_rows)
    for move in range(len(moves)):
        add_vector(grad_mean, grad_rows[move, MOVE_CARDS * width :], width)
        add_vector(
            net.gradients.kinds[moves[move, _KIND]], grad_rows[move, MOVE_CARDS * width :], width
        )
    scale(grad_mean, 1 / CARDS)
    add_to_rows(net.grad_cards, grad_mean)

    for layer in range(len(net.layers) - 1, -1, -1):
        link_backward(net.layers[layer], net.links, net.grad_cards)
        add_rows(net.gradients.layer_biases[layer], net.layers[layer].added)
    embed_backward(position[:, :TABLES], net.grad_cards, net.gradients.embeddings)


@kernel
def _forward(
    net: _Net, inputs: GraphInputs, scores: Vector[np.float32], values: Vector[np.float32]
) -> None:
    for index in range(len(values)):
        start, stop = inputs.bounds[index], inputs.bounds[index + 1]
        _forward_one(net, inputs.positions[index], inputs.moves[start:stop])
        for move in range(start, stop):
            scores[move] = net.scorer.outputs[move - start, 0]
        values[index] = net.critic.outputs[0, 0]


@kernel
def _backward(
    net: _Net,
    inputs: GraphInputs,
    samples: Vector[Sample],
    picks: Vector[np.int64],
    objective: Objective,
    figures: Vector[np.float64],
) -> None:
    for index in picks:
        moves = inputs.moves[inputs.bounds[index] : inputs.bounds[index + 1]]
        _forward_one(net, inputs.positions[index], moves)
        scores, value = net.scorer.outputs[: len(moves), 0], np.float64(net.critic.outputs[0, 0])
        grad_scores = net.scorer.grad_outputs[: len(moves), 0]
        grad_value = loss_backward(objective, samples[index], scores, value, grad_scores, figures)
        net.critic.grad_outputs[0, 0] = grad_value
        _backward_one(net, inputs.positions[index], moves)


class GraphPasses(CompiledPasses):
    """The weights come in the order of `shapes_of`."""

    def __init__(self, shapes: Sequence[tuple[int, ...]], rules: Rules) -> None:
        super().__init__(shapes, rules)
        roles = link_roles(rules)
        weights, gradients = _Weights(*self.weights[:4]), _Weights(*self.gradients[:4])
        layers, width = weights.layer_biases.shape
        cards = aligned_zeros(layers + 1, CARDS, width)
        self._net = _Net(
            weights,
            gradients,
            link_layers(roles, weights.layers, gradients.layers, cards),
            Perceptron.on(self.weights[4:8], self.gradients[4:8], rules.max_moves),
            Perceptron.on(self.weights[8:], self.gradients[8:], 1),
            np.zeros((CARDS, len(roles)), np.int16),
            cards,
            aligned_zeros(CARDS, width),
        )

    def read(self, games: Games) -> Inputs:
        bounds, columns = bounds_of(games), TABLES + self._net.links.shape[1]
        positions = np.empty((games.size, CARDS, columns), np.int16)
        inputs = Inputs(bounds, positions, np.empty((bounds[-1], _KIND + 1), np.int8))
        _read(games.size, games, GraphInputs(*inputs))
        return inputs

    def forward(self, inputs: Inputs) -> tuple[Array, Array]:
        scores, values = inputs.empty_outputs()
        _forward(self._net, GraphInputs(*inputs), scores, values)
        return scores, values

    def _add_gradients(
        self, inputs: Inputs, samples: Array, picks: Array, objective: Objective, figures: Array
    ) -> None:
        net = self._net
        transpose(*net.layers, *net.scorer.layers, *net.critic.layers)
        _backward(net, GraphInputs(*inputs), samples, picks, objective, figures)
