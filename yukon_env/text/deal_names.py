"""Deals by name: `42`, `0:1000`, `pysol:42`, `test:7`, `sealed:KEY:7`, and lists of those."""

import hashlib
import itertools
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
from yukon_env.errors import InputError, quoted, whole_number

MAX_DEALS = 10**10
_SEALED, _SEALED_DEALS = "sealed:", 10**6
_NUMBERS = "([0-9]{1,30})(?::([0-9]{1,30}))?"
_SPAN = re.compile(f"(?:(pysol|test|validation):?#?)?(?:{_NUMBERS})?")
_SEALED_SPAN = re.compile(f"{_SEALED}(.*?)(?::{_NUMBERS})?", re.IGNORECASE)
_DIGEST = "sealed-[0-9a-f]{16}"
_TIME = re.compile(r"(?:sealed:|[\s@]|[0-9][T_])[0-2]?[0-9](:[0-5][0-9]){1,2}\s*$", re.IGNORECASE)

DealName = int | str


class Span(NamedTuple):
    """Deals of one kind with consecutive numbers."""

    kind: str  # `own`, `pysol`, `sealed-DIGEST`, or for given positions, `file` or `position`
    numbers: range
    key: str | None = None  # of sealed deals, if it is known. It gives away all the others.

    @property
    def is_given(self) -> bool:
        """Whether the cards cannot be told from the name."""
        return self.kind not in ("own", "pysol") and self.key is None

    def name(self, number: int) -> DealName:
        return number if self.kind == "own" else f"{self.kind}:{number}"

    @property
    def first_name(self) -> DealName:
        return self.name(self.numbers.start)

    def as_asked(self) -> str:
        """As `deals=` takes it, and so with any key."""
        first = f"{_SEALED}{self.key}:{self.numbers.start}" if self.key else self.first_name
        return f"{first}:{self.numbers.stop}"

    def layout(self, number: int) -> Layout:
        """Of a deal that is neither one of our numbers nor given."""
        return pysol_layout(number) if self.key is None else sealed_layout(self.key, number)


def append_span(spans: list[Span], span: Span) -> None:
    """It joins the last one, if it goes on from that."""
    last, (kind, numbers, key) = spans[-1:], span
    if last and (last[0].kind, last[0].numbers.stop, last[0].key) == (kind, numbers.start, key):
        span = Span(kind, range(spans.pop().numbers.start, numbers.stop), key)
    spans.append(span)


def _sealed_kind(key: str) -> str:
    return f"sealed-{hashlib.sha256(key.encode(errors='replace')).hexdigest()[:16]}"


def without_keys(text: str) -> str:
    """With a digest in the place of any key of sealed deals."""
    pattern = f"(?is){_SEALED}(.*?)(?=(:[0-9]+){{0,2}}$)"
    return re.sub(pattern, lambda match: _sealed_kind(match[1]), text)


def span_of(name: object, key: object = None) -> Span | None:
    """The inverse of `Span.name`, or None for what is no such name.

    A sealed deal has its key if the name holds it, or if `key` is the right one.
    """
    kinds = f"(pysol|file|position|{_DIGEST})|{_SEALED}(.+)"
    if not (match := re.fullmatch(f"(?:(?:{kinds}):)?([0-9]{{1,30}})", str(name))):
        return None
    key, numbers = match[2] or key, range(int(match[3]), int(match[3]) + 1)
    if isinstance(key, str) and (match[2] or match[1] == _sealed_kind(key)):
        return Span(_sealed_kind(key), numbers, key)
    return Span(match[1] or "own", numbers)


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


def _checked_key(key: str) -> str:
    if not key.strip() or not key.isprintable() or re.search(":[0-9]*$", key):
        raise InputError(
            f"{quoted(key)} cannot be a key; write sealed:KEY, sealed:KEY:7 or sealed:KEY:0:500, "
            "with printable text that does not end in a colon and digits"
        )
    return unicodedata.normalize("NFC", key.strip())


