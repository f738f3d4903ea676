"""The hybrid network for one position, forwards and backwards. `model.py` is the same in torch."""

import numpy as np

from yukon_agents.networks import perceptron
from yukon_agents.networks.layers import (
    LinkLayer,
    embed,
    embed_backward,
    link,
    link_backward,
    pick,
    pick_backward,
)
from yukon_agents.networks.matrices import (
    add_product,
    add_rows,
    add_to_rows,
    add_transposed_product,
    add_vector,
    fill_with_zeros,
    relu,
    relu_backward,
    scale,
)
from yukon_agents.networks.perceptron import Perceptron
from yukon_env.compiled import Array, Array3, Array4, Matrix, Struct, helper, inline, kernel
from yukon_env.encodings import FEATURE_SIZES, OUTLOOK_SIZES
from yukon_env.encodings.hybrid import COUNTS, FEATURES, GROUPS, MOVE_CARDS, PILES, PositionRow

# Sums are scaled by this, so that they are about as large as their terms.
SUM_SCALE = 0.25
FEATURE_SCALES = 1 / FEATURE_SIZES
COUNT_SCALES = 1 / np.array(list(OUTLOOK_SIZES.values()), np.float32)
# The critic's outputs.
WIN, OTHER = range(2)


class Weights(Struct):
    """Matrices are (inputs, outputs). Where there are two, one is for piles and one for suits."""

    embeddings: Matrix[np.float32]
    links: Array3[np.float32]  # (layers, roles * width, width)
    groups: Array4[np.float32]  # (layers, 2, width, width)
    biases: Matrix[np.float32]  # (layers, width)
    group_embeddings: Matrix[np.float32]
    summaries: Array3[np.float32]  # (2, width, 2 * width)


class Memory(Struct):
    """Of one pass. It holds the values, or else the gradients of the loss at them."""

    cards: Array3[
        np.float32
    ]  # (layers + 1, cards + 1, width) before each layer, and after the last
    sums: Array3[np.float32]  # (layers + 1, groups, width) of those
    messages: Matrix[np.float32]  # (groups, width) from each group to its cards
    summaries: Matrix[np.float32]  # (groups, 2 * width)


class Net(Struct):
    weights: Weights
    values: Memory
    layers: tuple[LinkLayer, ...]
    critic: Perceptron
    scorer: Perceptron


class Gradients(Struct):
    """What only a backward pass needs."""

    weights: Weights
    grad_values: Memory
    transposed: Weights


@helper
def _pool(cards: Array, position: PositionRow, sums: Array) -> None:
    """Sum the cards by pile and by suit."""
    fill_with_zeros(sums)
    for row in range(position.rows[0]):
        for kind in range(2):
            add_vector(sums[np.uint8(position.groups[row, kind])], cards[row], cards.shape[1])


@helper
def _spread(groups: Array, position: PositionRow, cards: Array) -> None:
    """Add to each card the vectors of its pile and its suit."""
    for row in range(position.rows[0]):
        for kind in range(2):
            add_vector(cards[row], groups[np.uint8(position.groups[row, kind])], cards.shape[1])


@helper
def _add_group_products(groups: Array, matrices: Array, total: Array) -> None:
    add_product(groups[:PILES], matrices[0], total[:PILES])
    add_product(groups[PILES:], matrices[1], total[PILES:])


@helper
def _back_to_cards(
    sums: Array, grad_total: Array, transposed: Array, gradients: Array, grad_sums: Array
) -> None:
    """Backwards through `_add_group_products`, and the scaling of its `sums`."""
    add_transposed_product(sums[:PILES], grad_total[:PILES], gradients[0])
    add_transposed_product(sums[PILES:], grad_total[PILES:], gradients[1])
    fill_with_zeros(grad_sums)
    _add_group_products(grad_total, transposed, grad_sums)
    scale(grad_sums, SUM_SCALE)


@helper
def _cards_forward(net: Net, position: PositionRow) -> None:
    weights, values, rows = net.weights, net.values, position.rows[0]
    embed(position.indexes, weights.embeddings, values.cards[0, :rows])
    relu(values.cards[0, :rows])
    for layer in range(len(values.cards)):
        _pool(values.cards[layer], position, values.sums[layer])
        scale(values.sums[layer], SUM_SCALE)
        if layer == len(net.layers) or not rows:
            continue
        fill_with_zeros(values.messages)
        add_to_rows(values.messages[:PILES], weights.biases[layer])
        _add_group_products(values.sums[layer], weights.groups[layer], values.messages)
        added = net.layers[layer].added[:rows]
        fill_with_zeros(added)
        _spread(values.messages, position, added)
        link(net.layers[layer], position.links[:rows])


