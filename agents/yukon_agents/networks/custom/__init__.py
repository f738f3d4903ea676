"""`custom`: a user's own policy or module. It has no compiled form, and plays in torch."""

import copy
from typing import TYPE_CHECKING, Any

from yukon_agents.networks.base import Network
from yukon_agents.storage.checkpoint import Checkpoint
from yukon_agents.storage.parts import UserCode
from yukon_agents.support.isolation import torch_seeded
from yukon_env.compiled import Array
from yukon_env.encodings import spaces_of
from yukon_env.engine import Games, Rules
from yukon_env.errors import InputError

if TYPE_CHECKING:
    from torch import nn


class CustomNetwork(Network):
    def __init__(self, checkpoint: Checkpoint, rules: Rules, user_code: UserCode) -> None:
        from yukon_agents.networks.custom.model import users_policy

        super().__init__(checkpoint, rules, user_code)
        self.encoding = checkpoint.about.get("encoding", "observation")
        policy_class, kwargs = users_policy(checkpoint.about.get("config", {}), user_code)
        with torch_seeded(0):
            policy = policy_class(*spaces_of(rules, self.encoding), lambda _: 0.0, **kwargs)
        self._form = self.torch_form()(policy)
        self.encoder = self._form.module().encoder if self._form.is_plain else self.encoding
        try:
            self._form.adopt(checkpoint.arrays)
        except RuntimeError as error:
            raise InputError(f"{checkpoint.source} no longer fits its policy: {error}") from error

    @staticmethod
    def torch_form() -> type[Any]:
        from yukon_agents.networks.custom.model import AnyPolicy

        return AnyPolicy

    def _module(self) -> "nn.Module":
        module: nn.Module = copy.deepcopy(self._form.module())
        return module

    def evaluate(self, games: Games) -> tuple[Array, Array]:
        evaluated: tuple[Array, Array] = self._form.evaluate(self.encoding, games)
        return evaluated

    def choose(self, games: Games) -> Array:
        if self._form.is_plain:
            return super().choose(games)
        actions: Array = self._form.choose(self.encoding, games)
        return actions


NETWORK = CustomNetwork
