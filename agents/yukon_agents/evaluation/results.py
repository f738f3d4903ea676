"""Result files: JSON rows that stream to disk, and that a repeated command carries on."""

import contextlib
import hashlib
import itertools
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from yukon_agents.evaluation.deal_list import DealList
from yukon_agents.storage.files import require_format, require_writable, sole_use, writing
from yukon_env.errors import InputError
from yukon_env.text.files import open_text

FORMAT = 1
LONGEST_ROW = 2**16

Row = dict[str, Any]


def stamp(game: str, mode: str, deals: DealList, *settings: object) -> Row:
    """What each row carries. `job` is a digest of everything that decides the results."""
    job = hashlib.sha256(repr((game, mode, deals.identity, settings)).encode()).hexdigest()[:16]
    return {"format": FORMAT, "game": game, "mode": mode, "job": job}


def as_lines(rows: list[Row]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def parse_row(line: bytes | str, where: str) -> Row:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict) or not row.keys() >= {"format", "game", "mode", "deal"}:
        raise InputError(f"{where} is not a row that `yukon solve` or `yukon evaluate` wrote")
    require_format(where, row["format"], FORMAT)
    return row


def read_rows(path: Path) -> Iterator[Row]:
    with open_text(path, 2**62) as file:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_ROW), ""), start=1):
            if line.strip():
                yield parse_row(line, f"line {number} of {path}")


def _earlier_deals(
    path: Path, expected: Row, deals: DealList, rows_a_deal: int
) -> Iterator[tuple[list[Row], int]]:
    """The rows of each deal that is wholly in the file, with the offset at which they end."""
    names = itertools.chain.from_iterable(chunk.names() for chunk in deals.chunks(4096))
    opening = json.dumps(expected).encode()[:-1]
    rows: list[Row] = []
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_ROW), b""), start=1):
            if not line.endswith(b"\n") and opening.startswith(line[: len(opening)]):
                return  # Cut short by a crash.
            row = parse_row(line, f"line {number} of {path}")
            name = rows[0]["deal"] if rows else next(names, None)
            if not row.items() >= expected.items():
                raise InputError(
                    f"{path} holds results from different settings (game, mode, deals, players, "
                    "seed or limits); choose another file, or delete it"
                )
            if row["deal"] != name:
                raise InputError(f"line {number} of {path} is out of order; was the file edited?")
            rows.append(row)
            if len(rows) == rows_a_deal:
                yield rows, file.tell()
                rows = []


@contextlib.contextmanager
def open_results(
    path: Path, expected: Row, deals: DealList, rows_a_deal: int, count: Callable[[list[Row]], None]
) -> Iterator[Callable[[bytes], None]]:
    """Pass each finished deal's rows to `count`, and give a function that appends more."""
    require_writable(path)
    with sole_use(path, path.with_name(f".{path.name}.lock")):
        size = 0
        with writing(path):
            file = path.open("ab", buffering=0)
        with file:
            for rows, size in _earlier_deals(path, expected, deals, rows_a_deal):  # noqa: B007
                try:
                    count(rows)
                except (KeyError, TypeError, ValueError) as error:
                    raise InputError(
                        f"the row of deal {rows[0]['deal']} in {path} is damaged"
                    ) from error
            file.truncate(size)

            def append(lines: bytes) -> None:
                whole = os.fstat(file.fileno()).st_size
                with writing(path):
                    try:
                        while lines:
                            lines = lines[file.write(lines) :]
                    except OSError:
                        file.truncate(whole)
                        raise

            yield append
