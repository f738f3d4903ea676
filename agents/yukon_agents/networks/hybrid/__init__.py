"""`hybrid`: cards that exchange information along their piles and suits, beside the move features.

A card starts as a sum of embeddings. Each residual layer reads it with the cards that it is linked
to, and with the sums of its pile and its suit. A move is scored from three cards and its features.
The critic reads a summary of each pile and suit, and the outlook.
"""

from typing import Any

from yukon_agents.networks.base import CompiledNetwork, Shapes, sized_weights
from yukon_agents.networks.hybrid.passes import HybridPasses
from yukon_agents.networks.layers import ROLES
from yukon_agents.storage.checkpoint import Arrays, Checkpoint, under
from yukon_agents.storage.parts import UserCode
from yukon_env.encodings.hybrid import (
    CARD_EMBEDDINGS,
    COUNTS,
    FEATURES,
    GROUP_EMBEDDINGS,
    MOVE_CARDS,
)
from yukon_env.engine import Rules


def shapes_of(width: int, layers: int) -> Shapes:
    """Of the weights, with each matrix as (inputs, outputs)."""
    wide = 2 * width
    shapes: Shapes = {
        "embeddings": (CARD_EMBEDDINGS, width),
        "links": (layers, ROLES * width, width),
        "groups": (layers, 2, width, width),
        "layers_bias": (layers, width),
        "group_embeddings": (GROUP_EMBEDDINGS, wide),
        "summaries": (2, width, wide),
    }
    for name, shape in {
        "critic": (2 * wide + COUNTS, wide),
        "value": (wide, 2),
        "scorer": (MOVE_CARDS * width + FEATURES, wide),
        "second_scorer": (wide, wide),
        "score": (wide, 1),
    }.items():
        shapes |= {name: shape, f"{name}_bias": shape[1:]}
    return shapes


def checked_weights(weights: Arrays, source: str) -> Arrays:
    return sized_weights(
        weights, shapes_of, f"{source} does not hold the layers of a hybrid network"
    )


class HybridNetwork(CompiledNetwork):
    passes_class = HybridPasses
    encoding = "observation"
    encoder = "hybrid"

    def __init__(self, checkpoint: Checkpoint, rules: Rules, user_code: UserCode) -> None:
        super().__init__(checkpoint, rules, user_code)
        weights = checked_weights(under("play", checkpoint.arrays), checkpoint.source)
        self._weights = list(weights.values())

    @staticmethod
    def torch_form() -> type[Any]:
        from yukon_agents.networks.hybrid.model import HybridPolicy

        return HybridPolicy


NETWORK = HybridNetwork
