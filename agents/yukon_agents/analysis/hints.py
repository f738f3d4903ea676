"""Each legal move of a position, with the planner's chance of winning after it."""

import functools
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from yukon_agents.evaluation.tables import Table
from yukon_agents.networks import find_checkpoint
from yukon_agents.networks.planner import PlannerNetwork
from yukon_agents.networks.planner.calibration import calibrated
from yukon_agents.players.planner import DEFAULT_EFFORT, PlannerPlayer
from yukon_agents.players.planning import LONGEST_PLAN, Lookahead, line_to, values_of
from yukon_agents.players.planning.following import MAX_EFFORT
from yukon_agents.storage.parts import UserCode
from yukon_agents.support.interrupts import interruptibly
from yukon_env.compiled import Vector, kernel, stack_copy
from yukon_env.engine import (
    DECK,
    FOUNDATION,
    RETURNS_HELP,
    Rules,
    State,
    card_of,
    destination_of,
    is_irreversible,
    is_won,
    play,
)
from yukon_env.errors import InputError, warn, whole_number
from yukon_env.position import Position
from yukon_env.solver import solve
from yukon_env.text import MOVE_NAMES

if TYPE_CHECKING:
    import pandas as pd

# A move that can be taken back seems as good as the best, so a longer way costs a little.
_DETOUR = 0.002
_MOST_DETOURS = 3000
_LONGEST_DETOUR = 30
_SOLVER_STATES_AN_EFFORT = 300
VERDICT_CHANCES = {"won": 1.0, "lost": 0.0, "unknown": 0.5}


class Hint(NamedTuple):
    """One legal move.

    Attributes:
        move: Such as `"AH>6"`.
        win_chance: The planner's chance of winning after it, from 0 to 1.
    """

    move: str
    win_chance: float


class Hints(list[Hint]):
    """A list of `Hint`, best first. A notebook shows it as a table."""

    def to_dict(self) -> dict[str, Any]:
        """The `moves` that `yukon hint --json` prints."""
        return {"moves": [each._asdict() for each in self]}

    def to_frame(self) -> "pd.DataFrame":
        """A row for each move: `move` and `win_chance`."""
        import pandas as pd

        return pd.DataFrame(self, columns=list(Hint._fields))

    def _repr_html_(self) -> str:
        rows = [[move, f"{chance:.1%}"] for move, chance in self]
        return Table(["Move", "Chance of winning"], rows).html()


class Estimate(NamedTuple):
    action: int
    chance: float  # before calibration
    length: int  # of the plan that the move starts


@kernel
def _advance(states: Vector[State], action: int) -> int:
    """1 if the game can never come back from the move, -1 for a needless return, or else 0."""
    state, after = states[0], stack_copy(states[0])
    play(after, action)
    if not RETURNS_HELP[state.rules]:
        if state.pile[card_of(action)] == FOUNDATION:
            return -1
        if destination_of(action) == FOUNDATION:
            return 1
    return int(is_irreversible(state, action) or is_won(after))


def _progress(position: Position, action: int) -> int:
    return _advance(position.known_state(), action)


def _after(position: Position, action: int) -> Position:
    after = position.copy()
    after.play(action)
    return after


def _unseen(position: Position) -> int:
    state = position.known_state()
    return DECK & ~int(state["face_up"][0] | state["home"][0])


def _appraised(position: Position, action: int, search: Lookahead) -> Estimate:
    """A move's value is that of the leaf that it leads to, so none gains by a deeper search."""
    after, length = _after(position, action), 0
    leaves = after.known_state()
    if after.face_down == position.face_down:
        if not (leaf := search.choose(leaves[0])):
            return Estimate(action, 0.0, 0)
        leaves = search.tree.states[[leaf]]
        length = line_to(leaf, search.tree, np.empty(LONGEST_PLAN, np.int16))
    chance = float(search.look_past(leaves, _unseen(position))[0])
    return Estimate(action, chance * (1 - _DETOUR) ** length, length)


def _glance(position: Position, action: int, search: Lookahead) -> float:
    after = _after(position, action)
    if after.face_down == position.face_down:
        return float(values_of(after.known_state(), search.guide)[0])
    return float(search.glance_past(after.known_state(), _unseen(position))[0])


def as_seen(position: Position) -> Position:
    """With stand-ins for the face-down cards, which tell nothing of the real ones."""
    return Position.from_layout(position.rules, position.layout().hidden().filled())


def leads_in_circles(position: Position) -> bool:
    """Whether no line of moves reaches one that is progress. It reads no face-down card."""
    waiting, seen = [position], {position.key}
    while waiting and len(seen) < _MOST_DETOURS:
        here = waiting.pop()
        progress = {action: _progress(here, action) for action in here.legal_actions()}
        if 1 in progress.values():
            return False
        for after in (_after(here, action) for action, kind in progress.items() if not kind):
            if after.key not in seen:
                seen.add(after.key)
                waiting.append(after)
    return not waiting


