"""One line of a deal file: its label, its cells and their cards.

A line is cut into fields at its separators. Fields at either end that are words and not cards, such
as an id, a name or a date, are notes. Dropping one loses nothing, as a position needs all 52 cards.
"""

import contextlib
import csv
import re
from typing import NamedTuple

from yukon_env.engine import CARDS, COLUMNS, NAMES, UNKNOWN
from yukon_env.errors import InputError, quoted

LONGEST_LINE = 4096  # Reading one can take the square of its length.

Card = tuple[int, bool]  # its number, and whether it is face down

_SPELLINGS = {
    name.replace("T", ten): card for card, name in enumerate(NAMES) for ten in ("T", "10")
} | {"??": UNKNOWN}
_CARDS = {
    form.format(name): (card, form != "{}" or card == UNKNOWN)
    for name, card in _SPELLINGS.items()
    for form in ("{}", "<{}>", "*{}", "{}*")
}
_NOTHING = {"-", "--", "\u2013", "\u2014", ".", "EMPTY", "(EMPTY)", "NONE"}
_PLAIN = str.maketrans("♣♧♦♢♥♡♠♤", "CCDDHHSS", "\ufe0e\ufe0f\ufeff\u200b")
_SEPARATORS = "|;\t,"

_COMMENT = re.compile(r"^\s*#.*|#(?!\d).*|(?<!:)//.*|\((?!EMPTY\))[^()]*[A-Z]{3}[^()]*\)")
_WORD = re.compile(r"[^\s,;|]+")
_FIELD = re.compile(r"[^\t,;|]+")
_CARD_LIKE = re.compile(r"[<*].*[\w?].*|\d{1,2}[CDHS]\*?|[AJQKT][A-Z]\*?")
_FOUNDATIONS = re.compile(r"(?:^|[|;\t,:])\s*(?:FOUNDATIONS?|FOUNDS|HOME)\s*[:=,;\t]([^|]*)\|?")
_SUIT_AND_RANK = re.compile(r"([CDHS])-(10|[0A2-9TJQK])")
_COLUMN = r"(?:COLUMN|COL\.?|PILE|STACK|TABLEAU|[CT])"
_LABEL = re.compile(
    rf"[\s|]*(?:(?P<kind>{_COLUMN}|ROW|R)?\s*#?(?P<number>\d{{1,2}})(?P<mark>\s*[:.)=])?(?![\w>*-])"
    r"|(?P<title>[^|<]*):)"
)
# A title that stands for a column. Under any other, "none" is a note and not an empty column.
_COLUMN_TITLE = re.compile(
    rf"(?:{_COLUMN}\s*)?(?:[A-G]|[IV]+|[1-7](?:ST|ND|RD|TH)|ONE|TWO|THREE|FOUR|FIVE|SIX|SEVEN"
    rf"|FIRST|SECOND|THIRD|FOURTH|FIFTH|SIXTH|SEVENTH)?(?:\s*{_COLUMN})?"
)
_HEADING = re.compile(rf"{_COLUMN}?[ _]?(?<!\d)(\d)(?!\w)")


class Header(NamedTuple):
    """A line that numbers the seven columns."""

    numbers: list[int]
    spans: list[range]  # where each number stands
    separator: str
    kept: list[bool]  # for each field, whether it is one of the seven

    def without_notes(self, text: str) -> str:
        """Only the seven columns of a line that has the header's fields."""
        if sum(self.kept) != COLUMNS or all(self.kept):
            return text
        fields = next(csv.reader([text], delimiter=self.separator), [])
        if len(fields) != len(self.kept):
            return text
        columns = [field for field, kept in zip(fields, self.kept, strict=True) if kept]
        return "|".join(["", *columns, ""])


class Line(NamedTuple):
    number: int
    cells: list[list[Card]]
    cards: list[Card]
    spans: list[range]  # where each cell stands, if only spaces part them
    foundation: list[int]  # empty unless the line gives the foundations
    label: int | None = None
    names_a_column: bool = False
    is_column: bool = False  # or a row of a table
    is_whole: bool = False  # a whole position

    @property
    def has_gaps(self) -> bool:
        """Whether an empty cell comes before a card, as only in a table."""
        return not all(self.cells[: len(self.cards)]) and not self.spans


