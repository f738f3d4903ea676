"""A position as a table of text, which `yukon show --file` can read back."""

import itertools
import os
import sys

from yukon_env.engine import COLUMNS, NAMES, UNKNOWN, Layout, is_red

_SYMBOLS = "♣♦♥♠"
_RED, _DIM, _PLAIN = "\x1b[31m", "\x1b[2m", "\x1b[0m"
_CELL = 5


def _prints_symbols() -> bool:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return _SYMBOLS.encode(encoding, "replace").decode(encoding) == _SYMBOLS


def as_text(layout: Layout, *, colour: bool = True) -> str:
    colour = colour and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    suits = str.maketrans("CDHS", _SYMBOLS) if _prints_symbols() else {}

    def cell(card: int, face_down: bool) -> str:
        name = "??" if card == UNKNOWN else NAMES[card].translate(suits)
        text = f"<{name}>" if face_down else f" {name} "
        style = _DIM * face_down + _RED * (card != UNKNOWN and is_red(card))
        return (f"{style}{text}{_PLAIN}" if colour and style else text) + " "

    columns = [
        [cell(card, depth < face_down) for depth, card in enumerate(column)] or [" --  "]
        for column, face_down in zip(layout.columns, layout.face_down, strict=True)
    ]
    home = "".join(cell(card, False) for card in layout.foundation_tops())
    lines = [
        f"Foundations:{home or ' -'}",
        "".join(f" {number}".ljust(_CELL) for number in range(1, COLUMNS + 1)),
        *map("".join, itertools.zip_longest(*columns, fillvalue=" " * _CELL)),
    ]
    return "".join(line.rstrip() + "\n" for line in lines)
