"""Deals by name: `42`, `0:1000`, `pysol:42`, `test:7`, `sealed:KEY:7`, and lists of those."""

import re
import unicodedata
from typing import NamedTuple

from yukon_env.engine import (
    DEAL_SETS,
    LAST_DEAL,
    LAST_PYSOL_DEAL,
    Layout,
    pysol_layout,
    sealed_layout,
)
from yukon_env.errors import InputError, quoted, warn, whole_number

MAX_DEALS = 10**10
_SEALED, _SEALED_DEALS = "sealed:", 10**6
_NUMBERS = "([0-9]{1,30})(?::([0-9]{1,30}))?"
_SPAN = re.compile(f"(?:(pysol|test|validation):?#?)?(?:{_NUMBERS})?")
_SEALED_SPAN = re.compile(f"{_SEALED}(.*?)(?::{_NUMBERS})?", re.IGNORECASE)

DealName = int | str


class Span(NamedTuple):
    """Deals of one kind with consecutive numbers."""

    kind: str  # `own`, `pysol`, `sealed:KEY`, or for given positions, `file` or `position`
    numbers: range
    key: str | None = None

    @property
    def is_given(self) -> bool:
        """Whether the cards cannot be told from the name."""
        return self.kind in ("file", "position")

    def name(self, number: int) -> DealName:
        return number if self.kind == "own" else f"{self.kind}:{number}"

    @property
    def first_name(self) -> DealName:
        return self.name(self.numbers.start)

    def as_asked(self) -> str:
        """As `deals=` takes it."""
        return f"{self.first_name}:{self.numbers.stop}"

    def layout(self, number: int) -> Layout:
        """Of a deal that is neither one of our numbers nor given."""
        if self.kind == "pysol":
            return pysol_layout(number)
        return sealed_layout(self.kind.removeprefix(_SEALED), number)


def append_span(spans: list[Span], span: Span) -> None:
    """It joins the last one, if it goes on from that."""
    last, (kind, numbers, key) = spans[-1:], span
    if last and (last[0].kind, last[0].numbers.stop, last[0].key) == (kind, numbers.start, key):
        span = Span(kind, range(spans.pop().numbers.start, numbers.stop), key)
    spans.append(span)


def span_of(name: object) -> Span | None:
    """The inverse of `Span.name`, or None for what is no such name."""
    match = re.fullmatch(r"(?:(pysol|file|position|sealed:.+):)?([0-9]{1,30})", str(name))
    return match and Span(match[1] or "own", range(int(match[2]), int(match[2]) + 1))


def _match(text: str) -> re.Match[str] | None:
    if match := _SEALED_SPAN.fullmatch(text.strip()):
        return match
    match = _SPAN.fullmatch(text.strip().lower())
    return match if match and (match[2] or match[1] in DEAL_SETS) else None


def _parts(text: str) -> list[str]:
    """A comma belongs to a key, unless a deal's name follows it."""
    parts: list[str] = []
    for part in text.split(","):
        if parts and _SEALED_SPAN.fullmatch(parts[-1].strip()) and not _match(part):
            part = f"{parts.pop()},{part}"
        parts.append(part)
    return parts


def names_deals(text: str) -> bool:
    return all(map(_match, _parts(text)))


def _sealed_kind(key: str) -> str:
    if not key.strip() or not key.isprintable() or re.search(":[0-9]*$", key):
        raise InputError(
            f"{quoted(key)} cannot be a key; write sealed:KEY, sealed:KEY:7 or sealed:KEY:0:500, "
            "with printable text that does not end in a colon and digits"
        )
    return _SEALED + unicodedata.normalize("NFC", key.strip())


def _span(text: str, count: int | None) -> Span:
    match = _match(text)
    if not match:
        raise InputError(
            f"{quoted(text)} names no deals; write 42, 0:1000, pysol:42, validation, test or "
            "sealed:KEY"
        )
    prefix, first = match[1], int(match[2] or 0)
    prefix = _sealed_kind(prefix) if (is_sealed := match.re is _SEALED_SPAN) else prefix
    stop = int(match[3]) if match[3] else first + (count or 1)
    low, high = (1, LAST_PYSOL_DEAL) if prefix == "pysol" else (0, LAST_DEAL)
    if is_sealed or prefix in DEAL_SETS:
        high = (_SEALED_DEALS if is_sealed else len(DEAL_SETS[prefix])) - 1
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
    texts = _parts(text)
    return [_span(each, count if len(texts) == 1 else None) for each in texts]


def parse_deal(name: object) -> Span:
    """One deal, given as `42`, `"42"`, `"pysol:42"` or `"test:7"`."""
    if not isinstance(name, str):
        number = whole_number("a deal", name, 0, LAST_DEAL)
        return Span("own", range(number, number + 1))
    if not _match(name) or len((span := _span(name, None)).numbers) != 1:
        raise InputError(f"{quoted(name)} is not a deal; write one like 42, 'pysol:42' or 'test:7'")
    return span
