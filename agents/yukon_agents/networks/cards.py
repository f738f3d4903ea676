"""What the torch forms of the networks that have a vector for each card share."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, ClassVar

import torch
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from yukon_agents.networks.buffer import InputTensors, picked
from yukon_agents.networks.masked import OfferedMovesPolicy, views_of
from yukon_agents.networks.passes import Inputs
from yukon_agents.storage.checkpoint import Arrays, prefixed, under
from yukon_env.compiled import Array
from yukon_env.encodings import OBSERVATION_SIZE, Views, rules_in
from yukon_env.errors import InputError

# Without decay the weights keep growing, until most units are dead and learning stalls.
_ADAM = MappingProxyType({"eps": 1e-5, "weight_decay": 0.1, "decoupled_weight_decay": True})


def random_weights(
    shapes: Mapping[str, tuple[int, ...]], spreads: Mapping[str, float]
) -> nn.ParameterDict:
    """Biases start at zero. A matrix with no spread given gets one that suits its inputs."""
    weights = nn.ParameterDict()
    for name, shape in shapes.items():
        spread = 0 if name.endswith("_bias") else spreads.get(name, 0.6 / shape[-2] ** 0.5)
        weights[name] = nn.Parameter(spread * torch.randn(shape))
    return weights


class NamedWeights:
    """A `TorchForm` whose parameters have the names and shapes that its checkpoints have."""

    weights: nn.ParameterDict

    def shapes(self) -> list[tuple[int, ...]]:
        return [tuple(each.shape) for each in self.weights.values()]

    def arrays(self, tensor_of: Callable[[Any], Tensor]) -> list[Array]:
        return [tensor_of(parameter).numpy() for parameter in self.weights.values()]

    def export(self) -> Arrays:
        return prefixed("play", {k: v.numpy(force=True).copy() for k, v in self.weights.items()})

    def adopt(self, arrays: Arrays) -> None:
        self.weights.load_state_dict({k: torch.tensor(v) for k, v in under("play", arrays).items()})


class CardsPolicy(NamedWeights, OfferedMovesPolicy):
    _USUAL_LAYERS: ClassVar[int]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        usual = {"optimizer_kwargs": dict(_ADAM)} if "optimizer_class" not in kwargs else {}
        super().__init__(*args, **{"net_arch": [32] * self._USUAL_LAYERS, **usual, **kwargs})

    @abstractmethod
    def _new_weights(self, width: int, layers: int) -> nn.ParameterDict: ...

    @abstractmethod
    def _read(self, views: Views) -> Inputs: ...

    def _build(self, lr_schedule: Schedule) -> None:
        self._rules, widths = rules_in(self.observation_space), self._hidden_widths()
        if self.observation_space.shape != (OBSERVATION_SIZE,):
            name = type(self).__name__
            raise InputError(f"{name} reads plain observations, with no other encoding")
        if len(set(widths)) != 1:
            raise InputError(f"net_arch must repeat one width, such as [32, 32, 32], not {widths}")
        self.weights = self._new_weights(widths[0], len(widths))
        self._build_optimizer(lr_schedule)

    def _linear(self, name: str, inputs: Tensor) -> Tensor:
        return torch.addmm(self.weights[f"{name}_bias"], inputs, self.weights[name])

    def _inputs(self, obs: Any, masks: Any) -> tuple[InputTensors, Tensor | None]:
        if isinstance(obs, InputTensors):
            return obs, None
        views = views_of(self._rules, obs, masks)
        offered, bounds, positions, moves = (
            torch.as_tensor(array, device=self.device)
            for array in (views.offered, *self._read(views))
        )
        everything = torch.arange(len(offered), device=self.device)
        return picked(bounds, positions, moves, everything), offered.long()
