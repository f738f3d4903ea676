"""The ways to turn the next card.

Nothing is learned between two turned cards, so the moves between them form a tree with no chance in
it. Its leaves are the afterstates of the moves that turn a card. In a leaf the turned card is still
one of the unseen ones: nothing here reads which it is.
"""

from typing import NamedTuple

import numpy as np

from yukon_env.compiled import (
    Array,
    Vector,
    helper,
    inline,
    keyset,
    overwrite,
    stack_array,
)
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

_MOVES_A_NODE = 8
NO_MOVES = np.empty(0, np.int16)


class Tree(NamedTuple):
    """The memory of one search. Node 0 is its start."""

    states: Vector[State]
    keys: Vector[np.int64]
    parents: Vector[np.int32]
    moves: Vector[np.int16]  # the move that led to each node
    table: Vector[np.int64]
    table_size: Vector[np.int64]
    values: Vector[np.float64]  # the network's estimate for each node
    regrets: Vector[
        np.float64
    ]  # how far the moves to each node fell short of the policy's favourites
    queue: Vector[np.int64]  # moves that are yet to be made


def new_tree(capacity: int) -> Tree:
    return Tree(
        np.empty(capacity, STATE),
        np.empty(capacity, np.int64),
        np.empty(capacity, np.int32),
        np.empty(capacity, np.int16),
        keyset.new_table(capacity),
        np.empty(1, np.int64),
        np.empty(capacity, np.float64),
        np.empty(capacity, np.float64),
        np.empty(_MOVES_A_NODE * capacity, np.int64),
    )


@helper
def begin(start: State, work: Tree) -> None:
    overwrite(work.states[0], start)
    work.keys[0], work.parents[0], work.table_size[0] = start.key, 0, keyset.FIRST_SIZE
    keyset.refill(work.table, keyset.FIRST_SIZE, work.keys[:1])


@inline
def is_leaf(node: int, work: Tree) -> bool:
    return face_down_cards(work.states[node]) != face_down_cards(work.states[0])


@inline
def worthwhile_moves(node: int, offered: Array, work: Tree, moves: Array) -> int:
    """Write a node's moves and return how many. At the start they are those `offered`, if any.

    If a card can safely go home, that is the only move written. Returns from a foundation are left
    out under rules where they cannot help.
    """
    state, kept = work.states[node], 0
    listed = offered if node == 0 and len(offered) else moves[: legal_moves(state, moves)]
    for action in listed:
        if action == GIVE_UP:
            break
        if destination_of(action) == FOUNDATION and is_safe_home(state, card_of(action)):
            moves[0] = action
            return 1
        moves[kept] = action
        kept += RETURNS_HELP[state.rules] or state.pile[card_of(action)] != FOUNDATION
    return kept


@inline
def add_child(node: int, action: int, child: int, work: Tree) -> bool:
    """Make the move's result the next node, `child`, unless the tree has it already."""
    key = key_after(work.states[node], action)
    if keyset.contains(work.table, work.table_size[0], key):
        return False
    overwrite(work.states[child], work.states[node])
    play(work.states[child], action)
    work.keys[child], work.parents[child], work.moves[child] = key, node, action
    work.table_size[0] = keyset.add_last(work.table, work.table_size[0], work.keys[: child + 1])
    return True


@helper
def expand(node: int, offered: Array, entered: int, work: Tree) -> int:
    """Add a node's new children after the `entered` nodes, room allowing, and return the total."""
    moves = stack_array(MAX_MOVES, np.int16)
    for action in moves[: worthwhile_moves(node, offered, work, moves)]:
        if entered < len(work.states):
            entered += add_child(node, action, entered, work)
    return entered
