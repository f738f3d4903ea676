"""Playing a batch of deals to the end, each exactly once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from yukon_agents.players.base import BuiltInPlayer, Player
from yukon_agents.players.recorded import GIVEN_UP
from yukon_agents.players.resigning import resignations
from yukon_agents.support.user_code import blaming
from yukon_env.compiled import Array, Vector, kernel
from yukon_env.engine import ACTIONS, GIVE_UP, Rules, State, replays_to_a_win
from yukon_env.envs import ENDS, STEP_LIMIT, Batch, End
from yukon_env.errors import InputError, quoted
from yukon_env.solver import Lines

# How a deal can turn out for a player: as a game ends, or else unplayed or given up.
ENDINGS = (*ENDS, "unwinnable", "undecided", *GIVEN_UP)
UNWINNABLE, UNDECIDED, RESIGNED, ABANDONED = range(len(ENDS), len(ENDINGS))


class Played(NamedTuple):
    ends: Vector[np.int8]  # indexes into ENDINGS
    lines: Lines


class _BadAnswerError(InputError):
    """A user's player returned what is not a move."""


@kernel
def wins_replay(starts: Vector[State], played: Played) -> bool:
    """Whether each win holds on the bare rules, with no mask and no observation."""
    for game in range(len(starts)):
        line = played.lines.actions[game, : played.lines.lengths[game]]
        if played.ends[game] == End.WON and not replays_to_a_win(starts[game], line):
            return False
    return True


def no_games(size: int) -> Played:
    lines = Lines(np.zeros(size, np.int16), np.empty((size, STEP_LIMIT), np.int16))
    return Played(np.zeros(size, np.int8), lines)


def _checked(answer: object, masks: Array) -> Array:
    try:
        actions = np.asarray(answer)
    except ValueError:
        actions = np.empty(0)
    if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
        shown = actions.tolist()[0] if actions.shape == (1,) else answer
        raise _BadAnswerError(
            f"returned {quoted(shown)}, not one whole-number action for each game"
        )
    legal = (actions >= 0) & (actions < ACTIONS)
    legal[legal] = masks[legal, actions[legal]]
    if not legal.all():
        raise _BadAnswerError(
            f"returned illegal action {actions[~legal][0]}, which is not in the mask"
        )
    return actions


def _play(player: Player, rules: Rules, starts: Array, seed: int, resign: float | None) -> Played:
    size = len(starts)
    batch, games, played = Batch(rules, size), np.arange(size), no_games(size)
    lengths, lines = played.lines
    batch.start(games, starts)
    observations, masks = batch.show()
    player.reset(size, seed)
    while len(games):
        offered = masks[games].view(np.bool_)
        if resign is not None:
            quitting = resignations(player, rules, resign, observations[games], offered, games)
            quitting &= ~offered[:, GIVE_UP]
            played.ends[games[quitting]] = RESIGNED
            games, offered = games[~quitting], offered[~quitting]
            if not len(games):
                break
        chosen = _checked(player.act(observations[games], offered.copy(), games.copy()), offered)
        actions = np.full(size, GIVE_UP)
        actions[games] = lines[games, lengths[games]] = chosen
        lengths += actions != GIVE_UP
        observations, masks, _, ends, *_ = batch.step(actions)
        played.ends[games] = ends[games]
        games = np.flatnonzero(played.ends == 0)
    if not wins_replay(starts, played):
        raise RuntimeError("a win does not replay; please report this")
    return played


def play_deals(
    player: Player,
    rules: Rules,
    starts: Array,
    seed: int = 0,
    resign: float | None = None,
    *,
    who: str = "the player",
    names: Sequence[object] = (),
) -> Played:
    """`who` and the deals' `names` are only for errors: the player never gets them."""
    if isinstance(player, BuiltInPlayer):
        return _play(player, rules, starts, seed, resign)
    where = f"deal {names[0]}" if len(names) == 1 else f"one of deals {names[0]} to {names[-1]}"
    try:
        with blaming(f"{who} on {where}"):
            return _play(player, rules, starts, seed, resign)
    except _BadAnswerError as error:
        failure: Exception = InputError(f"{who} on {where} {error}")
    except Exception as error:
        failure = error
    # A batch does not say which deal was at fault, so look for it one deal at a time.
    for index in range(len(names) if len(names) > 1 else 0):
        one = slice(index, index + 1)
        play_deals(player, rules, starts[one], seed, resign, who=who, names=names[one])
    raise failure
