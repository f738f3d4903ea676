"""Options and output that commands share. A group of options is keywords for the library."""

import contextlib
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter, Token


def _whole(_: object, tokens: Sequence[Token]) -> int:
    """Cyclopts would round 1.5."""
    text = tokens[0].value
    with contextlib.suppress(ValueError):
        return int(text, 0)
    with contextlib.suppress(InvalidOperation):
        if abs(number := Decimal(text)) < 10**30 and number == int(number):
            return int(number)
    raise ValueError(f"must be a whole number, not {text!r}")


def whole(text: str) -> Parameter:
    return Parameter(help=text, converter=_whole)


Game = Annotated[str, Parameter(help="russian, alaska or yukon.")]
Mode = Annotated[str, Parameter(help="standard, thoughtful or open.")]
FilesGame = Annotated[
    str | None, Parameter(help="russian, alaska or yukon. By default a file's own, or russian.")
]
FilesMode = Annotated[str | None, Parameter(help="standard, thoughtful or open.")]
AsJson = Annotated[bool, Parameter(name="--json", help="Print one JSON object.")]
Out = Annotated[
    Path | None, Parameter(help="A .jsonl file of rows. The same command carries on with it.")
]
MaxStates = Annotated[int, whole("The solver's limit, in positions a deal.")]
AllowImport = Annotated[
    bool, Parameter(help="Let a run import the code that it names. That can run any code.")
]
DealFile = Annotated[
    Path | None,
    Parameter(
        allow_leading_hyphen=True, help="Positions, deal numbers or rows; - is standard input."
    ),
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class RuleOptions:
    empty_column: Annotated[
        str | None, Parameter(help="Which cards may go to an empty column: kings or any.")
    ] = None
    foundation_returns: Annotated[
        bool | None,
        Parameter(
            negative="--no-foundation-returns", help="Whether a card may leave a foundation."
        ),
    ] = None
    face_down: Annotated[int | None, whole("The most face-down cards in a column, 0 to 6.")] = None


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class DealOptions:
    deals: Annotated[
        str | None, Parameter(help="Such as 42, 0:1000, pysol:42, validation, test or sealed:KEY.")
    ] = None
    count: Annotated[int | None, whole("Use only this many deals.")] = None
    file: DealFile = None

    def source(self) -> str | Path:
        from yukon_env import InputError

        if self.deals is not None and self.file is None:
            return self.deals
        if self.file is not None and self.deals is None:
            return self.file
        raise InputError("give the deals with either --deals or --file")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class PlayerOptions:
    seed: Annotated[int, whole("Seeds the players' random choices.")] = 0
    effort: Annotated[
        int | None, whole("Positions that search and planner look at for each turned card.")
    ] = None
    allow_pickle: Annotated[
        bool, Parameter(help="Let a player be an SB3 .zip. Loading one can run any code.")
    ] = False
    allow_import: AllowImport = False
    normalizer: Annotated[
        Path | None, Parameter(help="The saved VecNormalize that a .zip trained under.")
    ] = None


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class WorkerOptions:
    workers: Annotated[int | None, whole("Processes to use. All cores by default.")] = None
    cluster: Annotated[str | None, Parameter(help="The address of a Dask scheduler.")] = None


OWN_RULES, NO_DEALS = RuleOptions(), DealOptions()
USUAL_PLAYERS, ALL_CORES = PlayerOptions(), WorkerOptions()


def keywords(*groups: object, **others: object) -> dict[str, Any]:
    return {name: value for group in groups for name, value in vars(group).items()} | others


def named_players(texts: list[str]) -> Any:
    """`NAME=A,B,C` is several seeds of one method."""
    if not any("=" in text and not Path(text).exists() for text in texts):
        return texts
    from yukon_env import InputError

    players: dict[str, list[str]] = {}
    for text in texts:
        name, _, seeds = (text, "", "") if Path(text).exists() else text.partition("=")
        if name in players:
            raise InputError(f"player {name!r} is listed twice")
        players[name] = seeds.split(",") if seeds else [name]
    return players


@contextlib.contextmanager
def quiet_stdout() -> Iterator[None]:
    """Whatever a user's code prints must not mix with the result."""
    with contextlib.redirect_stdout(sys.stderr):
        yield


def print_json(content: object) -> None:
    print(json.dumps(content, indent=2))


def print_result(result: Any, as_json: bool) -> None:
    from yukon_agents.support.console import plain_console

    if as_json:
        return print_json(result.to_dict())
    console = plain_console()
    for part in result.page():
        console.print(part)
