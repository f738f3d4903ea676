"""`flat`: Stable-Baselines3's own MLP, from the observation to a logit for each action."""

from typing import TYPE_CHECKING, Any

import numpy as np

from yukon_agents.networks.base import Network
from yukon_agents.networks.dense import Layer, checked_layers
from yukon_agents.storage.checkpoint import Checkpoint, under
from yukon_agents.storage.parts import UserCode
from yukon_env.compiled import Array, Matrix, kernel
from yukon_env.encodings import OBSERVATION_SIZE, observed, spaces_of
from yukon_env.engine import ACTIONS, Games, Rules

if TYPE_CHECKING:
    from torch import nn


@kernel
def _accumulate(
    inputs: Matrix[np.float32], weight: Matrix[np.float32], outputs: Matrix[np.float32]
) -> None:
    """A matrix product whose rounding, unlike that of BLAS, does not depend on the batch."""
    for row in range(len(inputs)):
        for source in range(weight.shape[0]):
            value = inputs[row, source]
            if value != 0:
                for target in range(weight.shape[1]):
                    outputs[row, target] += value * weight[source, target]


def _outputs(layers: list[Layer], observations: Array) -> Array:
    outputs = observations.astype(np.float32)
    for weight, bias in layers:
        inputs, outputs = np.maximum(outputs, 0), np.tile(bias, (len(outputs), 1))
        _accumulate(inputs, weight, outputs)
    return outputs


class FlatNetwork(Network):
    encoding = "observation"
    encoder = "observation"

    def __init__(self, checkpoint: Checkpoint, rules: Rules, user_code: UserCode) -> None:
        super().__init__(checkpoint, rules, user_code)
        play, value = under("play", checkpoint.arrays), under("value", checkpoint.arrays)
        self._actor = checked_layers(play, OBSERVATION_SIZE, ACTIONS, checkpoint.source)
        self._critic = (
            checked_layers(value, OBSERVATION_SIZE, 1, checkpoint.source) if value else []
        )

    @staticmethod
    def torch_form() -> type[Any]:
        from yukon_agents.networks.flat.model import FlatPolicy

        return FlatPolicy

    def _module(self) -> "nn.Module":
        from yukon_agents.networks.custom.model import PolicyModule

        actor, critic = (
            [len(bias) for _, bias in each[:-1]] for each in (self._actor, self._critic)
        )
        sizes = {"pi": actor, "vf": critic}
        policy = self.torch_form()(*spaces_of(self.rules), lambda _: 0.0, net_arch=sizes)
        policy.init_weights(policy.value_net, gain=0)  # Format 1 holds no value head.
        policy.adopt(self._arrays)
        return PolicyModule(policy)

    def evaluate(self, games: Games) -> tuple[Array, Array]:
        seen, in_use = observed(games, masks=False)[0], games.in_use()
        scores = np.take_along_axis(_outputs(self._actor, seen), games.offered * in_use, axis=1)
        values = _outputs(self._critic, seen)[:, 0] if self._critic else scores[:, 0] * np.nan
        return np.where(in_use, scores, -np.inf), values


NETWORK = FlatNetwork
