"""`graph`: cards that exchange information along their piles and suits, from the observation alone.

A card starts as a sum of embeddings. Each residual layer reads it with the cards that it is linked
to. A move is scored from three cards and the mean of all, and the value comes from that mean.
"""

from typing import Any

from yukon_agents.networks.base import CompiledNetwork, Shapes, sized_weights
from yukon_agents.networks.graph.passes import GraphPasses
from yukon_agents.networks.layers import ROLES
from yukon_agents.storage.checkpoint import Checkpoint, under
from yukon_agents.storage.parts import UserCode
from yukon_env.encodings.graph import EMBEDDINGS, MOVE_KINDS
from yukon_env.engine import Rules


def shapes_of(width: int, layers: int) -> Shapes:
    """Of the weights, with each matrix as (inputs, outputs)."""
    shapes: Shapes = {
        "embeddings": (EMBEDDINGS, width),
        "kinds": (MOVE_KINDS, width),
    }
    for name, shape in {
        "layers": (layers, ROLES * width, width),
        "scorer": (4 * width, 2 * width),
        "score": (2 * width, 1),
        "critic": (width, 2 * width),
        "value": (2 * width, 1),
    }.items():
        shapes |= {name: shape, f"{name}_bias": (*shape[:-2], shape[-1])}
    return shapes


class GraphNetwork(CompiledNetwork):
    passes_class = GraphPasses
    encoding = "observation"
    encoder = "graph"

    def __init__(self, checkpoint: Checkpoint, rules: Rules, user_code: UserCode) -> None:
        super().__init__(checkpoint, rules, user_code)
        fault = f"{checkpoint.source} does not hold the layers of a graph network"
        self._weights = [
            *sized_weights(under("play", checkpoint.arrays), shapes_of, fault).values()
        ]

    @staticmethod
    def torch_form() -> type[Any]:
        from yukon_agents.networks.graph.model import CardGraphPolicy

        return CardGraphPolicy


NETWORK = GraphNetwork
