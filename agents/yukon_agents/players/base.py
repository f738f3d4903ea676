"""What every fair player offers, and what the built-in ones share."""

from abc import ABC, abstractmethod
from typing import Protocol, runtime_checkable

import numpy as np

from yukon_env.compiled import Array, Matrix, Vector, per_row, scramble, stream_of
from yukon_env.encodings import checked_observations, read_games
from yukon_env.engine import Games, Rules
from yukon_env.episodes import MAX_GAMES
from yukon_env.errors import InputError, as_array, whole_number


@runtime_checkable
class Player(Protocol):
    """Plays many games at once, from observations and masks alone.

    Any object with these two methods is one. It may also have `win_chances`, with the arguments of
    `act`, which gives its own estimate for each row when `evaluate` lets players resign. And it
    may have `counters(game)`, which gives a dict of numbers for a game's row when it has ended.
    """

    def reset(self, games: int, seed: int) -> None:
        """Forget everything, as new games begin.

        Args:
            games: How many. They are numbered from 0.
            seed: For the player's random choices.
        """

    def act(self, observations: Array, masks: Array, games: Array) -> Array:
        """Choose a move in each unfinished game.

        Args:
            observations: Uint8 of shape (rows, 163).
            masks: Booleans of shape (rows, 417), true for the actions on offer.
            games: Shape (rows,): which game each row is from.

        Returns:
            An action for each row.
        """


@per_row
def _absorb(
    row: int, observations: Matrix[np.uint8], numbers: Vector[np.int64], streams: Vector[np.int64]
) -> None:
    stream = streams[numbers[row]]
    for value in observations[row]:
        stream = scramble(stream ^ value)
    streams[numbers[row]] = stream


class BuiltInPlayer(ABC):
    """A `Player` that rebuilds the games from their observations. Each has a random stream."""

    effort: int | None = None

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.reset(1, 0)

    def reset(self, games: int = 1, seed: int = 0) -> None:
        seed = stream_of(seed)
        self._streams = np.full(whole_number("games", games, 1, MAX_GAMES), seed, np.int64)

    def act(self, observations: Array, masks: Array, games: Array) -> Array:
        seen, numbers = checked_observations(observations), as_array("games", games)
        batch, count = read_games(self.rules, seen, masks), len(self._streams)
        if numbers.shape != (batch.size,) or numbers.dtype.kind not in "iu":
            raise InputError("games must hold one whole number for each observation")
        if ((numbers < 0) | (numbers >= count)).any():
            raise InputError(f"games must be from 0 to {count - 1}; call reset() for more games")
        numbers = numbers.astype(np.int64)
        # Chance comes from the seed and what a game has shown, never from its place in a batch.
        _absorb(batch.size, seen, numbers, self._streams)
        actions = np.empty(batch.size, np.int64)
        self._choose(batch, numbers, self._streams[numbers], actions)
        return actions

    @abstractmethod
    def _choose(self, games: Games, numbers: Array, streams: Array, actions: Array) -> None:
        """Fill in `actions`. `numbers` says which of the games of `reset` each row is."""
