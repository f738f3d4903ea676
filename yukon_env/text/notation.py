"""Cards, moves and positions as text, in the project's own one-line form."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from yukon_env.engine.cards import CARDS, COLUMNS, NAMES
from yukon_env.engine.state import GROUND
from yukon_env.errors import InputError, quoted

UNKNOWN = -1
PACKED_SIZE = CARDS + 2 * COLUMNS
OPENING_HEIGHTS = [1, 6, 7, 8, 9, 10, 11]
OPENING_FACE_DOWN = [0, 1, 2, 3, 4, 5, 6]
MOVE_NAMES = tuple(f"{card}>{place}" for card in NAMES for place in "1234567F")
_ACTIONS = {name: action for action, name in enumerate(MOVE_NAMES)}
_FACE_DOWN_NAMES = (*(f"<{name}>" for name in NAMES), "<??>")
_WHOLE_DECK = list(range(CARDS))


def parse_move(text: str) -> int:
    action = _ACTIONS.get(text.strip().upper().replace("10", "T"))
    if action is None:
        raise InputError(f"{quoted(text)} is not a move; write one like AH>6 or AS>F")
    return action


class Layout(NamedTuple):
    """Where the cards lie, whatever the game."""

    columns: list[list[int]]  # deepest card first; a face-down card may be UNKNOWN
    face_down: list[int]  # how many in each column
    foundation: list[int]  # how many of each suit

    def _home(self) -> list[int]:
        return [
            13 * suit + rank for suit, count in enumerate(self.foundation) for rank in range(count)
        ]

    def _cards(self) -> list[int]:
        return [card for column in self.columns for card in column] + self._home()

    def check(self) -> None:
        """Refuse a layout that no game could be in."""
        if len(self.columns) != COLUMNS:
            raise InputError(f"found {len(self.columns)} columns, but a position has 7 columns")
        for number, column in enumerate(self.columns, start=1):
            if column and self.face_down[number - 1] == len(column):
                raise InputError(f"the top card of column {number} is face down")
        cards = self._cards()
        if sorted(cards) == _WHOLE_DECK:
            return
        counts = Counter(cards)
        unknown = counts.pop(UNKNOWN, 0)
        faults = [
            f"{NAMES[card]} appears {'twice' if count == 2 else f'{count} times'}"
            for card, count in counts.items()
            if count > 1
        ]
        missing = [NAMES[card] for card in range(CARDS) if card not in counts]
        if unknown and len(missing) != unknown:
            faults.append(f"{unknown} cards are unknown, but {len(missing)} are not named")
        elif missing and not unknown:
            faults.append(f"{' '.join(missing)} {'is' if len(missing) == 1 else 'are'} missing")
        if faults:
            raise InputError(", and ".join(faults))

    def foundation_tops(self) -> list[int]:
        return [13 * suit + count - 1 for suit, count in enumerate(self.foundation) if count]

    def has_unknown(self) -> bool:
        return any(UNKNOWN in column for column in self.columns)

    def hidden(self) -> "Layout":
        """The layout as a player sees it."""
        columns = [
            [UNKNOWN] * down + column[down:]
            for column, down in zip(self.columns, self.face_down, strict=True)
        ]
        return self._replace(columns=columns)

    def pack(self) -> bytes:
        """The 52 cards, then 7 heights and 7 face-down counts. Unknown cards are filled in."""
        cards = self._cards()
        if UNKNOWN in cards:
            unnamed = iter(sorted(set(_WHOLE_DECK).difference(cards)))
            cards = [next(unnamed) if card == UNKNOWN else card for card in cards]
        return bytes([*cards, *map(len, self.columns), *self.face_down])

    def text(self) -> str:
        fields = [
            " ".join(
                [_FACE_DOWN_NAMES[card] for card in column[:down]]
                + [NAMES[card] for card in column[down:]]
            )
            or "-"
            for column, down in zip(self.columns, self.face_down, strict=True)
        ]
        if any(self.foundation):
            tops = [NAMES[card] for card in self.foundation_tops()]
            fields.insert(0, "Foundations: " + " ".join(tops))
        return " | ".join(fields)


def layout_of(state: np.void) -> Layout:
    below = state["below"].tolist()
    columns = []
    for card in state["top"].tolist():
        column = []
        while card != GROUND:
            column.append(card)
            card = below[card]
        columns.append(column[::-1])
    return Layout(columns, state["face_down"].tolist(), state["foundation"].tolist())
