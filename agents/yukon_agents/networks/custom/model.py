"""A user's network in torch: any MaskablePPO policy, or a plain module on an encoder's tensors."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from yukon_agents.networks.base import by_slot
from yukon_agents.networks.modules import NOT_OFFERED, by_action
from yukon_agents.networks.policy import ModulePolicy, encoded, is_plain
from yukon_agents.storage.checkpoint import Arrays, prefixed, under
from yukon_agents.storage.parts import UserCode
from yukon_env.compiled import Array
from yukon_env.encodings import Shown, rules_in
from yukon_env.engine import Games
from yukon_env.errors import InputError

_USUAL_PARTS = ("forward", "_get_action_dist_from_latent")


def users_policy(
    settings: Mapping[str, Any], user_code: UserCode
) -> tuple[type[MaskableActorCriticPolicy], dict[str, Any]]:
    """The policy class that a run's settings name, and its arguments."""
    name = settings.get("policy", "")
    found, kwargs = (
        user_code.part("policy", name),
        user_code.policy_kwargs(settings.get("policy_kwargs")),
    )
    width, layers = settings.get("width"), settings.get("layers")
    if inspect.isclass(found) and issubclass(found, MaskableActorCriticPolicy):
        return found, ({"net_arch": [width] * layers} if width and layers else {}) | kwargs
    if not (inspect.isclass(found) and issubclass(found, nn.Module) and hasattr(found, "encoder")):
        raise InputError(
            f"policy {name} is not a MaskableActorCriticPolicy class, nor the class of a torch "
            f"module that names its `encoder`"
        )
    sizes = {"width": width, "layers": layers} if width and layers else {}
    return ModulePolicy, {"module_class": found, "module_kwargs": sizes | kwargs}


class PolicyModule(nn.Module):
    """A policy that is made of Stable-Baselines3's usual parts, as a plain module."""

    def __init__(self, policy: MaskableActorCriticPolicy) -> None:
        super().__init__()
        self.policy = policy

    def forward(
        self,
        observations: Tensor | None = None,
        masks: Tensor | None = None,
        features: Tensor | None = None,
        actions: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        policy, shown = self.policy, features if observations is None else observations
        assert shown is not None
        read = policy.extract_features(shown)
        actor, critic = read if isinstance(read, tuple) else (read, read)
        logits = policy.action_net(policy.mlp_extractor.forward_actor(actor))
        values = policy.value_net(policy.mlp_extractor.forward_critic(critic))[:, 0]
        if actions is not None:
            return by_action(actions, logits), values
        assert masks is not None
        return logits.masked_fill(~masks, NOT_OFFERED), values


class AnyPolicy:
    """A plain module is called directly. Others are used only as MaskablePPO itself uses them."""

    def __init__(self, policy: MaskableActorCriticPolicy) -> None:
        self._policy: Any = policy
        self._rules, self.is_plain = rules_in(policy.observation_space), is_plain(policy)

    def module(self) -> nn.Module:
        kind, stock = type(self._policy), MaskableActorCriticPolicy
        if self.is_plain:
            module: nn.Module = self._policy.module
            return module
        if any(getattr(kind, name) is not getattr(stock, name) for name in _USUAL_PARTS):
            raise InputError(
                f"{kind.__name__} works out its actions in a way of its own, which cannot be "
                "exported; write it as a plain module that names its `encoder`"
            )
        return PolicyModule(self._policy)

    def export(self) -> Arrays:
        tensors = self._policy.state_dict().items()
        return prefixed("play", {name: tensor.numpy(force=True).copy() for name, tensor in tensors})

    def adopt(self, arrays: Arrays) -> None:
        self._policy.load_state_dict({k: torch.tensor(v) for k, v in under("play", arrays).items()})
        self._policy.set_training_mode(False)

    @torch.no_grad()
    def choose(self, encoding: str, games: Games) -> Array:
        shown = Shown.of(encoding, self._rules, games)
        inputs = torch.as_tensor(shown.inputs)
        return shown.decode(self._policy(inputs, True, action_masks=shown.masks)[0].numpy())

    @torch.no_grad()
    def evaluate(self, encoding: str, games: Games) -> tuple[Array, Array]:
        in_use, policy = games.in_use(), self._policy
        if self.is_plain:
            arrays = encoded(policy.module.encoder, self._rules, games)
            scores, values = policy.scores(*policy.tensors(arrays))
            return by_slot(in_use, scores.numpy()[in_use[:, : scores.shape[1]]]), values.numpy()
        shown = Shown.of(encoding, self._rules, games)
        rows, slots = in_use.nonzero()
        actions = games.offered[in_use] if shown.actions is None else slots
        values, log_probs, _ = self._policy.evaluate_actions(
            torch.as_tensor(shown.inputs[rows]),
            torch.as_tensor(actions).long(),
            action_masks=torch.as_tensor(shown.masks[rows]),
        )
        return by_slot(in_use, log_probs.numpy()), values.numpy().ravel()[slots == 0]
