"""The move-scoring network in torch, as a MaskablePPO policy."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from yukon_agents.networks.buffer import InputsBuffer, InputTensors
from yukon_agents.networks.dense import adopt_into, exported
from yukon_agents.networks.masked import Evaluation, OfferedMovesPolicy, by_position, views_of
from yukon_agents.networks.moves.passes import MovesPasses
from yukon_agents.networks.passes import Inputs, Passes
from yukon_agents.storage.checkpoint import Arrays, prefixed, under
from yukon_env.compiled import Array
from yukon_env.encodings import (
    FEATURE_SIZES,
    OBSERVATION_SIZE,
    describe_moves,
    rules_in,
)
from yukon_env.engine import Rules
from yukon_env.errors import InputError


class _MoveBuffer(InputsBuffer):
    """Keeps the four or five rows of features that are in use, and not all 32."""

    def _read(self, observations: Array, masks: Array, actions: Array) -> tuple[Inputs, Array]:
        bounds = np.concatenate([[0], np.count_nonzero(masks, axis=1).cumsum()])
        return Inputs(bounds, np.empty((len(masks), 0)), observations[masks]), actions


class MoveScoringPolicy(OfferedMovesPolicy):
    """A MaskablePPO policy that scores each offered move from its features, with one small network.

    It never sees the other actions, and what it learns of one move holds for all. The value of a
    position is that of its moves, weighted by the policy. It is `train`'s default.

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

    __module__ = "yukon_agents.policies"  # Saved models and runs name the class by this.
    encoding = "move_features"
    buffer_class = _MoveBuffer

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
        widths = [len(FEATURE_SIZES), *self._hidden_widths()]
        self.hidden = nn.ModuleList(self.make_layer(*pair) for pair in pairwise(widths))
        is_usual = self.activation_fn is nn.ReLU and all(type(h) is nn.Linear for h in self.hidden)
        self.activation = torch.relu_ if is_usual else self.activation_fn()
        self.head = nn.Linear(widths[-1], 2)
        self.scale = nn.Buffer(torch.tensor(1 / FEATURE_SIZES), persistent=False)
        self.init_weights(self.head, gain=0.1)
        self._build_optimizer(lr_schedule)

    def _rows(self, obs: Any, masks: Any) -> tuple[InputTensors, Tensor | None]:
        """The offered moves, and for plain observations the action of each slot."""
        if isinstance(obs, InputTensors):
            return obs, None
        offered = None
        if self._rules:
            views = views_of(self._rules, obs, masks)
            obs = torch.as_tensor(describe_moves(views), device=self.device)
            offered = torch.as_tensor(views.offered, device=self.device).long()
        in_use = obs[:, :, 0]
        if masks is not None and offered is None:
            in_use = torch.as_tensor(masks, device=obs.device).view(in_use.shape)
        positions, slots = in_use.nonzero(as_tuple=True)
        rows = obs.flatten(0, 1).index_select(0, positions * obs.shape[1] + slots)
        return InputTensors(obs[:, :0], rows, positions, slots), offered

    def _evaluate(self, obs: Any, masks: Any) -> Evaluation:
        inputs, offered = self._rows(obs, masks)
        rows = inputs.moves.float().mul_(self.scale)
        for layer in self.hidden:
            rows = self.activation(layer(rows))
        scores, q_values = by_position(self.head(rows), inputs.owners, inputs.slots)
        return Evaluation(scores, (scores.detach().softmax(0) * q_values).sum(0)[:, None], offered)

    def _layers(self) -> list[nn.Linear]:
        return [layer for layer in (*self.hidden, self.head) if isinstance(layer, nn.Linear)]

    def arrays(self, tensor_of: Callable[[Any], Tensor]) -> list[Array]:
        return [tensor_of(parameter).numpy().T for parameter in self.parameters()]

    def passes(self, rules: Rules) -> Passes:
        return MovesPasses([tuple(each.shape)[::-1] for each in self.parameters()], rules)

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
