"""A complete search of the positions that can be reached, with every card known.

Depth-first search alone can spend its whole budget under one early mistake. So this search makes
short dives. What a dive leaves unfinished is queued by how far the game has come, and each new dive
resumes from a randomly chosen stage. That spreads the effort as restarts would, yet enters no
position twice, so proving a loss costs nothing extra.
"""

from typing import NamedTuple

import numpy as np

from yukon_env.compiled import keyset
from yukon_env.compiled.jit import (
    Array,
    bit_count,
    helper,
    inline,
    lowest_bit,
    overwrite,
    stack_array,
)
from yukon_env.compiled.streams import draw_below, scramble
from yukon_env.engine.cards import CARDS, FOUNDATION, MAX_MOVES
from yukon_env.engine.moves import (
    has,
    is_irreversible,
    is_next_home,
    is_safe_home,
    is_won,
    key_after,
    legal_moves,
    lies_on_a_fit,
    play,
    turns_a_card,
)
from yukon_env.engine.relaxation import is_deadlocked
from yukon_env.engine.state import GROUND, STATE, State
from yukon_env.solver.pruning import DEADLOCK, NO_RETURNS, SAFE_MOVES

VERDICTS = ("won", "lost", "unknown")
WON, LOST, UNKNOWN = range(3)

_DIVE = 200
_JITTER = 15
_STAGES = CARDS + 1
_NONE = -1


class Workspace(NamedTuple):
    """The memory of a search. The first five arrays have an entry for each position entered."""

    keys: Array
    parents: Array
    moves: Array  # the move that led here
    queued_next: Array  # the next position in the same stage's queue
    line: Array  # the moves from the start to one position
    table: Array
    dive: Array  # the states along the current dive


def new_workspace(max_states: int) -> Workspace:
    return Workspace(
        np.empty(max_states, np.int64),
        np.empty(max_states, np.int32),
        np.empty(max_states, np.int16),
        np.empty(max_states, np.int32),
        np.empty(max_states, np.int16),
        keyset.new_table(max_states),
        np.empty(_DIVE + 2, STATE),
    )


@inline
def _promise(state: State, action: int) -> int:
    """How early to try a move."""
    card, destination = action >> 3, action & 7
    below = state.below[card]
    if state.pile[card] == FOUNDATION:
        return 0
    return int(
        1
        + 40 * (not lies_on_a_fit(state, card))
        + 20 * turns_a_card(state, card)
        + 10 * (destination == FOUNDATION)
        + 10 * (below == GROUND or is_next_home(state, below))
    )


@inline
def _best_new_move(state: State, rules: int, table: Array, size: int, salt: int) -> int:
    moves = stack_array(MAX_MOVES, np.int16)
    best, best_score = _NONE, -1
    for action in moves[: legal_moves(state, moves)]:
        card = action >> 3
        if rules & SAFE_MOVES and action & 7 == FOUNDATION and is_safe_home(state, card):
            return _NONE if keyset.contains(table, size, key_after(state, action)) else action
        if rules & NO_RETURNS and state.pile[card] == FOUNDATION:
            continue
        score = _promise(state, action) + (scramble(salt ^ action) & _JITTER)
        if score > best_score and not keyset.contains(table, size, key_after(state, action)):
            best, best_score = action, score
    return best


@inline
def _stage(state: State) -> int:
    """How many cards are still to be moved off something that they do not fit."""
    stage = 0
    for card in range(CARDS):
        stage += not (has(state.home, card) or lies_on_a_fit(state, card))
    return stage


@helper
def _trace(work: Workspace, node: int) -> int:
    """Write the moves from the start to `node` into `work.line`, and return how many."""
    length = 0
    while node != 0:
        work.line[length] = work.moves[node]
        node = work.parents[node]
        length += 1
    for index in range(length // 2):
        other = length - 1 - index
        work.line[index], work.line[other] = work.line[other], work.line[index]
    return length


@helper
def search(start: State, rules: int, max_states: int, work: Workspace) -> tuple[int, int, int]:
    """Returns the verdict, the positions entered, and the length of the win in `work.line`."""
    if is_won(start):
        return WON, 1, 0
    if rules & DEADLOCK and is_deadlocked(start):
        return LOST, 1, 0
    keys, table, dive = work.keys, work.table, work.dive
    keys[0], entered, size = start.key, 1, keyset.FIRST_SIZE
    keyset.refill(table, size, keys[:1])
    first, last = stack_array(_STAGES, np.int32), stack_array(_STAGES, np.int32)
    waiting = 0  # The set of stages whose queue is not empty.
    node = stream = 0

    while True:
        overwrite(dive[0], start)
        for action in work.line[: _trace(work, node)]:
            play(dive[0], action)
        depth, dive_end = 0, entered + _DIVE
        while depth >= 0 and entered < dive_end:
            state = dive[depth]
            action = _best_new_move(state, rules, table, size, stream)
            if action == _NONE:
                depth, node = depth - 1, work.parents[node]
                continue
            if entered == max_states:
                return UNKNOWN, entered, 0
            child = dive[depth + 1]
            overwrite(child, state)
            play(child, action)
            keys[entered], work.parents[entered], work.moves[entered] = child.key, node, action
            entered += 1
            if is_won(child):
                return WON, entered, _trace(work, entered - 1)
            size = keyset.add_last(table, size, keys[:entered])
            if not (rules & DEADLOCK and is_irreversible(state, action) and is_deadlocked(child)):
                depth, node = depth + 1, entered - 1

        for unfinished in range(depth, -1, -1):
            stage = _stage(dive[unfinished])
            if has(waiting, stage):
                work.queued_next[last[stage]] = node
            else:
                first[stage] = node
            last[stage] = node
            waiting |= 1 << stage
            node = work.parents[node]
        if not waiting:
            return LOST, entered, 0

        stream, skipped = draw_below(stream, bit_count(waiting))
        stages = waiting
        for _ in range(skipped):
            stages &= stages - 1
        stage = lowest_bit(stages)
        node = first[stage]
        if node == last[stage]:
            waiting ^= 1 << stage
        else:
            first[stage] = work.queued_next[node]
