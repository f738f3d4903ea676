"""Taking the detours out of a winning line.

Here a move is a card and what it is put on, which keeps its meaning when columns change places.
"""

import numpy as np

from yukon_env.compiled import (
    Array,
    Vector,
    helper,
    inline,
    kernel,
    stack_array,
    stack_copy,
)
from yukon_env.engine import (
    COLUMNS,
    FOUNDATION,
    GROUND,
    HOME,
    MAX_MOVES,
    State,
    action_of,
    card_of,
    destination_of,
    has,
    is_legal,
    is_next_home,
    is_won,
    key_after,
    legal_moves,
    play,
)

_IMPOSSIBLE = -1


@inline
def _placement(state: State, action: int) -> int:
    destination = destination_of(action)
    return 64 * card_of(action) + (HOME if destination == FOUNDATION else state.top[destination])


@helper
def _action(state: State, placement: int) -> int:
    card, onto = placement >> 6, placement & 63
    destination = FOUNDATION
    for column in range(COLUMNS - 1, -1, -1):
        if state.top[column] == onto:
            destination = column
    action = action_of(card, destination)
    possible = (destination == FOUNDATION) == (onto == HOME) and is_legal(state, action)
    return action if possible else _IMPOSSIBLE


@helper
def _take_shortcuts(start: State, line: Array, keys: Array) -> int:
    """From each position, jump to the latest one of the line that is one move away."""
    state = stack_copy(start)
    for index in range(len(line)):
        play(state, _action(state, line[index]))
        keys[index] = state.key

    state = stack_copy(start)
    moves = stack_array(MAX_MOVES, np.int16)
    length, reached = 0, -1
    while reached < len(line) - 1:
        best = _IMPOSSIBLE
        for action in moves[: legal_moves(state, moves)]:
            key = key_after(state, action)
            for later in range(len(line) - 1, reached, -1):
                if keys[later] == key:
                    best, reached = action, later
                    break
        line[length] = _placement(state, best)
        length += 1
        play(state, best)
    return length


@helper
def _wins_with(start: State, rest: Array, kept: Array) -> int:
    """Play those moves of `rest` that are still possible. Returns how many if they win, or -1."""
    state = stack_copy(start)
    length = 0
    for placement in rest:
        action = _action(state, placement)
        if action != _IMPOSSIBLE:
            play(state, action)
            kept[length] = placement
            length += 1
        elif placement & 63 == HOME and not has(state.home, placement >> 6):
            return -1
    return length if is_won(state) else -1


@helper
def _wins_by_going_home(start: State, kept: Array) -> int:
    """Returns how many foundation moves win with no other move, or -1."""
    state, length, before = stack_copy(start), 0, -1
    while length != before:
        before = length
        for card in state.top:
            if card != GROUND and is_next_home(state, card):
                kept[length] = 64 * card + HOME
                length += 1
                play(state, action_of(card, FOUNDATION))
    return length if is_won(state) else -1


@helper
def _wins_sooner(state: State, line: Array, kept: Array) -> int:
    """Do without the first move, if it is to a column. Returns a shorter length, or -1."""
    if line[0] & 63 == HOME:
        return -1
    length = _wins_by_going_home(state, kept)
    if length < 0:
        length = _wins_with(state, line[1:], kept)
    if length < 0:
        first = line[0]
        line[0] = first & ~63 | HOME
        length = _wins_with(state, line, kept)
        line[0] = first
    return length if length < len(line) else -1


@helper
def _drop_needless_moves(start: State, line: Array, spare: Array) -> int:
    state = stack_copy(start)
    index, length = 0, len(line)
    while index < length:
        kept = _wins_sooner(state, line[index:length], spare)
        if kept < 0:
            play(state, _action(state, line[index]))
            index += 1
            continue
        for offset in range(kept):
            line[index + offset] = spare[offset]
        length = index + kept
    return length


@kernel
def shorten(start: State, line: Vector[np.int16], spare: Vector[np.int64]) -> int:
    """Shorten a win in place, and return its new length. `spare` is int64, and as long."""
    state = stack_copy(start)
    for index in range(len(line)):
        action = line[index]
        line[index] = _placement(state, action)
        play(state, action)

    length, before = len(line), -1
    while length != before:
        before = length
        length = _take_shortcuts(start, line[:length], spare)
        length = _drop_needless_moves(start, line[:length], spare)

    state = stack_copy(start)
    for index in range(length):
        line[index] = _action(state, line[index])
        play(state, line[index])
    return length
