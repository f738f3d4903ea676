"""The solver as Python calls it: one position, or an array of them."""

import functools
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from yukon_env.compiled import (
    Array,
    Matrix,
    Vector,
    helper,
    kernel,
    specialised,
)
from yukon_env.engine import STATE, State, replays_to_a_win
from yukon_env.errors import InputError, whole_number
from yukon_env.position import Position
from yukon_env.solver import dives, twin_dives
from yukon_env.solver.pruning import HAS_TWINS, TWINS, pruning_bits
from yukon_env.solver.shortening import shorten
from yukon_env.solver.workspace import VERDICTS, Verdict, Workspace, is_paused, new_workspace
from yukon_env.text import MOVE_NAMES

# Raise it whenever verdicts at a limit, state counts or solutions change, unless a rule that can
# be switched off is the only cause.
SOLVER_VERSION = 1
DEFAULT_MAX_STATES = 3_000_000
MAX_STATES = 200_000_000
_MAX_SOLUTION = 1000
_STATES_A_CALL = 100_000
_BYTES_A_STATE = 52
_FIRST_LOOK = 2000  # positions of the real game, which decide most deals
_PLANS = 8  # relaxed wins to try to follow, before the real game gets what is left


class Solution(NamedTuple):
    """The solver's answer for one position.

    Attributes:
        verdict: `won`, `lost` (proved), or `unknown` (the search reached `max_states`).
        states: How many positions the search entered.
        moves: For `won`, a line that wins, such as `["AH>6", "AS>F", ...]`.
    """

    verdict: str
    states: int
    moves: list[str]


class Lines(NamedTuple):
    """A line of play for each of some games."""

    lengths: Vector[np.int16]
    actions: Matrix[np.int16]  # (games, the most moves)

    def of(self, game: int) -> list[int]:
        actions: list[int] = self.actions[game, : self.lengths[game]].tolist()
        return actions

    def moves(self, game: int) -> list[str]:
        return [MOVE_NAMES[action] for action in self.of(game)]


class Solved(NamedTuple):
    """The results for an array of positions."""

    verdicts: Vector[np.int8]  # of `Verdict`
    states: Vector[np.int64]
    lines: Lines


@helper
def _keep_win(start: State, length: int, work: Workspace, lines: Lines, index: int) -> None:
    if lines.actions.shape[1]:
        length = shorten(start, work.line[:length], work.keys)
        if length > _MAX_SOLUTION:
            raise RuntimeError("a solution is too long to store; please report this deal")
        lines.lengths[index] = length
        for step in range(length):
            lines.actions[index, step] = work.line[step]
    if not replays_to_a_win(start, work.line[:length]):
        raise RuntimeError("a solution does not replay; please report this deal")


@kernel
def _solve_some(
    starts: Vector[State],
    index: int,
    pruning: int,
    limit: int,
    budget: int,
    relaxed: bool | None,
    work: Workspace,
    out: Solved,
) -> int:
    """Search undecided positions from `index` on a `budget`, and return the first unfinished one.

    `relaxed` is True or None, so that a game without twins never compiles their search.
    """
    while index < len(starts) and budget > 0:
        start, left = starts[index], limit - out.states[index]
        if out.verdicts[index] == Verdict.UNKNOWN and left > 0:
            if relaxed is None:
                verdict, entered, length = dives.search_on(start, pruning, left, budget, work)
            else:
                verdict, entered, length = twin_dives.search_on(start, pruning, left, budget, work)
            if is_paused(work):
                break
            out.verdicts[index], budget = verdict, budget - entered
            out.states[index] += entered
            if verdict == Verdict.WON:
                _keep_win(start, length, work, out.lines, index)
        index += 1
    return index


def _undecided(count: int, room: int) -> Solved:
    lines = Lines(np.zeros(count, np.int16), np.empty((count, room), np.int16))
    return Solved(np.full(count, Verdict.UNKNOWN.value, np.int8), np.zeros(count, np.int64), lines)


@functools.cache
def _solver(relaxed: bool | None) -> Callable[..., int]:
    """Telling the types of its arguments would take a sixth as long as a Russian deal does."""
    starts, work = np.empty(1, STATE), new_workspace(1)
    return specialised(_solve_some, starts, 0, 0, 0, 0, relaxed, work, _undecided(1, 1))


def uses_twins(rules: int, max_states: int, without: Collection[str]) -> bool:
    """Whether the `twins` rule can change a result. `rules` is a `Rules.code`."""
    return bool(HAS_TWINS[rules] and max_states > _FIRST_LOOK and pruning_bits(without) & TWINS)


def checked_limit(max_states: object) -> int:
    return whole_number("max_states", max_states, 1, MAX_STATES)


def solve_states(
    starts: Array,
    max_states: int = DEFAULT_MAX_STATES,
    *,
    without: Collection[str] = (),
    with_moves: bool = True,
) -> Solved:
    """The `starts` all have the same rules."""
    count, max_states, pruning = len(starts), checked_limit(max_states), pruning_bits(without)
    out = _undecided(count, _MAX_SOLUTION if with_moves else 0)
    try:
        work = new_workspace(max_states)
    except MemoryError as error:
        raise MemoryError(
            f"the solver needs up to {_BYTES_A_STATE * max_states / 1e9:.1f} GB for "
            f"{max_states:,} positions; lower max_states"
        ) from error
    starts = np.ascontiguousarray(starts, STATE)
    # For each search in turn: how many positions it may bring a deal to, and if it is relaxed.
    turns: list[tuple[int, bool | None]] = [(max_states, None)]
    if count and uses_twins(starts["rules"][0], max_states, without):
        turns = [(_FIRST_LOOK, None), *[(max_states, True)] * _PLANS, *turns]
    for turn, (limit, relaxed) in enumerate(turns):
        if turn and Verdict.UNKNOWN.value not in out.verdicts:
            break
        done, solve_some = 0, _solver(relaxed)
        while done < count:
            done = solve_some(starts, done, pruning, limit, _STATES_A_CALL, relaxed, work, out)
    return out


def solve(
    position: Position, max_states: int = DEFAULT_MAX_STATES, *, without: Collection[str] = ()
) -> Solution:
    """Decide whether a position can be won, with every card known.

    Args:
        position: Any position with no unknown card, under any rules.
        max_states: Give up, with the verdict `unknown`, after entering this many positions.
        without: Pruning rules to switch off: `deadlock`, `safe_moves`, `no_returns`, `twins`
            or `all`.
    """
    if not isinstance(position, Position):
        raise InputError(f"solve takes a Position, not {type(position).__name__}")
    solved = solve_states(position.known_state(), max_states, without=without)
    return Solution(VERDICTS[solved.verdicts[0]], int(solved.states[0]), solved.lines.moves(0))
