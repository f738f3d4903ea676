"""Playing a batch of deals to the end, each exactly once, and replaying games on the bare rules."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from yukon_agents.players.base import Player
from yukon_agents.players.recorded import ENDINGS, Game
from yukon_agents.players.resigning import resignations
from yukon_env.compiled import Array, Vector, per_row
from yukon_env.engine import ACTIONS, ENDS, GIVE_UP, End, Games, Rules, try_move
from yukon_env.episodes import STEP_LIMIT, Episodes
from yukon_env.errors import InputError, quoted
from yukon_env.solver import Lines

UNWINNABLE, UNDECIDED, RESIGNED, ABANDONED, ILLEGAL = range(len(ENDS), len(ENDINGS))


class Played(NamedTuple):
    ends: Array  # indexes into ENDINGS, or 0 for a game that has not ended
    lines: Lines

    @classmethod
    def blank(cls, size: int) -> "Played":
        lines = Lines(np.zeros(size, np.int16), np.empty((size, STEP_LIMIT), np.int16))
        return cls(np.zeros(size, np.int8), lines)

    @classmethod
    def of(cls, games: Sequence[Game]) -> "Played":
        played = cls.blank(len(games))
        for index, game in enumerate(games):
            played.put(index, game)
        return played

    def put(self, index: int, game: Game) -> None:
        self.ends[index], self.lines.lengths[index] = ENDINGS.index(game.end), len(game.actions)
        self.lines.actions[index, : len(game.actions)] = game.actions

    def game(self, index: int) -> Game:
        return Game.of(ENDINGS[self.ends[index]], self.lines.of(index))


class Referee(NamedTuple):
    rules: Rules
    seed: int = 0
    resign: float | None = None
    illegal_loses: bool = False  # or else an illegal move raises


class BadAnswerError(InputError):
    """A user's player returned what is not a move."""


@per_row
def _replay(game: int, games: Games, lines: Lines, ends: Vector[np.int8]) -> None:
    for action in lines.actions[game, : lines.lengths[game]]:
        if not try_move(games, game, action, 1, True):
            ends[game] = ILLEGAL
            return
    ends[game] = games.notes[game].end


def replayed_ends(rules: Rules, starts: Array, lines: Lines) -> Array:
    """Where each line leads: to an `End`, to `ILLEGAL`, or to 0 if the game could go on."""
    games, ends = Games.of(rules, starts.copy(), STEP_LIMIT), np.zeros(len(starts), np.int8)
    _replay(games.size, games, lines, ends)
    return ends


def _whole_numbers(answer: object, count: int) -> Array | None:
    try:
        actions = np.asarray(answer)
    except ValueError:
        return None
    return actions if actions.shape == (count,) and actions.dtype.kind in "iu" else None


def _checked(answer: Any, masks: Array, illegal_loses: bool) -> tuple[Array, Array]:
    """The actions, and which of them are in the masks."""
    actions = _whole_numbers(answer, len(masks))
    if actions is None:
        each = answer.tolist() if isinstance(answer, np.ndarray) else answer
        is_one_each = isinstance(each, list | tuple) and len(each) == len(masks)
        if not (illegal_loses and is_one_each):
            shown = quoted(each[0] if is_one_each and len(each) == 1 else answer)
            raise BadAnswerError(f"returned {shown}, not one whole-number action for each game")
        actions = np.array([-1 if _whole_numbers([one], 1) is None else int(one) for one in each])
    legal = (actions >= 0) & (actions < ACTIONS)
    legal[legal] = masks[legal, actions[legal]]
    if not (illegal_loses or legal.all()):
        raise BadAnswerError(
            f"returned illegal action {actions[~legal][0]}, which is not in the mask; with "
            "--illegal lose, that would lose only its game"
        )
    return actions, legal


def turns(player: Player, referee: Referee, starts: Array, played: Played) -> Iterator[Array]:
    """Fill in `played`. After each move of the batch, give the games that it ended."""
    (rules, seed, resign, illegal_loses), size = referee, len(starts)
    batch, games, (lengths, lines) = Episodes(rules, size), np.arange(size), played.lines
    batch.start(games, starts)
    observations, masks = batch.show()
    player.reset(size, seed)
    while len(games):
        begun, offered = games, masks[games].view(np.bool_)
        if resign is not None:
            quitting = resignations(player, rules, resign, observations[games], offered, games)
            quitting &= ~offered[:, GIVE_UP]
            played.ends[games[quitting]] = RESIGNED
            games, offered = games[~quitting], offered[~quitting]
        if len(games):
            answer = player.act(observations[games], offered.copy(), games.copy())
            chosen, legal = _checked(answer, offered, illegal_loses)
            if illegal_loses:
                played.ends[games[~legal]] = np.where(chosen[~legal] == GIVE_UP, RESIGNED, ILLEGAL)
                games, chosen = games[legal], chosen[legal]
            actions = np.full(size, GIVE_UP)
            actions[games] = lines[games, lengths[games]] = chosen
            lengths += actions != GIVE_UP
            observations, masks, _, ends, *_ = batch.step(actions)
            played.ends[games] = ends[games]
        games = np.flatnonzero(played.ends == 0)
        if len(games) < len(begun):
            yield begun[played.ends[begun] != 0]
    won = played.ends == End.WON
    if (replayed_ends(rules, starts[won], Lines(lengths[won], lines[won])) != End.WON).any():
        raise RuntimeError("a win does not replay; please report this")


def play_deals(
    player: Player, rules: Rules, starts: Array, seed: int = 0, resign: float | None = None
) -> Played:
    played = Played.blank(len(starts))
    for _ in turns(player, Referee(rules, seed, resign), starts, played):
        pass
    return played
