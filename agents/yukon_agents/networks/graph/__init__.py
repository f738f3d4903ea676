"""`graph`: cards that exchange information along their piles and suits, from the observation alone.

A card starts as a sum of embeddings. Each residual layer reads it with the cards that it is linked
to. A move is scored from three cards and the mean of all, and the value comes from that mean.
"""

from types import MappingProxyType
from typing import Any

import numpy as np

from yukon_agents.networks.base import Network, by_slot
from yukon_agents.networks.dense import Layer, linear, rectified
from yukon_agents.networks.graph.inputs import EMBEDDINGS, MOVE_KINDS, link_roles, read_graph
from yukon_agents.storage.checkpoint import Checkpoint, under
from yukon_agents.storage.parts import UserCode
from yukon_env.compiled import Array
from yukon_env.encodings import Views
from yukon_env.engine import CARDS, Rules
from yukon_env.errors import InputError

ROLES = 5


def shapes_of(width: int, layers: int) -> dict[str, tuple[int, ...]]:
    """Of the weights, with each matrix as (inputs, outputs)."""
    matrices = {f"layer_{n}": (ROLES * width, width) for n in range(layers)}
    matrices |= {"scorer": (4 * width, 2 * width), "score": (2 * width, 1)}
    matrices |= {"critic": (width, 2 * width), "value": (2 * width, 1)}
    biases = {f"{name}_bias": shape[1:] for name, shape in matrices.items()}
    return {
        "embeddings": (EMBEDDINGS, width),
        "kinds": (MOVE_KINDS, 2 * width),
        **matrices,
        **biases,
    }


class GraphNetwork(Network):
    algorithm = "ppo"
    encoding = "observation"
    settings = MappingProxyType(
        {"width": 32, "layers": 3, "envs": 128, "batch_size": 256, "learning_rate": 3e-3}
    )

    def __init__(self, checkpoint: Checkpoint, rules: Rules, user_code: UserCode) -> None:
        super().__init__(checkpoint, rules, user_code)
        weights = under("play", checkpoint.arrays)
        width = weights.get("embeddings", np.empty(0)).size // EMBEDDINGS
        layers = sum(name.startswith("layer_") for name in weights) // 2
        if {name: array.shape for name, array in weights.items()} != shapes_of(width, layers):
            raise InputError(f"{checkpoint.source} does not hold the layers of a graph network")
        self._weights = {name: np.array(array, np.float32) for name, array in weights.items()}
        roles = link_roles(rules)[0]
        self._layers = [
            (weight.reshape(ROLES, width, width)[roles].reshape(-1, width), bias)
            for weight, bias in (self._layer(f"layer_{n}") for n in range(layers))
        ]

    @staticmethod
    def torch_form() -> type[Any]:
        from yukon_agents.networks.graph.model import CardGraphPolicy

        return CardGraphPolicy

    def _layer(self, name: str) -> Layer:
        return self._weights[name], self._weights[f"{name}_bias"]

    def judge(self, views: Views) -> tuple[Array, Array]:
        graph = read_graph(self.rules, views)
        cards = sum(self._weights["embeddings"][table] for table in graph.indexes.T)
        assert isinstance(cards, np.ndarray)
        for weight, bias in self._layers:
            # One product for each game, so that BLAS rounds alike in every batch.
            linked = cards.take(graph.links, axis=0).reshape(len(views.states), CARDS, -1)
            cards += np.maximum(linked @ weight + bias, 0).reshape(cards.shape)
        means = cards.reshape(len(views.states), CARDS, -1).mean(axis=1)
        inputs = np.hstack([cards[graph.moves].reshape(len(graph.moves), -1), means[graph.games]])
        hidden = linear(self._layer("scorer"), inputs) + self._weights["kinds"][graph.kinds]
        scores = linear(self._layer("score"), np.maximum(hidden, 0))
        values = linear(self._layer("value"), rectified([self._layer("critic")], means))
        return by_slot(views.in_use(), scores[:, 0]), values[:, 0]


NETWORK = GraphNetwork
