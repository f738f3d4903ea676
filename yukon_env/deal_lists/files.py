"""The deals in a file of positions, of deal names, or of result rows."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from yukon_env.engine import COLUMNS, Layout
from yukon_env.errors import InputError, quoted
from yukon_env.text import (
    NoPositionError,
    Span,
    json_rows,
    names_deals,
    parse_position,
    parse_spans,
    read_layouts,
    read_lines,
    require_format,
    span_of,
)

LARGEST_FILE = 2**30
ROWS_FORMAT = 2
_DEAL_HEADINGS = {"deal", "deals", "number", "deal number", "deal_number", "seed"}
_TOTALS = {"total", "totals", "sum"}

Entry = tuple[Span, Layout | None]  # the layout is there if the name does not give it


def _from_rows(lines: Iterable[str], source: str) -> Iterator[Entry]:
    seen = set()  # A deal has a row for each player.
    for where, row in json_rows(lines, source):
        require_format(where, row.get("format", ROWS_FORMAT), ROWS_FORMAT)
        if "deal" not in row:
            raise InputError(f"{where} has no `deal`")
        try:
            span = span_of(row["deal"])
            if span and span.is_given:
                layout = parse_position(row.get("position"))
                if row.get("as_dealt") and "<" not in row["position"]:
                    layout = layout._replace(face_down=[0] * COLUMNS)
                entries: list[Entry] = [(span, layout)]
            else:
                entries = [(span, None) for span in parse_spans(str(row["deal"]))]
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        for entry in entries:
            if (key := (entry[0], entry[1] and entry[1].pack())) not in seen:
                seen.add(key)
                yield entry


def _from_names(lines: list[tuple[int, str]]) -> Iterator[Entry]:
    """One name a line, a list on one line, or the `deal` column of a table. Titles may lead."""
    column, found, title = None, False, [""]
    listing = [number for number, text in lines if re.match(r'[\s"]*\d', text)]
    for number, text in lines:
        separator = next((mark for mark in ";\t," if mark in text), ",")
        fields = [field.strip().lower() for field in next(csv.reader([text], delimiter=separator))]
        if not found and (headed := _DEAL_HEADINGS.intersection(fields)):
            column = fields.index(min(headed))
            continue
        names = ",".join(filter(None, fields if column is None else fields[column : column + 1]))
        is_title = not found and not names_deals(names) and number not in listing
        if is_title or not any(fields) or _TOTALS.intersection(fields):
            title = fields if is_title and any(fields) else title
            continue
        try:
            if column is None and any(title) and all(re.fullmatch(r"\w*", one) for one in title):
                raise InputError(
                    f"the file has no card, and its numbers stand under {quoted(title[0])}; "
                    "if they are deals, head their column `deal`"
                )
            spans, found = parse_spans(names), True
            if len(spans) > 1 and (len(listing) > 1 or column is not None):
                raise InputError(
                    f"{quoted(text)} is more than one number; write one deal a line, with no "
                    "comma in it, or head their column `deal`"
                )
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
        yield from ((span, None) for span in spans)


def _from_text(lines: Iterable[str], source: str, unknown_allowed: bool) -> Iterator[Entry]:
    """A file with any card in it holds positions, and a number there is only a title."""
    cardless: list[tuple[int, str]] = []
    count = 0

    def remembering() -> Iterator[str]:
        for number, line in enumerate(lines, start=1):
            if not count and (text := line.partition("#")[0].partition("//")[0].strip()):
                cardless.append((number, text))
            yield line

    try:
        try:
            for layout in read_layouts(remembering(), unknown_allowed=unknown_allowed):
                count += 1
                yield Span("file", range(count, count + 1)), layout
        except NoPositionError:
            if not (entries := list(_from_names(cardless))):
                raise
            yield from entries
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def entries_in(path: Path, unknown_allowed: bool) -> Iterator[Entry]:
    source = "standard input" if str(path) == "-" else str(path)
    lines, opening = read_lines(path, LARGEST_FILE), []
    for line in lines:
        opening.append(line)
        if line.strip():
            break
    whole = itertools.chain(opening, lines)
    if "".join(opening).lstrip().startswith('{"'):
        return _from_rows(whole, source)
    return _from_text(whole, source, unknown_allowed)
