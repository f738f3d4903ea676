"""`moves`: one small network scores and values each offered move from its 80 features."""

from typing import Any

import numpy as np

from yukon_agents.networks.base import Network, by_slot, softmax
from yukon_agents.networks.dense import checked_layers, linear, relu_layers
from yukon_agents.storage.checkpoint import Checkpoint, under
from yukon_agents.storage.parts import UserCode
from yukon_env.compiled import Array
from yukon_env.encodings import MOVE_FEATURES, Views, describe_offered
from yukon_env.engine import Rules


class MovesNetwork(Network):
    algorithm = "ppo"
    encoding = "move_features"

    def __init__(self, checkpoint: Checkpoint, rules: Rules, user_code: UserCode) -> None:
        super().__init__(checkpoint, rules, user_code)
        play, value = under("play", checkpoint.arrays), under("value", checkpoint.arrays)
        *self._hidden, self._head = checked_layers(play, len(MOVE_FEATURES), 1, checkpoint.source)
        width = len(self._head[0])
        self._value_head = checked_layers(value, width, 1, checkpoint.source)[0] if value else None

    @staticmethod
    def torch_form() -> type[Any]:
        from yukon_agents.networks.moves.model import MoveScoringPolicy

        return MoveScoringPolicy

    def embed(self, views: Views) -> Array:
        """The last hidden layer, for each offered move."""
        return relu_layers(self._hidden, describe_offered(views)[1])

    def evaluate(self, views: Views) -> tuple[Array, Array]:
        hidden, in_use = self.embed(views), views.in_use()
        scores = by_slot(in_use, linear(self._head, hidden)[:, 0])
        if self._value_head is None:
            return scores, np.full(len(scores), np.nan, np.float32)
        q_values = by_slot(in_use, linear(self._value_head, hidden)[:, 0], 0)
        return scores, (softmax(scores) * q_values).sum(axis=1)


NETWORK = MovesNetwork
