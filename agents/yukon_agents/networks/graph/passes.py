"""The graph network's passes, compiled. `model.py` is the same network in torch."""

from collections.abc import Sequence

import numpy as np

from yukon_agents.networks.graph.inputs import (
    KIND,
    OPPOSITE_ROLES,
    ROLES,
    TABLES,
    GraphInputs,
    link_roles,
    read_graph,
)
from yukon_agents.networks.matrices import (
    add_matrices,
    add_product,
    add_rows,
    add_to_rows,
    add_vector,
    aligned_zeros,
    fill_with_zeros,
    relu,
    relu_backward,
)
from yukon_agents.networks.objective import FIGURES, Objective, Sample, loss_backward
from yukon_agents.networks.passes import Inputs, Passes
from yukon_agents.networks.perceptron import Perceptron, backward, forward
from yukon_env.compiled import Array, Array3, Matrix, Struct, Vector, helper, inline, kernel
from yukon_env.encodings import Views
from yukon_env.engine import CARDS, Rules

_OPPOSITE = np.array(OPPOSITE_ROLES)


class _Weights(Struct):
    embeddings: Matrix[np.float32]
    kinds: Matrix[np.float32]
    layers: Array3[np.float32]  # (layers, roles * width, width)
    layer_biases: Matrix[np.float32]


class _Memory(Struct):
    """For one position at a time, which then stays in the nearest caches."""

    roles: Vector[np.int64]  # of each link
    reversed_layers: Array3[
        np.float32
    ]  # like `layers`, from the gradients at a card's links to its own
    cards: Array3[np.float32]  # (layers + 1, cards, width) before each layer, and after the last
    added: Array3[np.float32]  # (layers, cards, width) by each layer
    linked: Matrix[np.float32]  # (cards, roles * width)
    grad_cards: Matrix[np.float32]  # (cards, width)
    grad_added: Matrix[np.float32]


@helper
def _gather(cards: Array, position: Array, roles: Array, linked: Array) -> None:
    """Set each card beside its linked cards, summed by role."""
    width = cards.shape[1]
    fill_with_zeros(linked)
    for link in range(len(roles)):
        start = roles[link] * width
        for card in range(CARDS):
            other = np.uint8(position[card, TABLES + link])
            add_vector(linked[card, start:], cards[other], width)


@helper
def _cards_forward(net: _Weights, memory: _Memory, position: Array) -> None:
    cards, width = memory.cards, memory.cards.shape[2]
    fill_with_zeros(cards[0])
    for table in range(TABLES):
        for card in range(CARDS):
            add_vector(cards[0, card], net.embeddings[np.uint16(position[card, table])], width)
    for layer in range(len(net.layers)):
        added = memory.added[layer]
        _gather(cards[layer], position, memory.roles, memory.linked)
        fill_with_zeros(added)
        add_to_rows(added, net.layer_biases[layer])
        add_product(memory.linked, net.layers[layer], added)
        relu(added)
        add_matrices(cards[layer], added, cards[layer + 1])


@helper
def _cards_backward(gradients: _Weights, memory: _Memory, position: Array) -> None:
    """From `memory.grad_cards`. As links come in opposite pairs, gradients too are gathered."""
    grad_cards, linked, width = memory.grad_cards, memory.linked, memory.grad_cards.shape[1]
    for layer in range(len(gradients.layers) - 1, -1, -1):
        relu_backward(grad_cards, memory.added[layer], memory.grad_added)
        add_rows(gradients.layer_biases[layer], memory.grad_added)
        _gather(memory.grad_added, position, memory.roles, linked)
        for role in range(ROLES):
            start = _OPPOSITE[role] * width
            block = gradients.layers[layer, role * width : (role + 1) * width]
            add_product(memory.cards[layer].T, linked[:, start : start + width], block)
        add_product(linked, memory.reversed_layers[layer], grad_cards)
    for card in range(CARDS):
        for table in range(TABLES):
            add_vector(
                gradients.embeddings[np.uint16(position[card, table])], grad_cards[card], width
            )


@inline
def _scale(vector: Array, factor: float) -> None:
    for unit in range(len(vector)):
        vector[unit] *= np.float32(factor)


@helper
def _heads_forward(
    kinds: Array, cards: Array, scorer: Perceptron, critic: Perceptron, moves: Array
) -> None:
    mean, rows, width = critic.inputs[0], scorer.inputs[: len(moves)], cards.shape[1]
    fill_with_zeros(critic.inputs)
    add_rows(mean, cards)
    _scale(mean, 1 / CARDS)
    fill_with_zeros(rows)
    for move in range(len(moves)):
        for part in range(KIND):
            add_vector(rows[move, part * width :], cards[moves[move, part]], width)
        add_vector(rows[move, KIND * width :], mean, width)
        add_vector(rows[move, KIND * width :], kinds[moves[move, KIND]], width)
    forward(scorer, len(moves))
    forward(critic, len(critic.inputs))


