"""The hybrid network's embedding indexes for each card, pile and suit.

None names a suit or a column, so what is learned of one holds for all, and none depends on where
an unseen card lies.
"""

import math
from typing import Any

import numpy as np

from yukon_env.compiled import Array, bit_count, helper, inline, lowest_bit, stack_array
from yukon_env.engine import (
    CARDS,
    CHILDREN,
    COLUMNS,
    DECK,
    GROUND,
    PARENTS,
    PILES_SIZE,
    RANK,
    SAME_SUIT,
    SUIT,
    State,
    has,
    lies_on_a_fit,
    lower_of_suit,
    piles_of,
    relaxation,
)

_UNSEEN, _FITS, _MISFIT = range(3)
_KINDS = 3
# Where another card lies in relation to this one. If it is in another column, one of five values
# from _ELSEWHERE up says how deeply it is buried there, or what it lies on.
_ABSENT, _AT_HOME, _NOT_SEEN, _JUST_BENEATH, _BENEATH, _JUST_ABOVE, _ABOVE, _ELSEWHERE = range(8)
_RELATIONS = _ELSEWHERE + 5
# What a card lies on.
_ON_FACE_DOWN, _ON_FIT, _ON_MISFIT, _ON_GROUND, _ON_LOWER, _KING_ON_GROUND, _ON_UNKNOWN = range(7)
# Indexed [whether the card is a misfit, what is beneath it]: a face-up card, and the card before it
# in the deck; the same two, face down; the ground.
_SUPPORTS = np.array(
    [
        [_ON_FIT, _ON_LOWER, _ON_FIT, _ON_LOWER, _KING_ON_GROUND],
        [_ON_MISFIT, _ON_MISFIT, _ON_FACE_DOWN, _ON_FACE_DOWN, _ON_GROUND],
    ],
    np.int8,
)
# Indexed [whether the column has a face-down card, what a card lies on]. All fits are alike here,
# and a misfit over face-down cards has a value of its own.
_FOOTINGS = np.array(
    [[_ON_FACE_DOWN, _ON_FIT, misfit, _ON_GROUND, _ON_FIT, _ON_FIT] for misfit in (_ON_MISFIT, 4)],
    np.int8,
)
# The round of `relaxation.widen` in which something can first happen. Rounds from 5 on count as
# _LATE. _WITH_LUCK means only if the unseen cards lie well.
_LATE, _WITH_LUCK, _NEVER = 5, 6, 7

_TABLES = {
    "rank": (_KINDS, 13),
    "parents": (_KINDS, _RELATIONS, _RELATIONS),
    "children": (_KINDS, _RELATIONS, _RELATIONS),
    "support": (7, 7),
    "cover": (7, 6),
    "rounds": (_KINDS, 8, 8),
    "way_home": (_KINDS, 6, 3, 2),
    "previous_home": (_KINDS, _RELATIONS),
}
_SIZES = [math.prod(shape) for shape in _TABLES.values()]
_STARTS = np.cumsum([0, *_SIZES])
_RANK, _PARENTS, _CHILDREN, _SUPPORT, _COVER, _ROUNDS, _WAY_HOME, _PREVIOUS_HOME = range(8)
INDEXES_A_CARD = len(_TABLES)
CARD_EMBEDDINGS = int(_STARTS[-1])

# The piles are the seven columns and the unseen cards. A card at home is in none.
PILES = COLUMNS + 1
_EMPTY_COLUMN, _JUST_TURNED, _UNSEEN_PILE = 7, 8, 15
PILE_EMBEDDINGS = _UNSEEN_PILE + 22
SUIT_EMBEDDINGS = 14

INPUTS = np.dtype(
    [
        ("cards", np.int16, (CARDS, INDEXES_A_CARD)),
        ("pile_of", np.int8, CARDS),
        ("piles", np.int8, PILES),
        ("suits", np.int8, 4),
    ]
)


