"""What every fair player offers, and what the built-in ones share."""

from abc import ABC, abstractmethod
from typing import Protocol, runtime_checkable

import numpy as np

from yukon_env.compiled.jit import Array, kernel
from yukon_env.compiled.streams import signed
from yukon_env.encodings.observation import Views, fingerprint
from yukon_env.engine.deals import LAST_DEAL
from yukon_env.engine.games import game_number
from yukon_env.envs.batch import MAX_GAMES
from yukon_env.errors import InputError, whole_number


@runtime_checkable
class Player(Protocol):
    """Plays many games at once, from observations and masks alone."""

    def reset(self, games: int, seed: int) -> None:
        """Forget everything: `games` new games begin, numbered from 0."""

    def act(self, observations: Array, masks: Array, games: Array) -> Array:
        """An action for each row. `games` says which of the unfinished games each row is from."""


@kernel
def _absorb(observations: Array, games: Array, streams: Array) -> None:
    for row in range(len(games)):
        streams[games[row]] = fingerprint(observations[row], streams[games[row]])


class BuiltInPlayer(ABC):
    """A `Player` that can also be called on one observation and mask."""

    def __init__(self, game: str) -> None:
        self._game = game_number(game)
        self.reset(1, 0)

    def reset(self, games: int = 1, seed: int = 0) -> None:
        seed = signed(whole_number("seed", seed, 0, LAST_DEAL))
        self._streams = np.full(whole_number("games", games, 1, MAX_GAMES), seed, np.int64)

    def act(self, observations: Array, masks: Array, games: Array) -> Array:
        views, games = Views(self._game, observations, masks), np.asarray(games)
        count = len(self._streams)
        if games.shape != (len(views.states),) or games.dtype.kind not in "iu":
            raise InputError("games must hold one whole number for each observation")
        if ((games < 0) | (games >= count)).any():
            raise InputError(f"games must be from 0 to {count - 1}; call reset() for more games")
        games = games.astype(np.int64)
        # Chance comes from the seed and what a game has shown, never from its place in a batch.
        _absorb(views.observations, games, self._streams)
        actions = np.empty(len(games), np.int64)
        self._choose(views, games, self._streams[games], actions)
        return actions

    def __call__(self, observation: Array, mask: Array) -> int:
        return int(self.act(observation, mask, np.zeros(1, np.int64))[0])

    @abstractmethod
    def _choose(self, views: Views, games: Array, streams: Array, actions: Array) -> None:
        """Fill in `actions`."""
