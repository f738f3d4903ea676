"""Playing a batch of deals to the end, each exactly once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from yukon_agents.players.base import BuiltInPlayer, Player
from yukon_env.compiled.jit import Array, kernel
from yukon_env.engine.cards import ACTIONS, GIVE_UP
from yukon_env.engine.moves import replays_to_a_win
from yukon_env.envs import episode
from yukon_env.envs.batch import Batch
from yukon_env.errors import InputError, quoted


class Played(NamedTuple):
    ends: Array  # indexes into episode.ENDS
    lengths: Array
    lines: Array

    def actions(self, index: int) -> list[int]:
        actions: list[int] = self.lines[index, : self.lengths[index]].tolist()
        return actions


class PlayerError(InputError):
    """A user's player failed."""


@kernel
def _wins_replay(starts: Array, played: Played) -> bool:
    for game in range(len(starts)):
        line = played.lines[game, : played.lengths[game]]
        if played.ends[game] == episode.WON and not replays_to_a_win(starts[game], line):
            return False
    return True


def _checked(answer: object, masks: Array) -> Array:
    actions = np.asarray(answer)
    if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
        shown = actions.tolist()[0] if actions.shape == (1,) else answer
        raise PlayerError(f"returned {quoted(shown)}, not one whole-number action for each game")
    legal = (actions >= 0) & (actions < ACTIONS)
    legal[legal] = masks[legal, actions[legal]]
    if not legal.all():
        raise PlayerError(f"returned illegal action {actions[~legal][0]}, which is not in the mask")
    return actions


def _play(player: Player, game: str, mode: str, starts: Array, seed: int) -> Played:
    size = len(starts)
    batch, games = Batch(game, size, mode=mode), np.arange(size)
    batch.start(games, starts)
    observations, masks = batch.show()
    lines, lengths = np.empty((size, episode.STEP_LIMIT), np.int16), np.zeros(size, np.int64)
    while len(games):
        offered = masks[games].view(np.bool_)
        try:
            if len(games) == size and not lengths.any():
                player.reset(size, seed)
            chosen = _checked(
                player.act(observations[games], offered.copy(), games.copy()), offered
            )
        except (Exception, SystemExit) as error:
            if isinstance(player, BuiltInPlayer) or isinstance(error, PlayerError):
                raise
            raise PlayerError(f"raised {type(error).__name__}: {error}") from error
        actions = np.full(size, GIVE_UP)
        actions[games] = lines[games, lengths[games]] = chosen
        lengths += actions != GIVE_UP
        observations, masks, _, ends, *_ = batch.step(actions)
        games = np.flatnonzero(ends == episode.PLAYING)
    played = Played(ends, lengths, lines)
    if not _wins_replay(starts, played):
        raise RuntimeError("a win does not replay on the plain engine; please report this")
    return played


def play_deals(
    player: Player, game: str, mode: str, starts: Array, names: Sequence[object], seed: int
) -> Played:
    """`names` are only for errors: the player never gets them."""
    try:
        return _play(player, game, mode, starts, seed)
    except PlayerError as error:
        if len(starts) == 1:
            raise PlayerError(f"on deal {names[0]} {error}") from error
        # A batch does not say which deal was at fault, so look for it one deal at a time.
        for index in range(len(starts)):
            play_deals(player, game, mode, starts[index : index + 1], [names[index]], seed)
        raise PlayerError(f"on one of deals {names[0]} to {names[-1]} {error}") from error
