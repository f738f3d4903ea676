"""Deals by name: `42`, `0:1000`, `pysol:42`, `test:7`, and lists of those."""

import re
from typing import NamedTuple

from yukon_env.engine import DEAL_SETS, LAST_DEAL, LAST_PYSOL_DEAL
from yukon_env.errors import InputError, quoted, warn, whole_number

MAX_DEALS = 10**10
_SPAN = re.compile(r"(?:(pysol|test|validation):?#?)?(?:([0-9]{1,30})(?::([0-9]{1,30}))?)?")

DealName = int | str


class Span(NamedTuple):
    """Deals of one kind with consecutive numbers."""

    kind: str  # `own`, `pysol`, or for positions that were given, `file` or `position`
    numbers: range

    @property
    def is_given(self) -> bool:
        """Whether the cards cannot be told from the name."""
        return self.kind not in ("own", "pysol")

    def name(self, number: int) -> DealName:
        return number if self.kind == "own" else f"{self.kind}:{number}"


def span_of(name: object) -> Span | None:
    """The inverse of `Span.name`, or None for what is no such name."""
    match = re.fullmatch(r"(?:(pysol|file|position):)?([0-9]{1,30})", str(name))
    return match and Span(match[1] or "own", range(int(match[2]), int(match[2]) + 1))


def _match(text: str) -> re.Match[str] | None:
    match = _SPAN.fullmatch(text.strip().lower())
    return match if match and (match[2] or match[1] in DEAL_SETS) else None


def names_deals(text: str) -> bool:
    return all(map(_match, text.split(",")))


def _span(text: str, count: int | None) -> Span:
    match = _match(text)
    if not match:
        raise InputError(
            f"{quoted(text)} names no deals; write 42, 0:1000, pysol:42, validation or test"
        )
    prefix, first = match[1], int(match[2] or 0)
    stop = int(match[3]) if match[3] else first + (count or 1)
    low, high = (1, LAST_PYSOL_DEAL) if prefix == "pysol" else (0, LAST_DEAL)
    if prefix in DEAL_SETS:
        high = len(DEAL_SETS[prefix]) - 1
        stop = stop if match[2] else high + 1
    if stop <= first:
        raise InputError(f"the range {quoted(text)} is empty; its end is excluded")
    for number in (first, stop - 1):
        whole_number(f"a deal in {quoted(text)}", number, low, high)
    whole_number("the number of deals", stop - first, 1, MAX_DEALS)
    if prefix in DEAL_SETS:
        return Span("own", DEAL_SETS[prefix][first:stop])
    return Span(prefix or "own", range(first, stop))


def parse_spans(text: str, count: int | None = None) -> list[Span]:
    """After a single number, `count` counts on from it."""
    advice = "a comma separates deals, so write large numbers without one"
    if re.search(r"[0-9],0[0-9]{2}(?![0-9])", text):
        raise InputError(f"{quoted(text)} has a comma inside a number; {advice}")
    if re.search(r"[0-9]:[0-9]{1,3},[0-9]{3}(?![0-9:])", text):
        warn(f"{quoted(text)} is read as a list; {advice}")
    texts = text.split(",")
    return [_span(each, count if len(texts) == 1 else None) for each in texts]


def parse_deal(name: object) -> Span:
    """One deal, given as `42`, `"42"`, `"pysol:42"` or `"test:7"`."""
    if not isinstance(name, str):
        number = whole_number("a deal", name, 0, LAST_DEAL)
        return Span("own", range(number, number + 1))
    if not _match(name) or len((span := _span(name, None)).numbers) != 1:
        raise InputError(f"{quoted(name)} is not a deal; write one like 42, 'pysol:42' or 'test:7'")
    return span
