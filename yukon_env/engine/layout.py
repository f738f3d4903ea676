"""Where the cards lie, as plain lists."""

from array import array
from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np

from yukon_env.engine.cards import CARDS, COLUMNS, NAMES
from yukon_env.engine.rules import Rules
from yukon_env.engine.state import GROUND
from yukon_env.errors import InputError

UNKNOWN = -1
PACKED_SIZE = CARDS + 2 * COLUMNS
_WHOLE_DECK = list(range(CARDS))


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

    def unknown_cards(self) -> list[int]:
        return sorted(set(_WHOLE_DECK).difference(self._cards()))

    def filled(self) -> "Layout":
        """With the cards that are not named in the unknown places, in numerical order."""
        spare = iter(self.unknown_cards())
        columns = [[next(spare) if c == UNKNOWN else c for c in column] for column in self.columns]
        return self._replace(columns=columns)

    def dealt(self, rules: Rules) -> "Layout":
        """With no more face-down cards than the rules deal."""
        face_down = rules.face_down_after_dealing(self.face_down)
        if any(
            UNKNOWN in cards[down:] for cards, down in zip(self.columns, face_down, strict=True)
        ):
            raise InputError("some cards are unknown (??), but these rules deal them face up")
        return self._replace(face_down=face_down)

    def pack(self) -> bytes:
        """The 52 cards, then 7 heights and 7 face-down counts, as signed bytes."""
        return array("b", [*self._cards(), *map(len, self.columns), *self.face_down]).tobytes()

    @classmethod
    def unpack(cls, packed: bytes) -> "Layout":
        numbers = iter(array("b", packed))
        cards = iter(list(islice(numbers, CARDS)))
        columns = [list(islice(cards, height)) for height in islice(numbers, COLUMNS)]
        suits = [card // 13 for card in cards]
        return cls(columns, list(numbers), [suits.count(suit) for suit in range(4)])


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
