"""One line of a deal file: its label, its cells and their cards."""

import contextlib
import re
from typing import NamedTuple

from yukon_env.engine.cards import CARDS, COLUMNS, NAMES
from yukon_env.errors import InputError, quoted
from yukon_env.text.notation import UNKNOWN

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
_PLAIN = str.maketrans('♣♧♦♢♥♡♠♤"', "CCDDHHSS ", "\ufe0e\ufe0f\ufeff\u200b")

_COMMENT = re.compile(r"^\s*#.*|#(?!\d).*|//.*")
_WORD = re.compile(r"[^\s,;|]+")
_CARD_LIKE = re.compile(r"[<*].*[\w?].*|\d{1,2}[CDHS]\*?|[AJQKT][A-Z]\*?")
_FOUNDATIONS = re.compile(r"[\s|]*(?:FOUNDATIONS?|FOUNDS|HOME)\s*[:=,;\t]([^|]*)\|?")
_SUIT_AND_RANK = re.compile(r"([CDHS])-(10|[0A2-9TJQK])")
_COLUMN = r"(?:COLUMN|COL\.?|PILE|STACK|TABLEAU|[CT])"
_LABEL = re.compile(
    rf"[\s|]*(?:(?P<kind>{_COLUMN}|ROW|R)?\s*#?(?P<number>\d{{1,2}})(?P<mark>\s*[:.)=])?(?![\w>*-])"
    r"|(?P<title>[^|<]*):)"
)
_HEADING = re.compile(rf"{_COLUMN}?\s?(?<!\d)(\d)(?!\w)")


class Line(NamedTuple):
    number: int
    cells: list[list[Card]]
    cards: list[Card]
    spans: list[range]  # where each cell stands, if only spaces part them
    foundation: list[int]  # empty unless the line gives the foundations
    heading: list[int]  # a table's header: the numbers of its columns
    label: int | None = None
    names_a_column: bool = False
    is_column: bool = False  # or a row of a table
    is_whole: bool = False  # a whole position

    @property
    def has_gaps(self) -> bool:
        """Whether an empty cell comes before a card, as only in a table."""
        return not all(self.cells[: len(self.cards)]) and not self.spans


def _cards_in(cell: str) -> list[Card]:
    try:
        return [_CARDS[word] for word in _WORD.findall(cell) if word not in _NOTHING]
    except KeyError as error:
        raise InputError(f"{quoted(error.args[0])} is not a card") from None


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


def _is_prose(words: list[str]) -> bool:
    """Whether words are a title or a rule. "As" and "3D" are also words."""
    cards = sum(word in _CARDS for word in words)
    if any(word.isalpha() and len(word) > 2 and word not in _NOTHING for word in words):
        return cards <= min(2, len(words) // 2)
    return not any(word in _CARDS or _CARD_LIKE.fullmatch(word) for word in words)


def _split(text: str, labelled: bool) -> tuple[list[list[Card]], list[range], str]:
    separator = next((mark for mark in "|;\t," if mark in text), "")
    if not separator:
        words = list(_WORD.finditer(text))
        return [_cards_in(word[0]) for word in words], [range(*word.span()) for word in words], ""
    cells = text.split(separator)
    if (labelled or separator == "|") and not cells[0].strip():
        cells.pop(0)
    if separator == "|" and not cells[-1].strip():
        cells.pop()
    return [_cards_in(cell) for cell in cells], [], separator


def _read(number: int, text: str) -> Line | None:
    foundation: list[int] = []
    if match := _FOUNDATIONS.match(text):
        foundation, text = _foundation_in(match[1]), text[match.end() :]
        if not text.strip():
            return Line(number, [], [], [], foundation, [])
    elif len(headings := list(_HEADING.finditer(text))) == COLUMNS:
        spans = [range(*heading.span()) for heading in headings]
        if not any(word in _CARDS for word in _WORD.findall(text)):
            return Line(number, [], [], spans, [], [int(heading[1]) for heading in headings])

    label, names_a_column = None, False
    prefix = _LABEL.match(text)
    if prefix and sum(word in _CARDS for word in _WORD.findall(prefix[0])) <= 1:
        text = " " * prefix.end() + text[prefix.end() :]
        if prefix["number"]:
            label = int(prefix["number"])
            names_a_column = prefix["kind"] not in (None, "ROW", "R")
        names_a_column |= prefix["title"] == ""

    words = _WORD.findall(text)
    if not foundation and _is_prose(words):
        is_empty = len(words) == 1 and words[0] in _NOTHING
        is_bare_label = not words and prefix and (names_a_column or prefix["mark"])
        if not (is_empty or is_bare_label):
            return None
        # A numbered label alone gets no cell, as its cards may be on the next line.
        cells: list[list[Card]] = [] if is_bare_label and label is not None else [[]]
        return Line(number, cells, [], [], [], [], label, names_a_column, is_column=True)

    cells, spans, separator = _split(text, prefix is not None)
    cards = [card for cell in cells for card in cell]
    grouped = len(cells) > 1 and any(len(cell) > 1 for cell in cells)
    is_whole = bool(foundation) or (grouped and (separator == "|" or len(cards) > CARDS // 2))
    is_whole &= sum(map(bool, cells)) > 1 or len(cells) >= COLUMNS
    return Line(
        number, cells, cards, spans, foundation, [], label, names_a_column, not is_whole, is_whole
    )


def read_line(number: int, text: str) -> Line | None:
    """None for a line that says nothing about a position."""
    with contextlib.suppress(KeyError):  # Our own one-line form, which long files are made of.
        cells = [[_CARDS[word] for word in field.split()] for field in text.split("|")]
        cards = [card for cell in cells for card in cell]
        if len(cards) == CARDS and len(cells) == COLUMNS and all(cells):
            return Line(number, cells, cards, [], [], [], is_whole=True)
    try:
        return _read(number, _COMMENT.sub("", text).translate(_PLAIN).upper())
    except InputError as error:
        raise InputError(f"line {number}: {error}") from None