@helper
def _heads_backward(
    grad_kinds: Array, grad_cards: Array, scorer: Perceptron, critic: Perceptron, moves: Array
) -> None:
    backward(scorer, len(moves), True)
    backward(critic, len(critic.inputs), True)
    mean, rows, width = critic.grad_inputs[0], scorer.grad_inputs, grad_cards.shape[1]
    fill_with_zeros(grad_cards)
    for move in range(len(moves)):
        for part in range(KIND):
            add_vector(grad_cards[moves[move, part]], rows[move, part * width :], width)
        add_vector(mean, rows[move, KIND * width :], width)
        add_vector(grad_kinds[moves[move, KIND]], rows[move, KIND * width :], width)
    _scale(mean, 1 / CARDS)
    add_to_rows(grad_cards, mean)


@kernel
def _forward(
    net: _Weights,
    memory: _Memory,
    scorer: Perceptron,
    critic: Perceptron,
    inputs: GraphInputs,
    scores: Vector[np.float32],
    values: Vector[np.float32],
) -> None:
    for index in range(len(values)):
        start, stop = inputs.bounds[index], inputs.bounds[index + 1]
        _cards_forward(net, memory, inputs.positions[index])
        _heads_forward(net.kinds, memory.cards[-1], scorer, critic, inputs.moves[start:stop])
        for move in range(start, stop):
            scores[move] = scorer.outputs[move - start, 0]
        values[index] = critic.outputs[0, 0]


@kernel
def _backward(
    net: _Weights,
    memory: _Memory,
    scorer: Perceptron,
    critic: Perceptron,
    gradients: _Weights,
    inputs: GraphInputs,
    samples: Vector[Sample],
    picks: Vector[np.int64],
    objective: Objective,
    figures: Vector[np.float64],
) -> None:
    for index in picks:
        moves = inputs.moves[inputs.bounds[index] : inputs.bounds[index + 1]]
        _cards_forward(net, memory, inputs.positions[index])
        _heads_forward(net.kinds, memory.cards[-1], scorer, critic, moves)
        scores, grad_scores = (
            scorer.outputs[: len(moves), 0],
            scorer.grad_outputs[: len(moves), 0],
        )
        value = np.float64(critic.outputs[0, 0])
        grad_value = loss_backward(objective, samples[index], scores, value, grad_scores, figures)
        critic.grad_outputs[0, 0] = grad_value
        _heads_backward(gradients.kinds, memory.grad_cards, scorer, critic, moves)
        _cards_backward(gradients, memory, inputs.positions[index])


class GraphPasses(Passes):
    """The weights come in the order of `shapes_of`."""

    def __init__(self, shapes: Sequence[tuple[int, ...]], rules: Rules) -> None:
        super().__init__(shapes)
        self._rules = rules
        net, self._gradients = _Weights(*self.weights[:4]), _Weights(*self.gradients[:4])
        layers, _, width = net.layers.shape
        memory = _Memory(
            np.array(link_roles(rules)),
            aligned_zeros(*net.layers.shape),
            aligned_zeros(layers + 1, CARDS, width),
            aligned_zeros(layers, CARDS, width),
            aligned_zeros(CARDS, ROLES * width),
            aligned_zeros(CARDS, width),
            aligned_zeros(CARDS, width),
        )
        scorer = Perceptron.on(self.weights[4:8], self.gradients[4:8], rules.max_moves)
        critic = Perceptron.on(self.weights[8:], self.gradients[8:], 1)
        self._parts = net, memory, scorer, critic

    def read(self, views: Views) -> Inputs:
        return read_graph(self._rules, views)

    def forward(self, inputs: Inputs) -> tuple[Array, Array]:
        scores, values = (
            np.empty(len(rows), np.float32) for rows in (inputs.moves, inputs.positions)
        )
        _forward(*self._parts, GraphInputs(*inputs), scores, values)
        return scores, values

    def backward(self, inputs: Inputs, samples: Array, picks: Array, objective: Objective) -> Array:
        net, memory, scorer, critic = self._parts
        layers, _, width = net.layers.shape
        blocks = net.layers.reshape(layers, ROLES, width, width)[:, _OPPOSITE]
        memory.reversed_layers.reshape(blocks.shape)[:] = blocks.swapaxes(2, 3)
        scorer.transpose()
        critic.transpose()
        figures = np.zeros(len(FIGURES))
        _backward(
            *self._parts, self._gradients, GraphInputs(*inputs), samples, picks, objective, figures
        )
        return figures
