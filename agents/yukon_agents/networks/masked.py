"""What policies that score only the offered moves share, as MaskablePPO policies."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from yukon_agents.networks.passes import Passes
from yukon_env.compiled import Array
from yukon_env.encodings import Views, read_views
from yukon_env.engine import Rules

# Finite, so that a probability of zero times its logarithm is zero and not NaN.
NOT_OFFERED = -1e9


class Evaluation(NamedTuple):
    # Positions run along the last axis, where a softmax over a few moves vectorises well.
    scores: Tensor  # (most moves offered, positions), NOT_OFFERED for padding
    values: Tensor  # (positions, 1)
    offered: Tensor | None  # (positions, slots) each slot's action; None if slots are actions


def views_of(rules: Rules, observations: Tensor, masks: Any) -> Views:
    given = ... if masks is None else torch.as_tensor(masks).numpy(force=True)
    return read_views(rules, observations.numpy(force=True), given)


class OfferedMovesPolicy(MaskableActorCriticPolicy):
    @abstractmethod
    def _evaluate(self, obs: Any, masks: Any) -> Evaluation:
        """With no masks, the moves are those of a game that starts in each position."""

    @abstractmethod
    def passes(self, rules: Rules) -> Passes:
        """The same network for kernels, with no weights yet."""

    @abstractmethod
    def arrays(self, tensor_of: Callable[[Any], Tensor]) -> list[Array]:
        """A view of one tensor of each parameter, in the order and the shapes of its `Passes`."""

    def _build_optimizer(self, lr_schedule: Schedule) -> None:
        options: dict[str, Any] = (
            {"fused": True} if self.optimizer_class is torch.optim.Adam else {}
        )
        options |= {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _hidden_widths(self) -> list[int]:
        return self.net_arch["pi"] if isinstance(self.net_arch, dict) else self.net_arch

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        scores, values, offered = self._evaluate(obs, action_masks)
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
        scores, values, offered = self._evaluate(obs, action_masks)
        slots = actions if offered is None else (offered == actions[:, None]).byte().argmax(1)
        log_probs = scores.log_softmax(0)
        entropy = -(scores.softmax(0) * log_probs).sum(0)
        return values, log_probs.gather(0, slots[None])[0], entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        scores, _, offered = self._evaluate(obs, action_masks)
        slots, positions = (scores > NOT_OFFERED).nonzero(as_tuple=True)
        logits = scores.new_full((scores.shape[1], int(self.action_space.n)), NOT_OFFERED)  # type: ignore[attr-defined]
        logits[positions, slots if offered is None else offered[positions, slots]] = scores[
            slots, positions
        ]
        return self.action_dist.proba_distribution(logits)

    def predict_values(self, obs: Any) -> Tensor:
        return self._evaluate(obs, None).values


def by_position(outputs: Tensor, positions: Tensor, slots: Tensor) -> Tensor:
    """From (moves, outputs) to (outputs, most moves offered, positions)."""
    shape = (outputs.shape[1], int(slots.max()) + 1, int(positions[-1]) + 1)
    table = outputs.new_full((shape[0], shape[1] * shape[2]), NOT_OFFERED)
    return table.index_copy_(1, slots * shape[2] + positions, outputs.T).view(shape)
