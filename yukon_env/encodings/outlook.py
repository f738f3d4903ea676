"""A position in a few counts, none of which depends on where the unseen cards lie."""

from typing import Any

import numpy as np

from yukon_env.compiled import bit_count, helper, inline, lowest_bit
from yukon_env.engine import (
    ACES,
    CHILDREN,
    COLUMNS,
    DECK,
    GROUND,
    KINGS,
    PARENTS,
    TO_EMPTY,
    State,
    has,
    is_next_home,
    lies_on_a_fit,
    lower_of_suit,
    relaxation,
    turns_a_card,
)

# Each count with its usual size. docs/features.md defines them.
OUTLOOK_SIZES = {
    "face_down": 8,
    "columns_with_face_down": 4,
    "empty_columns": 1,
    "home": 16,
    "misfits": 8,
    "misfits_over_face_down": 8,
    "fewest_misfits_over_face_down": 2,
    "ascending": 4,
    "over_lower_of_suit": 4,
    "under_every_parent": 2,
    "buried_kings": 2,
    "useful_tops": 2,
    "dead_tops": 2,
    "misfit_moves": 2,
    "turning_moves": 1,
    "home_moves": 1,
    "unseen_with_a_move": 2,
    "unseen_that_take_a_misfit": 4,
    "lifted_in_two": 4,
    "turns_in_two": 2,
    "turns_in_four": 2,
    "rounds_to_a_turn": 4,
    "reach_lifted": 8,
    "reach_homed": 8,
    "reach_turns": 2,
    "reach_empties": 1,
    "hopeless": 1,
    "hopeless_cards": 8,
}
OUTLOOK = np.dtype([(name, np.int8) for name in OUTLOOK_SIZES])
_MANY = 8
_LARGEST = np.iinfo(np.int8).max


@inline
def _count_columns(state: State, unseen: int, out: Any) -> int:
    """Returns the set of misfits."""
    misfits, fewest = 0, _MANY
    for column in range(COLUMNS):
        card, above, in_column = state.top[column], 0, 0
        while has(state.face_up & ~unseen, card):
            if lies_on_a_fit(state, card):
                out.ascending += state.below[card] == card - 1
            else:
                misfits |= 1 << card
                in_column += 1
                parents = PARENTS[state.rules, card]
                out.under_every_parent += parents != 0 and parents & ~(above | state.home) == 0
            above |= 1 << card
            card = state.below[card]
        out.over_lower_of_suit += _over_lower_of_suit(state, column, above, misfits)
        out.empty_columns += state.height[column] == 0
        if state.face_down[column]:
            out.face_down += state.face_down[column]
            out.columns_with_face_down += 1
            out.misfits_over_face_down += in_column
            fewest = min(fewest, in_column)
    out.fewest_misfits_over_face_down = fewest if out.face_down else 0
    out.misfits = bit_count(misfits)
    out.buried_kings = bit_count(misfits & KINGS)
    out.home = bit_count(state.home)
    return misfits


@inline
def _over_lower_of_suit(state: State, column: int, beneath: int, misfits: int) -> int:
    count, card = 0, state.top[column]
    while beneath:
        beneath ^= 1 << card
        count += has(misfits, card) and beneath & lower_of_suit(card) != 0
        card = state.below[card]
    return count


@inline
def _count_moves(state: State, unseen: int, misfits: int, out: Any) -> None:
    playable = (ACES | state.home << 1) & DECK
    for column in range(COLUMNS):
        top = state.top[column]
        if has(unseen, top):
            continue
        fitting = TO_EMPTY[state.rules] if top == GROUND else CHILDREN[state.rules, top]
        playable |= fitting
        goes_home = top != GROUND and is_next_home(state, top)
        out.home_moves += goes_home
        out.turning_moves += goes_home and turns_a_card(state, top)
        movers, moves = fitting & misfits, 0
        while movers:
            card = lowest_bit(movers)
            movers &= movers - 1
            if state.pile[card] != column:
                moves += 1
                out.turning_moves += turns_a_card(state, card)
        out.misfit_moves = min(out.misfit_moves + moves, _LARGEST)
        out.useful_tops += moves > 0
        out.dead_tops += not (moves or goes_home or fitting & unseen)
    out.unseen_with_a_move = bit_count(playable & unseen)
    while unseen:
        out.unseen_that_take_a_misfit += CHILDREN[state.rules, lowest_bit(unseen)] & misfits != 0
        unseen &= unseen - 1


@inline
def _count_reach(state: State, unseen: int, out: Any) -> None:
    face_down = DECK & ~(state.face_up | state.home)
    now, rounds = relaxation.start(state, unseen), 0
    out.rounds_to_a_turn = _MANY if face_down else 0
    while True:
        wider = relaxation.widen(state, unseen, now)
        rounds += 1
        turns = bit_count(wider.uncovered & face_down)
        if turns:
            out.rounds_to_a_turn = min(out.rounds_to_a_turn, rounds)
        if rounds <= 2:
            out.lifted_in_two, out.turns_in_two = bit_count(wider.lifted), turns
        if rounds <= 4:
            out.turns_in_four = turns
        if relaxation.is_settled(now, wider):
            break
        now = wider
    out.reach_lifted = bit_count(now.lifted)
    out.reach_homed = bit_count(now.homed & ~state.home)
    out.reach_turns = turns
    out.reach_empties = has(now.uncovered, GROUND)
    best = relaxation.best_case(state, unseen, now)
    out.hopeless = best.homed != DECK
    out.hopeless_cards = bit_count(DECK & ~(best.lifted | best.homed))


@helper
def survey(state: State, unseen: int, out: Any) -> None:
    """Fill in a zeroed `OUTLOOK` record. A card that a trial move has turned is still `unseen`."""
    misfits = _count_columns(state, unseen, out)
    _count_moves(state, unseen, misfits, out)
    _count_reach(state, unseen, out)
