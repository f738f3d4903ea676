"""The games of a user's own player, each given as it ends, as they may be slow or cost money."""

import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent import futures
from numbers import Integral, Real
from typing import Any

from yukon_agents.evaluation.play import BadAnswerError, Played, Referee, turns
from yukon_agents.players.base import Player
from yukon_agents.players.loading import PlayerSpec
from yukon_agents.players.recorded import Game
from yukon_agents.players.text import TextPlayer
from yukon_agents.support.user_code import blaming
from yukon_env.compiled import Array
from yukon_env.errors import InputError, quoted


def _counters(player: Any, game: int) -> dict[str, float] | None:
    if not callable(getattr(player, "counters", None)):
        return None
    counters = player.counters(game)
    if not isinstance(counters, Mapping) or not all(
        isinstance(name, str) and isinstance(count, Real) and math.isfinite(count)
        for name, count in counters.items()
    ):
        raise BadAnswerError(f"gave the counters {quoted(counters)}, not a dict of numbers by name")
    return {k: int(v) if isinstance(v, Integral) else float(v) for k, v in counters.items()} or None


def _together(
    player: Player, who: str, referee: Referee, starts: Array, names: Sequence[object]
) -> Iterator[tuple[int, Game]]:
    where = f"deal {names[0]}" if len(names) == 1 else f"one of deals {names[0]} to {names[-1]}"
    played, is_text = Played.blank(len(starts)), isinstance(player, TextPlayer)
    try:
        with blaming(f"{who} on {where}"):
            for ended in turns(player, referee, starts, played):
                for index in ended.tolist():
                    replies = player.replies(index) if is_text else None  # type: ignore[attr-defined]
                    counters = _counters(player, index)
                    yield index, played.game(index)._replace(counters=counters, replies=replies)
    except BadAnswerError as error:
        raise InputError(f"{who} on {where} {error}") from None


def _one_by_one(
    player: TextPlayer, who: str, referee: Referee, starts: Array, names: Sequence[object]
) -> Iterator[tuple[int, Game]]:
    """Only `concurrency` games are under way at a time, and none waits for another's reply."""
    stopped = threading.Event()

    def play(index: int) -> tuple[int, Game]:
        one, alone = slice(index, index + 1), player.under(referee.rules, stopped)
        try:
            [(_, game)] = _together(alone, who, referee, starts[one], names[one])
        except BaseException:
            stopped.set()
            raise
        return index, game

    if player.concurrency == 1:
        yield from map(play, range(len(starts)))
        return
    pool, failures = futures.ThreadPoolExecutor(player.concurrency), []
    try:
        for done in futures.as_completed([pool.submit(play, n) for n in range(len(starts))]):
            if (failure := done.exception()) is None:
                yield done.result()
            elif not isinstance(failure, futures.CancelledError):
                failures.append(failure)
    finally:
        stopped.set()
        pool.shutdown(wait=False, cancel_futures=True)
    if failures:
        raise failures[0]


def users_games(
    player: Player, spec: PlayerSpec, referee: Referee, starts: Array, names: Sequence[object]
) -> Iterator[tuple[int, Game]]:
    """Each game after its index. The deals' `names` are only for errors: no player gets them."""
    who = f"player {spec.name}"
    if isinstance(player, TextPlayer):
        yield from _one_by_one(player, who, referee, starts, names)
        return
    try:
        yield from _together(player, who, referee, starts, names)
        return
    except Exception as error:
        failure = error
    # A batch does not say which deal was at fault, so look for it one deal at a time.
    for index in range(len(names) if len(names) > 1 and spec.repeatable else 0):
        list(_together(player, who, referee, starts[[index]], [names[index]]))
    raise failure
