"""The ways to turn the next card.

Nothing is learned between two turned cards, so that stretch is a search with no chance in it. It
stops at each move that turns a card, and calls the position after it a leaf. In a leaf the turned
card is still one of the unseen ones: nothing here reads which it is.
"""

from typing import NamedTuple

import numpy as np

from yukon_env.compiled import keyset
from yukon_env.compiled.jit import Array, helper, inline, overwrite, stack_array
from yukon_env.engine.cards import FOUNDATION, GIVE_UP, MAX_MOVES
from yukon_env.engine.moves import face_down_cards, is_safe_home, key_after, legal_moves, play
from yukon_env.engine.state import STATE, State


class Stretch(NamedTuple):
    """The memory of one search. Node 0 is its start."""

    states: Array
    keys: Array
    parents: Array
    moves: Array  # the move that led to each node
    table: Array
    table_size: Array
    chances: Array  # the network's estimate for each node
    queue: Array


def new_stretch(capacity: int) -> Stretch:
    return Stretch(
        np.empty(capacity, STATE),
        np.empty(capacity, np.int64),
        np.empty(capacity, np.int32),
        np.empty(capacity, np.int16),
        keyset.new_table(capacity),
        np.empty(1, np.int64),
        np.empty(capacity, np.float64),
        np.empty(capacity, np.int64),
    )


@inline
def _worthwhile(state: State, moves: Array, count: int) -> int:
    """Keep a safe foundation move alone, and no move back from a foundation."""
    kept = 0
    for action in moves[:count]:
        if action & 7 == FOUNDATION and is_safe_home(state, action >> 3):
            moves[0] = action
            return 1
        moves[kept] = action
        kept += state.pile[action >> 3] != FOUNDATION
    return kept


@helper
def begin(start: State, work: Stretch) -> None:
    overwrite(work.states[0], start)
    work.keys[0], work.table_size[0] = start.key, keyset.FIRST_SIZE
    keyset.refill(work.table, keyset.FIRST_SIZE, work.keys[:1])


@inline
def is_leaf(node: int, work: Stretch) -> bool:
    return face_down_cards(work.states[node]) != face_down_cards(work.states[0])


@helper
def expand(node: int, offered: Array, entered: int, work: Stretch) -> int:
    """Add a node's new children after the `entered` nodes, room allowing, and return the total.

    From the start only `offered` moves are tried, unless that is empty.
    """
    state, moves = work.states[node], stack_array(MAX_MOVES, np.int16)
    count = legal_moves(state, moves)
    if node == 0 and len(offered):
        count = 0
        for action in offered:
            moves[count] = action
            count += action != GIVE_UP
    for action in moves[: _worthwhile(state, moves, count)]:
        key = key_after(state, action)
        if entered < len(work.states) and not keyset.contains(work.table, work.table_size[0], key):
            overwrite(work.states[entered], state)
            play(work.states[entered], action)
            work.keys[entered], work.parents[entered], work.moves[entered] = key, node, action
            entered += 1
            work.table_size[0] = keyset.add_last(
                work.table, work.table_size[0], work.keys[:entered]
            )
    return entered
