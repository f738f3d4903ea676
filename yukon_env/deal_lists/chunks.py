"""A list of deals, handed out in chunks so that memory stays flat."""

import bisect
import functools
import itertools
import weakref
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from yukon_env.compiled import Array, stream_of
from yukon_env.engine import (
    DEAL_SETS,
    PACKED_SIZE,
    Layout,
    Pool,
    Rules,
    layout_of,
    numbered_states,
    packed_states,
)
from yukon_env.errors import InputError, warn
from yukon_env.text import DealName, Span, span_of

_MOST_LAID_OUT = 10**7


def warn_of_other_rules(own: Rules, rules: Rules) -> None:
    if own != rules:
        warn(f"a position of {own} is played as {rules}")


class DealNames:
    """The names of some deals, in order. No deal is there twice."""

    def __init__(self, spans: list[Span]) -> None:
        self.spans = [span for span in spans if span.numbers]
        self._starts = [0, *itertools.accumulate(len(span.numbers) for span in self.spans)]

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[DealName]:
        return (span.name(number) for span in self.spans for number in span.numbers)

    def name(self) -> str | None:
        """As `deals=` takes it, if they are one run of deals that have names."""
        if len(self.spans) != 1 or (span := self.spans[0]).is_given:
            return None
        kind, start, stop = span.kind, span.numbers.start, span.numbers.stop
        for name, held in DEAL_SETS.items():
            if kind == "own" and start in held and stop <= held.stop:
                return f"{name}:{start - held.start}:{stop - held.start}"
        return f"{span.name(start)}:{stop}"

    @functools.cached_property
    def _sorted(self) -> list[tuple[str, int, int]]:
        return sorted((span.kind, span.numbers.start, n) for n, span in enumerate(self.spans))

    def require_distinct(self) -> None:
        for earlier, later in itertools.pairwise(self.spans[n] for *_, n in self._sorted):
            if earlier.kind == later.kind and later.numbers.start < earlier.numbers.stop:
                raise InputError(f"deal {later.name(later.numbers.start)} is listed twice")

    def index(self, name: object) -> int | None:
        """Where a deal stands in the list, if it does."""
        if not (wanted := span_of(name)):
            return None
        number = wanted.numbers.start
        n = self._sorted[bisect.bisect(self._sorted, (wanted.kind, number + 1)) - 1][2]
        span = self.spans[n]
        found = span.kind == wanted.kind and number in span.numbers
        return self._starts[n] + number - span.numbers.start if found else None

    def between(self, start: int, stop: int) -> Iterator[tuple[int, int, Span]]:
        """The parts of the spans in a range of the list: which span, how far in, and the part."""
        for n in range(bisect.bisect(self._starts, start) - 1, len(self.spans)):
            first, (kind, numbers) = self._starts[n], self.spans[n]
            if first >= stop:
                return
            skipped = max(start - first, 0)
            yield n, skipped, Span(kind, numbers[skipped : stop - first])


class Chunk(NamedTuple):
    """Some deals, small enough to send to a worker."""

    names: DealNames
    packed: bytes  # the layouts of the given positions among them

    @property
    def size(self) -> int:
        return len(self.names)

    def groups(self) -> Iterator[list[int] | bytes]:
        """The deals in order, as lists of our own numbers and as packed layouts."""
        offset = 0
        for kind, spans in itertools.groupby(self.names.spans, lambda span: span.kind):
            numbers, sort = (
                [number for span in spans for number in span.numbers],
                Span(kind, range(0)),
            )
            if kind == "own":
                yield numbers
            elif not sort.is_given:
                yield b"".join(sort.layout(number).pack() for number in numbers)
            else:
                start, offset = offset, offset + PACKED_SIZE * len(numbers)
                yield self.packed[start:offset]

    def states(self, rules: Rules) -> Array:
        parts = [
            numbered_states(rules, group)
            if isinstance(group, list)
            else packed_states(rules, group)
            for group in self.groups()
        ]
        return np.concatenate(parts, dtype=parts[0].dtype)

    def layouts(self, rules: Rules) -> Iterator[Layout]:
        """Unlike states, these may have unknown cards."""
        for group in self.groups():
            if isinstance(group, list):
                yield from map(layout_of, numbered_states(rules, group))
                continue
            for start in range(0, len(group), PACKED_SIZE):
                yield Layout.unpack(group[start : start + PACKED_SIZE]).dealt(rules)


class DealList:
    """Deals with their cards. `spool` holds the packed layouts of the given positions, in order."""

    def __init__(self, spans: list[Span], spool: IO[bytes] | None = None) -> None:
        self.names = DealNames(spans)
        self.spans_as_given = spans  # with the empty ones that `count` leaves
        self.rules: list[Rules] = []  # of the `Position`s in it, each once
        self._spool = spool
        if spool:
            weakref.finalize(self, spool.close)
        given = (len(span.numbers) * span.is_given for span in self.names.spans)
        self._given_before = [0, *itertools.accumulate(given)]
        self.names.require_distinct()

    def __len__(self) -> int:
        return len(self.names)

    def played_as(self, rules: Rules) -> "DealList":
        """Itself, after a warning for positions that came with other rules."""
        for own in self.rules:
            warn_of_other_rules(own, rules)
        return self

    def chunk(self, start: int, most: int) -> Chunk:
        spans, packed = [], []
        for n, skipped, span in self.names.between(start, start + most):
            spans.append(span)
            if self._spool and span.is_given:
                self._spool.seek(PACKED_SIZE * (self._given_before[n] + skipped))
                packed.append(self._spool.read(PACKED_SIZE * len(span.numbers)))
        return Chunk(DealNames(spans), b"".join(packed))

    def picked(self, indexes: list[int]) -> Chunk:
        chunks = [self.chunk(index, 1) for index in indexes]
        names = DealNames([chunk.names.spans[0] for chunk in chunks])
        return Chunk(names, b"".join(chunk.packed for chunk in chunks))

    def chunks(self, most: int) -> Iterator[Chunk]:
        return (self.chunk(start, most) for start in range(0, len(self), most))

    def pool(self) -> tuple[Pool, list[DealName]]:
        """The deals as kernels draw from them, and the name of each row of the pool's layouts."""
        laid_out = DealNames([span for span in self.names.spans if span.kind != "own"])
        if len(laid_out) > _MOST_LAID_OUT:
            raise InputError(
                f"a pool holds at most {_MOST_LAID_OUT:,} PySolFC deals, sealed deals and positions"
            )
        runs, end, row = [], 0, 0
        for kind, numbers in self.names.spans:
            end += len(numbers)
            runs.append((end, stream_of(numbers.start), 0) if kind == "own" else (end, row, 1))
            row += len(numbers) * (kind != "own")
        packed = b"".join(map(bytes, Chunk(laid_out, self.chunk(0, len(self)).packed).groups()))
        layouts = np.frombuffer(bytearray(packed), np.int8).reshape(-1, PACKED_SIZE)
        return Pool(np.array(runs, np.int64), layouts), list(laid_out)
