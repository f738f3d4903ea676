"""Any torch module on an encoder's tensors, as a policy of MaskablePPO."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from yukon_agents.networks.modules import NOT_OFFERED, by_action
from yukon_agents.networks.soap import Soap
from yukon_agents.storage.checkpoint import Arrays
from yukon_env.encodings import (
    ENCODERS,
    NO_ACTION,
    OBSERVATION_SIZE,
    as_inputs,
    read_games,
    rules_in,
)
from yukon_env.engine import ACTIONS, Games, Rules
from yukon_env.errors import InputError, one_of

_PREFIX = "module."
_BY_SLOT = ("actions", "features", "move_cards", "move_kinds")


def encoded(encoder: str, rules: Rules, games: Games) -> Arrays:
    """An encoder's arrays, with each slot's action also where its module takes masks instead."""
    arrays = ENCODERS[encoder].read(rules, games)
    if "actions" not in arrays:
        arrays["actions"] = np.where(games.in_use(), games.offered, NO_ACTION)
    return arrays


def _drop_prefix(policy: nn.Module, state: dict[str, Any], prefix: str, _: Any) -> None:
    for name in [name for name in state if name.startswith(prefix + _PREFIX)]:
        state[prefix + name.removeprefix(prefix + _PREFIX)] = state.pop(name)


def _add_prefix(policy: "ModulePolicy", state: dict[str, Any], prefix: str, *_: Any) -> None:
    for name in policy.module.state_dict():
        if prefix + name in state:
            state[prefix + _PREFIX + name] = state.pop(prefix + name)


def log_probs_and_entropy(scores: Tensor, slots: Tensor) -> tuple[Tensor, Tensor]:
    log_probs = scores.log_softmax(1)
    return log_probs.gather(1, slots[:, None])[:, 0], -(log_probs.exp() * log_probs).sum(1)


class ModulePolicy(MaskableActorCriticPolicy):
    """It encodes the observations, calls its `module`, and uses only the offered moves' logits."""

    module_class: ClassVar[type[nn.Module]]
    module: Any

    def __init__(
        self,
        *args: Any,
        module_class: type[nn.Module] | None = None,
        module_kwargs: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        # Torch allows no attribute before its own `__init__`, which leads to `_build`.
        vars(self)["_making"] = module_class or self.module_class, dict(module_kwargs or {})
        decay = getattr(self._making[0], "weight_decay", 0)
        if decay and "optimizer_class" not in kwargs:
            adam = {"eps": 1e-5, "weight_decay": decay, "decoupled_weight_decay": True}
            kwargs.setdefault("optimizer_kwargs", adam)
        elif kwargs.get("optimizer_class") is Soap:
            kwargs.setdefault("optimizer_kwargs", {"weight_decay": decay})
        super().__init__(*args, **kwargs)
        # So the policy and its module have the same state dict.
        self.register_state_dict_post_hook(_drop_prefix)  # type: ignore[no-untyped-call]
        self.register_load_state_dict_pre_hook(_add_prefix)  # type: ignore[no-untyped-call]

    def __getattr__(self, name: str) -> Any:
        """The module's layers and weights can be reached from the policy too."""
        try:
            return super().__getattr__(name)
        except AttributeError:
            if name.startswith("_") or not hasattr(self._modules.get("module"), name):
                raise
            return getattr(self.module, name)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = dict(zip(("module_class", "module_kwargs"), self._making, strict=True))
        return super()._get_constructor_parameters() | (own if type(self) is ModulePolicy else {})

    def _module_sizes(self) -> dict[str, Any]:
        """The module's arguments that follow from the policy's."""
        return {}

    def _hidden_widths(self) -> list[int]:
        return self.net_arch["pi"] if isinstance(self.net_arch, dict) else self.net_arch

    def _check_space(self) -> None:
        rules_in(self.observation_space)
        if self.observation_space.shape != (OBSERVATION_SIZE,):
            name = type(self).__name__
            raise InputError(f"{name} reads plain observations, with no other encoding")

    def _build(self, lr_schedule: Schedule) -> None:
        self._check_space()
        module_class, kwargs = self._making
        self.module = module_class(**self._module_sizes() | kwargs)
        one_of(
            f"encoder of {module_class.__name__}", getattr(self.module, "encoder", None), ENCODERS
        )
        options: dict[str, Any] = (
            {"fused": True} if self.optimizer_class is torch.optim.Adam else {}
        )
        options |= {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def tensors(self, arrays: Arrays) -> tuple[dict[str, Tensor], Tensor]:
        """The module's inputs, and each slot's action, from what `encoded` gave."""
        slots = np.count_nonzero((arrays["actions"] != NO_ACTION).any(axis=0))
        used = {k: v[:, :slots] if k in _BY_SLOT else v for k, v in arrays.items()}
        inputs = {k: torch.from_numpy(v).to(self.device) for k, v in as_inputs(used).items()}
        return inputs, inputs.pop("actions") if "masks" in inputs else inputs["actions"].clone()

    def scores(self, inputs: dict[str, Tensor], actions: Tensor) -> tuple[Tensor, Tensor]:
        """A logit for each slot, and a value for each position."""
        outputs = self.module(**inputs)
        shapes = (
            [tuple(each.shape) for each in outputs] if isinstance(outputs, tuple | list) else []
        )
        count = len(actions)
        if shapes not in ([(count, ACTIONS), (count,)], [(count, ACTIONS), (count, 1)]):
            raise InputError(
                f"{type(self.module).__name__} must return (logits, values), of shapes "
                f"({count}, {ACTIONS}) and ({count},), not {shapes or type(outputs).__name__}"
            )
        scores = outputs[0].gather(1, actions.clamp(min=0))
        return scores.masked_fill(actions == NO_ACTION, NOT_OFFERED), outputs[1].flatten()

    def _read(self, obs: Any, masks: Any) -> tuple[dict[str, Tensor], Tensor]:
        """With no masks, the moves are those of a game that starts in each position."""
        if torch.jit.is_tracing() or torch.compiler.is_exporting():  # type: ignore[no-untyped-call]
            raise InputError(
                f"{type(self).__name__} reads observations in NumPy, which a trace cannot record. "
                "Export its plain `module` instead, or use to_torch() or to_onnx() of "
                "load_network(), with the arrays that its inputs() gives"
            )
        return self._encode(obs, masks)  # type: ignore[no-any-return]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def _encode(self, obs: Any, masks: Any) -> tuple[dict[str, Tensor], Tensor]:
        rules = rules_in(self.observation_space)
        given = ... if masks is None else torch.as_tensor(masks).numpy(force=True)
        games = read_games(rules, obs.numpy(force=True), given)
        return self.tensors(encoded(self.module.encoder, rules, games))

    def _evaluate(self, obs: Any, masks: Any) -> tuple[Tensor, Tensor, Tensor]:
        """Each slot's logit and action, and the values as Stable-Baselines3 shapes them."""
        inputs, actions = self._read(obs, masks)
        scores, values = self.scores(inputs, actions)
        return scores, actions, values[:, None]

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        scores, actions, values = self._evaluate(obs, action_masks)
        gumbel = 0 if deterministic else -(-torch.rand_like(scores).clamp_(min=1e-20).log()).log()
        slots = (scores + gumbel).argmax(1, keepdim=True)
        return actions.gather(1, slots)[:, 0], values, scores.log_softmax(1).gather(1, slots)[:, 0]

    def _predict(
        self, observation: Any, deterministic: bool = False, action_masks: Any = None
    ) -> Tensor:
        return self.forward(observation, deterministic, action_masks)[0]

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        scores, offered, values = self._evaluate(obs, action_masks)
        slots = (offered == actions[:, None]).byte().argmax(1)
        return values, *log_probs_and_entropy(scores, slots)

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        scores, actions, _ = self._evaluate(obs, action_masks)
        logits = by_action(actions, scores)[:, : int(self.action_space.n)]  # type: ignore[attr-defined]
        return self.action_dist.proba_distribution(logits.contiguous())

    def predict_values(self, obs: Any) -> Tensor:
        return self._evaluate(obs, None)[2]


class CardsPolicy(ModulePolicy):
    """For a `CardsModule`. `net_arch` gives its width and its number of layers."""

    _USUAL_LAYERS: ClassVar[int]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"net_arch": [32] * self._USUAL_LAYERS, **kwargs})

    def _module_sizes(self) -> dict[str, Any]:
        if len(set(widths := self._hidden_widths())) != 1:
            raise InputError(f"net_arch must repeat one width, such as [32, 32, 32], not {widths}")
        return {"width": widths[0], "layers": len(widths)}


class CriticPolicy(ModulePolicy):
    """For a module that gives only values, or whose logits are not wanted."""

    def scores(self, inputs: dict[str, Tensor], actions: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.module(**inputs)
        values = outputs[-1] if isinstance(outputs, tuple | list) else outputs
        if values.shape not in ((len(actions),), (len(actions), 1)):
            raise InputError(
                f"the critic must return values of shape ({len(actions)},), "
                f"not {tuple(values.shape)}"
            )
        return torch.zeros_like(actions, dtype=values.dtype), values.flatten()


def is_plain(policy: MaskableActorCriticPolicy) -> bool:
    """Whether it adds nothing to its module, which can then be called in its place."""
    kind, methods = type(policy), ("forward", "evaluate_actions", "predict_values")
    return all(getattr(kind, name) is getattr(ModulePolicy, name) for name in methods)
