"""MaskablePPO policies, and their weights as the `ppo` player takes them."""

from itertools import pairwise
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from yukon_agents.networks.moves.buffer import MoveRows
from yukon_env.compiled.jit import Array
from yukon_env.encodings.features import FEATURE_SIZES
from yukon_env.encodings.observation import OBSERVATION_HIGH

# Finite, so that a probability of zero times its logarithm is zero and not NaN.
_NOT_OFFERED = -1e9


def _exported(layers: list[Any], input_sizes: Array) -> dict[str, Array]:
    """Layers as (inputs, outputs) matrices, with the scaling of the inputs folded in."""
    weights = {}
    for index, layer in enumerate(layers):
        weights[f"{index}.weight"] = layer.weight.numpy(force=True).T.copy()
        weights[f"{index}.bias"] = layer.bias.numpy(force=True).copy()
    weights["0.weight"] /= input_sizes[:, None]
    return weights


def _offered_rows(features: Tensor) -> MoveRows:
    positions, slots = features[:, :, 0].nonzero(as_tuple=True)
    rows = features.flatten(0, 1).index_select(0, positions * features.shape[1] + slots)
    return MoveRows(rows, positions, slots)


class MoveScoringPolicy(MaskableActorCriticPolicy):
    """One small network scores and values each offered move, and never sees the others.

    Observations are `move_features`, and an action is the index of a row. The value of a position
    is that of its moves, weighted by the policy.
    """

    def _build(self, lr_schedule: Schedule) -> None:
        assert isinstance(self.net_arch, list)
        widths = [len(FEATURE_SIZES), *self.net_arch]
        self.hidden = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self.head = nn.Linear(widths[-1], 2)
        self.scale = nn.Buffer(torch.tensor(1 / FEATURE_SIZES), persistent=False)
        self.init_weights(self.head, gain=0.1)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)

    def _judge(self, moves: MoveRows) -> tuple[Tensor, Tensor]:
        """Scores of shape (most moves offered, positions), and each position's value."""
        rows = moves.features.float().mul_(self.scale)
        for layer in self.hidden:
            rows = layer(rows).relu_()
        # Positions run along the last axis, where a softmax over a few moves vectorises well.
        shape = (2, int(moves.slots.max()) + 1, int(moves.positions[-1]) + 1)
        table = rows.new_full((2, shape[1] * shape[2]), _NOT_OFFERED)
        table.index_copy_(1, moves.slots * shape[2] + moves.positions, self.head(rows).T)
        scores, worths = table.view(shape)
        return scores, (scores.detach().softmax(0) * worths).sum(0)[:, None]

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        scores, values = self._judge(_offered_rows(obs))
        if deterministic:
            actions = scores.argmax(0)
        else:
            gumbel = -(-torch.rand_like(scores).clamp_(min=1e-20).log()).log()
            actions = (scores + gumbel).max(0).indices
        return actions, values, scores.log_softmax(0).gather(0, actions[None])[0]

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        scores, values = self._judge(obs)
        log_chances = scores.log_softmax(0)
        entropy = -(scores.softmax(0) * log_chances).sum(0)
        return values, log_chances.gather(0, actions[None])[0], entropy

    def predict_values(self, obs: Any) -> Tensor:
        return self._judge(_offered_rows(obs))[1]

    def playing_weights(self) -> dict[str, Array]:
        weights = _exported([*self.hidden, self.head], FEATURE_SIZES)
        for name in (f"{len(self.hidden)}.weight", f"{len(self.hidden)}.bias"):
            weights[name] = weights[name][..., :1]  # A player needs scores, not values.
        return weights


class _Scaled(BaseFeaturesExtractor):
    def __init__(self, observation_space: spaces.Box) -> None:
        super().__init__(observation_space, len(OBSERVATION_HIGH))
        self.high = nn.Buffer(torch.tensor(OBSERVATION_HIGH), persistent=False)

    def forward(self, observations: Tensor) -> Tensor:
        return observations / self.high


class FlatPolicy(MaskableActorCriticPolicy):
    """SB3's own MLP, from the observation scaled to 0..1 to a logit for each of the 417 actions."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs |= {"activation_fn": nn.ReLU, "features_extractor_class": _Scaled}
        super().__init__(*args, **kwargs)

    def playing_weights(self) -> dict[str, Array]:
        hidden = [layer for layer in self.mlp_extractor.policy_net if isinstance(layer, nn.Linear)]
        return _exported([*hidden, self.action_net], OBSERVATION_HIGH)
