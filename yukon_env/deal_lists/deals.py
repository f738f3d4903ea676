"""A list of deals, with their names and their cards."""

import bisect
import functools
import io
import itertools
import weakref
from collections.abc import Iterator
from typing import IO, Any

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
_LAYOUTS_AT_ONCE = 256


def warn_of_other_rules(own: Rules, rules: Rules) -> None:
    if own != rules:
        warn(f"a position of {own} is played as {rules}")


class Deals:
    """Iterating gives the names. A slice is a `Deals` that can be sent to a worker.

    No card is dealt until it is asked for, so memory stays flat. `given` holds the packed layouts
    of the deals whose names do not give their cards, in order.
    """

    def __init__(self, spans: list[Span], given: IO[bytes] | bytes = b"") -> None:
        self.spans = [span for span in spans if span.numbers]
        self.spans_as_given = spans  # with the empty ones that `count` leaves
        self.rules: list[Rules] = []  # of the `Position`s in it, each once
        self._given = io.BytesIO(given) if isinstance(given, bytes) else given
        weakref.finalize(self, self._given.close)
        self._starts = [0, *itertools.accumulate(len(span.numbers) for span in self.spans)]
        counts = (len(span.numbers) * span.is_given for span in self.spans)
        self._given_before = [0, *itertools.accumulate(counts)]

    def __reduce__(self) -> tuple[Any, ...]:
        return Deals, (self.spans_as_given, self.packed()), {"rules": self.rules}

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[DealName]:
        return (span.name(number) for span in self.spans for number in span.numbers)

    def __getitem__(self, indexes: slice | list[int]) -> "Deals":
        if isinstance(indexes, slice):
            parts = [range(len(self))[indexes]]
        else:
            parts = [range(index, index + 1) for index in indexes]
        spans, given = [], []
        for n, skipped, span in itertools.chain.from_iterable(map(self._within, parts)):
            spans.append(span)
            if span.is_given:
                self._given.seek(PACKED_SIZE * (self._given_before[n] + skipped))
                given.append(self._given.read(PACKED_SIZE * len(span.numbers)))
        return Deals(spans, b"".join(given))

    def _within(self, part: range) -> Iterator[tuple[int, int, Span]]:
        """The pieces of the spans in a part of the list: which span, how far in, and the piece."""
        for n in range(bisect.bisect(self._starts, part.start) - 1, len(self.spans)):
            first, span = self._starts[n], self.spans[n]
            if first >= part.stop:
                return
            skipped = max(part.start - first, 0)
            yield n, skipped, span._replace(numbers=span.numbers[skipped : part.stop - first])

    def at(self, index: int) -> Span:
        """One deal."""
        return next(self._within(range(index, index + 1)))[-1]

    def chunks(self, most: int) -> Iterator["Deals"]:
        return (self[start : start + most] for start in range(0, len(self), most))

    def name(self) -> str | None:
        """As `deals=` takes it, if they are one run of deals that have names."""
        if len(self.spans) != 1 or (span := self.spans[0]).is_given:
            return None
        start, stop = span.numbers.start, span.numbers.stop
        for name, held in DEAL_SETS.items():
            if span.kind == "own" and start in held and stop <= held.stop:
                return f"{name}:{start - held.start}:{stop - held.start}"
        return span.as_asked()

    @functools.cached_property
    def _sorted(self) -> list[tuple[str, int, int]]:
        return sorted((span.kind, span.numbers.start, n) for n, span in enumerate(self.spans))

    def require_distinct(self) -> None:
        for earlier, later in itertools.pairwise(self.spans[n] for *_, n in self._sorted):
            if earlier.kind == later.kind and later.numbers.start < earlier.numbers.stop:
                raise InputError(f"deal {later.first_name} is listed twice")

    def index(self, name: object) -> int | None:
        """Where a deal stands in the list, if it does."""
        if not (wanted := span_of(name)):
            return None
        number = wanted.numbers.start
        n = self._sorted[bisect.bisect(self._sorted, (wanted.kind, number + 1)) - 1][2]
        span = self.spans[n]
        found = span.kind == wanted.kind and number in span.numbers
        return self._starts[n] + number - span.numbers.start if found else None

    def played_as(self, rules: Rules) -> "Deals":
        """Itself, after a warning for positions that came with other rules."""
        for own in self.rules:
            warn_of_other_rules(own, rules)
        return self

    def packed(self) -> bytes:
        """The layouts of the given positions."""
        self._given.seek(0)
        return self._given.read()

    def without_numbered(self) -> "Deals":
        """All but the deals that have numbers of ours."""
        return Deals([span for span in self.spans if span.kind != "own"], self.packed())

    def _groups(self) -> Iterator[range | list[int] | bytes]:
        """The deals in order, as our own numbers and as packed layouts."""
        if len(self) > _MOST_LAID_OUT:
            raise InputError(
                f"at most {_MOST_LAID_OUT:,} deals can be laid out at once, not {len(self):,}"
            )
        given = io.BytesIO(self.packed())
        for is_own, group in itertools.groupby(self.spans, lambda span: span.kind == "own"):
            spans = list(group)
            if is_own:
                yield [n for span in spans for n in span.numbers] if spans[1:] else spans[0].numbers
                continue
            yield b"".join(
                given.read(PACKED_SIZE * len(span.numbers))
                if span.is_given
                else b"".join(span.layout(number).pack() for number in span.numbers)
                for span in spans
            )

    def states(self, rules: Rules) -> Array:
        parts = [
            packed_states(rules, group)
            if isinstance(group, bytes)
            else numbered_states(rules, group)
            for group in self._groups()
        ]
        return np.concatenate(parts, dtype=parts[0].dtype) if parts[1:] else parts[0]

    def layouts(self, rules: Rules) -> Iterator[Layout]:
        """Unlike states, these may have unknown cards."""
        for chunk in self.chunks(_LAYOUTS_AT_ONCE):
            for group in chunk._groups():  # noqa: SLF001
                if not isinstance(group, bytes):
                    yield from map(layout_of, numbered_states(rules, group))
                    continue
                for start in range(0, len(group), PACKED_SIZE):
                    yield Layout.unpack(group[start : start + PACKED_SIZE]).dealt(rules)

    def pool(self) -> Pool:
        """The deals as kernels draw from them. Its layouts are those of `without_numbered`."""
        runs, end, row = [], 0, 0
        for kind, numbers, _ in self.spans:
            end += len(numbers)
            runs.append((end, stream_of(numbers.start), 0) if kind == "own" else (end, row, 1))
            row += len(numbers) * (kind != "own")
        packed = b"".join(map(bytes, self.without_numbered()._groups()))  # noqa: SLF001
        layouts = np.frombuffer(bytearray(packed), np.int8).reshape(-1, PACKED_SIZE)
        return Pool(np.array(runs, np.int64).reshape(-1, 3), layouts)
