"""A relaxation of the game: what could happen to each card if no move ever spoiled another.

Here a card that has been uncovered stays available for good. Cards that are home stay there, unless
`Rules.returns_help`, when they too are available. So the relaxation allows every real line of play
that has no needless return. A winnable position has such a win, and so a card that cannot go home
here proves the position lost. The encodings describe a position by it, and `solver/deadlock.py`
prunes with it.
"""

from typing import NamedTuple

import numpy as np

from yukon_env.compiled import helper, inline, lowest_bit, stack_array
from yukon_env.engine.cards import ACES, COLUMNS, DECK, KINGS, has
from yukon_env.engine.piles import PILES_SIZE, Piles, children_of, landing_on, piles_of
from yukon_env.engine.rules import PARENTS, RETURNS_HELP, TO_EMPTY
from yukon_env.engine.state import GROUND, State


class Reach(NamedTuple):
    """Sets of cards."""

    lifted: int  # can leave what they lie on
    uncovered: int  # can be the top of a column; includes GROUND if a column can be empty
    homed: int  # can go, or have gone, to a foundation


@inline
def start(state: State) -> Reach:
    uncovered = state.home if RETURNS_HELP[state.rules] else 0
    for column in range(COLUMNS):
        uncovered |= 1 << state.top[column]
    return Reach(0, uncovered, state.home)


@inline
def _to_empty(state: State, uncovered: int) -> int:
    return TO_EMPTY[state.rules] if has(uncovered, GROUND) else 0


@inline
def wanted(state: State, uncovered: int) -> int:
    """The cards that go on something in the set."""
    return children_of(state, uncovered) | _to_empty(state, uncovered)


@inline
def _has_a_way_off(piles: Piles, card: int, parents: int, lifted: int) -> bool:
    """Whether one of `parents`, which lie above `card`, can be carried off it."""
    between = 0
    while parents:
        between |= piles.over[card] & ~piles.over[lowest_bit(parents)]
        parents &= parents - 1
    return between & lifted != 0


@inline
def widen(state: State, piles: Piles, unseen: int, reach: Reach) -> Reach:
    """Allow one more move to every card at once. Unseen cards neither move nor take a card."""
    lifted, uncovered, homed = reach
    known = uncovered & DECK & ~unseen
    homed |= known & (ACES | homed << 1)
    movable = (state.face_up | known) & ~(unseen | state.home)
    fills = _to_empty(state, uncovered) & ~piles.on[GROUND]
    lifting = homed & ~state.home | movable & (fills | landing_on(state, piles, known))
    under_a_parent = movable & children_of(state, known) & ~(lifted | lifting)
    while under_a_parent:
        card = lowest_bit(under_a_parent)
        under_a_parent &= under_a_parent - 1
        lifting |= _has_a_way_off(piles, card, PARENTS[state.rules, card] & known, lifted) << card
    newly_lifted = lifting & ~lifted
    while newly_lifted:
        uncovered |= 1 << int(state.below[lowest_bit(newly_lifted)])
        newly_lifted &= newly_lifted - 1
    return Reach(lifted | lifting, uncovered, homed)


@inline
def homed_from(available: int) -> int:
    """Each suit's unbroken run from its ace, which adding the aces carries through."""
    return available & (((available & ~KINGS) + ACES) ^ (available & ~KINGS))


@helper
def close(state: State, piles: Piles, unseen: int, reach: Reach) -> Reach:
    """Widen until nothing more can happen."""
    while True:
        homed = homed_from(reach.homed | reach.uncovered & DECK & ~unseen)
        wider = widen(state, piles, unseen, Reach(reach.lifted, reach.uncovered, homed))
        if homed == DECK or is_settled(reach, wider):
            return wider
        reach = wider


@inline
def best_case(state: State, piles: Piles, unseen: int, closed: Reach) -> Reach:
    """Go on from a closed reach as if every unseen card lay in the best possible place."""
    if not closed.uncovered & unseen:
        return closed
    uncovered = closed.uncovered | unseen | 1 << GROUND
    return close(state, piles, 0, Reach(closed.lifted | unseen, uncovered, closed.homed))


@inline
def is_settled(reach: Reach, wider: Reach) -> bool:
    return wider.lifted == reach.lifted and wider.homed == reach.homed


@helper
def is_hopeless(state: State, unseen: int) -> bool:
    """Whether the position is lost wherever the `unseen` cards lie."""
    piles = piles_of(state, stack_array(PILES_SIZE, np.int64))
    return best_case(state, piles, unseen, close(state, piles, unseen, start(state))).homed != DECK
