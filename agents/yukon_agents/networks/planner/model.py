"""The planner's network in torch. In training, kernels work out its gradients."""

import torch
from torch import Tensor, nn

from yukon_agents.networks.hybrid.layers import OTHER, WIN
from yukon_agents.networks.hybrid.model import HybridModule, cards_by
from yukon_agents.networks.planner.weights import CARD_LAYERS, stored_policy, value_and_policy
from yukon_agents.storage.checkpoint import Arrays, under
from yukon_env.encodings.hybrid import HOPELESS

# A sigmoid rises by about 1/5 for each unit of its logit, over the usual range of values.
_LOGITS_A_UNIT = 5


class PlannerModule(HybridModule):
    """A hybrid network whose value is the chance of winning.

    The buffers of `policy` are the card layers that the moves' scores come from, if it has any.
    """

    def __init__(self, width: int = 32, layers: int = 1) -> None:
        super().__init__(width, layers)
        self.weights["score"].data.zero_()
        self.policy = nn.Module()
        self._fold_value()

    def _fold_value(self) -> None:
        """Turn PPO's value, `sigmoid(WIN) + OTHER`, into a logit that ranks positions alike."""
        for head in (self.weights["value"].data, self.weights["value_bias"].data):
            head[..., WIN] += _LOGITS_A_UNIT * head[..., OTHER]
            head[..., OTHER] = 0

    def policy_layers(self) -> dict[str, Tensor]:
        return dict(self.policy.named_buffers())

    def _set_policy_layers(self, layers: dict[str, Tensor]) -> None:
        self.policy = nn.Module()
        for name, tensor in layers.items():
            self.policy.register_buffer(name, tensor.detach().clone())

    def set_policy_apart(self) -> None:
        """Give the policy, if there is one, a copy of the card layers that it shares."""
        if self.weights["score"].any() and not self.policy_layers():
            self._set_policy_layers({name: self.weights[name] for name in CARD_LAYERS})

    def cards(self, **inputs: Tensor) -> Tensor:
        """As the policy reads them."""
        return cards_by(self.policy_layers() or self.weights, inputs)

    def _critic(self, cards: Tensor, inputs: dict[str, Tensor]) -> Tensor:
        """With no card in play, the game is surely won or surely lost."""
        cards = super().cards(**inputs) if self.policy_layers() else cards
        decided = 1 - inputs["outlook"][:, HOPELESS]
        return torch.where(inputs["in_play"][:, 0], super()._critic(cards, inputs), decided)

    def trainable(self) -> list[nn.Parameter]:
        """All that the value reads."""
        return [each for name, each in self.weights.items() if "score" not in name]

    def export(self) -> Arrays:
        policy = {name: each.numpy().copy() for name, each in self.policy_layers().items()}
        return super().export() | stored_policy(policy)

    def adopt(self, arrays: Arrays) -> None:
        """The network takes the width and depth of these weights."""
        value, policy = value_and_policy(under("play", arrays), "it")
        for name, array in value.items():
            self.weights[name] = nn.Parameter(torch.tensor(array))
        self._set_policy_layers({name: torch.tensor(array) for name, array in policy.items()})
        self._fold_value()
