"""An observation as a graph of cards. No move is tried, and no input names a suit or a column."""

import functools

import numpy as np

from yukon_env.compiled import Array, inline
from yukon_env.engine import (
    CARDS,
    COLUMNS,
    FOUNDATION,
    GIVE_UP,
    GROUND,
    RANK,
    SUIT,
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
KIND = 3
# A card is linked to itself, the cards just beneath and on it, its higher neighbours and its lower
# ones. Links wrap around: a column's top card is linked to its deepest seen one, and a King to an
# Ace. So each link is a permutation of the cards, and the link of the opposite role is its inverse.
FIXED_LINKS = 3


@functools.cache
def neighbours_of(same_suit: bool) -> Array:
    """For each card, the next higher cards and then the next lower ones, of the suits it meets."""
    suits = [SUIT] if same_suit else [SUIT ^ 1, SUIT ^ 2]
    return np.stack([13 * s + (RANK + rise) % 13 for rise in (1, -1) for s in suits], 1).astype(
        np.int64
    )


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
def index_cards(state: State, unseen: int, neighbours: Array, out: Array) -> None:
    empty, half = 0, neighbours.shape[1] // 2
    for column in range(COLUMNS):
        empty += state.height[column] == 0
    for card in range(CARDS):
        row, near, status = out[card], neighbours[card], _status(state, unseen, card)
        row[0], row[1], row[2] = 13 * status + RANK[card], 7 * _NOWHERE, 13
        if not has(state.home | unseen, card):
            row[1] = 7 * _support(state, card) + min(state.face_down[state.pile[card]], 6)
            row[2] = min(_cover(state, card), 12)
        row[3] = _pair(state, unseen, card, near[0], near[half - 1])
        row[4] = _pair(state, unseen, card, near[half], near[2 * half - 1])
        distance = min(max(RANK[card] - state.foundation[SUIT[card]], 0), 5)
        row[5] = _RELATIONS * distance + _relation(state, unseen, card, max(card - 1, 0))
        row[6] = 4 * min(empty, 2) + status
        for table in range(TABLES):
            row[table] += _STARTS[table]


@inline
def link_cards(state: State, unseen: int, neighbours: Array, out: Array) -> None:
    for card in range(CARDS):
        for link in range(FIXED_LINKS):
            out[card, link] = card
        for link in range(neighbours.shape[1]):
            out[card, FIXED_LINKS + link] = neighbours[card, link]
    for card in range(CARDS):
        if not has(state.home | unseen, card):
            below = state.below[card]
            if below == GROUND or has(unseen, below):
                below = state.top[state.pile[card]]
            out[card, 1], out[below, 2] = below, card


@inline
def read_move(state: State, unseen: int, action: int, out: Array) -> None:
    if action == GIVE_UP:
        out[:KIND], out[KIND] = 0, GIVING_UP
        return
    card, destination = card_of(action), destination_of(action)
    left = state.below[card]
    onto = GROUND if destination == FOUNDATION else state.top[destination]
    out[0] = card
    out[1] = card if left >= GROUND or has(unseen, left) else left
    out[2] = card if onto == GROUND else onto
    out[KIND] = TO_HOME if destination == FOUNDATION else TO_EMPTY if onto == GROUND else TO_A_CARD
