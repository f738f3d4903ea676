"""`planner`: the hybrid network as the planner trains it, whose value is the chance of winning."""

from typing import Any

import numpy as np

from yukon_agents.networks.hybrid import HybridNetwork
from yukon_agents.networks.hybrid.passes import HybridPasses, new_moves
from yukon_agents.networks.planner.calibration import UNCALIBRATED
from yukon_agents.networks.planner.format_1 import is_format_1
from yukon_agents.networks.planner.guide import Guide, evaluate
from yukon_agents.networks.planner.weights import stored_policy, value_and_policy
from yukon_agents.storage.checkpoint import Checkpoint, prefixed, under
from yukon_agents.storage.parts import UserCode
from yukon_env.compiled import Array, Matrix, Vector, kernel, per_row
from yukon_env.encodings.hybrid import POSITION
from yukon_env.engine import Games, Rules, State, face_down_cards


@per_row
def _evaluate_each(
    game: int, games: Games, guide: Guide, scores: Matrix[np.float32], values: Vector[np.float32]
) -> None:
    state, actions = games.states[game], games.offered[game, : games.notes[game].count]
    values[game] = evaluate(state, face_down_cards(state), actions, guide, scores[game])


def guide_on(passes: HybridPasses, *policy: HybridPasses) -> Guide:
    nets, moves = tuple(each.net for each in policy), new_moves(passes.rules.max_moves)
    return Guide(passes.net, nets, np.zeros(1, POSITION), moves)


class PlannerNetwork(HybridNetwork):
    """One that did not start from a policy gives all moves the same probability."""

    encoding = "embedding_indexes"

    def __init__(self, checkpoint: Checkpoint, rules: Rules, user_code: UserCode) -> None:
        weights = under("play", checkpoint.arrays)
        # Format 1 learned to evaluate a turn before its card is seen.
        self.evaluates_afterstates = is_format_1(weights)
        self.calibration = checkpoint.about.get("calibration", UNCALIBRATED)
        value, policy = value_and_policy(weights, checkpoint.source)
        # Those of releases 0.1 and 0.2 play as they did then, at every effort.
        self.rolls_out = bool(policy)
        own, whole_policy = (
            checkpoint._replace(arrays=prefixed("play", each)) for each in (value, value | policy)
        )
        super().__init__(own, rules, user_code)
        self._arrays = own.arrays | stored_policy(policy)
        self._policy = [HybridNetwork(whole_policy, rules, user_code)] if policy else []

    @staticmethod
    def torch_form() -> type[Any]:
        from yukon_agents.networks.planner.model import PlannerModule

        return PlannerModule

    def guide(self) -> Guide:
        return guide_on(*(each.passes() for each in (self, *self._policy)))

    def evaluate(self, games: Games) -> tuple[Array, Array]:
        scores = np.full(games.offered.shape, -np.inf, np.float32)
        values = np.empty(len(scores), np.float32)
        _evaluate_each(games.size, games, self.guide(), scores, values)
        return scores, values


NETWORK = PlannerNetwork
