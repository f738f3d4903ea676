"""Players that plan a line of moves up to the next turned card, and then follow it."""

from abc import abstractmethod
from typing import Annotated, Any

import numpy as np

from yukon_agents.players.base import BuiltInPlayer
from yukon_agents.players.greedy import greedy_move
from yukon_agents.players.planning.tree import Tree
from yukon_env.compiled import Array, Vector, bit_count, kernel, per_row
from yukon_env.engine import (
    GIVE_UP,
    Games,
    Rules,
    State,
    card_of,
    is_offered,
    key_after,
    turns_a_card,
)
from yukon_env.errors import whole_number
from yukon_env.solver import Verdict, Workspace, search, shorten

MAX_EFFORT = 2_000_000
LONGEST_PLAN = 200
_PLAN = np.dtype(
    [
        ("expected", np.int64),  # the key of the position in which the plan goes on
        ("length", np.int16),  # 0 if no way forward was found
        ("done", np.int16),
        ("undecided", np.bool_),  # whether more effort, or another move, might have found one
        ("line", np.int16, LONGEST_PLAN),
    ],
    align=True,
)
_NEEDS_A_PLAN = -1


@kernel
def line_to(leaf: int, work: Tree, line: Vector[np.int16]) -> int:
    """Write the moves that lead to a leaf, or none if they do not fit, and return how many."""
    length, node = 0, leaf
    while node:
        length, node = length + 1, work.parents[node]
    if length > LONGEST_PLAN:
        return 0
    for index in range(length - 1, -1, -1):
        line[index], leaf = work.moves[leaf], work.parents[leaf]
    return length


@kernel
def line_to_a_win(
    state: State, unseen: int, work: Workspace, line: Vector[np.int16]
) -> tuple[int, bool]:
    """Write the solver's win, if at most one card is unseen and so the position is known.

    Returns its length, and whether the solver ran out of room.
    """
    if bit_count(unseen) > 1:
        return 0, False
    verdict, _, length = search(state, len(work.keys), work)
    if verdict != Verdict.WON:
        return 0, verdict == Verdict.UNKNOWN
    length = min(shorten(state, work.line[:length], work.keys), LONGEST_PLAN)
    for index in range(length):
        line[index] = work.line[index]
    return length, False


@per_row
def _follow(
    row: int,
    games: Games,
    streams: Vector[np.int64],
    numbers: Vector[np.int64],
    plans: Vector[Annotated[Any, _PLAN]],
    actions: Vector[np.int64],
) -> None:
    """Take the next move of the game's plan, if it has no action yet."""
    state, plan = games.states[row], plans[numbers[row]]
    if actions[row] != _NEEDS_A_PLAN or plan.expected != state.key:
        return
    if plan.length == 0:
        actions[row] = greedy_move(
            state, games.offered[row, : games.notes[row].count], streams[row]
        )
    elif plan.done < plan.length:
        if is_offered(games, row, plan.line[plan.done]):
            actions[row] = plan.line[plan.done]
        plan.done += 1
    action = actions[row]
    if 0 <= action < GIVE_UP:
        expires = plan.length == 0 and (plan.undecided or turns_a_card(state, card_of(action)))
        plan.expected = 0 if expires else key_after(state, action)


class FollowingPlayer(BuiltInPlayer):
    """Follows a plan, and plays greedily when it finds none.

    If the solver was undecided, it plans again after one greedy move. Otherwise it waits until a
    card turns.
    """

    effort: int

    def __init__(self, rules: Rules, effort: int) -> None:
        self.effort = whole_number("effort", effort, 10, MAX_EFFORT)
        super().__init__(rules)

    def reset(self, games: int = 1, seed: int = 0) -> None:
        super().reset(games, seed)
        self._plans = np.zeros(games, _PLAN)

    def _choose(self, games: Games, numbers: Array, streams: Array, actions: Array) -> None:
        plans = self._plans
        actions[:] = _NEEDS_A_PLAN
        _follow(games.size, games, streams, numbers, plans, actions)
        for row in np.flatnonzero(actions == _NEEDS_A_PLAN).tolist():
            one, plan = slice(row, row + 1), plans[numbers[row]]
            length, undecided = self._plan(game := games.part(one), int(streams[row]), plan["line"])
            plan["undecided"] = undecided or length > 0
            # The mask can forbid a solver's first move as a repeat, so there is a second try.
            for tried in (length, 0):
                plan["expected"], plan["length"], plan["done"] = game.states["key"][0], tried, 0
                _follow(1, game, streams[one], numbers[one], plans, actions[one])
                if actions[row] != _NEEDS_A_PLAN:
                    break

    @abstractmethod
    def _plan(self, game: Games, stream: int, line: Array) -> tuple[int, bool]:
        """Write moves for a batch of one into `line`.

        Returns how many, and whether the solver was undecided.
        """
