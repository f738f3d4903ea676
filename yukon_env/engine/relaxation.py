"""What could happen to each card if no move ever spoiled another.

In this relaxed game a card that has been uncovered stays available for good. Every real line of
play is also a relaxed one, so a card that cannot go home here cannot go home at all. The solver
prunes with that, and the encodings describe a position by it.
"""

from typing import NamedTuple

from yukon_env.compiled.jit import helper, inline, lowest_bit
from yukon_env.engine.cards import ACES, COLUMNS, DECK, KINGS
from yukon_env.engine.games import CHILDREN, PARENTS
from yukon_env.engine.moves import has
from yukon_env.engine.state import GROUND, State


class Reach(NamedTuple):
    """Sets of cards."""

    lifted: int  # can leave what they lie on
    uncovered: int  # can be the top of a column; includes GROUND if a column can be empty
    homed: int  # can go, or have gone, to a foundation
    wanted: int  # go on something uncovered


@inline
def _takes(state: State, top: int, unseen: int) -> int:
    if top == GROUND:
        return KINGS
    return 0 if has(unseen, top) else CHILDREN[state.game, top]


@inline
def start(state: State, unseen: int) -> Reach:
    uncovered = wanted = 0
    for column in range(COLUMNS):
        uncovered |= 1 << state.top[column]
        wanted |= _takes(state, state.top[column], unseen)
    return Reach(0, uncovered, state.home, wanted)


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


@inline
def widen(state: State, unseen: int, reach: Reach) -> Reach:
    """Allow one more move to every card at once. Unseen cards neither move nor take a card."""
    lifted, uncovered, homed, wanted = reach
    known = uncovered & DECK & ~unseen
    homed |= known & (ACES | homed << 1)
    lifting = homed & ~state.home & ~lifted
    candidates = wanted & (state.face_up | known) & ~(lifted | lifting | unseen)
    while candidates:
        card = lowest_bit(candidates)
        candidates &= candidates - 1
        to_empty = has(uncovered, GROUND) and has(KINGS, card) and state.below[card] != GROUND
        if to_empty or _can_land(state, card, PARENTS[state.game, card] & known, lifted):
            lifting |= 1 << card
    lifted |= lifting
    while lifting:
        below = state.below[lowest_bit(lifting)]
        lifting &= lifting - 1
        uncovered |= 1 << below
        wanted |= _takes(state, below, unseen)
    return Reach(lifted, uncovered, homed, wanted)


@helper
def close(state: State, unseen: int, reach: Reach) -> Reach:
    """Widen until nothing more can happen."""
    while True:
        wider = widen(state, unseen, reach)
        if is_settled(reach, wider):
            return wider
        reach = wider


@helper
def hope(state: State, unseen: int, closed: Reach) -> Reach:
    """Go on from a closed reach as if every unseen card lay in the best possible place."""
    if not closed.uncovered & unseen:
        return closed
    wanted, rest = closed.wanted | KINGS, unseen
    while rest:
        wanted |= CHILDREN[state.game, lowest_bit(rest)]
        rest &= rest - 1
    uncovered = closed.uncovered | unseen | 1 << GROUND
    return close(state, 0, Reach(closed.lifted | unseen, uncovered, closed.homed, wanted))


@inline
def is_settled(reach: Reach, wider: Reach) -> bool:
    return wider.lifted == reach.lifted and wider.homed == reach.homed


@inline
def is_deadlocked(state: State) -> bool:
    """Whether some card can never go home, with every card known."""
    return close(state, 0, start(state, 0)).homed != DECK
