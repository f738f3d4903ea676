"""Each legal move of a position, with the planner's chance of winning after it."""

import math
from typing import NamedTuple

import numpy as np

from yukon_agents.networks.planner.compiled import ValueNet
from yukon_agents.players.loading import shipped_path, trained_player
from yukon_agents.players.planner import PlannerPlayer
from yukon_agents.players.planning.following import LONGEST_PLAN, line_to
from yukon_agents.players.planning.lookahead import (
    Workspaces,
    choose_leaf,
    look_past,
    new_workspaces,
)
from yukon_agents.storage.checkpoint import load_checkpoint
from yukon_env.compiled.jit import Array, kernel, stack_array, stack_copy
from yukon_env.engine.deals import layout_states
from yukon_env.engine.games import STANDARD, game_number
from yukon_env.engine.moves import face_down_cards, play, turns_a_card
from yukon_env.position import Position
from yukon_env.solver import solve
from yukon_env.text.notation import MOVE_NAMES, Layout

# A move that can be taken back seems as good as the best, so a longer way costs a little.
_DETOUR = 0.002
_EDGE = 1e-6
UNCALIBRATED = (0, 1, 0)


class Advice(NamedTuple):
    move: str
    chance: float
    length: int = 0  # of the plan that the move starts


@kernel
def _appraise(
    states: Array, action: int, net: ValueNet, effort: int, work: Workspaces
) -> tuple[float, int]:
    after, unseen = stack_copy(states[0]), face_down_cards(states[0])
    play(after, action)
    if turns_a_card(states[0], action >> 3):
        return look_past(after, unseen, net, work)[0], 0
    leaf, chance = choose_leaf(after, work.root.moves[:0], 0, net, effort, work)
    return chance, line_to(leaf, work.root, stack_array(LONGEST_PLAN, np.int16))


def calibration_terms(chance: float, unseen: int) -> list[float]:
    """The inputs of the logistic fit that turns the search's estimate into a win rate."""
    chance = min(max(chance, _EDGE), 1 - _EDGE)
    return [1.0, math.log(chance / (1 - chance)), unseen / 21]


class Adviser:
    def __init__(self, game: str, effort: int | None = None) -> None:
        path = shipped_path("planner", game)
        checkpoint = load_checkpoint(path)
        planner = trained_player(checkpoint, path, effort)
        assert isinstance(planner, PlannerPlayer)
        self._game, self._planner = game_number(game), planner
        self._calibration = checkpoint.about.get("calibration", UNCALIBRATED)

    def _solved(self, position: Position, action: int) -> Advice:
        after = position.copy()
        after.play(action)
        verdict, _, moves = solve(after, 100 * self._planner.effort)
        chance = {"won": 1.0, "lost": 0.0, "unknown": 0.5}[verdict]
        return Advice(MOVE_NAMES[action], chance, len(moves))

    def estimates(self, layout: Layout) -> list[Advice]:
        """Best first, before calibration."""
        states = layout_states(self._game, STANDARD, [layout.hidden()])
        position, planner, advice = Position(states), self._planner, []
        work = new_workspaces(planner.effort)
        for action in position.legal_actions():
            if sum(layout.face_down) <= 1:  # One unseen card can only be in one place.
                advice.append(self._solved(position, action))
                continue
            chance, length = _appraise(states, action, planner.net, planner.effort, work)
            advice.append(Advice(MOVE_NAMES[action], chance * (1 - _DETOUR) ** length, length))
        return sorted(advice, key=lambda each: (-each.chance, each.length))

    def rank(self, layout: Layout) -> list[tuple[str, float]]:
        unseen, ranked = sum(layout.face_down), []
        for move, chance, _ in self.estimates(layout):
            if unseen > 1 and 0 < chance < 1:
                logit = np.dot(self._calibration, calibration_terms(chance, unseen))
                chance = 1 / (1 + math.exp(-logit))
            ranked.append((move, chance))
        return ranked
