"""The move-scoring network in torch, as a MaskablePPO policy."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from yukon_agents.networks.dense import adopt_into, exported
from yukon_agents.networks.moves.buffer import MoveBuffer, MoveRows
from yukon_agents.storage.checkpoint import Arrays, prefixed, under
from yukon_env.encodings import (
    FEATURE_SIZES,
    OBSERVATION_SIZE,
    describe_moves,
    read_views,
    rules_in,
)
from yukon_env.errors import InputError

# Finite, so that a probability of zero times its logarithm is zero and not NaN.
_NOT_OFFERED = -1e9


class MoveScoringPolicy(MaskableActorCriticPolicy):
    """A MaskablePPO policy that scores each offered move from its features, with one small network.

    It never sees the other actions, and what it learns of one move holds for all. The value of a
    position is that of its moves, weighted by the policy. This is the policy of the shipped `ppo`.

    It works on any of our environments. Given plain observations, of shape (163,), it computes the
    features itself. Given move features, of shape (32, 80), an action is the index of a row; that
    is faster, as they are then computed only once.

    Its `policy_kwargs` are `net_arch` (the hidden widths, `[64, 64]`), `activation_fn` (`ReLU`),
    `optimizer_class` and `optimizer_kwargs`.

    Example:
        ```python
        envs = SolitaireVecEnv("alaska", 256, reward="progress")
        model = MaskablePPO(MoveScoringPolicy, envs, n_steps=16, batch_size=1024).learn(100_000)
        ```
    """

    encoding = "move_features"
    buffer_class = MoveBuffer

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"activation_fn": nn.ReLU, **kwargs})

    def make_layer(self, inputs: int, outputs: int) -> nn.Module:
        """One hidden layer, from (moves, inputs) to (moves, outputs). Override it at will."""
        return nn.Linear(inputs, outputs)

    def _build(self, lr_schedule: Schedule) -> None:
        shape = self.observation_space.shape or ()
        self._rules = None if shape[1:] == FEATURE_SIZES.shape else rules_in(self.observation_space)
        if self._rules and shape != (OBSERVATION_SIZE,):
            raise InputError(f"MoveScoringPolicy reads observations or move features, not {shape}")
        hidden = self.net_arch["pi"] if isinstance(self.net_arch, dict) else self.net_arch
        widths = [len(FEATURE_SIZES), *hidden]
        self.hidden = nn.ModuleList(self.make_layer(*pair) for pair in pairwise(widths))
        is_usual = self.activation_fn is nn.ReLU and all(type(h) is nn.Linear for h in self.hidden)
        self.activation = torch.relu_ if is_usual else self.activation_fn()
        self.head = nn.Linear(widths[-1], 2)
        self.scale = nn.Buffer(torch.tensor(1 / FEATURE_SIZES), persistent=False)
        self.init_weights(self.head, gain=0.1)
        options: dict[str, Any] = (
            {"fused": True} if self.optimizer_class is torch.optim.Adam else {}
        )
        options |= {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _rows(self, obs: Any, masks: Any) -> tuple[MoveRows, Tensor | None]:
        """The offered moves, and for plain observations the action of each slot."""
        if isinstance(obs, MoveRows):
            return obs, None
        offered = None
        if self._rules:
            given = ... if masks is None else torch.as_tensor(masks).numpy(force=True)
            views = read_views(self._rules, obs.numpy(force=True), given)
            obs = torch.as_tensor(describe_moves(views), device=self.device)
            offered = torch.as_tensor(views.offered, device=self.device).long()
        in_use = obs[:, :, 0]
        if masks is not None and offered is None:
            in_use = torch.as_tensor(masks, device=obs.device).view(in_use.shape)
        positions, slots = in_use.nonzero(as_tuple=True)
        rows = obs.flatten(0, 1).index_select(0, positions * obs.shape[1] + slots)
        return MoveRows(rows, positions, slots), offered

    def _judge(self, moves: MoveRows) -> tuple[Tensor, Tensor]:
        """Scores of shape (most moves offered, positions), and each position's value."""
        rows = moves.features.float().mul_(self.scale)
        for layer in self.hidden:
            rows = self.activation(layer(rows))
        # Positions run along the last axis, where a softmax over a few moves vectorises well.
        shape = (2, int(moves.slots.max()) + 1, int(moves.positions[-1]) + 1)
        table = rows.new_full((2, shape[1] * shape[2]), _NOT_OFFERED)
        table.index_copy_(1, moves.slots * shape[2] + moves.positions, self.head(rows).T)
        scores, worths = table.view(shape)
        return scores, (scores.detach().softmax(0) * worths).sum(0)[:, None]

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        moves, offered = self._rows(obs, action_masks)
        scores, values = self._judge(moves)
        if deterministic:
            slots = scores.argmax(0)
        else:
            gumbel = -(-torch.rand_like(scores).clamp_(min=1e-20).log()).log()
            slots = (scores + gumbel).max(0).indices
        actions = slots if offered is None else offered.gather(1, slots[:, None])[:, 0]
        return actions, values, scores.log_softmax(0).gather(0, slots[None])[0]

    def _predict(
        self, observation: Any, deterministic: bool = False, action_masks: Any = None
    ) -> Tensor:
        return self.forward(observation, deterministic, action_masks)[0]

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        moves, offered = self._rows(obs, action_masks)
        scores, values = self._judge(moves)
        slots = actions if offered is None else (offered == actions[:, None]).byte().argmax(1)
        log_chances = scores.log_softmax(0)
        entropy = -(scores.softmax(0) * log_chances).sum(0)
        return values, log_chances.gather(0, slots[None])[0], entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        moves, offered = self._rows(obs, action_masks)
        scores = self._judge(moves)[0]
        actions = moves.slots if offered is None else offered[moves.positions, moves.slots]
        logits = scores.new_full((scores.shape[1], int(self.action_space.n)), _NOT_OFFERED)  # type: ignore[attr-defined]
        logits[moves.positions, actions] = scores[moves.slots, moves.positions]
        return self.action_dist.proba_distribution(logits)

    def predict_values(self, obs: Any) -> Tensor:
        return self._judge(self._rows(obs, None)[0])[1]

    def _layers(self) -> list[nn.Linear]:
        return [layer for layer in (*self.hidden, self.head) if isinstance(layer, nn.Linear)]

    def export(self) -> Arrays:
        play, value = exported(self._layers(), FEATURE_SIZES), {}
        for part in ("weight", "bias"):
            name = f"{len(self.hidden)}.{part}"
            play[name], value[f"0.{part}"] = np.split(play[name], 2, axis=-1)
        return prefixed("play", play) | prefixed("value", value)

    def adopt(self, arrays: Arrays) -> None:
        play, value = under("play", arrays), under("value", arrays)
        for part in ("weight", "bias"):
            name = f"{len(play) // 2 - 1}.{part}"
            play[name] = np.concatenate([play[name], value.get(f"0.{part}", 0 * play[name])], -1)
        adopt_into(self._layers(), play, FEATURE_SIZES)
