"""Result files: a JSON row for each deal and player, which stream to disk."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypedDict, cast

import msgspec
import numpy as np

from yukon_agents.storage.files import require_fields, writing
from yukon_env.deal_lists import ROWS_FORMAT
from yukon_env.engine import COLUMNS, HouseRules, Rules, layout_of, rules_of
from yukon_env.errors import InputError
from yukon_env.position import Position
from yukon_env.text import (
    DealName,
    Span,
    json_rows,
    one_line,
    parse_position,
    read_lines,
    require_format,
    span_of,
)


class RowHeading(TypedDict):
    format: int
    game: str
    mode: str
    house_rules: NotRequired[HouseRules]


class RowSettings(TypedDict, total=False):
    """All that decides a row, besides its rules and its cards."""

    key: str  # of a sealed deal
    deals: str | None  # the list that was asked for, if it is one run
    count: int
    max_states: Annotated[int, msgspec.Meta(ge=1)]
    solver: int  # its version
    without: list[str]
    seed: Annotated[int, msgspec.Meta(ge=0)]
    winnable_only: bool
    resign: Annotated[float, msgspec.Meta(ge=0, le=1)] | None
    effort: int | None
    fingerprint: str  # of the player's weights or code, if that is known
    batch: Annotated[list[int], msgspec.Meta(min_length=2, max_length=2)]  # its range in `deals`


class Row(RowHeading):
    """`solve` writes no `agent`, `won` or `end`."""

    job: NotRequired[str]  # equal in the rows of one call
    deal: DealName
    position: str
    verdict: NotRequired[Literal["won", "lost", "unknown"]]
    states: NotRequired[int]
    agent: NotRequired[str]
    won: NotRequired[bool]
    end: NotRequired[str]
    moves: list[str]
    counters: NotRequired[dict[str, float]]
    replies: NotRequired[list[list[str]]]
    settings: NotRequired[RowSettings]
    # Only from `play`.
    helped: NotRequired[list[str]]
    winnable_only: NotRequired[bool]


def row_heading(rules: Rules) -> RowHeading:
    """In the oldest format that will do. Format 2 adds the house rules, and 3 the settings."""
    heading = RowHeading(format=1, game=rules.game, mode=rules.mode)
    if house_rules := rules.house_rules():
        heading["format"], heading["house_rules"] = 2, house_rules
    return heading


def naming(deal: Span) -> dict[str, Any]:
    """The fields that name one deal. Format 4 takes a sealed deal's key out of its name."""
    sealed = {"format": 4, "settings": {"key": deal.key}} if deal.key else {}
    return {"deal": deal.first_name, **sealed}


def rules_of_row(row: RowHeading) -> Rules:
    return rules_of(row["game"], row["mode"], **row.get("house_rules", {}))


def exact_position(rules: Rules, text: str) -> Position:
    """From text that we wrote, in which an opening with no face-down marks had none."""
    layout = parse_position(text)
    return Position.from_layout(
        rules, layout if "<" in text else layout._replace(face_down=[0] * COLUMNS)
    )


def opening_of(row: Row) -> Position:
    return exact_position(rules_of_row(row), row["position"])


def is_opening(row: Row, start: np.void) -> bool:
    """Whether a row's cards are those of a `STATE`."""
    text = one_line(layout_of(start))
    return row["position"] == text or opening_of(row).to_text() == text


def as_lines(rows: Iterable[object]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def checked_row(where: str, row: dict[str, Any]) -> Row:
    if not row.keys() >= {"format", "game", "mode", "deal"}:
        raise InputError(f"{where} is not a row that `yukon solve`, `evaluate` or `play` wrote")
    require_format(where, row["format"], ROWS_FORMAT)
    require_fields(where, row, Row)
    if "sealed:" in str(row["deal"]) and (deal := span_of(row["deal"])):
        row = row | naming(deal) | {"settings": {**row.get("settings", {}), "key": deal.key}}
    return cast(Row, row)


def read_rows(path: Path) -> Iterator[tuple[str, Row]]:
    """Each row, after where it stands."""
    for where, row in json_rows(read_lines(path), path):
        yield where, checked_row(where, row)


def append_lines(path: Path, lines: bytes) -> None:
    """Add all of them, or none."""
    with writing(path), path.open("ab", buffering=0) as file:
        whole = os.fstat(file.fileno()).st_size
        try:
            while lines:
                lines = lines[file.write(lines) :]
        except OSError:
            file.truncate(whole)
            raise
