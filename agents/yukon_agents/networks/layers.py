"""The layers that `graph` and `hybrid` share, each with its backward pass, for one position.

`cards` has a row for each card. A backward pass adds to the gradients that it is given.
"""

from collections.abc import Sequence

import numpy as np

from yukon_agents.networks.matrices import (
    add_matrices,
    add_product,
    add_transposed_product,
    add_vector,
    aligned_zeros,
    fill_with_zeros,
    relu,
    relu_backward,
)
from yukon_agents.networks.perceptron import Linear
from yukon_env.compiled import Array, Array3, Matrix, Struct, Vector, helper, inline, kernel

# A card reads itself, the cards just beneath and on it, its higher neighbours and its lower ones.
ROLES = 5


@inline
def embed(indexes: Array, table: Array, cards: Array) -> None:
    """Set each card to the sum of its rows of the table."""
    fill_with_zeros(cards)
    for card in range(len(cards)):
        for column in range(indexes.shape[1]):
            add_vector(cards[card], table[np.uint32(indexes[card, column])], cards.shape[1])


@inline
def embed_backward(indexes: Array, grad_cards: Array, grad_table: Array) -> None:
    for card in range(len(grad_cards)):
        for column in range(indexes.shape[1]):
            row = np.uint32(indexes[card, column])
            add_vector(grad_table[row], grad_cards[card], grad_cards.shape[1])


@kernel
def add_embedding_gradients(
    indexes: Matrix[np.int64], grad_cards: Matrix[np.float32], grad_table: Matrix[np.float32]
) -> None:
    """`embed_backward`, for torch."""
    embed_backward(indexes, grad_cards, grad_table)


class LinkLayer(Struct):
    """A residual layer in which each card reads itself and the cards that it is linked to.

    Links of the same role are summed, and each role has a block of `weight` to itself.
    """

    roles: Vector[np.int64]  # of each link; the card itself has role 0
    weight: Matrix[np.float32]  # (ROLES * width, width)
    grad_weight: Matrix[np.float32]
    transposed: Matrix[np.float32]
    inputs: Matrix[np.float32]  # (cards, width); links may also point to rows after those in use
    linked: Matrix[np.float32]  # (cards, ROLES * width)
    added: Matrix[np.float32]  # (cards, width)
    outputs: Matrix[np.float32]


@inline
def _gather(cards: Array, links: Array, roles: Array, linked: Array) -> None:
    """Set each card beside its linked cards, summed by role."""
    width = cards.shape[1]
    fill_with_zeros(linked)
    for card in range(len(links)):
        add_vector(linked[card], cards[card], width)
    for slot in range(links.shape[1]):
        block = np.uint32(roles[slot] * width)
        for card in range(len(links)):
            add_vector(linked[card, block:], cards[np.uint8(links[card, slot])], width)


@inline
def _gather_backward(grad_cards: Array, links: Array, roles: Array, grad_linked: Array) -> None:
    width = grad_cards.shape[1]
    for card in range(len(links)):
        add_vector(grad_cards[card], grad_linked[card], width)
    for slot in range(links.shape[1]):
        block = np.uint32(roles[slot] * width)
        for card in range(len(links)):
            add_vector(grad_cards[np.uint8(links[card, slot])], grad_linked[card, block:], width)


@kernel
def link(layer: LinkLayer, links: Matrix[np.int16]) -> None:
    """`outputs = inputs + relu(added + linked @ weight)`, where the caller has set `added`."""
    count = len(links)
    linked, added = layer.linked[:count], layer.added[:count]
    _gather(layer.inputs, links, layer.roles, linked)
    add_product(linked, layer.weight, added)
    relu(added)
    add_matrices(layer.inputs[:count], added, layer.outputs[:count])


@kernel
def link_backward(
    layer: LinkLayer, links: Matrix[np.int16], grad_cards: Matrix[np.float32]
) -> None:
    """Turn `grad_cards` from the gradient at the outputs into that at the inputs.

    To stay in the cache it reuses the forward pass's memory, so `added` becomes its own gradient.
    """
    linked, added = layer.linked[: len(links)], layer.added[: len(links)]
    relu_backward(grad_cards[: len(links)], added, added)
    add_transposed_product(linked, added, layer.grad_weight)
    fill_with_zeros(linked)
    add_product(added, layer.transposed, linked)
    _gather_backward(grad_cards, links, layer.roles, linked)


@kernel
def add_link_products(
    cards: Array3[np.float32],
    links: Array3[np.int16],
    roles: Vector[np.int64],
    weight: Matrix[np.float32],
    linked: Matrix[np.float32],
    products: Array3[np.float32],
) -> None:
    """For torch: only the `linked @ weight` of `link`, in many positions."""
    for position in range(len(cards)):
        _gather(cards[position], links[position], roles, linked)
        add_product(linked, weight, products[position])


@kernel
def add_link_gradients(
    cards: Array3[np.float32],
    links: Array3[np.int16],
    roles: Vector[np.int64],
    transposed: Matrix[np.float32],
    linked: Matrix[np.float32],
    grad_products: Array3[np.float32],
    grad_cards: Array3[np.float32],
    grad_weight: Matrix[np.float32],
) -> None:
    for position in range(len(cards)):
        _gather(cards[position], links[position], roles, linked)
        add_transposed_product(linked, grad_products[position], grad_weight)
        fill_with_zeros(linked)
        add_product(grad_products[position], transposed, linked)
        _gather_backward(grad_cards[position], links[position], roles, linked)


def link_layers(
    roles: Sequence[int], weights: Array, gradients: Array, cards: Array
) -> tuple[LinkLayer, ...]:
    """A stack of them. `cards` is (layers + 1, cards, width): before each, and after the last."""
    _, count, width = cards.shape
    return tuple(
        LinkLayer(
            np.array(roles, np.int64),
            weight,
            gradient,
            aligned_zeros(width, ROLES * width),
            inputs,
            aligned_zeros(count, ROLES * width),
            aligned_zeros(count, width),
            outputs,
        )
        for weight, gradient, inputs, outputs in zip(
            weights, gradients, cards, cards[1:], strict=False
        )
    )


def transpose(*layers: LinkLayer | Linear) -> None:
    """Call this after the weights change, before a backward pass."""
    for layer in layers:
        layer.transposed[:] = layer.weight.T


@helper
def pick(cards: Array, picks: Array, rows: Array) -> None:
    """Add each move's picked cards to the start of its row, side by side."""
    width = cards.shape[1]
    for move in range(len(picks)):
        for part in range(picks.shape[1]):
            add_vector(rows[move, part * width :], cards[picks[move, part]], width)


@helper
def pick_backward(grad_cards: Array, picks: Array, grad_rows: Array) -> None:
    width = grad_cards.shape[1]
    for move in range(len(picks)):
        for part in range(picks.shape[1]):
            add_vector(grad_cards[picks[move, part]], grad_rows[move, part * width :], width)
