"""The deals that a file with no card in it names, in a table or in a plain list."""

import itertools
import re

from yukon_env.errors import InputError, quoted, warn
from yukon_env.text import Row, Span, names_deals, parse_spans, read_table

_DEAL_HEADINGS = ("deal", "deal number", "deal_number", "deals", "number", "seed")
# A sealed deal's key may hold any mark, so it is matched first, and kept.
_COMMENT = re.compile(r"((?i:sealed):\S*)|(?<![:\w])#.*|(?<=\d)#.*|//.*")
# Pandas saves 3 as 3.0 in a column that has a gap. Beyond 15 digits it may have rounded it.
_WHOLE_FLOAT = re.compile(r"^(\d{1,15})\.0+$")


def _spans(line: int, text: str, is_alone: bool = False) -> list[Span]:
    name = _COMMENT.sub(r"\1", text).strip() or text
    try:
        if re.fullmatch(r"[1-9]\d{0,2}\.000", name):
            raise InputError(f"{quoted(name)} may be thousands or a decimal; drop its point")
        spans = parse_spans(_WHOLE_FLOAT.sub(r"\1", name))
        if len(spans) > 1 and not is_alone:
            raise InputError(
                f"{quoted(text)} is more than one number; write one deal a line, with no comma in "
                "it, or head their column `deal`"
            )
    except InputError as error:
        raise InputError(f"line {line}: {error}") from None
    return spans


def _from_table(rows: list[Row]) -> list[Span]:
    spans: list[Span] = []
    for line, cells, says_total in rows:
        text = next(cells[name] for name in _DEAL_HEADINGS if name in cells)
        if next(filter(None, cells.values()), "").startswith("# ") and not names_deals(text):
            warn(f"line {line} is taken for a comment")
        elif not says_total:
            spans += _spans(line, text)
        elif names_deals(text):
            total = sum(span.numbers.start for span in spans if span.kind == "own")
            if text not in (str(total), str(len(spans))):
                raise InputError(f"line {line} could be a deal or a total; rename or remove it")
    return spans


def _unpadded(line: str) -> str:
    """Without a comment, quotes and empty cells. Any separator but a bare comma gets a space."""
    text = _COMMENT.sub(r"\1", line).strip(' ",;\t')
    if "sealed:" in text.lower():  # A key may hold any of those marks.
        return text
    return re.sub(r'[ "]*[,;\t][ ",;\t]*', lambda marks: "," if marks[0] == "," else ", ", text)


def _from_list(lines: list[str]) -> list[Span]:
    """One name a line, or a list on one line. Titles may lead."""
    texts = {n: _unpadded(line) for n, line in enumerate(lines, start=1)}
    filled = [
        (n, text)
        for n, text in texts.items()
        if text and text.partition(",")[0].lower() not in ("total", "totals", "sum")
    ]
    listed = list(
        itertools.dropwhile(lambda each: not (each[1][0].isdigit() or names_deals(each[1])), filled)
    )
    titles = filled[: len(filled) - len(listed)]
    if listed and titles and re.fullmatch(r"\w+(, ?\w+)*", titles[-1][1]):
        raise InputError(
            f"line {listed[0][0]}: the file has no card, and its numbers stand under "
            f"{quoted(titles[-1][1])}; if they are deals, head their column `deal`"
        )
    return [span for line, text in listed for span in _spans(line, text, len(listed) == 1)]


def spans_in(lines: list[str]) -> list[Span]:
    rows = read_table(lines, _DEAL_HEADINGS)
    return _from_list(lines) if rows is None else _from_table(rows)
