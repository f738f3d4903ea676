"""The `deadlock` rule: the engine's relaxation, with every card known.

A search asks this of many positions that are decided within a few rounds. So it works card by
card, which then costs less than setting up `Piles`.
"""

import numpy as np

from yukon_env.compiled import helper, inline, lowest_bit
from yukon_env.engine import (
    CHILDREN,
    DECK,
    GROUND,
    PARENTS,
    TO_EMPTY,
    State,
    has,
    relaxation,
)

# Indexed [Rules.code, card or GROUND].
_TAKES = np.column_stack([CHILDREN, TO_EMPTY])


@inline
def _can_land(state: State, card: int, parents: int, lifted: int) -> bool:
    """Whether one of `parents` is not on top of `card`, or has a way to get off it."""
    while parents:
        parent = lowest_bit(parents)
        parents &= parents - 1
        if state.pile[parent] != state.pile[card] or state.depth[parent] < state.depth[card]:
            return True
        while parent != card:
            if has(lifted, parent):
                return True
            parent = state.below[parent]
    return False


@helper
def is_deadlocked(state: State) -> bool:
    """Whether some card can never go home."""
    takes, parents = _TAKES[state.rules], PARENTS[state.rules]
    lifted, uncovered, homed = relaxation.start(state)
    wanted, rest = 0, uncovered
    while rest:
        wanted |= takes[lowest_bit(rest)]
        rest &= rest - 1
    while True:
        homed = relaxation.homed_from(homed | uncovered & DECK)
        if homed == DECK:
            return False
        lifting = homed & ~(state.home | lifted)
        rest = wanted & (state.face_up | uncovered) & ~(lifted | homed)
        to_empty = TO_EMPTY[state.rules] if has(uncovered, GROUND) else 0
        while rest:
            card = lowest_bit(rest)
            rest &= rest - 1
            fills = has(to_empty, card) and state.below[card] != GROUND
            if fills or _can_land(state, card, parents[card] & uncovered, lifted):
                lifting |= 1 << card
        if not lifting:
            return True
        lifted |= lifting
        while lifting:
            below = np.uint8(state.below[lowest_bit(lifting)])
            lifting &= lifting - 1
            uncovered, wanted = uncovered | 1 << int(below), wanted | takes[below]
