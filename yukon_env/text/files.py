"""Text files as people save them: UTF-8 with or without a BOM, UTF-16 or UTF-32, any line ends."""

import contextlib
import io
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from yukon_env.errors import InputError, warn

LONGEST_ROW = 2**16
_LONGEST_RESULT = 2**28


def _lines(file: io.TextIOWrapper, path: Path, largest: int, longest: int) -> Iterator[str]:
    size = 0  # A pipe has no size, so count as it is read.
    for number, line in enumerate(iter(lambda: file.readline(longest + 1), ""), start=1):
        # A row of results may hold all of a language model's replies.
        limit = _LONGEST_RESULT if line.startswith('{"') else longest
        line += "" if line.endswith("\n") else file.readline(max(limit + 1 - len(line), 0))
        size += len(line)
        if size > largest:
            raise InputError(f"{path} is larger than the limit of {largest:,} bytes")
        if len(line := line.removesuffix("\n")) > limit:
            raise InputError(f"line {number} of {path} is longer than {limit:,} characters")
        yield line


def read_lines(path: Path, largest: int = 2**62, longest: int = LONGEST_ROW) -> Iterator[str]:
    """Each line without its end. `-` is standard input."""
    with contextlib.ExitStack() as stack:
        try:
            file = open(0, "rb", closefd=False) if str(path) == "-" else path.open("rb")  # noqa: SIM115
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        # JSON's detector reads a BOM, or else the zero bytes of a first ASCII character.
        text = stack.enter_context(io.TextIOWrapper(file, json.detect_encoding(file.peek(4))))
        if os.fstat(file.fileno()).st_size > largest:
            raise InputError(f"{path} is larger than the limit of {largest:,} bytes")
        try:
            yield from _lines(text, path, largest, longest)
        except UnicodeError as error:
            raise InputError(f"{path} is not UTF-8 or UTF-16 text; save it as UTF-8") from error


def read_text(path: Path, largest: int) -> str:
    return "".join(line + "\n" for line in read_lines(path, largest))


def json_rows(lines: Iterable[str], source: object) -> Iterator[tuple[str, dict[str, Any]]]:
    """The object on each line, after where it stands.

    Blank lines mean nothing. A last row that a crash cut off is left out, with a warning.
    """
    cut_off = None
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        if cut_off:
            raise InputError(f"{cut_off} is damaged: it is not a whole row")
        where = f"line {number} of {source}"
        if not line.lstrip().startswith("{"):
            raise InputError(f"{where} is not a row: it holds no JSON object")
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            cut_off = where
        else:
            yield where, row
    if cut_off:
        warn(f"{cut_off} is cut off, so that row is left out")


def require_format(what: object, found: object, newest: int) -> None:
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise InputError(f"{what} has no valid format version")
    if found > newest:
        raise InputError(
            f"{what} has format {found}, newer than this release reads ({newest}); "
            "upgrade yukon-env"
        )