def parse_span(text: str, count: int | None = None) -> Span:
    """One deal, range or set, and never a list. After a single number, `count` counts on."""
    if re.match(_DIGEST, text.strip()):
        raise InputError(f"{quoted(text)} has only a digest of its key; write sealed:KEY:7")
    if not (match := _match(text)):
        raise InputError(
            f"{quoted(text)} names no deals; write 42, 0:1000, pysol:42, validation, test or "
            "sealed:KEY"
        )
    key = _checked_key(match[1]) if match.re is _SEALED_SPAN else None
    prefix, first = _sealed_kind(key) if key else match[1], int(match[2] or 0)
    stop = int(match[3]) if match[3] else first + (count or 1)
    low, high = (1, LAST_PYSOL_DEAL) if prefix == "pysol" else (0, LAST_DEAL)
    if key or prefix in DEAL_SETS:
        high = (_SEALED_DEALS if key else len(DEAL_SETS[prefix])) - 1
        stop = stop if match[2] else high + 1
    if stop <= first:
        raise InputError(f"the range {quoted(text)} is empty; its end is excluded")
    for number in (first, stop - 1):
        whole_number(f"a deal in {quoted(text)}", number, low, high)
    whole_number("the number of deals", stop - first, 1, MAX_DEALS)
    if prefix in DEAL_SETS:
        return Span("own", DEAL_SETS[prefix][first:stop])
    return Span(prefix or "own", range(first, stop), key)


def _require_clear_key(part: str, is_last: bool, count: int | None) -> None:
    if not (match := _SEALED_SPAN.fullmatch(part.strip())):
        return
    if not match[2] and not is_last:
        raise InputError(
            f"the key in {quoted(part)} could end at the comma, or go on after it. Show where it "
            "ends by the deals' numbers, as in sealed:Oct 5, 2026:0:500 or sealed:KEY:0:500,7"
        )
    if _TIME.search(part) or (count and match[2] and not match[3]):
        raise InputError(
            f"the digits that end {quoted(part)} could be part of the key, or name deals. In a "
            "key, write 10.30 for 10:30; for deals, write a range such as sealed:KEY:030:035"
        )


def _require_clear_commas(text: str, parts: list[str]) -> None:
    """A comma before three digits may be one of thousands, but not in a list such as 100,200."""
    joined = re.sub(r"(?<=[0-9]),(?=[0-9]{3}(?![0-9]))", "", text)
    for before, after in itertools.pairwise(parts):
        if not (before[-1:].isdigit() and re.fullmatch(r"[0-9]{3}(:.*|\s*)", after)):
            continue
        ends_a_range = re.search(r"[0-9]:[0-9]{1,3}$", before) and ":" not in after
        is_short = re.search(r"(?<![0-9])[1-9][0-9]?$", before) and _match(joined)
        if ends_a_range or is_short or after.startswith("0"):
            raise InputError(
                f"{quoted(text)} may have a comma inside a number. For one number write "
                f"{quoted(joined)}, and for a list {quoted(', '.join(parts))}"
            )


def parse_spans(text: str, count: int | None = None) -> list[Span]:
    """A list as people type it. What can be read in two ways is refused."""
    parts = _parts(text)
    count = None if parts[1:] else count
    for number, part in enumerate(parts, start=1):
        _require_clear_key(part, number == len(parts), count)
    _require_clear_commas(text, parts)
    return [parse_span(part, count) for part in parts]


def parse_deal(name: object) -> Span:
    """One deal, given as `42`, `"42"`, `"pysol:42"` or `"test:7"`."""
    if not isinstance(name, str):
        number = whole_number("a deal", name, 0, LAST_DEAL)
        return Span("own", range(number, number + 1))
    is_name = _match(name) or re.match(_DIGEST, name)
    if not is_name or len((span := parse_span(name)).numbers) != 1:
        raise InputError(f"{quoted(name)} is not a deal; write one like 42, 'pysol:42' or 'test:7'")
    return span
