"""The solver as Python calls it: one position, or an array of them."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from yukon_env.compiled.jit import Array, kernel
from yukon_env.engine.moves import replays_to_a_win
from yukon_env.errors import InputError, one_of, whole_number
from yukon_env.position import Position
from yukon_env.solver.pruning import RULES
from yukon_env.solver.search import VERDICTS, WON, Workspace, new_workspace, search
from yukon_env.solver.shorten import shorten
from yukon_env.text.notation import MOVE_NAMES

# Raise it whenever verdicts at a limit, state counts or solutions change.
SOLVER_VERSION = 1
DEFAULT_MAX_STATES = 3_000_000
MAX_STATES = 200_000_000
_MAX_SOLUTION = 1000


class Solution(NamedTuple):
    """`verdict` is `won`, `lost` (proved), or `unknown` (the search reached `max_states`)."""

    verdict: str
    states: int
    moves: list[str]


class Solved(NamedTuple):
    """The results for an array of positions."""

    verdicts: Array  # indexes into VERDICTS
    states: Array
    lengths: Array
    lines: Array

    def actions(self, index: int) -> list[int]:
        actions: list[int] = self.lines[index, : self.lengths[index]].tolist()
        return actions

    def solution(self, index: int) -> Solution:
        moves = [MOVE_NAMES[action] for action in self.actions(index)]
        return Solution(VERDICTS[self.verdicts[index]], int(self.states[index]), moves)


@kernel
def _solve_each(
    starts: Array, rules: int, max_states: int, with_moves: bool, work: Workspace, out: Solved
) -> None:
    for index in range(len(starts)):
        start = starts[index]
        verdict, out.states[index], length = search(start, rules, max_states, work)
        out.verdicts[index] = verdict
        if verdict != WON:
            continue
        if with_moves:
            length = shorten(start, work.line[:length], work.keys)
            if length > _MAX_SOLUTION:
                raise RuntimeError("a solution is too long to store; please report this deal")
            out.lengths[index] = length
            for step in range(length):
                out.lines[index, step] = work.line[step]
        if not replays_to_a_win(start, work.line[:length]):
            raise RuntimeError("a solution does not replay; please report this deal")


def rule_bits(without: Collection[str]) -> int:
    """The pruning rules to use, given those to switch off."""
    off = {one_of("pruning rule", name, (*RULES, "all")) for name in without}
    return sum(1 << index for index, name in enumerate(RULES) if not off & {name, "all"})


def checked_limit(max_states: object) -> int:
    return whole_number("max_states", max_states, 1, MAX_STATES)


def solve_states(
    starts: Array,
    max_states: int = DEFAULT_MAX_STATES,
    *,
    without: Collection[str] = (),
    with_moves: bool = True,
) -> Solved:
    count, max_states = len(starts), checked_limit(max_states)
    out = Solved(
        np.empty(count, np.int8),
        np.empty(count, np.int64),
        np.zeros(count, np.int16),
        np.empty((count, _MAX_SOLUTION if with_moves else 0), np.int16),
    )
    starts = np.ascontiguousarray(starts)
    _solve_each(starts, rule_bits(without), max_states, with_moves, new_workspace(max_states), out)
    return out


def solve(
    position: Position, max_states: int = DEFAULT_MAX_STATES, *, without: Collection[str] = ()
) -> Solution:
    """Decide whether `position` can be won. `without` names pruning rules to switch off."""
    if not isinstance(position, Position):
        raise InputError(f"solve takes a Position, not {type(position).__name__}")
    return solve_states(position._state, max_states, without=without).solution(0)
