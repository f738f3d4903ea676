"""A batch of games, which stands under every environment, position, encoder and player.

A game's history holds the keys of its positions since the last move that can never be taken back.
The moves on offer are the legal ones that lead to none of those.
"""

from enum import IntEnum
from typing import Annotated, NamedTuple, Protocol

import numpy as np

from yukon_env.compiled import Array, Matrix, Vector, inline, overwrite, per_row
from yukon_env.engine.cards import DECK, GIVE_UP
from yukon_env.engine.determinisation import redeal
from yukon_env.engine.moves import (
    face_down_cards,
    is_irreversible,
    is_legal,
    is_repeat,
    is_won,
    legal_moves,
    play,
)
from yukon_env.engine.rules import Rules
from yukon_env.engine.state import STATE, State


class End(IntEnum):
    PLAYING = 0
    WON = 1
    STUCK = 2
    REPETITION = 3
    STEP_LIMIT = 4  # Only an episode has one.


ENDS = ("", *(end.name.lower() for end in End if end))


class _Note(Protocol):
    """One record of a `NOTE` array."""

    unseen: int  # the set of cards that the player is not shown
    remembered: int  # the length of the history
    count: int  # of the moves on offer
    end: int  # the `End` that the position has reached


NOTE = np.dtype(
    [("unseen", np.int64), ("remembered", np.int32), ("count", np.int16), ("end", np.int8)],
    align=True,
)
Note = Annotated[_Note, NOTE]


class Games(NamedTuple):
    """What is shown of a game never depends on where its unseen cards lie in its state."""

    states: Vector[State]
    notes: Vector[Note]
    offered: Matrix[np.int16]  # (games, Rules.max_moves); a game that is over has only GIVE_UP
    histories: Matrix[np.int64]  # (games, room); a full one takes no more

    @staticmethod
    def empty(size: int, slots: int, room: int = 0) -> "Games":
        arrays = np.empty((size, slots), np.int16), np.empty((size, room), np.int64)
        return Games(np.empty(size, STATE), np.zeros(size, NOTE), *arrays)

    @staticmethod
    def of(rules: Rules, states: Array, room: int = 0) -> "Games":
        """Games that start in these states, and share their memory."""
        games = Games(states, *Games.empty(len(states), rules.max_moves, room)[1:])
        games.review(rules)
        return games

    @property
    def size(self) -> int:
        return int(self.states.shape[0])

    @property
    def longest(self) -> int:
        """The length of the longest history."""
        return int(self.notes["remembered"].max(initial=0))

    @property
    def shows_face_down(self) -> bool:
        """Whether a player is shown any face-down card."""
        return bool(
            (self.states["face_up"] | self.states["home"] | self.notes["unseen"] != DECK).any()
        )

    def in_use(self) -> Array:
        """Which slots of `offered` hold a move."""
        return np.arange(self.offered.shape[1]) < self.notes["count"][:, None]

    def moves(self, game: int) -> Array:
        """The actions on offer in one game."""
        return self.offered[game, : self.notes["count"][game]]

    def part(self, rows: slice) -> "Games":
        """Some of the games, in the same memory."""
        return Games(*(array[rows] for array in self))

    def review(self, rules: Rules) -> None:
        """Work out the notes and the moves, after states or histories have been set."""
        _review(self.size, self, int(rules.thoughtful))

    def put(self, places: Array, source: "Games", rows: Array) -> None:
        """Overwrite some games with some of the source's."""
        copy_games(len(rows), source, rows, self, places)

    def copied(self, rows: Array) -> "Games":
        room = int(self.notes["remembered"][rows].max(initial=0))
        copies = Games.empty(len(rows), self.offered.shape[1], room)
        copies.put(np.arange(len(rows)), self, rows)
        return copies

    def played(self, actions: Array, room: int) -> tuple["Games", Array, int]:
        """Copies after a legal move each; which turned a card; and the first illegal row, or -1."""
        size, slots = self.offered.shape
        after, turned = Games.empty(size, slots, room), np.empty(size, np.bool_)
        return after, turned, _play(size, self, actions, after, turned)

    def resampled(self, streams: Array) -> "Games":
        """Copies with the unseen cards dealt again."""
        after = Games.empty(self.size, self.offered.shape[1], self.longest)
        _resample(self.size, self, streams, after)
        return after


@inline
def offer(state: State, note: Note, moves: Array, history: Array, masks_repeats: int) -> None:
    """Write the moves on offer, and note how many they are and whether the game has ended."""
    legal = count = legal_moves(state, moves)
    if masks_repeats:
        count, earlier = 0, history[: note.remembered]
        for slot in range(legal):
            moves[count] = moves[slot]
            count += not is_repeat(state, moves[slot], earlier)
    note.count, note.end = count, End.PLAYING
    if is_won(state) or not count:
        moves[0], note.count = GIVE_UP, 1
        note.end = End.WON if is_won(state) else End.REPETITION if legal else End.STUCK


@inline
def review(games: Games, game: int, thoughtful: int, masks_repeats: int) -> None:
    state, note = games.states[game], games.notes[game]
    note.unseen = 0 if thoughtful else face_down_cards(state)
    offer(state, note, games.offered[game], games.histories[game], masks_repeats)


@inline
def is_offered(games: Games, game: int, action: int) -> bool:
    found = False
    for move in games.offered[game, : games.notes[game].count]:
        found |= move == action
    return found


@inline
def try_move(games: Games, game: int, action: int, masks_repeats: int, may_repeat: bool) -> bool:
    """Take any action that is on offer, or with `may_repeat` any legal one. Returns whether so."""
    state, note, history = games.states[game], games.notes[game], games.histories[game]
    if not (is_offered(games, game, action) or (may_repeat and is_legal(state, action))):
        return False
    if action != GIVE_UP:
        if is_irreversible(state, action):
            note.remembered = 0
        elif masks_repeats and note.remembered < len(history):
            history[note.remembered] = state.key
            note.remembered += 1
        play(state, action)
        note.unseen &= ~state.face_up
        offer(state, note, games.offered[game], history, masks_repeats)
    return True


@inline
def copy_game(source: Games, game: int, target: Games, place: int) -> None:
    note = target.notes[place]
    overwrite(target.states[place], source.states[game])
    overwrite(note, source.notes[game])
    for slot in range(note.count):
        target.offered[place, slot] = source.offered[game, slot]
    note.remembered = min(note.remembered, target.histories.shape[1])
    for index in range(note.remembered):
        target.histories[place, index] = source.histories[game, index]


@per_row
def _review(game: int, games: Games, thoughtful: int) -> None:
    review(games, game, thoughtful, 1)


@per_row
def copy_games(
    index: int, source: Games, rows: Vector[np.int64], target: Games, places: Vector[np.int64]
) -> None:
    copy_game(source, rows[index], target, places[index])


@per_row
def _play(
    game: int, before: Games, actions: Vector[np.int64], after: Games, turned: Vector[np.bool_]
) -> bool:
    copy_game(before, game, after, game)
    is_taken = try_move(after, game, actions[game], 1, True)
    turned[game] = face_down_cards(after.states[game]) != face_down_cards(before.states[game])
    return not is_taken


@per_row
def _resample(game: int, before: Games, streams: Vector[np.int64], after: Games) -> None:
    copy_game(before, game, after, game)
    state, note = after.states[game], after.notes[game]
    redeal(
        before.states[game],
        note.unseen,
        streams[game],
        state,
        note.unseen == face_down_cards(state),
    )
    # No card has turned within a history, so the shuffle changes all its keys alike.
    for index in range(note.remembered):
        after.histories[game, index] ^= before.states[game].key ^ state.key
