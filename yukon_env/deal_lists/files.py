"""The deals in a file of positions, of deal names, or of result rows."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from yukon_env.deal_lists.listed import spans_in
from yukon_env.engine import COLUMNS, Layout
from yukon_env.errors import InputError
from yukon_env.text import (
    Span,
    gives_a_card,
    json_rows,
    parse_position,
    parse_span,
    read_layouts,
    read_lines,
    require_format,
    span_of,
)

LARGEST_FILE = 2**30
ROWS_FORMAT = 4

Entry = tuple[Span, Layout | None]  # the layout is there if the name does not give it


def span_in(row: Mapping[str, Any]) -> Span | None:
    """The one deal that a row names. A sealed deal's key is in the row's `settings`."""
    settings = row.get("settings")
    return span_of(row["deal"], settings.get("key") if isinstance(settings, dict) else None)


def _from_rows(lines: Iterable[str], source: str) -> Iterator[Entry]:
    seen = set()  # A deal has a row for each player.
    for where, row in json_rows(lines, source):
        require_format(where, row.get("format", ROWS_FORMAT), ROWS_FORMAT)
        if "deal" not in row:
            raise InputError(f"{where} has no `deal`")
        try:
            span, layout = span_in(row), None
            if span and span.is_given:
                layout = parse_position(row.get("position"))
                if row.get("as_dealt") and "<" not in row["position"]:
                    layout = layout._replace(face_down=[0] * COLUMNS)
            else:
                has_digest = span and span.key and span.first_name == row["deal"]
                span = parse_span(span.as_asked() if span and has_digest else str(row["deal"]))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        if (entry := (span, layout and layout.pack())) not in seen:
            seen.add(entry)
            yield span, layout


def _up_to(lines: Iterator[str], is_last: Callable[[str], object]) -> list[str]:
    taken = []
    for line in lines:
        taken.append(line)
        if is_last(line):
            break
    return taken


def _from_text(lines: Iterator[str], source: str, unknown_allowed: bool) -> Iterator[Entry]:
    """A file with any card in it holds positions, and a number there is only a title."""
    opening = _up_to(lines, gives_a_card)
    try:
        if opening and not gives_a_card(opening[-1]) and (spans := spans_in(opening)):
            yield from ((span, None) for span in spans)
        else:
            layouts = read_layouts(itertools.chain(opening, lines), unknown_allowed=unknown_allowed)
            for number, layout in enumerate(layouts, start=1):
                yield Span("file", range(number, number + 1)), layout
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def entries_in(path: Path, unknown_allowed: bool) -> Iterator[Entry]:
    source = "standard input" if str(path) == "-" else str(path)
    lines = read_lines(path, LARGEST_FILE)
    opening = _up_to(lines, str.strip)
    whole = itertools.chain(opening, lines)
    start = "".join(opening).lstrip().lower()
    if start.startswith(("<?xml", "<!doctype", "<html", "{\\rtf", "%pdf")):
        raise InputError(f"{source}: this kind of file is not read; save the deals as text or CSV")
    if start.startswith('{"'):
        return _from_rows(whole, source)
    return _from_text(whole, source, unknown_allowed)
