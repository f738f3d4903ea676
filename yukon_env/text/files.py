"""Text files as people save them: UTF-8 with or without a BOM, UTF-16 or UTF-32, any line ends."""

import contextlib
import io
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from yukon_env.errors import InputError


@contextlib.contextmanager
def open_text(path: Path, largest: int) -> Iterator[TextIO]:
    """`-` is standard input. A pipe has no size, so readers must also count as they go."""
    try:
        file = open(0, "rb", closefd=False) if str(path) == "-" else path.open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    # JSON's detector reads a BOM, or else the zero bytes of a first ASCII character.
    with io.TextIOWrapper(file, json.detect_encoding(file.peek(4))) as text:
        if os.fstat(file.fileno()).st_size > largest:
            raise InputError(f"{path} is larger than the limit of {largest:,} bytes")
        try:
            yield text
        except UnicodeError as error:
            raise InputError(f"{path} is not UTF-8 or UTF-16 text; save it as UTF-8") from error


def read_text(path: Path, largest: int) -> str:
    with open_text(path, largest) as file:
        text = file.read(largest + 1)
    if len(text) > largest:
        raise InputError(f"{path} is larger than the limit of {largest:,} bytes")
    return text
