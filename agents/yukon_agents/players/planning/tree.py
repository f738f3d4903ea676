"""The ways to turn the next card.

Nothing is learned between two turned cards, so the moves between them form a tree with no chance in
it. Its leaves are the afterstates of the moves that turn a card. In a leaf the turned card is still
one of the unseen ones: nothing here reads which it is.
"""

from typing import NamedTuple

import numpy as np

from yukon_env.compiled import Array, helper, inline, keyset, overwrite, stack_array
from yukon_env.engine import (
    FOUNDATION,
    GIVE_UP,
    MAX_MOVES,
    RETURNS_HELP,
    STATE,
    State,
    card_of,
    destination_of,
    face_down_cards,
    is_safe_home,
    key_after,
    legal_moves,
    play,
)


class Tree(NamedTuple):
    """The memory of one search. Node 0 is its start."""

    states: Array
    keys: Array
    parents: Array
    moves: Array  # the move that led to each node
    table: Array
    table_size: Array
    chances: Array  # the network's estimate for each node
    queue: Array


def new_tree(capacity: int) -> Tree:
    return Tree(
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
    """Keep a safe foundation move alone, and no return from a foundation that cannot help."""
    kept = 0
    for action in moves[:count]:
        if destination_of(action) == FOUNDATION and is_safe_home(state, card_of(action)):
            moves[0] = action
            return 1
        moves[kept] = action
        kept += RETURNS_HELP[state.rules] or state.pile[card_of(action)] != FOUNDATION
    return kept


@helper
def begin(start: State, work: Tree) -> None:
    overwrite(work.states[0], start)
    work.keys[0], work.table_size[0] = start.key, keyset.FIRST_SIZE
    keyset.refill(work.table, keyset.FIRST_SIZE, work.keys[:1])


@inline
def is_leaf(node: int, work: Tree) -> bool:
    return face_down_cards(work.states[node]) != face_down_cards(work.states[0])


@helper
def expand(node: int, offered: Array, entered: int, work: Tree) -> int:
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
