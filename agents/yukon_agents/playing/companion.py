"""The agents, in a process of their own, so that compiling or searching never holds up a move."""

import contextlib
import dataclasses
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from concurrent import futures
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, TypeVar

from yukon_agents.analysis.hints import Hint, hint
from yukon_agents.analysis.replays.analysis import AnalysedGame, analyse
from yukon_agents.evaluation.luck import LuckPlan, luck_of
from yukon_agents.evaluation.play import Played, play_deals
from yukon_agents.evaluation.workers import serve_parent
from yukon_agents.players.loading import PlayerFinder
from yukon_agents.players.recorded import game_of
from yukon_agents.storage.results import Row, opening_of, row_heading
from yukon_agents.support.interrupts import ctrl_c_held_back
from yukon_env.compiled import report_compiling
from yukon_env.engine import End, Layout, Rules
from yukon_env.errors import WorkError
from yukon_env.position import Position

AGENTS = ("greedy", "ppo", "planner")
_REPLAY_STATES = 300_000

Result = TypeVar("Result")


class AgentGame(NamedTuple):
    agent: str
    won: bool
    moves: int


class Afterwards(NamedTuple):
    """What the agents do on a game's deal, as in `evaluate`, and the luck that the person had."""

    agents: list[AgentGame]
    luck: float


def _best_move(rules: Rules, seen: Layout) -> Hint | None:
    return next(iter(hint(Position.from_layout(rules, seen))), None)


def _afterwards(row: Row) -> Afterwards:
    opening, games = opening_of(row), []
    rules, starts = opening.rules, opening.known_state()
    for name in AGENTS:
        make = PlayerFinder(rules).find(name).make
        assert make is not None
        ends, lines = play_deals(make(), rules, starts)
        games.append(AgentGame(name, bool(ends[0] == End.WON), int(lines.lengths[0])))
    own = Played.of([game_of("the game", row)]).lines
    return Afterwards(games, float(luck_of(rules, starts, [own], [LuckPlan()])[0, 0]))


def _reviewed(row: Row) -> AnalysedGame:
    game = analyse(row, _REPLAY_STATES)
    game.findings()  # The review is worked out here, and travels with the game.
    return game


class Companion:
    def __init__(
        self, rules: Rules, executor: futures.Executor, compiled: Connection | None = None
    ) -> None:
        self._executor, self._unseeing = executor, dataclasses.replace(rules, thoughtful=False)
        self._compiled, self._kernels, self._reading = compiled, 0, threading.Lock()
        # Start compiling now, on a deal of no importance.
        opening = Position.deal(deal=0, **rules.options())
        row: Any = {**row_heading(rules), "position": opening.to_text(), "moves": []}
        executor.submit(_best_move, self._unseeing, opening.layout().hidden())
        self._warming = executor.submit(_afterwards, row)

    def progress(self) -> dict[str, int]:
        """Whether the agents are `ready`, and how many `kernels` they have begun to compile."""
        with self._reading:
            while self._compiled and self._compiled.poll():
                self._kernels = self._compiled.recv()
            return {"ready": self._warming.done(), "kernels": self._kernels}

    def _ask(self, work: Callable[..., Result], *arguments: object) -> Result:
        from loky.process_executor import ShutdownExecutorError

        try:
            return self._executor.submit(work, *arguments).result()
        except (futures.BrokenExecutor, futures.CancelledError, ShutdownExecutorError) as error:
            raise WorkError("the agents' process has stopped; start `yukon play` again") from error

    def best_move(self, seen: Layout) -> Hint | None:
        return self._ask(_best_move, self._unseeing, seen)

    def afterwards(self, row: Row) -> Afterwards:
        return self._ask(_afterwards, row)

    def reviewed(self, row: Row) -> AnalysedGame:
        return self._ask(_reviewed, row)


def _serve(parent: int, compiled: Connection) -> None:
    serve_parent(parent)
    report_compiling(compiled.send)


@contextlib.contextmanager
def companion(rules: Rules) -> Iterator[Companion]:
    import loky

    receiving, sending = multiprocessing.Pipe(duplex=False)
    executor = loky.ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(), sending))
    try:
        with ctrl_c_held_back():
            started = Companion(rules, executor, receiving)
        yield started
    finally:
        executor.shutdown(kill_workers=True)
