"""The planner's network in torch. In training, kernels work out its gradients."""

import torch
from torch import Tensor, nn

from yukon_agents.networks.hybrid import checked_weights
from yukon_agents.networks.hybrid.inputs import HOPELESS
from yukon_agents.networks.hybrid.layers import OTHER, WIN
from yukon_agents.networks.hybrid.model import HybridModule
from yukon_agents.networks.planner.format_1 import upgraded
from yukon_agents.storage.checkpoint import Arrays, under

_CRITIC = ("group_embeddings", "summaries", "critic", "critic_bias", "value", "value_bias")
# A sigmoid rises by about 1/5 for each unit of its logit, over the usual range of values.
_LOGITS_A_UNIT = 5


class PlannerModule(HybridModule):
    """A hybrid network whose value is the chance of winning."""

    def __init__(self, width: int = 32, layers: int = 1) -> None:
        super().__init__(width, layers)
        self.weights["score"].data.zero_()
        self._fold_value()

    def _fold_value(self) -> None:
        """Turn PPO's value, `sigmoid(WIN) + OTHER`, into a logit that ranks positions alike."""
        for head in (self.weights["value"].data, self.weights["value_bias"].data):
            head[..., WIN] += _LOGITS_A_UNIT * head[..., OTHER]
            head[..., OTHER] = 0

    def _critic(self, cards: Tensor, inputs: dict[str, Tensor]) -> Tensor:
        """With no card in play, the game is surely won or surely lost."""
        decided = 1 - inputs["outlook"][:, HOPELESS]
        return torch.where(inputs["in_play"][:, 0], super()._critic(cards, inputs), decided)

    def trainable(self) -> list[nn.Parameter]:
        """Only the critic's parameters if there is a policy, which must not change."""
        names = _CRITIC if self.weights["score"].any() else list(self.weights)
        return [self.weights[name] for name in names]

    def adopt(self, arrays: Arrays) -> None:
        """The network takes the width and depth of these weights."""
        for name, array in checked_weights(upgraded(under("play", arrays)), "it").items():
            self.weights[name] = nn.Parameter(torch.tensor(array))
        self._fold_value()
