"""A position as sets of cards, for questions that are asked of every card at once."""

from typing import NamedTuple

import numpy as np

from yukon_env.compiled import Array, inline, meeting
from yukon_env.engine.cards import CARDS, COLUMNS
from yukon_env.engine.rules import CHILDREN, PARENTS
from yukon_env.engine.state import GROUND, State

# The cards, GROUND and HOME, rounded up to whole vectors.
_PLACES = 56
PILES_SIZE = 3 * _PLACES
_PARENTS, _CHILDREN = np.pad([PARENTS, CHILDREN], ((0, 0), (0, 0), (0, _PLACES - CARDS)))


class Piles(NamedTuple):
    """For each card, the set of cards that:"""

    on: Array  # lie directly on it; GROUND has an entry too
    over: Array  # lie anywhere above it
    landings: Array  # are its parents, and not above it


@inline
def no_piles(memory: Array) -> Piles:
    """`memory` is `PILES_SIZE` of int64."""
    for index in range(PILES_SIZE):
        memory[index] = 0
    return Piles(memory[:_PLACES], memory[_PLACES : 2 * _PLACES], memory[2 * _PLACES :])


@inline
def add_pile(piles: Piles, state: State, top: int) -> None:
    # Unsigned, or Numba would check each use of it for an index from the end.
    card, above, last, parents = np.uint8(top), 0, 0, _PARENTS[state.rules]
    while card < GROUND:
        piles.on[card], piles.over[card], piles.landings[card] = last, above, parents[card] & ~above
        last = 1 << int(card)
        above, card = above | last, np.uint8(state.below[card])
    piles.on[card] |= last


@inline
def piles_of(state: State, memory: Array) -> Piles:
    piles = no_piles(memory)
    for column in range(COLUMNS):
        add_pile(piles, state, state.top[column])
    return piles


@inline
def whose(sets: Array, cards: int) -> int:
    """The cards whose entry in one table of `Piles` holds any of `cards`."""
    return meeting(sets, cards, _PLACES)


@inline
def children_of(state: State, cards: int) -> int:
    return whose(_PARENTS[state.rules], cards)


@inline
def parents_of(state: State, cards: int) -> int:
    return whose(_CHILDREN[state.rules], cards)
