"""`moves`: one small network scores and values each offered move from its 80 features."""

from typing import Any

import numpy as np

from yukon_agents.networks.base import CompiledNetwork
from yukon_agents.networks.dense import checked_layers
from yukon_agents.networks.moves.passes import MovesPasses
from yukon_agents.storage.checkpoint import Checkpoint, under
from yukon_agents.storage.parts import UserCode
from yukon_env.compiled import Array
from yukon_env.encodings import FEATURE_SIZES, MOVE_FEATURES
from yukon_env.engine import Games, Rules


class MovesNetwork(CompiledNetwork):
    passes_class = MovesPasses
    encoding = "move_features"
    encoder = "move_features"

    def __init__(self, checkpoint: Checkpoint, rules: Rules, user_code: UserCode) -> None:
        super().__init__(checkpoint, rules, user_code)
        play, value = under("play", checkpoint.arrays), under("value", checkpoint.arrays)
        *hidden, head = checked_layers(play, len(MOVE_FEATURES), 1, checkpoint.source)
        self._has_values = bool(value)
        [critic] = checked_layers(value, len(head[0]), 1, checkpoint.source) if value else [head]
        heads = np.hstack([head[0], critic[0]]), np.hstack([head[1], critic[1]])
        self._weights = [array for layer in (*hidden, heads) for array in layer]
        # A checkpoint's first layer includes the scaling of the features, which the passes do.
        self._weights[0] = self._weights[0] * FEATURE_SIZES[:, None]

    @staticmethod
    def torch_form() -> type[Any]:
        from yukon_agents.networks.moves.model import MoveScoringPolicy

        return MoveScoringPolicy

    def _sizes(self) -> dict[str, Any]:
        return {"width": [len(bias) for bias in self._weights[1:-2:2]]}

    def evaluate(self, games: Games) -> tuple[Array, Array]:
        scores, values = super().evaluate(games)
        return scores, values if self._has_values else np.full_like(values, np.nan)


NETWORK = MovesNetwork
