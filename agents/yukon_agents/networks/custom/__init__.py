"""`custom`: a user's own policy class. It has no compiled form, and plays in torch."""

from typing import Any

from yukon_agents.networks.base import Network
from yukon_agents.storage.checkpoint import Checkpoint
from yukon_agents.storage.parts import UserCode
from yukon_agents.support.isolation import own_torch_state
from yukon_env.compiled import Array
from yukon_env.encodings import Views, spaces_of
from yukon_env.engine import Rules
from yukon_env.errors import InputError


class CustomNetwork(Network):
    algorithm = "ppo"

    def __init__(self, checkpoint: Checkpoint, rules: Rules, user_code: UserCode) -> None:
        super().__init__(checkpoint, rules, user_code)
        config = checkpoint.about.get("config", {})
        self.encoding = checkpoint.about.get("encoding", "observation")
        policy_class = user_code.part("policy", config.get("policy", ""))
        kwargs = user_code.policy_kwargs(config.get("policy_kwargs"))
        with own_torch_state():
            policy = policy_class(*spaces_of(rules, self.encoding), lambda _: 0.0, **kwargs)
        self._form = self.torch_form()(policy)
        try:
            self._form.adopt(checkpoint.arrays)
        except RuntimeError as error:
            raise InputError(f"{checkpoint.source} no longer fits its policy: {error}") from error

    @staticmethod
    def torch_form() -> type[Any]:
        from yukon_agents.networks.custom.model import AnyPolicy

        return AnyPolicy

    def evaluate(self, views: Views) -> tuple[Array, Array]:
        evaluated: tuple[Array, Array] = self._form.evaluate(self.encoding, views)
        return evaluated

    def choose(self, views: Views) -> Array:
        actions: Array = self._form.choose(self.encoding, views)
        return actions


NETWORK = CustomNetwork
