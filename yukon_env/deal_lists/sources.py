"""From whatever a user passes as `deals` to a list of deals."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from yukon_env.deal_lists.deals import Deals
from yukon_env.deal_lists.files import Entry, entries_in
from yukon_env.engine import HouseRules, Rules, rules_of
from yukon_env.errors import InputError, quoted, whole_number
from yukon_env.position import Position
from yukon_env.text import (
    MAX_DEALS,
    Span,
    append_span,
    names_deals,
    parse_deal,
    parse_span,
    parse_spans,
)

DealSource = int | str | os.PathLike[str] | Position | Iterable[int | str | Position | Span] | Deals
_SPOOL_IN_MEMORY = 2**20


def _require_count(count: int | None, available: int) -> None:
    if count and count > available:
        raise InputError(f"count is {count:,}, but only {available:,} deals are given")
    if not available:
        raise InputError("the list of deals is empty")


def _named(text: str, count: int | None) -> Deals:
    given = parse_spans(text, count)
    Deals(given).require_distinct()
    _require_count(count, available := sum(len(span.numbers) for span in given))
    spans, left = [], count or available
    for span in given:
        spans.append(span._replace(numbers=span.numbers[:left]))
        left -= len(spans[-1].numbers)
    return Deals(spans)


def _collected(entries: Iterable[Entry], count: int | None) -> Deals:
    """Read the entries through first, so that a bad one is refused before any work is done."""
    spans: list[Span] = []
    total = 0
    with contextlib.ExitStack() as on_failure:
        spool = on_failure.enter_context(tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY))
        for span, layout in entries:
            span = span._replace(numbers=span.numbers[: count - total]) if count else span
            total += len(span.numbers)
            if layout:
                spool.write(layout.pack())
            append_span(spans, span)
            if total == count:
                break
        _require_count(count, total)
        deals = Deals(spans, spool)
        deals.require_distinct()
        on_failure.pop_all()
    return deals


def _entries(items: Iterable[object], unknown_allowed: bool, rules: list[Rules]) -> Iterator[Entry]:
    numbers = itertools.count(1)
    for item in items:
        if isinstance(item, Position):
            if not unknown_allowed:
                item.known_state()
            rules += [] if item.rules in rules else [item.rules]
            yield Span("position", range(number := next(numbers), number + 1)), item.layout()
        elif isinstance(item, Span):
            yield parse_span(item.as_asked()), None
        elif isinstance(item, str):
            yield from ((span, None) for span in parse_spans(item))
        else:
            yield parse_deal(item), None


def deal_list(
    deals: DealSource, count: int | None = None, *, unknown_allowed: bool = False
) -> Deals:
    """`count` keeps the first deals. After a single number it counts on from that number."""
    count = None if count is None else whole_number("count", count, 1, MAX_DEALS)
    if isinstance(deals, np.ndarray) and deals.ndim == 0:
        deals = deals.item()
    if isinstance(deals, Deals) and count is None:
        return deals
    if isinstance(deals, range) and deals.step == 1 and deals and deals.start >= 0:
        return _named(f"{deals.start}:{deals.stop}", count)
    if isinstance(deals, Integral):
        return _named(str(parse_deal(deals).numbers.start), count)
    if isinstance(deals, str) and (names_deals(deals) or not os.path.isfile(deals)):  # noqa: PTH113
        return _named(deals, count)
    if isinstance(deals, str | os.PathLike):
        return _collected(entries_in(Path(deals), unknown_allowed), count)
    items = [deals] if isinstance(deals, Position) else deals
    if not isinstance(items, Iterable) or isinstance(items, Mapping | bytes):
        raise InputError(
            f"deals must be a name such as '0:1000', a file, or a list, not {quoted(deals)}"
        )
    rules: list[Rules] = []
    listed = _collected(_entries(items, unknown_allowed, rules), count)
    listed.rules = rules
    return listed


def rules_for(
    deals: DealSource | None,
    count: int | None,
    game: str | None,
    mode: str | None,
    **house_rules: Unpack[HouseRules],
) -> tuple[Rules, DealSource | None]:
    """The rules that are named, or with none named, those of the first `Position` in `deals`.

    It also gives the deals back, as looking may have used up an iterator.
    """
    named = rules_of(
        "russian" if game is None else game, "standard" if mode is None else mode, **house_rules
    )
    if any(each is not None for each in (game, mode, *house_rules.values())):
        return named, deals
    if isinstance(deals, Iterator):
        deals = list(itertools.islice(deals, count and whole_number("count", count, 1, MAX_DEALS)))
    is_list = (
        isinstance(deals, Iterable)
        and not isinstance(deals, str | range)
        and getattr(deals, "ndim", None) != 0
    )
    items: Any = deals if is_list else [deals]
    return next((item.rules for item in items if isinstance(item, Position)), named), deals


def positions(
    game: str,
    deals: DealSource,
    *,
    count: int | None = None,
    mode: str = "standard",
    **house_rules: Unpack[HouseRules],
) -> Iterator[Position]:
    """The position of each of some deals, one at a time. This is `yukon show`.

    Args:
        game: `russian`, `alaska` or `yukon`.
        deals: A name such as `"0:1000"` or `"test"`; the path of a deal file; or a list of deal
            numbers, names and positions. A file is checked to its end before this returns.
        count: Keep only this many.
        mode: `standard`, `thoughtful` or `open`.
        **house_rules: `empty_column`, `foundation_returns` and `face_down`.
    """
    rules = rules_of(game, mode, **house_rules)
    # Unknown cards can only stay unknown if they stay face down.
    listed = deal_list(deals, count, unknown_allowed=rules.face_down > 0).played_as(rules)
    return (Position.from_layout(rules, layout) for layout in listed.layouts(rules))
