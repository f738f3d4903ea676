"""A position to inspect and play by hand."""

import secrets
from typing import Self

import numpy as np

from yukon_env.compiled.jit import Array, kernel
from yukon_env.compiled.streams import signed
from yukon_env.encodings.observation import redeal
from yukon_env.engine import moves as rules
from yukon_env.engine.cards import DECK, GIVE_UP, MAX_MOVES
from yukon_env.engine.deals import LAST_DEAL, layout_states, named_state
from yukon_env.engine.games import GAMES, game_number, mode_number
from yukon_env.errors import InputError, whole_number
from yukon_env.text.notation import MOVE_NAMES, layout_of, parse_move
from yukon_env.text.reader import parse_position


@kernel
def _legal_moves(states: Array, moves: Array) -> int:
    return rules.legal_moves(states[0], moves)


@kernel
def _play(states: Array, action: int) -> None:
    rules.play(states[0], action)


@kernel
def _resample(sources: Array, stream: int, states: Array) -> None:
    redeal(sources[0], rules.face_down_cards(sources[0]), stream, states[0])


class Position:
    """One position of one game, face-down cards included.

    Moves are text such as `"AH>6"`; `play` also takes the environment's action numbers.
    """

    def __init__(self, state: Array) -> None:
        """Use `Position.deal` or `Position.from_text`."""
        self._state = state
        self._earlier: list[Array] = []

    @classmethod
    def deal(cls, game: str, deal: int | str, mode: str = "standard") -> Self:
        """The opening position of a deal such as `42` or `"pysol:42"`."""
        return cls(named_state(game_number(game), mode_number(mode), deal))

    @classmethod
    def from_text(cls, game: str, text: str, mode: str = "standard") -> Self:
        return cls(layout_states(game_number(game), mode_number(mode), [parse_position(text)]))

    @property
    def game(self) -> str:
        return GAMES[int(self._state["game"][0])]

    @property
    def is_won(self) -> bool:
        return bool(self._state["home"][0] == DECK)

    def legal_actions(self) -> list[int]:
        moves = np.empty(MAX_MOVES, np.int16)
        return sorted(moves[: _legal_moves(self._state, moves)].tolist())

    def legal_moves(self) -> list[str]:
        return [MOVE_NAMES[action] for action in self.legal_actions()]

    def play(self, move: str | int) -> None:
        if isinstance(move, str):
            action = parse_move(move)
        else:
            action = whole_number("a move's action", move, 0, GIVE_UP - 1)
        if action not in self.legal_actions():
            raise InputError(f"{MOVE_NAMES[action]} is not legal in this position")
        self._earlier.append(self._state)
        self._state = self._state.copy()
        _play(self._state, action)

    def undo(self) -> None:
        if not self._earlier:
            raise InputError("there is no move to undo")
        self._state = self._earlier.pop()

    def copy(self) -> Self:
        # `play` replaces the state and never edits it, so copies can share.
        twin = type(self)(self._state)
        twin._earlier = self._earlier.copy()
        return twin

    __copy__ = copy

    def resample(self, seed: int | None = None) -> Self:
        """A position that looks the same, with the face-down cards shuffled."""
        seed = secrets.randbits(64) if seed is None else whole_number("seed", seed, 0, LAST_DEAL)
        state = np.zeros_like(self._state)
        _resample(self._state, signed(seed), state)
        return type(self)(state)

    def to_text(self, *, hide: bool = False) -> str:
        """The position on one line. With `hide`, face-down cards are written `<??>`."""
        layout = layout_of(self._state[0])
        return (layout.hidden() if hide else layout).text()

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"Position.from_text({self.game!r}, {self.to_text()!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Position) and repr(self) == repr(other)
