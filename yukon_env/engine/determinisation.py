"""Positions that look the same, with the unseen cards in other places."""

import numpy as np

from yukon_env.compiled import (
    Array,
    Vector,
    helper,
    inline,
    lowest_bit,
    overwrite,
    per_row,
    shuffle,
    stack_array,
)
from yukon_env.engine.cards import CARDS, COLUMNS, has
from yukon_env.engine.state import HOME, IS_FACE_DOWN, LIES_ON, State

_NAMES = HOME + 1  # All that a card can lie on.


@inline
def _same_names(names: Array) -> Array:
    for card in range(_NAMES):
        names[card] = card
    return names


@helper
def _rename(source: State, cards: int, names: Array, state: State) -> None:
    """Set `state` to `source`, with `names[card]` in the place of each of a set of cards."""
    overwrite(state, source)
    key, face_up, touched = source.key, source.face_up & ~cards, cards
    for above in range(CARDS):
        touched |= has(cards, source.below[above]) << above
    while touched:
        # Unsigned, or Numba would check each use of them for an index from the end.
        card, touched = np.uint8(lowest_bit(touched)), touched & touched - 1
        under = np.uint8(source.below[card])
        name, below = np.uint8(names[card]), np.uint8(names[under])
        state.pile[name], state.depth[name] = source.pile[card], source.depth[card]
        state.below[name], is_up = below, has(source.face_up, int(card))
        face_up |= is_up << int(name)
        key ^= LIES_ON[card, under] ^ LIES_ON[name, below]
        key ^= (IS_FACE_DOWN[card] ^ IS_FACE_DOWN[name]) * (1 - is_up)
    for column in range(COLUMNS):
        state.top[column] = names[np.uint8(source.top[column])]
    state.key, state.face_up = key, face_up


@helper
def exchange(source: State, first: int, second: int, state: State) -> None:
    """Set `state` to `source` with two cards of the columns in each other's places."""
    names = _same_names(stack_array(_NAMES, np.int8))
    names[first], names[second] = second, first
    _rename(source, 1 << first | 1 << second, names, state)


@helper
def redeal(source: State, unseen: int, stream: int, state: State, by_place: bool) -> int:
    """Set `state` to `source` with the `unseen` cards shuffled. Returns the advanced stream.

    `by_place` deals them column by column, so that the result does not depend on where they lay.
    They must then be all the face-down cards.
    """
    spare, names = stack_array(CARDS, np.int8), _same_names(stack_array(_NAMES, np.int8))
    count, rest, firsts = 0, unseen, stack_array(COLUMNS, np.int64)
    for column in range(COLUMNS):
        firsts[column], count = count, count + source.face_down[column]
    count = 0
    while rest:
        spare[count], count, rest = lowest_bit(rest), count + 1, rest & rest - 1
    stream = shuffle(spare[:count], stream)
    rest = unseen
    for index in range(count):
        card, rest = np.uint8(lowest_bit(rest)), rest & rest - 1
        place = firsts[np.uint8(source.pile[card])] + source.depth[card] if by_place else index
        names[card] = spare[np.uint8(count - 1 - place)]
    _rename(source, unseen, names, state)
    return stream


@per_row
def turn_instead(
    index: int,
    states: Vector[State],
    rows: Vector[np.int64],
    unseen: Vector[np.int64],
    cards: Vector[np.int64],
    outcomes: Vector[State],
) -> None:
    """Each listed state has just turned one of its `unseen` cards. Turn another in its place."""
    state = states[rows[index]]
    exchange(state, lowest_bit(unseen[index] & state.face_up), cards[index], outcomes[index])
