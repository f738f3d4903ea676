"""The agents, in a process of their own, so that compiling or searching never holds up a move."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator
from concurrent import futures
from typing import TypeVar

from yukon_agents.analysis.hints import Hint, hint
from yukon_agents.evaluation.play import play_deals
from yukon_agents.evaluation.workers import serve_parent
from yukon_agents.players.loading import PlayerFinder
from yukon_env.engine import Layout, Rules, layout_states
from yukon_env.envs import End
from yukon_env.errors import WorkError
from yukon_env.position import Position

_AGENTS = ("greedy", "ppo", "planner")

Result = TypeVar("Result")
AgentGames = list[dict[str, str | bool | int]]


def _best_move(rules: Rules, seen: Layout) -> Hint | None:
    return next(iter(hint(Position.from_layout(rules, seen))), None)


def _agents_games(rules: Rules, opening: Layout) -> AgentGames:
    games: AgentGames = []
    for name in _AGENTS:
        make = PlayerFinder(rules).find(name).make
        assert make is not None
        ends, lines = play_deals(make(), rules, layout_states(rules, [opening]))
        games.append(
            {"agent": name, "won": bool(ends[0] == End.WON), "moves": int(lines.lengths[0])}
        )
    return games


class Companion:
    def __init__(self, rules: Rules, executor: futures.Executor) -> None:
        self._rules, self._executor = rules, executor
        self._unseeing = dataclasses.replace(rules, thoughtful=False)
        # Start compiling now, on a deal of no importance.
        opening = Position.deal(deal=0, **rules.options()).layout()
        executor.submit(_best_move, self._unseeing, opening.hidden())
        executor.submit(_agents_games, rules, opening)

    def _ask(self, work: Callable[[Rules, Layout], Result], rules: Rules, layout: Layout) -> Result:
        try:
            return self._executor.submit(work, rules, layout).result()
        except futures.BrokenExecutor as error:
            raise WorkError("the agents' process has stopped; start `yukon play` again") from error

    def best_move(self, position: Position) -> Hint | None:
        return self._ask(_best_move, self._unseeing, position.layout().hidden())

    def games_on(self, opening: Layout) -> AgentGames:
        """What each agent does on a deal, as in `evaluate`."""
        return self._ask(_agents_games, self._rules, opening)


@contextlib.contextmanager
def companion(rules: Rules) -> Iterator[Companion]:
    import loky

    executor = loky.ProcessPoolExecutor(1, initializer=serve_parent, initargs=(os.getpid(),))
    try:
        yield Companion(rules, executor)
    finally:
        executor.shutdown(kill_workers=True)
