"""The flat network in torch, as a MaskablePPO policy."""

from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from yukon_agents.networks.dense import adopt_into, exported
from yukon_agents.storage.checkpoint import Arrays, prefixed, under
from yukon_env.encodings import OBSERVATION_HIGH


class _Scaled(BaseFeaturesExtractor):
    def __init__(self, observation_space: spaces.Box) -> None:
        super().__init__(observation_space, len(OBSERVATION_HIGH))
        self.high = nn.Buffer(torch.tensor(OBSERVATION_HIGH), persistent=False)

    def forward(self, observations: Tensor) -> Tensor:
        return observations / self.high


class FlatPolicy(MaskableActorCriticPolicy):
    """SB3's own MLP, on the observation scaled to 0..1."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs |= {"activation_fn": nn.ReLU, "features_extractor_class": _Scaled}
        super().__init__(*args, **kwargs)

    def _stacks(self) -> dict[str, list[nn.Linear]]:
        stacks = {
            "play": [*self.mlp_extractor.policy_net, self.action_net],
            "value": [*self.mlp_extractor.value_net, self.value_net],
        }
        return {k: [one for one in v if isinstance(one, nn.Linear)] for k, v in stacks.items()}

    def export(self) -> Arrays:
        arrays: Arrays = {}
        for prefix, layers in self._stacks().items():
            arrays |= prefixed(prefix, exported(layers, OBSERVATION_HIGH))
        return arrays

    def adopt(self, arrays: Arrays) -> None:
        for prefix, layers in self._stacks().items():
            if weights := under(prefix, arrays):
                adopt_into(layers, weights, OBSERVATION_HIGH)
