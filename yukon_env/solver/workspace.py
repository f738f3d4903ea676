"""What a search remembers: the positions entered, and queues of the unfinished ones."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from yukon_env.compiled import (
    Vector,
    bit_count,
    draw_below,
    helper,
    inline,
    keyset,
    lowest_bit,
)
from yukon_env.engine import CARDS, STATE, State, has


class Verdict(IntEnum):
    WON = 0
    LOST = 1
    UNKNOWN = 2


VERDICTS = tuple(verdict.name.lower() for verdict in Verdict)

DIVE = 200
_STAGES = CARDS + 1
_SCALARS = 5


class Workspace(NamedTuple):
    """The memory of a search. The first five arrays have an entry for each position entered."""

    keys: Vector[np.int64]
    parents: Vector[np.int32]
    moves: Vector[np.int16]  # the move that led here
    queued_next: Vector[np.int32]  # the next position in the same stage's queue
    line: Vector[np.int16]  # the moves from the start to one position
    table: Vector[np.int64]
    dive: Vector[State]  # the states along the current dive
    cursor: Vector[
        np.int64
    ]  # where a paused search stands, and then both ends of each stage's queue


def new_workspace(max_states: int) -> Workspace:
    return Workspace(
        np.empty(max_states, np.int64),
        np.empty(max_states, np.int32),
        np.empty(max_states, np.int16),
        np.empty(max_states, np.int32),
        np.empty(max_states, np.int16),
        keyset.new_table(max_states),
        np.empty(DIVE + 2, STATE),
        np.zeros(_SCALARS + 2 * _STAGES, np.int64),
    )


@helper
def trace(work: Workspace, node: int) -> int:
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


@inline
def enqueue(work: Workspace, waiting: int, stage: int, node: int) -> int:
    """`waiting`, which it returns anew, is the set of stages whose queue is not empty."""
    first, last = _SCALARS + stage, _SCALARS + _STAGES + stage
    if has(waiting, stage):
        work.queued_next[work.cursor[last]] = node
    else:
        work.cursor[first] = node
    work.cursor[last] = node
    return waiting | 1 << stage


@inline
def dequeue(work: Workspace, waiting: int, stream: int) -> tuple[int, int, int]:
    """Take the oldest node of a random stage. Returns `waiting`, `stream` and the node."""
    stream, skipped = draw_below(stream, bit_count(waiting))
    stages = waiting
    for _ in range(skipped):
        stages &= stages - 1
    stage = lowest_bit(stages)
    node = work.cursor[_SCALARS + stage]
    if node == work.cursor[_SCALARS + _STAGES + stage]:
        return waiting ^ 1 << stage, stream, node
    work.cursor[_SCALARS + stage] = work.queued_next[node]
    return waiting, stream, node


@inline
def is_paused(work: Workspace) -> bool:
    return bool(work.cursor[0] != 0)
