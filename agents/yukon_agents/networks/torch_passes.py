"""The passes of any network through torch, whose autograd does the backward one."""

import contextlib
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from yukon_agents.networks.objective import FIGURES, Objective
from yukon_agents.networks.passes import Passes
from yukon_agents.networks.policy import encoded, is_plain, log_probs_and_entropy
from yukon_agents.storage.checkpoint import Arrays
from yukon_agents.support.isolation import torch_seeded
from yukon_env.compiled import Array
from yukon_env.encodings import NO_ACTION, Shown, rules_in
from yukon_env.engine import Games
from yukon_env.errors import InputError


def _loss(
    objective: Objective,
    samples: dict[str, Tensor],
    values: Tensor,
    log_probs: Tensor,
    entropy: Tensor,
) -> tuple[Tensor, Tensor]:
    """The samples' part of the loss of `objective.loss_backward`, and their sums of `FIGURES`."""
    log_ratio, clip = log_probs - samples["log_prob"], objective.clip_range
    ratio = log_ratio.exp()
    advantages = (samples["advantage"] - objective.advantage_mean) / objective.advantage_spread
    policy_loss = -torch.min(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip)).sum()
    if np.isfinite(limit := objective.value_clip_range):
        values = samples["value"] + (values - samples["value"]).clamp(-limit, limit)
    value_loss, entropy_loss = (values - samples["target"]).square().sum(), -entropy.sum()
    loss = (
        policy_loss + objective.entropy_weight * entropy_loss + objective.value_weight * value_loss
    )
    drift = (ratio - 1 - log_ratio).sum(), ((ratio - 1).abs() > clip).sum()
    return loss / objective.size, torch.stack(
        [*drift, entropy_loss, value_loss, policy_loss]
    ).detach()


def is_pure(policy: Any, games: Games) -> bool:
    """Whether a pass draws no random number and changes no buffer, as dropout and batch norm do."""
    if not is_plain(policy) or policy.device.type != "cpu":
        return False
    inputs = policy.tensors(
        encoded(policy.module.encoder, rules_in(policy.observation_space), games)
    )
    with torch_seeded(0), torch.no_grad():
        before = [each.clone() for each in (*policy.buffers(), torch.get_rng_state())]
        policy.set_training_mode(True)
        policy.scores(*inputs)
        is_same = all(map(torch.equal, before, (*policy.buffers(), torch.get_rng_state())))
        for buffer, kept in zip(policy.buffers(), before, strict=False):
            buffer.copy_(kept)
    return is_same


class TorchPasses(Passes[Arrays]):
    """The threads share the policy, and each keeps its own `gradients`.

    Only one that `is_pure` may be shared so. Any other has its passes seeded, one at a time.
    """

    def __init__(self, policy: Any, encoding: str, is_pure: bool, threads: int) -> None:
        self._policy, self._encoding, self._is_pure = policy, encoding, is_pure
        self._rules, self._threads = rules_in(policy.observation_space), threads
        self.gradients: dict[Tensor, Tensor] = {}
        self.random = np.random.RandomState(0)  # The round sets this.

    def _turn(self) -> contextlib.AbstractContextManager[None]:
        if torch.get_num_threads() != self._threads:  # Each of our threads has its own count.
            torch.set_num_threads(self._threads)
        if self._is_pure:
            return contextlib.nullcontext()
        return torch_seeded(int(self.random.randint(2**32, dtype=np.int64)))

    def _tensor(self, array: Array) -> Tensor:
        return torch.tensor(np.ascontiguousarray(array), device=self._policy.device)

    def joined(self, parts: Sequence[Arrays]) -> Arrays:
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    @abstractmethod
    def _evaluate_actions(self, inputs: Arrays, slots: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The values, the log-probabilities of the moves in these slots, and the entropies."""

    def backward(self, inputs: Arrays, samples: Array, picks: Array, objective: Objective) -> Array:
        parameters = [each for each in self._policy.parameters() if each.requires_grad]
        self.gradients = {}
        if not len(picks):
            return np.zeros(len(FIGURES))
        own = {name: self._tensor(samples[name][picks]) for name in samples.dtype.names or ()}
        chosen = {name: array[picks] for name, array in inputs.items()}
        with self._turn(), torch.enable_grad():
            loss, figures = _loss(
                objective, own, *self._evaluate_actions(chosen, own["slot"].long())
            )
            gradients = torch.autograd.grad(loss, parameters, allow_unused=True)
        add_gradients(self.gradients, dict(zip(parameters, gradients, strict=True)))
        return figures.double().numpy(force=True)


def add_gradients(total: dict[Tensor, Tensor], more: dict[Tensor, Any]) -> None:
    for parameter, gradient in more.items():
        if gradient is not None:
            total[parameter] = total[parameter] + gradient if parameter in total else gradient


class ModulePasses(TorchPasses):
    """For a `ModulePolicy`. Its module's inputs are worked out once, and kept for the update."""

    def __init__(self, policy: Any, encoding: str, is_pure: bool, threads: int) -> None:
        super().__init__(policy, encoding, is_pure, threads)
        self._encoder = policy.module.encoder

    def read(self, games: Games) -> Arrays:
        return encoded(self._encoder, self._rules, games)

    def forward(self, inputs: Arrays) -> tuple[Array, Array]:
        with self._turn(), torch.no_grad():
            tensors, actions = self._policy.tensors(inputs)
            scores, values = self._policy.scores(tensors, actions)
        return scores[actions != NO_ACTION].float().numpy(force=True), values.float().numpy(
            force=True
        )

    def _evaluate_actions(self, inputs: Arrays, slots: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        scores, values = self._policy.scores(*self._policy.tensors(inputs))
        return values, *log_probs_and_entropy(scores, slots)


class PolicyPasses(TorchPasses):
    """For any other policy, through the three methods that MaskablePPO itself calls."""

    def read(self, games: Games) -> Arrays:
        shown = Shown.of(self._encoding, self._rules, games)
        choices = games.offered.copy()
        if shown.actions is not None:
            choices = np.broadcast_to(np.arange(choices.shape[1], dtype=np.int16), choices.shape)
        return {"shown": shown.inputs, "masks": shown.masks, "choices": choices}

    def forward(self, inputs: Arrays) -> tuple[Array, Array]:
        """Such a policy draws its own moves, in `act`, so this gives no scores."""
        with self._turn(), torch.no_grad():
            values = self._policy.predict_values(self._tensor(inputs["shown"]))
        return np.empty(0, np.float32), values.flatten().numpy(force=True)

    def act(self, games: Games, inputs: Arrays, randoms: Array, samples: Array) -> None:
        with self._turn(), torch.no_grad():
            drawn = self._policy(self._tensor(inputs["shown"]), action_masks=inputs["masks"])
        actions, samples["value"], samples["log_prob"] = (
            t.flatten().numpy(force=True) for t in drawn
        )
        is_chosen = (inputs["choices"] == actions[:, None]) & games.in_use()
        if not is_chosen.any(axis=1).all():
            raise InputError("the policy chose an action outside its mask")
        samples["slot"] = is_chosen.argmax(axis=1)

    def _evaluate_actions(self, inputs: Arrays, slots: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        actions = self._tensor(inputs["choices"]).long().gather(1, slots[:, None])[:, 0]
        values, log_probs, entropy = self._policy.evaluate_actions(
            self._tensor(inputs["shown"]),
            actions,
            action_masks=self._tensor(inputs["masks"]).float(),
        )
        return values.flatten(), log_probs, -log_probs if entropy is None else entropy
