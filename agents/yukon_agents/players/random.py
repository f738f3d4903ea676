"""`random`: the floor."""

import numpy as np

from yukon_agents.players.base import BuiltInPlayer
from yukon_env.compiled import Array, Vector, draw_below, per_row
from yukon_env.engine import Games


@per_row
def _choose_at_random(
    row: int, games: Games, streams: Vector[np.int64], actions: Vector[np.int64]
) -> None:
    actions[row] = games.offered[row, draw_below(streams[row], games.notes[row].count)[1]]


class RandomPlayer(BuiltInPlayer):
    """Any action in the mask, each as likely."""

    def _choose(self, games: Games, numbers: Array, streams: Array, actions: Array) -> None:
        _choose_at_random(games.size, games, streams, actions)
