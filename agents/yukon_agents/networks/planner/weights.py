"""A planner's weights: a hybrid network, and card layers that only its policy reads.

The value then shares no weight with the policy, so learning it cannot change the policy. Where a
planner has no such layers, as in releases 0.1 and 0.2, the two read the same ones.
"""

from yukon_agents.networks.hybrid import checked_weights
from yukon_agents.networks.planner.format_1 import upgraded
from yukon_agents.storage.checkpoint import Arrays
from yukon_env.errors import InputError

CARD_LAYERS = ("embeddings", "links", "groups", "layers_bias")
_POLICY = "policy."


def value_and_policy(weights: Arrays, source: str) -> tuple[Arrays, Arrays]:
    """The network in today's format, and the policy's own card layers or none."""
    policy = {k.removeprefix(_POLICY): v for k, v in weights.items() if k.startswith(_POLICY)}
    shared = {k: v for k, v in weights.items() if not k.startswith(_POLICY)}
    value = checked_weights(upgraded(shared), source)
    shapes = {name: array.shape for name, array in policy.items()}
    if policy and shapes != {name: value[name].shape for name in CARD_LAYERS}:
        raise InputError(f"{source} does not hold the layers of a planner's policy")
    return value, policy


def stored_policy(layers: Arrays) -> Arrays:
    """The policy's own card layers, as a checkpoint names them."""
    return {f"play/{_POLICY}{name}": array for name, array in layers.items()}
