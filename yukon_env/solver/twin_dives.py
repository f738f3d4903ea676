"""The search of `dives.py`, in the relaxed game of `twins.py`."""

import numpy as np

from yukon_env.compiled import (
    Array,
    bit_count,
    helper,
    inline,
    kernel,
    keyset,
    lowest_bit,
    scramble,
    stack_array,
    stack_copy,
)
from yukon_env.engine import (
    ACES,
    CARDS,
    CHILDREN,
    DECK,
    FOUNDATION,
    GROUND,
    TO_EMPTY,
    State,
    action_of,
    card_of,
    destination_of,
    has,
    is_safe_home,
    relaxation,
)
from yukon_env.solver.pruning import DEADLOCK, SAFE_MOVES
from yukon_env.solver.twins import NOWHERE, arrange, follow, is_deadlocked, stuck_cards
from yukon_env.solver.workspace import DIVE, Verdict, Workspace, dequeue, enqueue, trace

_JITTER = 15
_LONGEST_PLAN = 2 * CARDS
_LEVELS = _LONGEST_PLAN + 1


@inline
def _after(stuck: int, home: int, action: int) -> tuple[int, int]:
    card = 1 << card_of(action)
    return stuck & ~card, home | card * (destination_of(action) == FOUNDATION)


@inline
def _key(stuck: int, home: int) -> int:
    return int(scramble(stuck ^ scramble(~home)))


@inline
def _unvisited(stuck: int, home: int, cards: int, destination: int, table: Array, size: int) -> int:
    rest = cards
    while rest:
        card = lowest_bit(rest)
        rest &= rest - 1
        key = _key(*_after(stuck, home, action_of(card, destination)))
        cards ^= keyset.contains(table, size, key) << card
    return cards


@helper
def _moves(
    start: State, stuck: int, home: int, moved: int, pruning: int, table: Array, size: int
) -> tuple[int, int]:
    """The cards that might be lifted, and those that might go home, after the set `moved` has."""
    state = stack_copy(start)
    undecided, tops = arrange(state, stuck, home, 0)
    if undecided == NOWHERE:
        return 0, 0
    lifts = relaxation.wanted(state, tops) & stuck & state.face_up
    homing = rest = tops & DECK & (ACES | home << 1)
    while rest and pruning & SAFE_MOVES:
        if is_safe_home(state, lowest_bit(rest)):
            lifts, homing = 0, rest & -rest
        rest &= rest - 1
    lifts = _unvisited(stuck, home, lifts, 0, table, size)
    homing = _unvisited(stuck, home, homing, FOUNDATION, table, size)
    # The test is slow, and rarely finds anything new unless a card has just covered another.
    is_suspect = (lifts | homing) != 0 and moved & ~(undecided | home) != 0
    if pruning & DEADLOCK and is_suspect and is_deadlocked(state, undecided, tops):
        return 0, 0
    return lifts, homing


@helper
def _can_move(start: State, stuck: int, home: int, action: int) -> bool:
    """Whether the loose cards have places, with none on what the move has just uncovered."""
    card = card_of(action)
    uncovered, takers = start.below[card], 0
    if has(stuck, card):
        takers = TO_EMPTY[start.rules] if uncovered == GROUND else CHILDREN[start.rules, uncovered]
    stuck, home = _after(stuck, home, action)
    if not takers & ~(stuck | home):
        return True  # `_moves` will find the same.
    return bool(arrange(stack_copy(start), stuck, home, 1 << uncovered)[0] != NOWHERE)


@inline
def _best_move(start: State, stuck: int, home: int, lifts: int, homing: int, salt: int) -> int:
    best, best_score = 0, -1
    for destination in (0, FOUNDATION):
        cards = homing if destination else lifts
        while cards:
            card = lowest_bit(cards)
            cards &= cards - 1
            below, action = start.below[card], action_of(card, destination)
            score = 10 * (destination == FOUNDATION) + (scramble(salt ^ action) & _JITTER)
            if has(stuck, card):
                score += 40 + 20 * (below != GROUND and not has(start.face_up, below))
                score += 10 * (below == GROUND or has(ACES | home << 1, below))
            if score > best_score:
                best, best_score = action, score
    return best


@helper
def _realised(start: State, node: int, work: Workspace) -> int:
    plan = stack_array(_LONGEST_PLAN, np.int16)
    length = trace(work, node)
    for step in range(length):
        plan[step] = work.line[step]
    return follow(start, plan[:length], work.dive, work.line)


@kernel
def search_on(
    start: State, pruning: int, max_states: int, pause: int, work: Workspace
) -> tuple[Verdict, int, int]:
    """As in `dives.py`. It also returns UNKNOWN, early, for a plan that cannot be followed."""
    keys, table, cursor = work.keys, work.table, work.cursor
    entered, size, waiting, node, stream = cursor[0], cursor[1], cursor[2], cursor[3], cursor[4]
    cursor[0], first_stuck = 0, stuck_cards(start)
    stucks, homes = stack_array(_LEVELS, np.int64), stack_array(_LEVELS, np.int64)
    lifts, homing = stack_array(_LEVELS, np.int64), stack_array(_LEVELS, np.int64)
    if entered == 0:
        keys[0], entered, size = _key(first_stuck, start.home), 1, keyset.FIRST_SIZE
        keyset.refill(table, size, keys[:1])
        # Another try has another limit, and so takes another way.
        waiting, node, stream = 0, 0, scramble(max_states)

    pause += entered
    while entered < pause:
        stuck, home = first_stuck, start.home
        for action in work.line[: trace(work, node)]:
            stuck, home = _after(stuck, home, action)
        depth, dive_end, stucks[0], homes[0] = 0, entered + DIVE, stuck, home
        lifts[0], homing[0] = _moves(start, stuck, home, stuck, pruning, table, size)
        while depth >= 0 and entered < dive_end:
            if not lifts[depth] | homing[depth]:
                depth, node = depth - 1, work.parents[node]
                continue
            stuck, home = stucks[depth], homes[depth]
            action = _best_move(start, stuck, home, lifts[depth], homing[depth], stream)
            (homing if destination_of(action) else lifts)[depth] ^= 1 << card_of(action)
            key = _key(*_after(stuck, home, action))
            if keyset.contains(table, size, key) or not _can_move(start, stuck, home, action):
                continue
            if entered == max_states:
                return Verdict.UNKNOWN, entered, 0
            keys[entered], work.parents[entered], work.moves[entered] = key, node, action
            depth, node, entered = depth + 1, entered, entered + 1
            size = keyset.add_last(table, size, keys[:entered])
            stuck, home = stucks[depth], homes[depth] = _after(stuck, home, action)
            if home == DECK:
                length = _realised(start, node, work)
                return Verdict.WON if length else Verdict.UNKNOWN, entered, length
            lifts[depth], homing[depth] = _moves(
                start, stuck, home, 1 << card_of(action), pruning, table, size
            )

        for unfinished in range(depth, -1, -1):
            if lifts[unfinished] | homing[unfinished]:
                waiting = enqueue(work, waiting, bit_count(stucks[unfinished]), node)
            node = work.parents[node]
        if not waiting:
            return Verdict.LOST, entered, 0
        waiting, stream, node = dequeue(work, waiting, stream)

    cursor[0], cursor[1], cursor[2], cursor[3], cursor[4] = entered, size, waiting, node, stream
    return Verdict.UNKNOWN, entered, 0
