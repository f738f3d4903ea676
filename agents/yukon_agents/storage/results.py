"""Result files: a JSON row for each deal and player, which stream to disk."""

import contextlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, NotRequired, TypedDict, cast

from yukon_agents.storage.files import require_fields, writing
from yukon_env.deal_lists import ROWS_FORMAT
from yukon_env.engine import COLUMNS, HouseRules, Rules, rules_of
from yukon_env.errors import InputError
from yukon_env.position import Position
from yukon_env.text import DealName, json_rows, parse_position, read_lines, require_format


class RowHeading(TypedDict):
    format: int
    game: str
    mode: str
    house_rules: NotRequired[HouseRules]


class Row(RowHeading):
    """`solve` writes no `agent`, `won` or `end`."""

    job: NotRequired[str]  # a digest of everything that decides the results
    deal: DealName
    position: str
    verdict: NotRequired[Literal["won", "lost", "unknown"]]
    states: NotRequired[int]
    agent: NotRequired[str]
    won: NotRequired[bool]
    end: NotRequired[str]
    moves: list[str]
    # Only from `play`.
    helped: NotRequired[list[str]]
    winnable_only: NotRequired[bool]


def row_heading(rules: Rules) -> RowHeading:
    """Format 2 adds the house rules, so rows that have none stay open to older releases."""
    heading = RowHeading(format=1, game=rules.game, mode=rules.mode)
    if house_rules := rules.house_rules():
        heading["format"], heading["house_rules"] = ROWS_FORMAT, house_rules
    return heading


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


def as_lines(rows: Iterable[object]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def read_rows(path: Path) -> Iterator[tuple[str, Row]]:
    """Each row, after where it stands."""
    for where, row in json_rows(read_lines(path), path):
        if not row.keys() >= {"format", "game", "mode", "deal"}:
            raise InputError(f"{where} is not a row that `yukon solve`, `evaluate` or `play` wrote")
        require_format(where, row["format"], ROWS_FORMAT)
        require_fields(where, row, Row)
        yield where, cast(Row, row)


@contextlib.contextmanager
def appending(path: Path) -> Iterator[Callable[[bytes], None]]:
    """Gives a function that adds lines to the file: all of them, or none."""
    with writing(path):
        file = path.open("ab", buffering=0)

    def append(lines: bytes) -> None:
        whole = os.fstat(file.fileno()).st_size
        with writing(path):
            try:
                while lines:
                    lines = lines[file.write(lines) :]
            except OSError:
                file.truncate(whole)
                raise

    with file:
        yield append
