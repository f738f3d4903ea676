"""A row of small numbers for each move: what it does, and the outlook after it."""

from typing import Any, Unpack

import numpy as np

from yukon_env.compiled import (
    Array,
    Matrix,
    Vector,
    bit_count,
    inline,
    kernel,
    stack_array,
    stack_copy,
)
from yukon_env.encodings.outlook import OUTLOOK, OUTLOOK_SIZES, survey
from yukon_env.encodings.views import Batched, Views, offered_count, shown_views
from yukon_env.engine import (
    CHILDREN,
    FOUNDATION,
    GIVE_UP,
    GROUND,
    PARENTS,
    RANK,
    SUIT,
    HouseRules,
    State,
    card_of,
    destination_of,
    has,
    is_next_home,
    is_safe_home,
    lies_on_a_fit,
    play,
    rules_of,
    turns_a_card,
)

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


@kernel
def _describe_each(views: Views, firsts: Vector[np.int64], rows: Matrix[np.int8]) -> None:
    """Each game's rows begin at its entry of `firsts`."""
    before = stack_array(_COUNTS, np.int8)
    for game in range(len(views.states)):
        state, unseen, first = views.states[game], views.unseen[game], firsts[game]
        describe_position(state, unseen, before)
        for slot in range(offered_count(views.offered[game])):
            describe_move(state, unseen, views.offered[game, slot], before, rows[first + slot])


def _described(views: Views, firsts: Array, count: int) -> Array:
    rows = np.zeros((count, len(MOVE_FEATURES)), np.int8)
    _describe_each(views, firsts, rows)
    return rows


def describe_moves(views: Views) -> Array:
    """Int8 of shape (games, rows, features): a row for each entry of `views.offered`."""
    games, rows = views.offered.shape
    raw = _described(views, rows * np.arange(games), games * rows)
    return raw.reshape(games, rows, len(MOVE_FEATURES))


def describe_offered(views: Views) -> tuple[Array, Array]:
    """`views.bounds()`, and int8 of shape (moves, features) with no unused rows."""
    bounds = views.bounds()
    return bounds, _described(views, bounds, bounds[-1])


def move_features(
    game: str | Batched,
    observations: Array | Batched | None = None,
    masks: Array | None = None,
    **house_rules: Unpack[HouseRules],
) -> tuple[Array, Array]:
    """Describe each action in the masks, for one game or a batch.

    A row never depends on the card that its move would turn.

    Args:
        game: `russian`, `alaska` or `yukon`. Or a `PositionBatch`, with no other argument.
        observations: Shape (163,) or (games, 163).
        masks: Shape (417,) or (games, 417).
        **house_rules: Those of the environment.

    Returns:
        Int8 features of shape (..., 32, 80), in the order of `MOVE_FEATURES`, and the actions that
        they describe, of shape (..., 32). Unused rows come last and are zero, so `features[..., 0]`
        is their mask. With `empty_column="any"` there are 320 rows, not 32.
    """
    if isinstance(game, Batched):
        views, is_lone = game.as_views(), False
    else:
        views, is_lone = shown_views(rules_of(game, **house_rules), observations, masks)
    features, actions = describe_moves(views), views.offered.astype(np.int64)
    return (features[0], actions[0]) if is_lone else (features, actions)
