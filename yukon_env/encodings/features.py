"""A row of small numbers for each move: what it does, and the outlook after it."""

from typing import Any

import numpy as np

from yukon_env.compiled import (
    Array,
    Array3,
    Matrix,
    bit_count,
    inline,
    per_row,
    stack_array,
    stack_copy,
)
from yukon_env.encodings.outlook import OUTLOOK, OUTLOOK_SIZES, survey
from yukon_env.engine import (
    CHILDREN,
    FOUNDATION,
    GIVE_UP,
    GROUND,
    PARENTS,
    RANK,
    SUIT,
    Games,
    State,
    card_of,
    destination_of,
    has,
    is_next_home,
    is_safe_home,
    lies_on_a_fit,
    play,
    turns_a_card,
)

NO_ACTION = -1  # in a slot that holds no move

# Each feature with its usual size. docs/features.md defines them.
_MOVE_SIZES = {
    "offered": 1,
    "to_foundation": 1,
    "safe_to_foundation": 1,
    "from_foundation": 1,
    "to_empty_column": 1,
    "to_lower_neighbour": 1,
    "turns_a_card": 1,
    "empties_a_column": 1,
    "breaks_a_run": 1,
    "rank": 8,
    "ranks_from_home": 8,
    "cards_moved": 8,
    "misfits_moved": 4,
    "misfits_left": 4,
    "misfits_covered": 4,
    "face_down_left": 4,
    "face_down_covered": 4,
    "uncovers_next_home": 1,
    "covers_next_home": 1,
    "seen_rivals": 1,
    "unseen_rivals": 1,
    "seen_parents_left": 1,
    "unseen_parents_left": 1,
    "unseen_children": 1,
}
_MOVE = np.dtype([(name, np.int8) for name in _MOVE_SIZES])
_ROW = np.dtype([("move", _MOVE), ("after", OUTLOOK), ("change", OUTLOOK)])
_AFTER, _COUNTS = len(_MOVE_SIZES), len(OUTLOOK_SIZES)
_CHANGE = _AFTER + _COUNTS

MOVE_FEATURES = (
    *_MOVE_SIZES,
    *(f"after.{name}" for name in OUTLOOK_SIZES),
    *(f"change.{name}" for name in OUTLOOK_SIZES),
)
"""The names of the 80 move features, in order."""

# Dividing by these brings every feature near the range -1 to 1.
FEATURE_SIZES = np.array(
    [*_MOVE_SIZES.values(), *OUTLOOK_SIZES.values(), *(n**0.5 for n in OUTLOOK_SIZES.values())],
    np.float32,
)


@inline
def _misfits_from(state: State, card: int) -> int:
    count = 0
    while has(state.face_up, card):
        count += not lies_on_a_fit(state, card)
        card = state.below[card]
    return count


@inline
def _describe(state: State, unseen: int, action: int, out: Any) -> None:
    card, destination = card_of(action), destination_of(action)
    source, below = state.pile[card], state.below[card]
    parents = PARENTS[state.rules, card]
    out.rank = RANK[card]
    out.unseen_children = bit_count(CHILDREN[state.rules, card] & unseen)
    if source == FOUNDATION:
        out.from_foundation = 1
    else:
        out.turns_a_card = turns_a_card(state, card)
        out.empties_a_column = below == GROUND
        out.breaks_a_run = lies_on_a_fit(state, card)
        out.ranks_from_home = RANK[card] - state.foundation[SUIT[card]]
        out.cards_moved = state.height[source] - state.depth[card]
        out.misfits_left = _misfits_from(state, below)
        out.misfits_moved = _misfits_from(state, state.top[source]) - out.misfits_left
        out.face_down_left = state.face_down[source]
        if below != GROUND and not has(unseen, below):
            out.uncovers_next_home = is_next_home(state, below)
    if destination == FOUNDATION:
        out.to_foundation = 1
        out.safe_to_foundation = is_safe_home(state, card)
    elif state.top[destination] == GROUND:
        out.to_empty_column = 1
    else:
        top = state.top[destination]
        parents ^= 1 << top
        rivals = CHILDREN[state.rules, top] & ~(1 << card | state.home)
        out.to_lower_neighbour = RANK[top] < RANK[card]
        out.misfits_covered = _misfits_from(state, top)
        out.face_down_covered = state.face_down[destination]
        out.covers_next_home = is_next_home(state, top)
        out.seen_rivals = bit_count(rivals & ~unseen)
        out.unseen_rivals = bit_count(rivals & unseen)
    out.seen_parents_left = bit_count(parents & ~(unseen | state.home))
    out.unseen_parents_left = bit_count(parents & unseen)


@inline
def describe_position(state: State, unseen: int, counts: Array) -> None:
    """Fill in the outlook, as int8."""
    for index in range(_COUNTS):
        counts[index] = 0
    survey(state, unseen, counts.view(OUTLOOK)[0])


@inline
def describe_move(state: State, unseen: int, action: int, before: Array, numbers: Array) -> None:
    """Fill in a zeroed row of int8. `before` is from `describe_position`."""
    row, after = numbers.view(_ROW)[0], stack_copy(state)
    row.move.offered = 1
    if action != GIVE_UP:
        _describe(state, unseen, action, row.move)
        play(after, action)
    survey(after, unseen, row.after)
    for index in range(_COUNTS):
        numbers[_CHANGE + index] = numbers[_AFTER + index] - before[index]


@inline
def describe_moves(games: Games, game: int, rows: Array) -> None:
    """Fill in a zeroed row for each move on offer."""
    state, unseen, before = (
        games.states[game],
        games.notes[game].unseen,
        stack_array(_COUNTS, np.int8),
    )
    describe_position(state, unseen, before)
    for slot, action in enumerate(games.offered[game, : games.notes[game].count]):
        describe_move(state, unseen, action, before, rows[slot])


@inline
def list_actions(moves: Array, actions: Array) -> None:
    """Fill in an encoder's `actions`."""
    for slot in range(len(actions)):
        actions[slot] = NO_ACTION
    for slot in range(len(moves)):
        actions[slot] = moves[slot]


def giving_up_if_empty(actions: Array) -> Array:
    """An encoder's `actions` as an environment takes them."""
    return np.where(actions == NO_ACTION, np.int64(GIVE_UP), actions)


@per_row
def encode(game: int, games: Games, features: Array3[np.int8], actions: Matrix[np.int16]) -> None:
    describe_moves(games, game, features[game])
    list_actions(games.offered[game, : games.notes[game].count], actions[game])
