"""Any MaskablePPO policy, used only through the methods that training itself calls."""

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from yukon_agents.networks.base import by_slot
from yukon_agents.storage.checkpoint import Arrays, prefixed, under
from yukon_env.compiled import Array
from yukon_env.encodings import Views, encode


class AnyPolicy:
    def __init__(self, policy: MaskableActorCriticPolicy) -> None:
        self._policy = policy

    def export(self) -> Arrays:
        tensors = self._policy.state_dict().items()
        return prefixed("play", {name: tensor.numpy(force=True).copy() for name, tensor in tensors})

    def adopt(self, arrays: Arrays) -> None:
        self._policy.load_state_dict({k: torch.tensor(v) for k, v in under("play", arrays).items()})
        self._policy.set_training_mode(False)

    @torch.no_grad()
    def choose(self, encoding: str, views: Views) -> Array:
        shown = encode(encoding, views)
        inputs = torch.as_tensor(shown.inputs)
        return shown.decode(self._policy(inputs, True, action_masks=shown.masks)[0].numpy())

    @torch.no_grad()
    def evaluate(self, encoding: str, views: Views) -> tuple[Array, Array]:
        shown, in_use = encode(encoding, views), views.in_use()
        games, slots = in_use.nonzero()
        actions = views.offered[in_use] if shown.actions is None else slots
        values, log_probs, _ = self._policy.evaluate_actions(
            torch.as_tensor(shown.inputs[games]),
            torch.as_tensor(actions).long(),
            action_masks=torch.as_tensor(shown.masks[games]),
        )
        return by_slot(in_use, log_probs.numpy()), values.numpy().ravel()[slots == 0]
