"""The ways to turn the next card.

Nothing is learned between two turned cards, so that stretch is a search with no chance in it. It
stops at each move that turns a card, and calls the position after it a leaf. In a leaf the turned
card is still one of the unseen ones: nothing here reads which it is.
"""

from typing import NamedTuple

import numpy as np

from yukon_env import keyset, reach
from yukon_env.cards import FOUNDATION, GIVE_UP, MAX_MOVES
from yukon_env.jit import Array, helper, inline, overwrite, stack_array
from yukon_env.rules import (
    face_down_cards,
    is_irreversible,
    key_after,
    legal_moves,
    play,
    turns_a_card,
)
from yukon_env.solver.pruning import is_safe_home
from yukon_env.state import STATE, State


class Stretch(NamedTuple):
    """The memory of one search. Node 0 is its start."""

    states: Array
    keys: Array
    parents: Array
    moves: Array  # the move that led to each node
    leaves: Array  # nodes, nearest first
    table: Array


def new_stretch(capacity: int) -> Stretch:
    return Stretch(
        np.empty(capacity, STATE),
        np.empty(capacity, np.int64),
        np.empty(capacity, np.int32),
        np.empty(capacity, np.int16),
        np.empty(capacity, np.int32),
        keyset.new_table(capacity),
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


@inline
def _may_turn(state: State, unseen: int) -> bool:
    return reach.close(state, unseen, reach.start(state, unseen)).uncovered & unseen != 0


@helper
def explore(start: State, offered: Array, limit: int, work: Stretch) -> tuple[int, int]:
    """Search breadth first, and return how many leaves and positions were found.

    It stops after `limit` positions, or goes on as far as `work` has room if there is no leaf yet.
    The first move is one of `offered`, unless that is empty.
    """
    states, keys, table = work.states, work.keys, work.table
    unseen = face_down_cards(start)
    overwrite(states[0], start)
    keys[0], entered, leaves, size = start.key, 1, 0, keyset.FIRST_SIZE
    keyset.refill(table, size, keys[:1])
    moves = stack_array(MAX_MOVES, np.int16)
    node = -1
    while node + 1 < entered:
        node += 1
        state = states[node]
        if face_down_cards(state) != unseen:
            continue
        # While no leaf is in sight, it pays to check that there can be one.
        may_have_lost = node == 0 or is_irreversible(states[work.parents[node]], work.moves[node])
        if leaves == 0 and may_have_lost and not _may_turn(state, unseen):
            continue
        count = legal_moves(state, moves)
        if node == 0 and len(offered):
            count = 0
            for action in offered:
                moves[count] = action
                count += action != GIVE_UP
        for action in moves[: _worthwhile(state, moves, count)]:
            key = key_after(state, action)
            if keyset.contains(table, size, key):
                continue
            if entered == len(states) or (entered >= limit and leaves):
                return leaves, entered
            overwrite(states[entered], state)
            play(states[entered], action)
            keys[entered], work.parents[entered], work.moves[entered] = key, node, action
            work.leaves[leaves] = entered
            leaves += turns_a_card(state, action >> 3)
            entered += 1
            size = keyset.add_last(table, size, keys[:entered])
    return leaves, entered
