"""Positions that look the same, with the unseen cards in other places."""

import numpy as np

from yukon_env.compiled import Array, helper, shuffle, stack_array
from yukon_env.engine.cards import CARDS, COLUMNS, has
from yukon_env.engine.state import State, clear, lay, lay_home


@helper
def _rename(source: State, names: Array, state: State) -> None:
    """Set `state` to `source`, with `names[card]` in the place of each card of the columns."""
    clear(state, source.rules)
    column_cards = stack_array(CARDS, np.int8)
    for column in range(COLUMNS):
        card = source.top[column]
        for depth in range(source.height[column] - 1, -1, -1):
            column_cards[depth] = names[card]
            card = source.below[card]
        for depth in range(source.height[column]):
            lay(state, column_cards[depth], column, depth >= source.face_down[column])
    for card in range(CARDS):
        if has(source.home, card):
            lay_home(state, card)


@helper
def exchange(source: State, first: int, second: int, state: State) -> None:
    """Set `state` to `source` with two cards of the columns in each other's places."""
    names = stack_array(CARDS, np.int8)
    for card in range(CARDS):
        names[card] = card
    names[first], names[second] = second, first
    _rename(source, names, state)


@helper
def redeal(source: State, unseen: int, stream: int, state: State) -> int:
    """Set `state` to `source` with the `unseen` cards shuffled. Returns the advanced stream."""
    spare, names = stack_array(CARDS, np.int8), stack_array(CARDS, np.int8)
    count = 0
    for card in range(CARDS):
        spare[count] = names[card] = card
        count += has(unseen, card)
    stream = shuffle(spare[:count], stream)
    for card in range(CARDS):
        if has(unseen, card):
            count -= 1
            names[card] = spare[count]
    _rename(source, names, state)
    return stream