def _members(sets: Array) -> Array:
    """Indexed [rules, card]: the one or two cards of each set, padded with `CARDS`."""
    lists = [[card for card in range(CARDS) if bits >> card & 1] for bits in sets.ravel().tolist()]
    padded = np.array([[*cards, CARDS, CARDS][:2] for cards in lists], np.int8)
    return padded.reshape(*sets.shape, 2)


_PARENT_PAIRS, _CHILD_PAIRS = _members(PARENTS), _members(CHILDREN)
_PREVIOUS = np.where(RANK > 0, np.arange(CARDS) - 1, CARDS).astype(np.int8)
# A card's spot is its depth, plus twice this for each column before it. So two cards that are this
# far apart are not in one column, and the gap between two others gives their relation.
_APART = CARDS
_BY_GAP = np.full(2 * _APART + 1, _RELATIONS, np.int8)
_BY_GAP[1:_APART], _BY_GAP[_APART + 1 : -1] = _BENEATH, _ABOVE
_BY_GAP[_APART - 1], _BY_GAP[_APART + 1] = _JUST_BENEATH, _JUST_ABOVE
_NO_SPOT, _ENTRIES = 2 * _APART * PILES, CARDS + 1


@inline
def _mark(rounds: Array, cards: int, value: int) -> None:
    cards &= DECK
    while cards:
        rounds[lowest_bit(cards)] = value
        cards &= cards - 1


@inline
def _time_reach(state: State, unseen: int, lifted: Array, opened: Array) -> tuple[int, bool]:
    """Fill in the round of the relaxation in which each card can be `lifted` and `opened`.

    A seen card is opened when it is uncovered, and an unseen one when it has somewhere to go.

    Returns the cards that can go home without luck, and whether a win is still possible.
    """
    piles = piles_of(state, stack_array(PILES_SIZE, np.int64))
    now, rounds = relaxation.start(state), 0
    lifted[:] = opened[:] = _NEVER
    done = 0
    while True:
        known = now.uncovered & ~unseen
        newly = (known | relaxation.wanted(state, known) & unseen) & ~done
        _mark(opened, newly, min(rounds, _LATE))
        done |= newly
        wider = relaxation.widen(state, piles, unseen, now)
        if relaxation.is_settled(now, wider):
            break
        _mark(lifted, wider.lifted & ~now.lifted, min(rounds, _LATE))
        now, rounds = wider, rounds + 1
    best = relaxation.best_case(state, piles, unseen, now)
    _mark(lifted, best.lifted & ~now.lifted, _WITH_LUCK)
    _mark(opened, best.uncovered & ~done, _WITH_LUCK)
    return now.homed, best.homed == DECK


@inline
def _support(state: State, card: int, is_misfit: bool) -> int:
    below = state.below[card]
    place = (below == card - 1) + 2 * (not has(state.face_up, below)) + 2 * (below == GROUND)
    return int(_SUPPORTS[np.uint8(is_misfit), np.uint8(place)])


@inline
def _relation(spot: int, other: int, spots: Array, otherwise: Array) -> int:
    """`otherwise` holds it for each card that is not in the column. There is no branch to miss."""
    gap = min(max(spots[np.uint8(other)] - spot, -_APART), _APART)
    return int(min(_BY_GAP[np.uint8(gap + _APART)], otherwise[np.uint8(other)]))


@inline
def _pair(state: State, spot: int, others: Array, spots: Array, otherwise: Array) -> int:
    first = _relation(spot, others[0], spots, otherwise)
    second = _relation(spot, others[1], spots, otherwise)
    if not SAME_SUIT[state.rules]:  # The two cards of a colour are alike.
        first, second = min(first, second), max(first, second)
    return _RELATIONS * first + second


