"""An observation as a graph of cards. No move is tried, and no input names a suit or a column."""

import numpy as np

from yukon_env.compiled import Array, Array3, Matrix, inline, per_row
from yukon_env.encodings.features import list_actions
from yukon_env.engine import (
    CARDS,
    COLUMNS,
    FOUNDATION,
    GIVE_UP,
    GROUND,
    RANK,
    SAME_SUIT,
    SUIT,
    Games,
    Rules,
    State,
    card_of,
    destination_of,
    has,
    lies_on_a_fit,
)

_FACE_UP, _AT_HOME, _UNSEEN, _FACE_DOWN = range(4)
_NOWHERE, _ON_GROUND, _ON_FACE_DOWN, _ON_MISFIT, _ON_HIGHER, _ON_LOWER = range(6)
# Where another card lies in relation to this one. Where none of these applies, the value is that
# card's status, from 0 to 3.
_JUST_BENEATH, _BENEATH, _JUST_ABOVE, _ABOVE, _A_TOP, _NEAR_A_TOP, _ABSENT, _RELATIONS = range(
    4, 12
)
_TABLES = {
    "status and rank": 4 * 13,
    "what it lies on, and its column's face-down cards": 6 * 7,
    "cards on it": 14,
    "higher neighbours": _RELATIONS**2,
    "lower neighbours": _RELATIONS**2,
    "ranks from home, and the card that goes there before it": 6 * _RELATIONS,
    "empty columns and status": 3 * 4,
}
_STARTS = np.cumsum([0, *_TABLES.values()])
EMBEDDINGS = int(_STARTS[-1])
TO_A_CARD, TO_EMPTY, TO_HOME, GIVING_UP, MOVE_KINDS = range(5)
TABLES = len(_TABLES)
MOVE_CARDS = 3
# A card is linked to the cards just beneath and on it, its higher neighbours and its lower ones.
# Links wrap around: a column's top card is linked to its deepest seen one, and a King to an Ace. So
# each link is a permutation of the cards, and the link of the opposite role is its inverse.
# Indexed [Rules.same_suit, card]: two higher neighbours, and then two lower ones. When building by
# suit, the two of a pair are one card.
_NEIGHBOURS = np.array(
    [
        np.stack([13 * suit + (RANK + rise) % 13 for rise in (1, -1) for suit in suits], 1)
        for suits in ((SUIT ^ 1, SUIT ^ 2), (SUIT, SUIT))
    ]
)


def link_roles(rules: Rules) -> list[int]:
    """For each link, which of a layer's blocks of weights reads it. Block 0 is the card's own."""
    return [1, 2, 3, 4] if rules.same_suit else [1, 2, 3, 3, 4, 4]


@inline
def _status(state: State, unseen: int, card: int) -> int:
    if has(state.home | unseen, card):
        return _AT_HOME if has(state.home, card) else _UNSEEN
    return _FACE_UP if has(state.face_up, card) else _FACE_DOWN


@inline
def _cover(state: State, card: int) -> int:
    return int(state.height[state.pile[card]] - state.depth[card] - 1)


@inline
def _relation(state: State, unseen: int, card: int, other: int) -> int:
    if abs(RANK[other] - RANK[card]) != 1:
        return _ABSENT
    if has(state.home | unseen, other):
        return _status(state, unseen, other)
    if not has(state.home | unseen, card) and state.pile[other] == state.pile[card]:
        if state.depth[other] < state.depth[card]:
            return _JUST_BENEATH if state.below[card] == other else _BENEATH
        return _JUST_ABOVE if state.below[other] == card else _ABOVE
    if has(state.face_up, other) and _cover(state, other) <= 2:
        return _NEAR_A_TOP if _cover(state, other) else _A_TOP
    return _status(state, unseen, other)


@inline
def _pair(state: State, unseen: int, card: int, one: int, other: int) -> int:
    first, second = _relation(state, unseen, card, one), _relation(state, unseen, card, other)
    return _RELATIONS * min(first, second) + max(first, second)


@inline
def _support(state: State, card: int) -> int:
    below = state.below[card]
    if below == GROUND:
        return _ON_GROUND
    if lies_on_a_fit(state, card):
        return _ON_HIGHER if RANK[below] > RANK[card] else _ON_LOWER
    return _ON_MISFIT if has(state.face_up, below) else _ON_FACE_DOWN


@inline
def index_cards(state: State, unseen: int, out: Array) -> None:
    """For each card, its rows of the embeddings."""
    empty, neighbours = 0, _NEIGHBOURS[int(SAME_SUIT[state.rules])]
    for column in range(COLUMNS):
        empty += state.height[column] == 0
    for card in range(CARDS):
        row, near, status = out[card], neighbours[card], _status(state, unseen, card)
        row[0], row[1], row[2] = 13 * status + RANK[card], 7 * _NOWHERE, 13
        if not has(state.home | unseen, card):
            row[1] = 7 * _support(state, card) + min(state.face_down[state.pile[card]], 6)
            row[2] = min(_cover(state, card), 12)
        row[3] = _pair(state, unseen, card, near[0], near[1])
        row[4] = _pair(state, unseen, card, near[2], near[3])
        distance = min(max(RANK[card] - state.foundation[SUIT[card]], 0), 5)
        row[5] = _RELATIONS * distance + _relation(state, unseen, card, max(card - 1, 0))
        row[6] = 4 * min(empty, 2) + status
        for table in range(TABLES):
            row[table] += _STARTS[table]


@inline
def link_cards(state: State, unseen: int, out: Array) -> None:
    same_suit = int(SAME_SUIT[state.rules])
    for card in range(CARDS):
        out[card, 0] = out[card, 1] = card
        for link in range(4 >> same_suit):
            out[card, 2 + link] = _NEIGHBOURS[same_suit, card, link << same_suit]
    for card in range(CARDS):
        if not has(state.home | unseen, card):
            below = state.below[card]
            if below == GROUND or has(unseen, below):
                below = state.top[state.pile[card]]
            out[card, 0], out[below, 1] = below, card


@inline
def read_move(state: State, unseen: int, action: int, out: Array) -> int:
    """Write the card, the one that it leaves and the one that it lands on, and return the kind.

    The card that moves stands in for a missing one.
    """
    if action == GIVE_UP:
        out[0] = out[1] = out[2] = 0
        return GIVING_UP
    card, destination = card_of(action), destination_of(action)
    left = state.below[card]
    onto = GROUND if destination == FOUNDATION else state.top[destination]
    out[0] = card
    out[1] = card if left >= GROUND or has(unseen, left) else left
    out[2] = card if onto == GROUND else onto
    return TO_HOME if destination == FOUNDATION else TO_EMPTY if onto == GROUND else TO_A_CARD


@per_row
def encode(
    game: int,
    games: Games,
    card_indexes: Array3[np.int16],
    card_links: Array3[np.int8],
    move_cards: Array3[np.int8],
    move_kinds: Matrix[np.int8],
    actions: Matrix[np.int16],
) -> None:
    state, unseen = games.states[game], games.notes[game].unseen
    moves = games.offered[game, : games.notes[game].count]
    index_cards(state, unseen, card_indexes[game])
    link_cards(state, unseen, card_links[game])
    for slot, action in enumerate(moves):
        move_kinds[game, slot] = read_move(state, unseen, action, move_cards[game, slot])
    list_actions(moves, actions[game])