def seven_of(filled: list[bool]) -> slice:
    """Which cells are the columns, when stray separators have made blank ones at the ends."""
    first, stop = 0, len(filled)
    while stop - first > COLUMNS and not filled[stop - 1]:
        if stop - first == COLUMNS + 1 and not filled[first]:
            raise InputError("there are 8 columns, and the first and last are both empty")
        stop -= 1
    while stop - first > COLUMNS and not filled[first]:
        first += 1
    return slice(first, stop)


def _card_count(text: str) -> int:
    return sum(word in _CARDS for word in _WORD.findall(text))


def _strangers(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if word not in _CARDS and word not in _NOTHING]


def _cards_in(cell: str) -> list[Card]:
    for word in _strangers(cell):
        raise InputError(f"{quoted(word)} is not a card")
    return [_CARDS[word] for word in _WORD.findall(cell) if word in _CARDS]


def _foundation_in(text: str) -> list[int]:
    foundation = [0] * 4
    for word in _WORD.findall(text):
        if match := _SUIT_AND_RANK.fullmatch(word):
            word = "-" if match[2] == "0" else match[2] + match[1]
        for card, face_down in _cards_in(word):
            if face_down or foundation[card // 13]:
                raise InputError("name only the top card of each foundation, face up")
            foundation[card // 13] = card % 13 + 1
    return foundation


def _is_prose(text: str) -> bool:
    """Whether text is a title, a note or a rule. "As" and "3D" are also words."""
    strangers, cards = _strangers(text), _card_count(text)
    if any(word.isalpha() and len(word) > 2 for word in strangers):
        return cards <= len(strangers)
    return not cards and not any(map(_CARD_LIKE.fullmatch, strangers))


def _holds_cards(text: str) -> bool:
    return bool(_card_count(text)) and not _is_prose(text)


def _is_title(foundations: str) -> bool:
    """Whether what follows a word such as "Home" is not about the foundations at all."""
    text = _SUIT_AND_RANK.sub("AS", foundations)
    return bool(_strangers(text)) and _is_prose(text)


def _without_end_notes(text: str, is_whole: bool) -> str:
    """Beside a whole deck, even a word that looks like a mistyped card is a note."""
    fields = list(_FIELD.finditer(text))
    is_note = [
        bool(_strangers(field[0]))
        and (_is_prose(field[0]) or (is_whole and not _card_count(field[0])))
        for field in fields
    ]
    holding = [n for n, field in enumerate(fields) if _holds_cards(field[0])]
    if not holding:
        return text
    before = [field.end() + 1 for n, field in enumerate(fields[: holding[0]]) if is_note[n]]
    after = [field.start() - 1 for n, field in enumerate(fields) if is_note[n] and n > holding[-1]]
    return text[max(before, default=0) : min(after, default=len(text))]


def _split(text: str, labelled: bool) -> tuple[list[str], list[range], str]:
    """The cells, where they stand if only spaces part them, and the separator."""
    # A separator that only trails a line parts nothing.
    body = text.rstrip(" ;\t,") if _card_count(text) > 1 else text
    separator = next((mark for mark in _SEPARATORS if mark in body), "")
    if not separator:
        words = list(_WORD.finditer(text))
        return [word[0] for word in words], [range(*word.span()) for word in words], ""
    cells = text.split(separator)
    if (labelled or separator == "|") and not _WORD.search(cells[0]):
        cells.pop(0)
    if separator == "|" and not _WORD.search(cells[-1]):
        cells.pop()
    return cells, [], separator


def _header(text: str) -> Header | None:
    headings = list(_HEADING.finditer(text))
    if len(headings) != COLUMNS or _card_count(text):
        return None
    separator = next((mark for mark in _SEPARATORS if mark in text), ",")
    kept = [bool(_HEADING.search(field)) for field in text.split(separator)]
    spans = [range(*heading.span()) for heading in headings]
    return Header([int(heading[1]) for heading in headings], spans, separator, kept)


def _read(number: int, text: str) -> Line | None:
    # After the cards, "#1" starts a comment. Before them it is part of a label or a title.
    text = next(
        (text[: m.start()] for m in re.finditer("#", text) if _card_count(text[: m.start()])), text
    )
    foundation: list[int] = []
    match = _FOUNDATIONS.search(text)
    if match and not _holds_cards(text[: match.start()]) and not _is_title(match[1]):
        foundation, text = _foundation_in(match[1]), text[match.end() :]
        if not _WORD.search(text):
            return Line(number, [], [], [], foundation)

    label, names_a_column, is_note = None, False, False
    prefix = _LABEL.match(text)
    if prefix and _card_count(prefix[0]) <= 1:
        text = " " * prefix.end() + text[prefix.end() :]
        if prefix["number"]:
            label = int(prefix["number"])
            names_a_column = prefix["kind"] not in (None, "ROW", "R")
        else:
            names_a_column = prefix["title"] == ""
            is_note = not _COLUMN_TITLE.fullmatch(prefix["title"].strip())

    noted = text
    # A short line such as "Sunday, 3D" is a title.
    if _card_count(text) > 2 or sum(map(text.count, _SEPARATORS)) >= COLUMNS or ", " not in text:
        text = _without_end_notes(text, _card_count(text) + sum(foundation) >= CARDS)
    if not foundation and _is_prose(text):
        words = _WORD.findall(text)
        is_empty = len(words) == 1 and words[0] in _NOTHING and not is_note
        is_bare_label = not words and prefix and (names_a_column or prefix["mark"])
        if not (is_empty or is_bare_label):
            return None
        # A numbered label alone gets no cell, as its cards may be on the next line.
        cells: list[list[Card]] = [] if is_bare_label and label is not None else [[]]
        return Line(number, cells, [], [], [], label, names_a_column, is_column=True)

    texts, spans, separator = _split(text, prefix is not None and noted.startswith(text))
    cells = [_cards_in(cell) for cell in texts]
    cards = [card for cell in cells for card in cell]
    grouped = len(cells) > 1 and any(len(cell) > 1 for cell in cells)
    is_whole = bool(foundation) or (grouped and (separator == "|" or len(cards) > CARDS // 2))
    is_whole &= sum(map(bool, cells)) > 1 or len(cells) >= COLUMNS
    if is_whole:
        cells = cells[seven_of([bool(_WORD.search(cell)) for cell in texts])]
    return Line(
        number, cells, cards, spans, foundation, label, names_a_column, not is_whole, is_whole
    )


def read_line(number: int, text: str, header: Header | None) -> Line | Header | None:
    """None for a line that says nothing about a position."""
    with contextlib.suppress(KeyError):  # Our own one-line form, which long files are made of.
        cells = [[_CARDS[word] for word in field.split()] for field in text.split("|")]
        cards = [card for cell in cells for card in cell]
        if len(cards) == CARDS and len(cells) == COLUMNS and all(cells):
            return Line(number, cells, cards, [], [], is_whole=True)
    text = text.translate(_PLAIN).upper()
    try:
        found = _header(_COMMENT.sub("", text).replace('"', " "))
        text = _COMMENT.sub("", header.without_notes(text) if header else text)
        return found or _read(number, text.replace('"', " "))
    except (InputError, csv.Error) as error:
        raise InputError(f"line {number}: {error}") from None


def gives_a_card(text: str) -> bool:
    """Whether a line gives a known card of a position, rightly or beside a mistake."""
    text = text[:LONGEST_LINE]
    try:
        line = read_line(0, text, None)
    except InputError:
        words = _WORD.findall(text.translate(_PLAIN).upper().replace('"', " "))
        return any(_CARDS[word][0] != UNKNOWN for word in words if word in _CARDS)
    if not isinstance(line, Line):
        return False
    return bool(line.foundation) or any(card != UNKNOWN for card, _ in line.cards)