@inline
def _read_column(
    state: State, unseen: int, column: int, kinds: Array, burial: Array, footing: Array, out: Any
) -> int:
    """Returns the cards that lie above a lower card of their suit."""
    face_down = min(state.face_down[column], 6)
    out.piles[column] = face_down if state.height[column] else _EMPTY_COLUMN
    if has(unseen, state.top[column]):
        out.piles[column] += _JUST_TURNED
    card, cards, misfits = state.top[column], 0, 0
    while has(state.face_up & ~unseen, card):
        kinds[card] = _MISFIT - lies_on_a_fit(state, card)
        misfits += kinds[card] == _MISFIT
        cards |= 1 << card
        card = state.below[card]

    card, above, blockers = state.top[column], 0, 0
    while cards:
        cards ^= 1 << card
        support = _support(state, card, kinds[card] == _MISFIT)
        cover = 0 if card == state.top[column] else 1 + min(above, 5)
        burial[card] = _ELSEWHERE + min(cover, 4)
        footing[card] = _ELSEWHERE + _FOOTINGS[np.uint8(face_down > 0), np.uint8(support)]
        out.pile_of[card] = column
        out.cards[card, _SUPPORT] = 7 * support + face_down
        out.cards[card, _COVER] = 6 * cover + min(misfits - above, 4)
        blockers |= (cards & lower_of_suit(card) != 0) << card
        above += kinds[card] == _MISFIT
        card = state.below[card]
    return blockers


@helper
def read_inputs(state: State, unseen: int, out: Any) -> bool:
    """Fill in an `INPUTS` record. Returns False instead if the game is surely lost."""
    lifted, opened = stack_array(CARDS, np.int8), stack_array(CARDS, np.int8)
    homed, possible = _time_reach(state, unseen, lifted, opened)
    if not possible:
        return False

    kinds, spots = stack_array(CARDS, np.int8), stack_array(_ENTRIES, np.int16)
    burial, footing = stack_array(_ENTRIES, np.int8), stack_array(_ENTRIES, np.int8)
    burial[CARDS], footing[CARDS], spots[CARDS] = _ABSENT, _ABSENT, _NO_SPOT
    for card in range(CARDS):
        burial[card] = footing[card] = _NOT_SEEN if has(unseen, card) else _AT_HOME
        spot = 2 * _APART * state.pile[card] + state.depth[card]
        spots[card] = _NO_SPOT if has(unseen | state.home, card) else spot
        kinds[card], out.pile_of[card] = _UNSEEN, COLUMNS if has(unseen, card) else PILES
        out.cards[card, _SUPPORT], out.cards[card, _COVER] = 7 * _ON_UNKNOWN, 5
    blockers = 0
    for column in range(COLUMNS):
        blockers |= _read_column(state, unseen, column, kinds, burial, footing, out)
    out.piles[COLUMNS] = _UNSEEN_PILE + min(bit_count(unseen), 21)
    for suit in range(4):
        out.suits[suit] = state.foundation[suit]

    for card in range(CARDS):
        if has(state.home, card):
            continue
        indexes, kind = out.cards[card], kinds[card]
        spot = spots[card] + _NO_SPOT * has(unseen, card)  # An unseen card is in no column.
        parents = _pair(state, spot, _PARENT_PAIRS[state.rules, card], spots, burial)
        children = _pair(state, spot, _CHILD_PAIRS[state.rules, card], spots, footing)
        previous = _relation(spot, _PREVIOUS[card], spots, burial)
        distance = min(RANK[card] - state.foundation[SUIT[card]], 5)
        way = (not has(homed, card)) * (1 + (lower_of_suit(card) & unseen == 0))
        indexes[_RANK] = 13 * kind + RANK[card]
        indexes[_PARENTS] = _RELATIONS**2 * kind + parents
        indexes[_CHILDREN] = _RELATIONS**2 * kind + children
        indexes[_ROUNDS] = 64 * kind + 8 * lifted[card] + opened[card]
        indexes[_WAY_HOME] = 36 * kind + 6 * distance + 2 * way + has(blockers, card)
        indexes[_PREVIOUS_HOME] = _RELATIONS * kind + previous
        for table in range(INDEXES_A_CARD):
            indexes[table] += _STARTS[table]
    return True
