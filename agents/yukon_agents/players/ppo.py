"""`ppo`: a trained policy's move, with no search."""

import numpy as np

from yukon_agents.networks import Network
from yukon_agents.networks.base import softmax
from yukon_agents.players.base import BuiltInPlayer
from yukon_env.compiled import Array, Matrix, Vector, draw_below, per_row, scramble
from yukon_env.engine import Games

_STEPS = 2**30


@per_row
def _sample(
    row: int,
    games: Games,
    probabilities: Matrix[np.float32],
    streams: Vector[np.int64],
    salt: int,
    actions: Vector[np.int64],
) -> None:
    left = draw_below(scramble(streams[row] ^ scramble(salt)), _STEPS)[1] / _STEPS
    slot, last = 0, games.notes[row].count - 1
    while slot < last and left >= probabilities[row, slot]:
        left, slot = left - probabilities[row, slot], slot + 1
    actions[row] = games.offered[row, slot]


class PolicyPlayer(BuiltInPlayer):
    """Plays the likeliest move. With `sample` it draws one, and each number draws its own."""

    def __init__(self, network: Network, sample: int | None = None) -> None:
        super().__init__(network.rules)
        self.network, self._sample = network, sample

    def _choose(self, games: Games, numbers: Array, streams: Array, actions: Array) -> None:
        if self._sample is None:
            actions[:] = self.network.choose(games)
        else:
            probabilities = softmax(self.network.evaluate(games)[0]).astype(np.float32)
            _sample(games.size, games, probabilities, streams, self._sample, actions)
