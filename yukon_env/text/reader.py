"""Positions as people save and type them: on one line, a column a line, or as a table.

Blank lines and titles mean nothing, so a position ends where its 52nd card does.
"""

import itertools
from collections.abc import Iterable, Iterator

from yukon_env.engine import CARDS, COLUMNS, OPENING_FACE_DOWN, OPENING_HEIGHTS, Layout
from yukon_env.errors import InputError, quoted
from yukon_env.text.lines import LONGEST_LINE, Card, Header, Line, read_line, seven_of

Columns = list[list[Card]]


def _layout(columns: Columns, foundation: list[int]) -> Layout:
    face_down = [sum(down for _, down in column) for column in columns]
    for number, (column, count) in enumerate(zip(columns, face_down, strict=True), start=1):
        if not all(down for _, down in column[:count]):
            raise InputError(f"column {number} has a face-down card on a face-up one")
    if not any(face_down) and [len(column) for column in columns] == OPENING_HEIGHTS:
        face_down = OPENING_FACE_DOWN
    layout = Layout([[card for card, _ in column] for column in columns], face_down, foundation)
    layout.check()
    return layout


def _require_order(numbers: list[int]) -> None:
    if numbers and numbers not in (list(range(n, n + len(numbers))) for n in (0, 1)):
        raise InputError(f"the columns are numbered {' '.join(map(str, numbers))}, not in order")


def _a_column_a_line(rows: list[Line]) -> Columns:
    labels = [row.label for row in rows if row.label is not None]
    _require_order(labels)
    if labels and len(labels) != len(rows):
        raise InputError("some columns are numbered and some are not")
    return [row.cards for row in rows]


def _cells_by_alignment(row: Line, anchors: list[range]) -> Columns:
    cells: Columns = [[] for _ in anchors]
    for span, cards in zip(row.spans, row.cells, strict=True):
        under = [n for n, a in enumerate(anchors) if span.start < a.stop and a.start < span.stop]
        if len(under) != 1:
            raise InputError(f"a card on line {row.number} is not lined up under one column")
        cells[under[0]] += cards
    return cells


def _a_table(rows: list[Line], header: Header | None) -> Columns:
    anchors = rows[0].spans if len(rows[0].spans) == COLUMNS or not header else header.spans
    grid = [_cells_by_alignment(row, anchors) if row.spans else row.cells for row in rows]
    stacks = list(itertools.zip_longest(*grid, fillvalue=[]))
    stacks = stacks[seven_of([any(stack) for stack in stacks])]
    columns = [[card for cell in stack for card in cell] for stack in stacks]
    for number, (stack, column) in enumerate(zip(stacks, columns, strict=True), start=1):
        if any(len(cell) != 1 for cell in stack[: len(column)]):
            raise InputError(f"column {number} of the table has a gap, or two cards in one cell")
    heights = [len(column) for column in columns]
    if heights != OPENING_HEIGHTS and sorted(heights) == OPENING_HEIGHTS:
        raise InputError(
            "the table's rows seem shifted; keep an empty cell under each short column"
        )
    return columns


class _Block:
    """The lines of one position."""

    def __init__(self) -> None:
        self.rows: list[Line] = []
        self.header: Header | None = None
        self.foundation = [0] * 4
        self.numbers: list[int] = []
        self.cards = 0

    def _follows_its_label(self, line: Line) -> bool:
        return bool(self.rows and not self.rows[-1].cells and line.label is None and line.is_column)

    def ends_before(self, line: Line) -> bool:
        if self._follows_its_label(line) and self.cards + len(line.cards) <= CARDS:
            return False
        if line.is_whole and self.rows:
            return True
        if line.label is not None and line.label <= 1 and self.cards >= CARDS // 2:
            return True
        all_columns = len(self.rows) >= COLUMNS
        if self.cards >= CARDS:
            return all_columns or not line.is_column or bool(line.cards)
        too_long_for_a_table = any(len(row.cards) > COLUMNS for row in self.rows)
        return len(self.rows) > CARDS or (all_columns and too_long_for_a_table and line.is_column)

    def add(self, line: Line) -> None:
        self.numbers = [*self.numbers[:1], line.number]
        if line.foundation:
            if any(self.foundation):
                raise InputError(f"line {line.number}: the foundations are given twice")
            self.foundation = line.foundation
        self.cards += len(line.cards) + sum(line.foundation)
        if self._follows_its_label(line):
            line = line._replace(label=self.rows.pop().label, names_a_column=True)
        if line.is_column or line.is_whole:
            self.rows.append(line)

    def _read(self) -> Layout:
        rows = self.rows
        _require_order(self.header.numbers if self.header else [])
        if not rows and self.cards == CARDS:
            return _layout([[]] * COLUMNS, self.foundation)
        if len(rows) == 1 and rows[0].is_whole:
            return _layout(rows[0].cells, self.foundation)
        fits_a_table = rows and all(0 < len(row.cards) <= COLUMNS for row in rows)
        if not fits_a_table or any(row.names_a_column for row in rows):
            return _layout(_a_column_a_line(rows), self.foundation)
        if len(rows) != COLUMNS or self.header or any(row.has_gaps for row in rows):
            return _layout(_a_table(rows, self.header), self.foundation)
        try:
            _layout(_a_table(rows, None), self.foundation)
        except InputError:
            return _layout(_a_column_a_line(rows), self.foundation)
        raise InputError(
            "this could be a table or a column a line; "
            "add a header 1 to 7, or start each line with `Column 1:` and so on"
        )

    def finish(self, unknown_allowed: bool) -> Layout:
        try:
            layout = self._read()
            if not unknown_allowed and layout.has_unknown():
                raise InputError("some cards are unknown (??), but every card is needed here")
        except InputError as error:
            first, last = self.numbers[0], self.numbers[-1]
            where = f"line {first}" if first == last else f"lines {first} to {last}"
            raise InputError(f"{where}: {error}") from None
        return layout


def read_layouts(texts: Iterable[str], *, unknown_allowed: bool = False) -> Iterator[Layout]:
    """Each position in some lines of text. There is at least one."""
    block, header, found = _Block(), None, False
    for number, text in enumerate(texts, start=1):
        if len(text) > LONGEST_LINE:
            raise InputError(f"line {number} is longer than {LONGEST_LINE:,} characters")
        line = read_line(number, text, header)
        if line is None:
            continue
        if block.cards >= CARDS if isinstance(line, Header) else block.ends_before(line):
            yield block.finish(unknown_allowed)
            block, found = _Block(), True
        if isinstance(line, Header):
            header = line
            block.header = block.header if block.rows else line
            continue
        block.add(line)
        if line.is_whole:
            yield block.finish(unknown_allowed)
            block, found = _Block(), True
    if block.rows or block.cards:
        yield block.finish(unknown_allowed)
    elif not found:
        raise InputError("no position found: the input is empty, or holds no cards")


def parse_position(text: object, *, unknown_allowed: bool = False) -> Layout:
    if not isinstance(text, str):
        raise InputError(f"a position is text, not {quoted(text)}")
    layouts = read_layouts(text.splitlines(), unknown_allowed=unknown_allowed)
    first, *others = itertools.islice(layouts, 2)
    if others:
        raise InputError("the text holds more than one position")
    return first
