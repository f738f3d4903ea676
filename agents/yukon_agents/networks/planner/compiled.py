"""The planner's network, compiled: a leaf's chance of being won.

Each card is a sum of embeddings. Cards are summed by pile and by suit, one layer reads each sum,
and one more reads their totals. `model.py` is the same network in torch.
"""

import math
from typing import NamedTuple

import numpy as np

from yukon_agents.networks.hybrid.cards import (
    CARD_EMBEDDINGS,
    INDEXES_A_CARD,
    PILE_EMBEDDINGS,
    PILES,
    SUIT_EMBEDDINGS,
    read_inputs,
)
from yukon_agents.storage.checkpoint import Arrays
from yukon_env.compiled import Array, add_at_least, add_scaled, helper, inline, stack_array
from yukon_env.engine import CARDS, SUIT, State
from yukon_env.errors import InputError

# Fixed, so that the compiler can keep whole layers in registers.
CARD_WIDTH = 32
WIDTH = 64
_SUMS = (PILES + 4) * CARD_WIDTH
_TOTALS = 2 * WIDTH


class ValueNet(NamedTuple):
    card_embeddings: Array
    pile_embeddings: Array
    pile_weight: Array
    suit_embeddings: Array
    suit_weight: Array
    hidden_weight: Array
    hidden_bias: Array
    head_weight: Array  # to the logits of winning, and of the share of cards that get turned
    head_bias: Array


SHAPES = {
    "card_embeddings": (CARD_EMBEDDINGS, CARD_WIDTH),
    "pile_embeddings": (PILE_EMBEDDINGS, WIDTH),
    "pile_weight": (CARD_WIDTH, WIDTH),
    "suit_embeddings": (SUIT_EMBEDDINGS, WIDTH),
    "suit_weight": (CARD_WIDTH, WIDTH),
    "hidden_weight": (_TOTALS, WIDTH),
    "hidden_bias": (WIDTH,),
    "head_weight": (WIDTH, 2),
    "head_bias": (2,),
}


def stored_name(name: str) -> str:
    """What checkpoints call one of the arrays."""
    return name.replace("_embeddings", "_words")


def checked_net(weights: Arrays, source: str) -> ValueNet:
    shapes = {stored_name(name): shape for name, shape in SHAPES.items()}
    if {name: array.shape for name, array in weights.items()} != shapes:
        raise InputError(f"{source} does not hold the layers of a planner's network")
    return ValueNet(*(np.array(weights[name], np.float32, order="C") for name in shapes))


@inline
def _add_layer(inputs: Array, weight: Array, bias: Array, totals: Array) -> None:
    """Add the layer's rectified outputs to `totals`."""
    outputs = stack_array(WIDTH, np.float32)
    outputs[:] = 0
    add_scaled(outputs, bias, 1.0, WIDTH)
    for source in range(len(inputs)):
        add_scaled(outputs, weight[source], inputs[source], WIDTH)
    add_at_least(totals, outputs, 0.0, WIDTH)


@helper
def win_chance(state: State, unseen: int, net: ValueNet, scratch: Array) -> float:
    """Leaves the network's inputs in `scratch[0]`, unless the answer is a certain 0."""
    inputs = scratch[0]
    if not read_inputs(state, unseen, inputs):
        return 0.0
    sums, vector = stack_array(_SUMS, np.float32), stack_array(CARD_WIDTH, np.float32)
    sums[:] = 0
    for card in range(CARDS):
        if inputs.pile_of[card] == PILES:
            continue
        vector[:] = 0
        for table in range(INDEXES_A_CARD):
            add_scaled(vector, net.card_embeddings[inputs.cards[card, table]], 1.0, CARD_WIDTH)
        add_at_least(sums[CARD_WIDTH * inputs.pile_of[card] :], vector, 0.0, CARD_WIDTH)
        add_at_least(sums[CARD_WIDTH * (PILES + SUIT[card]) :], vector, 0.0, CARD_WIDTH)

    totals, hidden = stack_array(_TOTALS, np.float32), stack_array(WIDTH, np.float32)
    totals[:] = hidden[:] = 0
    for group in range(PILES + 4):
        group_sum = sums[CARD_WIDTH * group : CARD_WIDTH * (group + 1)]
        if group < PILES:
            _add_layer(group_sum, net.pile_weight, net.pile_embeddings[inputs.piles[group]], totals)
        else:
            embedding = net.suit_embeddings[inputs.suits[group - PILES]]
            _add_layer(group_sum, net.suit_weight, embedding, totals[WIDTH:])
    _add_layer(totals, net.hidden_weight, net.hidden_bias, hidden)
    logit = float(net.head_bias[0])
    for unit in range(WIDTH):
        logit += hidden[unit] * net.head_weight[unit, 0]
    return 1 / (1 + math.exp(-logit))
