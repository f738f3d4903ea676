"""A position in a few counts, none of which depends on where the unseen cards lie."""

from typing import Annotated, Any

import numpy as np

from yukon_env.compiled import (
    bit_count,
    inline,
    kernel,
    lowest_bit,
    stack_array,
)
from yukon_env.engine import (
    ACES,
    CARDS,
    CHILDREN,
    COLUMNS,
    DECK,
    GROUND,
    KINGS,
    PILES_SIZE,
    SUIT,
    TO_EMPTY,
    Piles,
    State,
    children_of,
    face_down_cards,
    has,
    is_next_home,
    landing_on,
    parents_of,
    piles_of,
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
_HIGHER_OF_SUIT = np.array(
    [sum(1 << n for n in range(card + 1, CARDS) if SUIT[n] == SUIT[card]) for card in range(CARDS)]
)


@inline
def _count_cards(state: State, piles: Piles, unseen: int, out: Any) -> int:
    """Returns the set of misfits. The loop has no branch, so that it runs on whole vectors."""
    seen, children = state.face_up & ~unseen, CHILDREN[state.rules]
    fits, ascending, blockers = piles.on[GROUND] & TO_EMPTY[state.rules], 0, 0
    for card in range(CARDS):
        if_seen = seen * has(seen, card)
        fits |= piles.on[card] & children[card] & if_seen
        ascending |= piles.on[card] & 2 << card
        blockers |= piles.over[card] & _HIGHER_OF_SUIT[card] & if_seen
    buried = children_of(state, DECK) & ~landing_on(state, piles, DECK & ~state.home)
    misfits: int = seen & ~fits
    out.ascending = bit_count(ascending & fits & seen)
    out.over_lower_of_suit = bit_count(blockers & misfits)
    out.under_every_parent = bit_count(buried & misfits)
    out.misfits = bit_count(misfits)
    out.buried_kings = bit_count(misfits & KINGS)
    out.home = bit_count(state.home)
    return misfits


@inline
def _count_columns(state: State, piles: Piles, misfits: int, out: Any) -> None:
    fewest, deepest = _MANY, piles.on[GROUND]
    out.empty_columns = COLUMNS - bit_count(deepest)
    deepest &= ~state.face_up
    out.columns_with_face_down = bit_count(deepest)
    out.face_down = bit_count(face_down_cards(state))
    while deepest:
        in_column = bit_count(piles.over[lowest_bit(deepest)] & misfits)
        deepest &= deepest - 1
        out.misfits_over_face_down += in_column
        fewest = min(fewest, in_column)
    out.fewest_misfits_over_face_down = fewest if out.face_down else 0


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
    out.unseen_that_take_a_misfit = bit_count(unseen & parents_of(state, misfits))


@inline
def _count_reach(state: State, piles: Piles, unseen: int, out: Any) -> None:
    face_down = face_down_cards(state)
    now, to_a_turn = relaxation.start(state), _MANY if face_down else 0
    for rounds in range(1, _MANY):
        before, now = now, relaxation.widen(state, piles, unseen, now)
        turns = bit_count(now.uncovered & face_down)
        to_a_turn = min(to_a_turn, rounds if turns else _MANY)
        if rounds <= 2:
            out.lifted_in_two, out.turns_in_two = bit_count(now.lifted), turns
        if rounds <= 4:
            out.turns_in_four = turns
        if relaxation.is_settled(before, now) or (rounds >= 4 and to_a_turn < _MANY):
            break
    if not relaxation.is_settled(before, now):  # No count tells the later rounds apart.
        now = relaxation.close(state, piles, unseen, now)
    out.rounds_to_a_turn = to_a_turn
    out.reach_lifted = bit_count(now.lifted)
    out.reach_homed = bit_count(now.homed & ~state.home)
    out.reach_turns = bit_count(now.uncovered & face_down)
    out.reach_empties = has(now.uncovered, GROUND)
    best = relaxation.best_case(state, piles, unseen, now)
    out.hopeless = best.homed != DECK
    out.hopeless_cards = bit_count(DECK & ~(best.lifted | best.homed))


@kernel
def survey(state: State, unseen: int, out: Annotated[Any, OUTLOOK]) -> None:
    """Fill in a zeroed `OUTLOOK` record. A card that a trial move has turned is still `unseen`."""
    piles = piles_of(state, stack_array(PILES_SIZE, np.int64))
    misfits = _count_cards(state, piles, unseen, out)
    _count_columns(state, piles, misfits, out)
    _count_moves(state, unseen, misfits, out)
    _count_reach(state, piles, unseen, out)
