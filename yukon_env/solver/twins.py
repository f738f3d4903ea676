"""A relaxed game that forgets which of its two parents each card lies on.

A card that lies on a fit is *loose*: it may hop to its other parent and back, which multiplies
the real positions for nothing. Any other card is *stuck*, still on what it was dealt on. Here a
position is only the set of stuck cards and the set of cards that are home. A move lifts a stuck
card to make it loose, or sends a card home, and is allowed unless `arrange` proves that the loose
cards would then have nowhere to lie.

A real move is a hop, which changes nothing here, or one of these moves, whose result has an
arrangement: the real one. So every real win with no return from a foundation is a win here, and a
loss here is a proof. A win here is only a plan, until `follow` has found the hops that it needs.
"""

from typing import Any

import numpy as np

from yukon_env.compiled import (
    Array,
    helper,
    inline,
    lowest_bit,
    overwrite,
    stack_array,
    stack_copy,
)
from yukon_env.engine import (
    CARDS,
    COLUMNS,
    DECK,
    FOUNDATION,
    GROUND,
    HOME,
    MAX_MOVES,
    PARENTS,
    PILES_SIZE,
    TO_EMPTY,
    State,
    add_pile,
    card_of,
    destination_of,
    has,
    key_after,
    legal_moves,
    lies_on_a_fit,
    no_piles,
    play,
    relaxation,
)

NOWHERE = -1
_ENDS = 64


@inline
def _unsigned(card: int) -> Any:
    """Or Numba would check each use of the card for an index from the end."""
    return np.uint8(card)


@helper
def stuck_cards(start: State) -> int:
    """Those that are still to be moved off something that they do not fit."""
    stuck = 0
    for card in range(CARDS):
        stuck |= (not (has(start.home, card) or lies_on_a_fit(start, card))) << card
    return stuck


@inline
def _chain_up(start: State, stuck: int, top_of: Array, bottom_of: Array) -> tuple[int, int]:
    """Link the ends of each chain of stuck cards. Returns their tops, and the columns left over."""
    covered, columns, rest = 0, COLUMNS, stuck
    for card in range(_ENDS):
        top_of[card] = bottom_of[card] = card
    while rest:
        card = _unsigned(lowest_bit(rest))
        rest &= rest - 1
        below = _unsigned(start.below[card])
        covered, columns = covered | 1 << below, columns - (below == GROUND)
        _join(top_of, bottom_of, card, below)
    return DECK & ~covered, columns


@inline
def _join(top_of: Array, bottom_of: Array, card: int, place: int) -> None:
    """Put the chain that starts with `card` on the one that ends with `place`."""
    bottom, top = bottom_of[place], top_of[card]
    top_of[bottom], bottom_of[top] = top, bottom


@helper
def arrange(state: State, stuck: int, home: int, spared: int) -> tuple[int, int]:
    """Put each loose card that has only one place to lie there, but none on the `spared` set.

    Returns the loose cards that still have a choice, or NOWHERE if some card has no place; and the
    cards on which nothing must lie, with GROUND if a column may be empty. `state` is a copy of the
    start, in which it sets only `face_up`, `home` and `below`.
    """
    top_of, bottom_of = stack_array(_ENDS, np.uint8), stack_array(_ENDS, np.uint8)
    tops, columns = _chain_up(state, stuck, top_of, bottom_of)
    tops, columns = tops & ~home, columns - has(spared, GROUND)
    state.home, state.face_up = home, (state.face_up | tops) & ~home
    undecided, before = DECK & ~(stuck | home), 0
    while undecided != before:
        before = rest = undecided
        while rest:
            card = _unsigned(lowest_bit(rest))
            rest &= rest - 1
            # A card cannot lie on the top of its own chain, and a face-down one has not moved.
            places = PARENTS[state.rules, card] & tops & ~(spared | 1 << top_of[card])
            places *= has(state.face_up, card)
            places |= ((columns > 0) & has(TO_EMPTY[state.rules], card)) << GROUND
            if not places:
                return NOWHERE, 0
            state.below[card] = HOME
            if places & places - 1 == 0:
                place = state.below[card] = _unsigned(lowest_bit(places))
                _join(top_of, bottom_of, card, place)
                undecided, tops = undecided ^ 1 << card, tops & ~places
                columns -= place == GROUND
    return undecided, tops | (columns > 0) << GROUND


@helper
def is_deadlocked(arranged: State, undecided: int, tops: int) -> bool:
    """The `deadlock` rule, with each chain as a pile and the undecided cards out of the way."""
    piles, rest = no_piles(stack_array(PILES_SIZE, np.int64)), tops & DECK
    while rest:
        add_pile(piles, arranged, lowest_bit(rest))
        rest &= rest - 1
    reach = relaxation.Reach(undecided, tops, arranged.home)
    return relaxation.close(arranged, piles, 0, reach).homed != DECK


@helper
def _hop_towards(state: State, planned: int, queue: Array, line: Array) -> int:
    """Make the fewest hops that allow a planned move, and then it. Returns how many moves, or 0."""
    parents, hops = stack_array(256, np.int16), stack_array(256, np.int16)
    moves, count, node = stack_array(MAX_MOVES, np.int16), 1, 0
    overwrite(queue[0], state)
    while node < count:
        here = queue[node]
        for action in moves[: legal_moves(here, moves)]:
            card, goes_home = card_of(action), destination_of(action) == FOUNDATION
            if card == card_of(planned) and goes_home == (destination_of(planned) == FOUNDATION):
                overwrite(state, here)
                play(state, action)
                length, line[0] = 1, action
                while node:
                    line[length], node, length = hops[node], parents[node], length + 1
                for index in range(length // 2):
                    other = length - 1 - index
                    line[index], line[other] = line[other], line[index]
                return length
            if goes_home or has(here.home, card) or not lies_on_a_fit(here, card):
                continue
            key, is_new = key_after(here, action), count < min(len(queue), len(hops))
            for earlier in range(count):
                is_new &= queue[earlier].key != key
            if is_new:
                overwrite(queue[count], here)
                play(queue[count], action)
                parents[count], hops[count] = node, action
                count += 1
        node += 1
    return 0


@helper
def follow(start: State, plan: Array, queue: Array, line: Array) -> int:
    """Write a real win into `line` and return its length, or 0. `queue` is room for states."""
    state, length = stack_copy(start), 0
    for planned in plan:
        made = _hop_towards(state, planned, queue, line[length:])
        length += made
        if not made or length + len(queue) > len(line):
            return 0
    return length
