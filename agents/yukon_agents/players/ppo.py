"""`ppo`: a trained policy's likeliest move, with no search and no torch."""

from pathlib import Path

import numpy as np

from yukon_agents.players.base import BuiltInPlayer
from yukon_agents.storage.checkpoint import Arrays
from yukon_env.compiled.jit import Array, kernel
from yukon_env.encodings.features import MOVE_FEATURES, describe_moves
from yukon_env.encodings.observation import OBSERVATION_SIZE, Views
from yukon_env.engine.cards import ACTIONS
from yukon_env.errors import InputError

_SHAPES = {"moves": (len(MOVE_FEATURES), 1), "flat": (OBSERVATION_SIZE, ACTIONS)}


@kernel
def _accumulate(inputs: Array, weight: Array, outputs: Array) -> None:
    """A matrix product whose rounding, unlike that of BLAS, does not depend on the batch."""
    for row in range(len(inputs)):
        for source in range(weight.shape[0]):
            value = inputs[row, source]
            if value != 0:
                for target in range(weight.shape[1]):
                    outputs[row, target] += value * weight[source, target]


def _checked_layers(network: str, weights: Arrays, source: Path | str) -> list[tuple[Array, Array]]:
    layers = []
    width, last = _SHAPES[network]
    for index in range(len(weights) // 2):
        weight, bias = (weights.get(f"{index}.{part}", np.empty(0)) for part in ("weight", "bias"))
        if bias.ndim != 1 or weight.shape != (width, len(bias)):
            break
        layers.append((np.array(weight, np.float32, order="C"), bias.astype(np.float32)))
        width = len(bias)
    if 2 * len(layers) != len(weights) or width != last:
        raise InputError(f"{source} does not hold the layers of a {network!r} policy")
    return layers


class PPOPlayer(BuiltInPlayer):
    def __init__(self, game: str, network: str, weights: Arrays, source: Path | str) -> None:
        super().__init__(game)
        self._by_move = network == "moves"
        self._layers = _checked_layers(network, weights, source)

    def _outputs(self, inputs: Array) -> Array:
        values = inputs.astype(np.float32)
        for weight, bias in self._layers:
            outputs = np.tile(bias, (len(values), 1))
            _accumulate(values, weight, outputs)
            values = np.maximum(outputs, 0)
        return outputs

    def _choose(self, views: Views, games: Array, streams: Array, actions: Array) -> None:
        in_use = views.slots_in_use()
        if self._by_move:
            features = describe_moves(views.states, views.unseen, views.offered)[in_use]
            offered_scores = self._outputs(features)[:, 0]
        else:
            logits = self._outputs(views.observations)
            offered_scores = np.take_along_axis(logits, views.offered, axis=1)[in_use]
        scores = np.full(in_use.shape, -np.inf, np.float32)
        scores[in_use] = offered_scores
        actions[:] = views.offered[np.arange(len(games)), scores.argmax(axis=1)]
