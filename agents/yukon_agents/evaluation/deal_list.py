"""The deals that a command was given, handed out in chunks so that memory stays flat."""

import contextlib
import functools
import hashlib
import itertools
import re
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from yukon_env.compiled.jit import Array
from yukon_env.engine import deals
from yukon_env.engine.games import game_number, mode_number
from yukon_env.errors import InputError, quoted, whole_number
from yukon_env.text import reader
from yukon_env.text.files import open_text
from yukon_env.text.notation import PACKED_SIZE, Layout

MAX_DEALS = 10**10
_SPEC = re.compile(r"(?:(pysol|test|validation):?)?(?:([0-9]{1,30})(?::([0-9]{1,30}))?)?")

DealName = int | str


class Chunk(NamedTuple):
    """Consecutive deals, small enough to send to a worker."""

    kind: str  # `own`, `pysol` or `file`
    numbers: range
    packed: bytes = b""

    def names(self) -> Sequence[DealName]:
        return self.numbers if self.kind == "own" else [f"{self.kind}:{n}" for n in self.numbers]

    def states(self, game: str, mode: str) -> Array:
        which = game_number(game), mode_number(mode)
        if self.kind == "own":
            return deals.numbered_states(*which, self.numbers)
        if self.kind == "pysol":
            return deals.layout_states(*which, [deals.pysol_layout(n) for n in self.numbers])
        return deals.packed_states(*which, self.packed)


class DealList:
    def __init__(self, parts: list[Chunk], identity: str, spool: IO[bytes] | None = None) -> None:
        self._parts, self._spool = parts, spool
        self.identity = identity  # equal for equal lists
        if spool:
            weakref.finalize(self, spool.close)

    def __len__(self) -> int:
        return sum(len(part.numbers) for part in self._parts)

    def __contains__(self, name: object) -> bool:
        match = re.fullmatch(r"(?:(\w+):)?([0-9]{1,30})", str(name))
        kind, number = (match[1] or "own", int(match[2])) if match else ("", 0)
        return any(part.kind == kind and number in part.numbers for part in self._parts)

    def chunk(self, start: int, most: int) -> Chunk:
        """At least one deal and at most `most`, from index `start`."""
        for part in self._parts:
            if start < len(part.numbers):
                break
            start -= len(part.numbers)
        numbers = part.numbers[start : start + most]
        if not self._spool:
            return Chunk(part.kind, numbers)
        self._spool.seek(start * PACKED_SIZE)
        return Chunk(part.kind, numbers, self._spool.read(len(numbers) * PACKED_SIZE))

    def chunks(self, most: int) -> Iterator[Chunk]:
        start = 0
        while start < len(self):
            yield (chunk := self.chunk(start, most))
            start += len(chunk.numbers)


def usual_count(game: str) -> int:
    """Enough deals to tell players apart. Russian needs more, as few of its deals can be won."""
    return 20_000 if game == "russian" else 2_000


def _part(text: str, count: int | None) -> Chunk:
    match = _SPEC.fullmatch(text.strip().lower())
    if not match or not (match[2] or match[1] in deals.DEAL_SETS):
        raise InputError(
            f"{quoted(text)} names no deals; write 42, 0:1000, pysol:42, validation or test"
        )
    prefix, first = match[1], int(match[2] or 0)
    stop = int(match[3]) if match[3] else first + (count or 1)
    low, high = (1, deals.LAST_PYSOL_DEAL) if prefix == "pysol" else (0, deals.LAST_DEAL)
    if prefix in deals.DEAL_SETS:
        high = len(deals.DEAL_SETS[prefix]) - 1
        stop = stop if match[2] else high + 1
    if stop <= first:
        raise InputError(f"the range {quoted(text)} is empty; its end is excluded")
    for number in (first, stop - 1):
        whole_number(f"a deal in {quoted(text)}", number, low, high)
    whole_number("the number of deals", stop - first, 1, MAX_DEALS)
    if prefix in deals.DEAL_SETS:
        return Chunk("own", deals.DEAL_SETS[prefix][first:stop])
    return Chunk(prefix or "own", range(first, stop))


def _checked_count(count: int | None) -> int | None:
    return None if count is None else whole_number("count", count, 1, MAX_DEALS)


def _require_count(count: int | None, available: int) -> None:
    if count and count > available:
        raise InputError(f"count is {count:,}, but only {available:,} deals are given")


def named_deals(spec: str, count: int | None = None) -> DealList:
    """`count` keeps the first deals. After a single number it counts on from that number."""
    count, texts = _checked_count(count), spec.split(",")
    given = [_part(text, count if len(texts) == 1 else None) for text in texts]
    ordered = sorted(given, key=lambda part: (part.kind, part.numbers.start))
    for earlier, later in itertools.pairwise(ordered):
        if earlier.kind == later.kind and later.numbers.start < earlier.numbers.stop:
            twice = Chunk(later.kind, later.numbers[:1]).names()[0]
            raise InputError(f"deal {twice} is listed twice")
    available = sum(len(part.numbers) for part in given)
    _require_count(count, available)
    parts, left = [], count or available
    for part in given:
        parts.append(Chunk(part.kind, part.numbers[:left]))
        left -= len(parts[-1].numbers)
    return DealList(parts, repr(parts))


def layouts_in(path: Path, count: int | None, *, unknown_allowed: bool = False) -> Iterator[Layout]:
    count, found = _checked_count(count), 0
    with open_text(path, reader.LARGEST_FILE) as file:
        lines = iter(functools.partial(file.readline, reader.LONGEST_LINE + 1), "")
        layouts = reader.read_layouts(lines, unknown_allowed=unknown_allowed)
        try:
            for layout in itertools.islice(layouts, count):
                found += 1
                yield layout
        except InputError as error:
            raise InputError(f"{'standard input' if str(path) == '-' else path}: {error}") from None
    _require_count(count, found)


def file_deals(path: Path, count: int | None = None) -> DealList:
    """Read the file through first, so that a bad line is refused before any work is done."""
    digest = hashlib.sha256()
    with contextlib.ExitStack() as on_failure:
        spool = on_failure.enter_context(tempfile.TemporaryFile())
        for layout in layouts_in(path, count):
            spool.write(packed := layout.pack())
            digest.update(packed)
        on_failure.pop_all()
    numbers = range(1, spool.tell() // PACKED_SIZE + 1)
    return DealList([Chunk("file", numbers)], digest.hexdigest(), spool)
