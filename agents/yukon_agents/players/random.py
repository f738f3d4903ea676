"""`random`: the floor."""

import numpy as np

from yukon_agents.players.base import BuiltInPlayer
from yukon_env.compiled import Array, Matrix, Vector, draw_below, kernel
from yukon_env.encodings import Views, offered_count


@kernel
def _choose_at_random(
    offered: Matrix[np.int16], streams: Vector[np.int64], actions: Vector[np.int64]
) -> None:
    for row in range(len(actions)):
        actions[row] = offered[row, draw_below(streams[row], offered_count(offered[row]))[1]]


class RandomPlayer(BuiltInPlayer):
    """Any action in the mask, each as likely."""

    def _choose(self, views: Views, games: Array, streams: Array, actions: Array) -> None:
        _choose_at_random(views.offered, streams, actions)
