"""A complete search of the positions that can be reached, with every card known.

Depth-first search alone can spend its whole budget under one early mistake. So this search makes
short dives. What a dive leaves unfinished is queued by how far the game has come, and each new dive
resumes from a randomly chosen stage. That spreads the effort as restarts would, yet enters no
position twice, so proving a loss costs nothing extra.
"""

import numpy as np

from yukon_env.compiled import (
    Array,
    bit_count,
    inline,
    kernel,
    keyset,
    overwrite,
    scramble,
    stack_array,
)
from yukon_env.engine import (
    FOUNDATION,
    GROUND,
    MAX_MOVES,
    State,
    card_of,
    destination_of,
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
from yukon_env.solver.deadlock import is_deadlocked
from yukon_env.solver.pruning import ALL_RULES, DEADLOCK, NO_RETURNS, SAFE_MOVES, sound_rules
from yukon_env.solver.twins import stuck_cards
from yukon_env.solver.workspace import DIVE, Verdict, Workspace, dequeue, enqueue, trace

_JITTER = 15
_NONE = -1


@inline
def _promise(state: State, action: int) -> int:
    """How early to try a move."""
    card, destination = card_of(action), destination_of(action)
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
def _best_new_move(state: State, pruning: int, table: Array, size: int, salt: int) -> int:
    moves = stack_array(MAX_MOVES, np.int16)
    best, best_score = _NONE, -1
    for action in moves[: legal_moves(state, moves)]:
        card = card_of(action)
        if (
            pruning & SAFE_MOVES
            and destination_of(action) == FOUNDATION
            and is_safe_home(state, card)
        ):
            return _NONE if keyset.contains(table, size, key_after(state, action)) else action
        if pruning & NO_RETURNS and state.pile[card] == FOUNDATION:
            continue
        score = _promise(state, action) + (scramble(salt ^ action) & _JITTER)
        if score > best_score and not keyset.contains(table, size, key_after(state, action)):
            best, best_score = action, score
    return best


@kernel
def search_on(
    start: State, pruning: int, max_states: int, pause: int, work: Workspace
) -> tuple[Verdict, int, int]:
    """Returns the verdict, the positions entered, and the length of the win in `work.line`.

    After about `pause` positions it returns UNKNOWN with `is_paused(work)`, and the same call then
    carries on. That lets Python see a Ctrl-C.
    """
    keys, table, dive, cursor = work.keys, work.table, work.dive, work.cursor
    entered, size, waiting, node, stream = cursor[0], cursor[1], cursor[2], cursor[3], cursor[4]
    pruning &= sound_rules(start)
    cursor[0] = 0
    if entered == 0:
        if is_won(start):
            return Verdict.WON, 1, 0
        if pruning & DEADLOCK and is_deadlocked(start):
            return Verdict.LOST, 1, 0
        keys[0], entered, size = start.key, 1, keyset.FIRST_SIZE
        keyset.refill(table, size, keys[:1])
        waiting = node = stream = 0

    pause += entered
    while entered < pause:
        overwrite(dive[0], start)
        for action in work.line[: trace(work, node)]:
            play(dive[0], action)
        depth, dive_end = 0, entered + DIVE
        while depth >= 0 and entered < dive_end:
            state = dive[depth]
            action = _best_new_move(state, pruning, table, size, stream)
            if action == _NONE:
                depth, node = depth - 1, work.parents[node]
                continue
            if entered == max_states:
                return Verdict.UNKNOWN, entered, 0
            child = dive[depth + 1]
            overwrite(child, state)
            play(child, action)
            keys[entered], work.parents[entered], work.moves[entered] = child.key, node, action
            entered += 1
            if is_won(child):
                return Verdict.WON, entered, trace(work, entered - 1)
            size = keyset.add_last(table, size, keys[:entered])
            if not (pruning & DEADLOCK and is_irreversible(state, action) and is_deadlocked(child)):
                depth, node = depth + 1, entered - 1

        for unfinished in range(depth, -1, -1):
            waiting = enqueue(work, waiting, bit_count(stuck_cards(dive[unfinished])), node)
            node = work.parents[node]
        if not waiting:
            return Verdict.LOST, entered, 0
        waiting, stream, node = dequeue(work, waiting, stream)

    cursor[0], cursor[1], cursor[2], cursor[3], cursor[4] = entered, size, waiting, node, stream
    return Verdict.UNKNOWN, entered, 0


@inline
def search(start: State, max_states: int, work: Workspace) -> tuple[Verdict, int, int]:
    """`search_on` to the end, with all the pruning that the game allows."""
    return search_on(start, ALL_RULES, max_states, max_states + 1, work)
