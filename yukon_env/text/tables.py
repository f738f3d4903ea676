"""Tables as spreadsheets save them: any of four separators, quoted cells, and titles above."""

import csv
from collections.abc import Collection, Sequence
from typing import NamedTuple

from yukon_env.errors import InputError

_SEPARATORS = ",;\t|"
_MOST_TITLES = 50
_TOTALS = {"total", "totals", "sum", "grand total", "average", "mean"}


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by heading, in lower case
    says_total: bool  # whether it is the last row, and starts with a word such as "Total"


def _headings(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip().lower() for cell in cells]


def read_table(lines: Sequence[str], wanted: Collection[str]) -> list[Row] | None:
    """The rows under the first header that has any `wanted` heading, or None if there is none.

    Empty rows are left out. A header of several columns goes before a title such as "Deals".
    """
    headers = [
        (len(cells) == 1, number, -len(cells), separator, cells)
        for number, line in enumerate(lines[:_MOST_TITLES], start=1)
        for separator in _SEPARATORS
        if set(cells := _headings(line, separator)).intersection(wanted)
    ]
    if not headers:
        return None
    _, first, _, separator, headings = min(headers, key=lambda header: header[:3])
    for name in (name for name in wanted if headings.count(name) > 1):
        raise InputError(f"line {first}: two columns are headed `{name}`")
    body = (f"{text.rstrip(' ')}\n" for text in lines[first:])
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = list[Row](), first + 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells[len(headings) :]):
                raise InputError(
                    f"line {line} has more fields than the header; write numbers with no comma"
                )
            if label := next(filter(None, cells), ""):
                padded = zip(headings, [*cells, *[""] * len(headings)], strict=False)
                rows.append(Row(line, dict(padded), label.lower().rstrip(":") in _TOTALS))
            line = first + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} has a stray or unclosed quotation mark") from error
    return [row._replace(says_total=False) for row in rows[:-1]] + rows[-1:]
