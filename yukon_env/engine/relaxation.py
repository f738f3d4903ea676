"""A relaxation of the game: what could happen to each card if no move ever spoiled another.

Here a card that has been uncovered stays available for good. Cards that are home stay there, unless
`Rules.returns_help`, when they too are available. So the relaxation allows every real line of play
that has no needless return. A winnable position has such a win, and so a card that cannot go home
here proves the position lost. The solver prunes with that, and the encodings describe a position
by it.
"""

from typing import NamedTuple

from yukon_env.compiled import helper, inline, lowest_bit
from yukon_env.engine.cards import ACES, COLUMNS, DECK, has
from yukon_env.engine.rules import CHILDREN, PARENTS, RETURNS_HELP, TO_EMPTY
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
        return int(TO_EMPTY[state.rules])
    return 0 if has(unseen, top) else CHILDREN[state.rules, top]


@inline
def _children_of(state: State, cards: int) -> int:
    children = 0
    while cards:
        children |= CHILDREN[state.rules, lowest_bit(cards)]
        cards &= cards - 1
    return children


@inline
def start(state: State, unseen: int) -> Reach:
    uncovered = wanted = 0
    for column in range(COLUMNS):
        uncovered |= 1 << state.top[column]
        wanted |= _takes(state, state.top[column], unseen)
    returning = state.home if RETURNS_HELP[state.rules] else 0
    return Reach(0, uncovered | returning, state.home, wanted | _children_of(state, returning))


@inline
def from_tops(state: State, tops: int, lifted: int) -> Reach:
    """A start at which `lifted` cards are already out of the way. Returns must be of no help."""
    to_empty = TO_EMPTY[state.rules] if has(tops, GROUND) else 0
    return Reach(lifted, tops, state.home, _children_of(state, tops & DECK) | to_empty)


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
    candidates = wanted & (state.face_up | known) & ~(lifted | lifting | unseen | state.home)
    to_empty = TO_EMPTY[state.rules] if has(uncovered, GROUND) else 0
    while candidates:
        card = lowest_bit(candidates)
        candidates &= candidates - 1
        fills = has(to_empty, card) and state.below[card] != GROUND
        if fills or _can_land(state, card, PARENTS[state.rules, card] & known, lifted):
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
def best_case(state: State, unseen: int, closed: Reach) -> Reach:
    """Go on from a closed reach as if every unseen card lay in the best possible place."""
    if not closed.uncovered & unseen:
        return closed
    wanted = closed.wanted | TO_EMPTY[state.rules] | _children_of(state, unseen)
    uncovered = closed.uncovered | unseen | 1 << GROUND
    return close(state, 0, Reach(closed.lifted | unseen, uncovered, closed.homed, wanted))


@inline
def is_settled(reach: Reach, wider: Reach) -> bool:
    return wider.lifted == reach.lifted and wider.homed == reach.homed


@inline
def is_deadlocked(state: State) -> bool:
    """Whether some card can never go home, with every card known."""
    return close(state, 0, start(state, 0)).homed != DECK


@inline
def is_hopeless(state: State, unseen: int) -> bool:
    """Whether the position is lost wherever the `unseen` cards lie."""
    return best_case(state, unseen, close(state, unseen, start(state, unseen))).homed != DECK
