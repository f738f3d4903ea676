"""`planner`: a position's chance of being won, which guides the planner's search."""

import math
from typing import Any

import numpy as np

from yukon_agents.networks.base import Network
from yukon_agents.networks.planner.compiled import ValueNet, checked_net, win_chance
from yukon_agents.networks.hybrid.cards import INPUTS, read_inputs
from yukon_agents.storage.checkpoint import Checkpoint, under
from yukon_agents.storage.parts import UserCode
from yukon_env.compiled import Array, kernel, stack_copy
from yukon_env.encodings import Views, offered_count
from yukon_env.engine import GIVE_UP, Rules, face_down_cards, is_won, play

_EDGE = 1e-6


@kernel
def _judge_each(
    states: Array, offered: Array, net: ValueNet, scratch: Array, scores: Array, values: Array
) -> None:
    for game in range(len(states)):
        state, unseen = states[game], face_down_cards(states[game])
        values[game] = 1.0 if is_won(state) else win_chance(state, unseen, net, scratch)
        for slot in range(offered_count(offered[game])):
            after = stack_copy(state)
            if offered[game, slot] != GIVE_UP:
                play(after, offered[game, slot])
            chance = win_chance(after, unseen, net, scratch)
            scores[game, slot] = math.log((chance + _EDGE) / (1 - chance + _EDGE))


class PlannerNetwork(Network):
    """A move's logit is the log-odds of winning from its afterstate."""

    algorithm = "planner"
    encoding = "embedding_indexes"

    def __init__(self, checkpoint: Checkpoint, rules: Rules, user_code: UserCode) -> None:
        super().__init__(checkpoint, rules, user_code)
        self.compiled = checked_net(under("play", checkpoint.arrays), checkpoint.source)

    @staticmethod
    def torch_form() -> type[Any]:
        from yukon_agents.networks.planner.model import ValueModel

        return ValueModel

    def judge(self, views: Views) -> tuple[Array, Array]:
        scores = np.full(views.offered.shape, -np.inf, np.float32)
        values, scratch = np.empty(len(scores), np.float32), np.zeros(1, INPUTS)
        _judge_each(views.states, views.offered, self.compiled, scratch, scores, values)
        return scores, values


NETWORK = PlannerNetwork
