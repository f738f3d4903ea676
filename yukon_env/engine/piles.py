"""A position as sets of cards, for questions that are asked of every card at once."""

from typing import NamedTuple

import numpy as np

from yukon_env.compiled import Array, inline
from yukon_env.engine.cards import CARDS, COLUMNS
from yukon_env.engine.rules import PARENTS, SAME_SUIT
from yukon_env.engine.state import GROUND, HOME, State

_PLACES = HOME + 1
PILES_SIZE = 2 * _PLACES + 2

# A card has at most two parents, a first and a second. By card number, each lies one of two fixed
# steps above or below it, so shifts find the parents or the children of a whole set.
# Indexed [code, which parent, above or below].
_STEPS = np.where(SAME_SUIT[:, None, None], [[1, 0], [0, 1]], [[14, 12], [27, 25]])


def _cards_with_a_parent(code: int, step: int) -> int:
    cards = range(max(-step, 0), CARDS - max(step, 0))
    return sum(1 << card for card in cards if PARENTS[code, card] >> card + step & 1)


_STEPPING = np.array(
    [
        [[_cards_with_a_parent(code, up), _cards_with_a_parent(code, -down)] for up, down in steps]
        for code, steps in enumerate(_STEPS.tolist())
    ]
)


@inline
def _children_by(code: int, which: int, parents: int) -> int:
    """The cards whose first parent, or whose second, is in the set."""
    steps, cards = _STEPS[code, which], _STEPPING[code, which]
    return int(parents >> steps[0] & cards[0] | parents << steps[1] & cards[1])


# Indexed [code, card, which parent it is to them].
_CHILDREN_BY = np.fromfunction(
    np.vectorize(lambda code, card, which: _children_by.py_func(code, which, 1 << card)),  # type: ignore[attr-defined]
    (len(PARENTS), CARDS, 2),
    dtype=np.int64,
)


class Piles(NamedTuple):
    """Sets of cards."""

    on: Array  # for each card, those directly on it; GROUND has an entry too
    over: Array  # for each card, those anywhere above it
    free: Array  # those that lie in a pile, and not under their first parent; then their second


@inline
def no_piles(memory: Array) -> Piles:
    """`memory` is `PILES_SIZE` of int64."""
    for index in range(PILES_SIZE):
        memory[index] = 0
    return Piles(memory[:_PLACES], memory[_PLACES : 2 * _PLACES], memory[2 * _PLACES :])


@inline
def add_pile(piles: Piles, state: State, top: int) -> None:
    # Unsigned, or Numba would check each use of it for an index from the end.
    card, above, last, children = np.uint8(top), 0, 0, _CHILDREN_BY[state.rules]
    first = second = 0  # cards that would lie under that parent, if they came next
    free_of_first, free_of_second = piles.free[0], piles.free[1]
    while card < GROUND:
        piles.on[card], piles.over[card] = last, above
        last = 1 << int(card)
        free_of_first, free_of_second = (
            free_of_first | last & ~first,
            free_of_second | last & ~second,
        )
        first, second = first | children[card, 0], second | children[card, 1]
        above, card = above | last, np.uint8(state.below[card])
    piles.on[card] |= last
    piles.free[0], piles.free[1] = free_of_first, free_of_second


@inline
def piles_of(state: State, memory: Array) -> Piles:
    piles = no_piles(memory)
    for column in range(COLUMNS):
        add_pile(piles, state, state.top[column])
    return piles


@inline
def children_of(state: State, cards: int) -> int:
    return _children_by(state.rules, 0, cards) | _children_by(state.rules, 1, cards)


@inline
def landing_on(state: State, piles: Piles, cards: int) -> int:
    """The cards with a parent in the set that does not lie above them."""
    first, second = _children_by(state.rules, 0, cards), _children_by(state.rules, 1, cards)
    return int(first & piles.free[0] | second & piles.free[1])


@inline
def parents_of(state: State, cards: int) -> int:
    parents = 0
    for which in range(2):
        steps, stepping = _STEPS[state.rules, which], _STEPPING[state.rules, which]
        parents |= (cards & stepping[0]) << steps[0] | (cards & stepping[1]) >> steps[1]
    return parents
