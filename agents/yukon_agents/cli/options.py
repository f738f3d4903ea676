"""Options and output that commands share."""

import contextlib
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

if TYPE_CHECKING:
    from yukon_agents.evaluation.deal_list import DealList
    from yukon_agents.evaluation.workers import Workers
    from yukon_agents.players.loading import Entrant
    from yukon_env.text.notation import Layout

Game = Annotated[str, Parameter(help="russian, alaska or yukon.")]
Mode = Annotated[str, Parameter(help="standard, thoughtful or open.")]
AsJson = Annotated[bool, Parameter(name="--json", help="Print one JSON object.")]
Out = Annotated[
    Path | None, Parameter(help="A .jsonl file of rows. The same command carries on with it.")
]
MaxStates = Annotated[int, Parameter(help="The solver's limit, in positions a deal.")]
DealFile = Annotated[
    Path | None,
    Parameter(allow_leading_hyphen=True, help="A file of positions, or - for standard input."),
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class DealOptions:
    deals: Annotated[
        str | None, Parameter(help="Such as 42, 0:1000, pysol:42, validation or test.")
    ] = None
    count: Annotated[int | None, Parameter(help="Use only this many deals.")] = None
    file: DealFile = None

    def require_one_source(self) -> None:
        from yukon_env.errors import InputError

        if (self.deals is None) == (self.file is None):
            raise InputError("give the deals with either --deals or --file")

    def listed(self, default_count: int | None = None) -> "DealList":
        """With a `default_count`, no deals at all means that many `test` deals."""
        from yukon_agents.evaluation.deal_list import file_deals, named_deals

        if default_count and self.deals is None and self.file is None:
            return named_deals("test", default_count if self.count is None else self.count)
        self.require_one_source()
        if self.file:
            return file_deals(self.file, self.count)
        return named_deals(str(self.deals), self.count)

    def layouts(self, mode: str) -> "Iterator[Layout]":
        """Unlike a `DealList`, these may hold unknown cards."""
        from yukon_agents.evaluation.deal_list import layouts_in
        from yukon_env.text.notation import layout_of

        self.require_one_source()
        if self.file and mode != "open":
            return layouts_in(self.file, self.count, unknown_allowed=True)
        chunks = self.listed().chunks(1024)
        return (layout_of(state) for chunk in chunks for state in chunk.states("russian", mode))


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class PlayerOptions:
    seed: Annotated[int, Parameter(help="Seeds the players' random choices.")] = 0
    effort: Annotated[
        int | None,
        Parameter(help="Positions that search and planner look at for each turned card."),
    ] = None
    allow_pickle: Annotated[
        bool, Parameter(help="Let a player be an SB3 .zip. Loading one can run any code.")
    ] = False

    def entrants(self, names: list[str], game: str, mode: str) -> "list[Entrant]":
        from yukon_agents.players.loading import find_entrant

        return [find_entrant(name, game, mode, self.effort, self.allow_pickle) for name in names]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class WorkerOptions:
    workers: Annotated[int | None, Parameter(help="Processes to use. All cores by default.")] = None
    cluster: Annotated[str | None, Parameter(help="The address of a Dask scheduler.")] = None

    def chosen(self) -> "Workers":
        from yukon_agents.evaluation.workers import Workers

        return Workers(self.workers, self.cluster)


NO_DEALS, USUAL_PLAYERS, ALL_CORES = DealOptions(), PlayerOptions(), WorkerOptions()


def game_and_mode(game: str, mode: str) -> tuple[str, str]:
    from yukon_env.engine.games import GAMES, MODES
    from yukon_env.errors import one_of

    return one_of("game", game, GAMES), one_of("mode", mode, MODES)


@contextlib.contextmanager
def quiet_stdout() -> Iterator[None]:
    """Whatever a user's player prints must not mix with the result."""
    with contextlib.redirect_stdout(sys.stderr):
        yield


def print_json(content: object) -> None:
    print(json.dumps(content, indent=2))
