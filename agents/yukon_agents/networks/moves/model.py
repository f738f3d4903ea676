"""The move-scoring network in torch: the module, and a MaskablePPO policy around it."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from yukon_agents.networks.dense import adopt_into, exported
from yukon_agents.networks.modules import NOT_OFFERED, OfferedMoves, by_action
from yukon_agents.networks.policy import ModulePolicy
from yukon_agents.storage.checkpoint import Arrays, prefixed, under
from yukon_env.compiled import Array
from yukon_env.encodings import FEATURE_SIZES, NO_ACTION, OBSERVATION_SIZE, rules_in
from yukon_env.errors import InputError


class MoveScoringModule(nn.Module):
    """The default network of `train`, on the tensors of the `move_features` encoder.

    Args:
        width: Of each hidden layer. A list gives each its own, and `layers` is then not used.
        layers: How many hidden layers.
        make_layer: Makes one, given its numbers of inputs and outputs.
        activation_fn: The class of what follows each.
    """

    encoder = "move_features"

    def __init__(
        self,
        width: int | Sequence[int] = 64,
        layers: int = 2,
        make_layer: Callable[[int, int], nn.Module] = nn.Linear,
        activation_fn: type[nn.Module] = nn.ReLU,
    ) -> None:
        super().__init__()
        widths = [len(FEATURE_SIZES), *([width] * layers if isinstance(width, int) else width)]
        self.hidden = nn.ModuleList(make_layer(*pair) for pair in pairwise(widths))
        self.activation = activation_fn()
        self.head = nn.Linear(widths[-1], 2)
        self.scale = nn.Buffer(torch.tensor(1 / FEATURE_SIZES), persistent=False)
        ModulePolicy.init_weights(self.head, gain=0.1)

    def forward(self, features: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of shape (positions, 417), and values of shape (positions,)."""
        moves = OfferedMoves.of(actions)
        rows = moves.rows(features) * self.scale
        for layer in self.hidden:
            rows = self.activation(layer(rows))
        outputs = self.head(rows)
        scores, q_values = (
            moves.by_slot(outputs[:, 0], NOT_OFFERED),
            moves.by_slot(outputs[:, 1], 0),
        )
        return by_action(actions, scores), (scores.detach().softmax(1) * q_values).sum(1)

    def _layers(self) -> list[nn.Linear]:
        return [layer for layer in (*self.hidden, self.head) if isinstance(layer, nn.Linear)]

    def arrays(self, tensor_of: Callable[[Any], Tensor]) -> list[Array]:
        """A view of one tensor of each parameter, in the order and the shapes of its passes."""
        return [tensor_of(parameter).numpy().T for parameter in self.parameters()]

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


class MoveScoringPolicy(ModulePolicy):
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
    module_class = MoveScoringModule

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"activation_fn": nn.ReLU, **kwargs})

    def make_layer(self, inputs: int, outputs: int) -> nn.Module:
        """One hidden layer, from (moves, inputs) to (moves, outputs). Override it at will."""
        return nn.Linear(inputs, outputs)

    def _module_sizes(self) -> dict[str, Any]:
        layers = {"make_layer": self.make_layer, "activation_fn": self.activation_fn}
        return {"width": self._hidden_widths(), **layers}

    def _check_space(self) -> None:
        shape = self.observation_space.shape or ()
        if shape[1:] != FEATURE_SIZES.shape:
            rules_in(self.observation_space)
            if shape != (OBSERVATION_SIZE,):
                raise InputError(
                    f"MoveScoringPolicy reads observations or move features, not {shape}"
                )

    def obs_to_tensor(self, observation: Any) -> tuple[Any, bool]:
        """It can play on plain observations, whichever form it was trained on."""
        if np.shape(observation)[-1:] != (OBSERVATION_SIZE,):
            return super().obs_to_tensor(observation)
        plain = torch.tensor(np.asarray(observation), device=self.device)
        return plain.reshape(-1, OBSERVATION_SIZE), plain.ndim > 1

    def _read(self, obs: Any, masks: Any) -> tuple[dict[str, Tensor], Tensor]:
        """On move features, an action is the number of its slot."""
        if obs.ndim < 3:
            return super()._read(obs, masks)
        in_use = obs[:, :, 0] if masks is None else torch.as_tensor(masks, device=obs.device)
        slots = torch.arange(obs.shape[1], device=obs.device)
        actions = torch.where(in_use.view(obs.shape[:2]) != 0, slots, NO_ACTION)
        return {"features": obs, "actions": actions}, actions
