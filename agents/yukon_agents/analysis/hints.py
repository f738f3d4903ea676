"""Each legal move of a position, with the planner's chance of winning after it."""

import functools
import math
from collections import deque
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from yukon_agents.evaluation.tables import Table
from yukon_agents.networks.planner import PlannerNetwork, ValueNet, win_chance
from yukon_agents.players.planner import DEFAULT_EFFORT, PlannerPlayer
from yukon_agents.players.planning import (
    LONGEST_PLAN,
    Workspaces,
    choose_leaf,
    line_to,
    look_past,
    new_workspaces,
)
from yukon_agents.storage.checkpoint import load_checkpoint, shipped_path
from yukon_agents.storage.parts import UserCode
from yukon_agents.support.interrupts import interruptibly
from yukon_env.compiled import Array, kernel, stack_array, stack_copy
from yukon_env.engine import (
    FOUNDATION,
    RETURNS_HELP,
    Rules,
    card_of,
    destination_of,
    face_down_cards,
    is_irreversible,
    is_won,
    play,
    turns_a_card,
)
from yukon_env.errors import InputError, warn
from yukon_env.position import Position
from yukon_env.solver import solve
from yukon_env.text import MOVE_NAMES

if TYPE_CHECKING:
    import pandas as pd

# A move that can be taken back seems as good as the best, so a longer way costs a little.
_DETOUR = 0.002
_EDGE = 1e-6
_MOST_DETOURS = 3000
_LONGEST_DETOUR = 30
UNCALIBRATED = (0.0, 1.0, 0.0)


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
def _appraise(
    states: Array, action: int, net: ValueNet, effort: int, work: Workspaces
) -> tuple[float, int]:
    after, unseen = stack_copy(states[0]), face_down_cards(states[0])
    play(after, action)
    if turns_a_card(states[0], card_of(action)):
        return look_past(after, unseen, net, work)[0], 0
    leaf, chance = choose_leaf(after, work.root.moves[:0], 0, net, effort, work)
    return chance, line_to(leaf, work.root, stack_array(LONGEST_PLAN, np.int16))


@kernel
def _glance(states: Array, action: int, net: ValueNet, scratch: Array) -> float:
    after = stack_copy(states[0])
    play(after, action)
    return win_chance(after, face_down_cards(states[0]), net, scratch)


@kernel
def _advance(states: Array, action: int) -> int:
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


def calibration_terms(chance: float, unseen: int) -> list[float]:
    """The inputs of the logistic fit that turns the search's estimate into a win rate."""
    chance = min(max(chance, _EDGE), 1 - _EDGE)
    return [1.0, math.log(chance / (1 - chance)), unseen / 21]


def as_seen(position: Position) -> Position:
    """With stand-ins for the face-down cards, which tell nothing of the real ones."""
    return Position.from_layout(position.rules, position.layout().hidden().filled())


class Adviser:
    def __init__(self, rules: Rules, effort: int) -> None:
        checkpoint = load_checkpoint(shipped_path("planner", rules.game))
        network = PlannerNetwork(checkpoint, rules, UserCode())
        self._net, self._effort = network.compiled, PlannerPlayer(network, effort).effort
        self._calibration = checkpoint.about.get("calibration", UNCALIBRATED)

    def _solved(self, position: Position, action: int) -> Estimate:
        verdict, _, moves = solve(_after(position, action), 100 * self._effort)
        return Estimate(action, {"won": 1.0, "lost": 0.0, "unknown": 0.5}[verdict], len(moves))

    def estimates(self, position: Position) -> list[Estimate]:
        """Best first, for a position from `as_seen`."""
        work, estimates = new_workspaces(self._effort), []
        for action in position.legal_actions():
            if position.face_down <= 1:  # One unseen card can only be in one place.
                estimates.append(self._solved(position, action))
                continue
            chance, length = _appraise(
                position.known_state(), action, self._net, self._effort, work
            )
            estimates.append(Estimate(action, chance * (1 - _DETOUR) ** length, length))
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

        A move's worth here does not depend on where the search began, so the next position
        chooses the same way, which is then one move shorter. It stops at a worth of `enough`.
        """
        scratch, best, choice = new_workspaces(10).scratch, -1.0, None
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
                        chance = _glance(position.known_state(), action, self._net, scratch)
                    best, choice = (chance, opening) if chance > best else (best, choice)
                elif progress == 0 and len(seen) < _MOST_DETOURS:
                    after = _after(position, action)
                    if after.key not in seen:
                        seen.add(after.key)
                        waiting.append((after, opening))
        is_complete = choice is not None or len(seen) < _MOST_DETOURS
        return choice if is_complete else start.legal_actions()[0]

    def _calibrated(self, chance: float, unseen: int) -> float:
        if unseen <= 1 or not 0 < chance < 1:
            return chance
        return 1 / (1 + math.exp(-np.dot(self._calibration, calibration_terms(chance, unseen))))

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
        effort: How many positions to look at for each move. By default, 2,000.
    """
    if not isinstance(position, Position):
        raise InputError(f"hint takes a Position, not {type(position).__name__}")
    if position.mode == "thoughtful":
        warn("mode thoughtful has no effect on hints, which never read a face-down card")
    effort = DEFAULT_EFFORT if effort is None else effort
    adviser = _adviser(position.rules, effort)
    return interruptibly(effort, lambda: adviser.rank(position))