class Adviser:
    def __init__(self, rules: Rules, effort: int) -> None:
        network = PlannerNetwork(find_checkpoint("planner", rules), rules, UserCode())
        self._planner, self._calibration = PlannerPlayer(network, effort), network.calibration

    def _solved(self, position: Position, action: int) -> Estimate:
        verdict, _, moves = solve(
            _after(position, action), _SOLVER_STATES_AN_EFFORT * self._planner.effort
        )
        return Estimate(action, VERDICT_CHANCES[verdict], len(moves))

    def estimates(self, position: Position) -> list[Estimate]:
        """Best first, for a position from `as_seen`."""
        estimate: Callable[[Position, int], Estimate] = self._solved
        if position.face_down > 1:  # One unseen card can only be in one place.
            estimate = functools.partial(_appraised, search=self._planner.lookahead())
        estimates = [estimate(position, action) for action in position.legal_actions()]
        return sorted(estimates, key=lambda each: (-each.chance, each.length))

    def _leads_on(self, position: Position, action: int) -> bool:
        """Whether taking the best estimate from here on reaches a move that is progress."""
        seen = {position.key}
        while (progress := _progress(position, action)) == 0:
            position = _after(position, action)
            if position.key in seen or len(seen) > _LONGEST_DETOUR:
                return False
            seen.add(position.key)
            action = self.estimates(position)[0].action
        return progress > 0

    def _way_out(self, start: Position, enough: float) -> int | None:
        """The first move of the shortest way to the best move that is progress, if there is any.

        A move's value here does not depend on where the search began, so the next position
        chooses the same way, which is then one move shorter. It stops at a value of `enough`.
        """
        search, best, choice = self._planner.lookahead(), -1.0, None
        seen = {start.key}
        waiting: deque[tuple[Position, int | None]] = deque([(start, None)])
        while waiting and best < enough:
            position, first = waiting.popleft()
            for action in position.legal_actions():
                opening, progress = action if first is None else first, _progress(position, action)
                if progress > 0:
                    if position.face_down <= 1:
                        chance = self._solved(position, action).chance
                    else:
                        chance = _glance(position, action, search)
                    best, choice = (chance, opening) if chance > best else (best, choice)
                elif progress == 0 and len(seen) < _MOST_DETOURS:
                    after = _after(position, action)
                    if after.key not in seen:
                        seen.add(after.key)
                        waiting.append((after, opening))
        is_complete = choice is not None or len(seen) < _MOST_DETOURS
        return choice if is_complete else start.legal_actions()[0]

    def _calibrated(self, chance: float, unseen: int) -> float:
        return float(calibrated(self._calibration, chance, unseen))

    def chances(self, position: Position) -> dict[str, float]:
        """The chance of winning after each legal move, best first."""
        estimates, unseen = self.estimates(as_seen(position)), position.face_down
        return {
            MOVE_NAMES[each.action]: self._calibrated(each.chance, unseen) for each in estimates
        }

    def rank(self, position: Position) -> Hints:
        position = as_seen(position)
        estimates = self.estimates(position)
        # Each estimate comes from a search of its own, so the best ones can lead round in a circle.
        if estimates and not self._leads_on(position, estimates[0].action):
            top = estimates[0].chance  # The solver's is exact, and so is 0.
            way_out = self._way_out(position, top if position.face_down <= 1 or not top else 1)
            if way_out is None:
                return Hints()
            estimates.sort(
                key=lambda each: (each.action != way_out, _progress(position, each.action) < 0)
            )
        chances = np.minimum.accumulate([each.chance for each in estimates]).tolist()
        return Hints(
            Hint(MOVE_NAMES[each.action], self._calibrated(chance, position.face_down))
            for each, chance in zip(estimates, chances, strict=True)
        )


_adviser = functools.lru_cache(maxsize=8, typed=True)(Adviser)


def hint(position: Position, *, effort: int | None = None) -> Hints:
    """Rank every legal move by the planner's chance of winning after it.

    It never reads a face-down card, so the position may have `<??>`. Following the first hint
    never goes round in a circle. So the list is empty if there is no legal move, and also if the
    only ones lead in circles, as the game is then lost.

    Args:
        position: Any position, under any rules.
        effort: How many positions to look at for each move. By default, 600.
    """
    if not isinstance(position, Position):
        raise InputError(f"hint takes a Position, not {type(position).__name__}")
    if position.mode == "thoughtful":
        warn("mode thoughtful has no effect on hints, which never read a face-down card")
    effort = DEFAULT_EFFORT if effort is None else whole_number("effort", effort, 10, MAX_EFFORT)
    adviser = _adviser(position.rules, effort)
    return interruptibly(effort, lambda: adviser.rank(position))