@helper
def _cards_backward(net: Net, into: Gradients, position: PositionRow) -> None:
    """From the gradients at the last layer's cards, which lie in `grad_values.cards[0]`."""
    gradients, grad_values, values = into.weights, into.grad_values, net.values
    rows, grad_cards = position.rows[0], grad_values.cards[0]
    for layer in range(len(net.layers) - 1, -1, -1):
        link_backward(net.layers[layer], position.links[:rows], grad_cards)
        _pool(net.layers[layer].added, position, grad_values.messages)
        add_rows(gradients.biases[layer], grad_values.messages[:PILES])
        matrices = into.transposed.groups[layer], gradients.groups[layer]
        _back_to_cards(values.sums[layer], grad_values.messages, *matrices, grad_values.sums[0])
        _spread(grad_values.sums[0], position, grad_cards)
    relu_backward(grad_cards[:rows], values.cards[0, :rows], grad_cards[:rows])
    embed_backward(position.indexes, grad_cards[:rows], gradients.embeddings)


@helper
def _critic_forward(
    weights: Weights, values: Memory, critic: Perceptron, position: PositionRow
) -> None:
    summaries, totals, width = values.summaries, critic.inputs[0], values.summaries.shape[1]
    fill_with_zeros(summaries)
    for group in range(GROUPS):
        add_vector(summaries[group], weights.group_embeddings[position.group_indexes[group]], width)
    _add_group_products(values.sums[-1], weights.summaries, summaries)
    relu(summaries)
    fill_with_zeros(totals)
    add_rows(totals[:width], summaries[:PILES])
    add_rows(totals[width : 2 * width], summaries[PILES:])
    scale(totals, SUM_SCALE)
    for count in range(COUNTS):
        totals[2 * width + count] = np.float32(position.outlook[count]) * COUNT_SCALES[count]
    perceptron.forward(critic, len(critic.inputs))


@helper
def _critic_backward(
    values: Memory, critic: Perceptron, into: Gradients, position: PositionRow
) -> None:
    gradients, grad_values, transposed = into.weights, into.grad_values, into.transposed
    summaries, totals, width = (
        grad_values.summaries,
        critic.grad_inputs[0],
        values.summaries.shape[1],
    )
    perceptron.backward(critic, len(critic.inputs), True)
    scale(totals, SUM_SCALE)
    fill_with_zeros(summaries)
    add_to_rows(summaries[:PILES], totals[:width])
    add_to_rows(summaries[PILES:], totals[width : 2 * width])
    relu_backward(summaries, values.summaries, summaries)
    for group in range(GROUPS):
        index = position.group_indexes[group]
        add_vector(gradients.group_embeddings[index], summaries[group], width)
    matrices = transposed.summaries, gradients.summaries
    _back_to_cards(values.sums[-1], summaries, *matrices, grad_values.sums[0])
    _spread(grad_values.sums[0], position, grad_values.cards[0])


@helper
def _scorer_forward(cards: Array, scorer: Perceptron, moves: Array) -> None:
    rows, width = scorer.inputs[: len(moves)], cards.shape[1]
    fill_with_zeros(rows)
    pick(cards, moves[:, FEATURES:], rows)
    for move in range(len(moves)):
        numbers, features = moves[move], rows[move, MOVE_CARDS * width :]
        for index in range(FEATURES):
            features[index] = np.float32(numbers[index]) * FEATURE_SCALES[index]
    perceptron.forward(scorer, len(moves))


@kernel
def forward(net: Net, position: PositionRow, moves: Matrix[np.int8]) -> None:
    """`outputs_of` then gives the results, until the next pass."""
    _cards_forward(net, position)
    _critic_forward(net.weights, net.values, net.critic, position)
    net.scorer.outputs[0, 0] = 0
    if len(moves) > 1:  # A lone move needs no score.
        _scorer_forward(net.values.cards[-1], net.scorer, moves)


@inline
def outputs_of(net: Net, moves: Array) -> tuple[Array, Array]:
    """The moves' scores and the critic's outputs."""
    return net.scorer.outputs[: len(moves), 0], net.critic.outputs[0]


@inline
def output_grads(net: Net, moves: Array) -> tuple[Array, Array]:
    """Where `backward` looks for the loss's gradients at the two `outputs_of`."""
    return net.scorer.grad_outputs[: len(moves), 0], net.critic.grad_outputs[0]


@kernel
def backward(net: Net, into: Gradients, position: PositionRow, moves: Matrix[np.int8]) -> None:
    """Add to the gradients, just after `forward`."""
    fill_with_zeros(into.grad_values.cards[0])
    if len(moves) > 1:
        perceptron.backward(net.scorer, len(moves), True)
        pick_backward(into.grad_values.cards[0], moves[:, FEATURES:], net.scorer.grad_inputs)
    _critic_backward(net.values, net.critic, into, position)
    if position.rows[0]:
        _cards_backward(net, into, position)
