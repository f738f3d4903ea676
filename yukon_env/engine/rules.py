"""The rules as data: one record describes a game, and kernels read tables that are made from it."""

import functools
from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np

from yukon_env.engine.cards import CARDS, DECK, KINGS, is_red
from yukon_env.errors import InputError, one_of, quoted, unknown, whole_number

MODES = ("standard", "thoughtful", "open")
OPENING_HEIGHTS = [1, 6, 7, 8, 9, 10, 11]
OPENING_FACE_DOWN = [0, 1, 2, 3, 4, 5, 6]
_MOST_FACE_DOWN = max(OPENING_FACE_DOWN)

_TO_EMPTY = {"kings": KINGS, "any": DECK}
# Room for every legal move and one entry more. The most moves come with six empty columns: each
# card that may fill one has six, and the seventh column has at most three. That is 27, or 315.
_ROOM = {"kings": 32, "any": 320}
MAX_MOVES = max(_ROOM.values())


class HouseRules(TypedDict, total=False):
    """The keywords that change a game. `None` means the game's own rule."""

    empty_column: str | None
    foundation_returns: bool | None
    face_down: int | None


class RuleOptions(TypedDict):
    """Rules as files record them, and as the environments take them."""

    game: str
    mode: str
    empty_column: str
    foundation_returns: bool
    face_down: int


@dataclass(frozen=True)
class Rules:
    """Everything that tells one game from another. `rules_of` makes one from a user's options."""

    game: str
    rises: tuple[int, ...]  # how many ranks higher than a card its parent may be
    same_suit: bool  # or else a parent has the other colour
    foundation_returns: bool
    empty_column: str = "kings"
    face_down: int = _MOST_FACE_DOWN  # the most that are dealt so in a column
    thoughtful: bool = False  # whether a player is shown the face-down cards

    def goes_on(self, card: int, parent: int) -> bool:
        suited = card // 13 == parent // 13 if self.same_suit else is_red(card) != is_red(parent)
        return suited and parent % 13 - card % 13 in self.rises

    @property
    def mode(self) -> str:
        return "thoughtful" if self.thoughtful else "standard" if self.face_down else "open"

    @property
    def max_moves(self) -> int:
        """The rows of an array that holds a position's moves."""
        return _ROOM[self.empty_column]

    @property
    def returns_help(self) -> bool:
        """Whether taking a card back from a foundation could ever be needed for a win.

        Not when cards build by suit. The lower neighbour of a returned card is home. So the card
        covers its higher neighbour and takes only further returned cards, or else it stands, on
        its own or on returned cards, in an empty column that the higher neighbour could fill
        itself. Either way a win is still a win with the returned cards left at home.
        """
        return self.foundation_returns and not self.same_suit

    @functools.cached_property
    def code(self) -> int:
        """The row of these rules in the kernels' tables."""
        return _TABLED.index(replace(self, face_down=_MOST_FACE_DOWN, thoughtful=False))

    def face_down_after_dealing(self, counts: list[int]) -> list[int]:
        """The default cap is none, so that a typed position may have more than a dealt one."""
        capped = self.face_down < _MOST_FACE_DOWN
        return [min(count, self.face_down) for count in counts] if capped else counts

    def options(self) -> RuleOptions:
        return {
            "game": self.game,
            "mode": self.mode,
            "empty_column": self.empty_column,
            "foundation_returns": self.foundation_returns,
            "face_down": self.face_down,
        }

    def house_rules(self) -> HouseRules:
        """The options that differ from the game's own in this mode."""
        usual, house = rules_of(self.game, self.mode), HouseRules()
        if self.empty_column != usual.empty_column:
            house["empty_column"] = self.empty_column
        if self.foundation_returns != usual.foundation_returns:
            house["foundation_returns"] = self.foundation_returns
        if self.face_down != usual.face_down:
            house["face_down"] = self.face_down
        return house

    def parents_in_words(self) -> str:
        direction = " or ".join({1: "higher", -1: "lower"}[rise] for rise in self.rises)
        return (
            f"the next {direction} card of {'its suit' if self.same_suit else 'the other colour'}"
        )

    def in_words(self) -> str:
        filler = "Any card" if self.empty_column == "any" else "Only a King"
        leaver = "the top card" if self.foundation_returns else "no card"
        return (
            f"Any face-up card, with all that lies on it, may go on {self.parents_in_words()}. "
            f"{filler} may fill an empty column. Win by building each suit from Ace to King on its "
            f"foundation, from which {leaver} may come back."
        )

    def __str__(self) -> str:
        house = (f"{name} {value}".lower() for name, value in self.house_rules().items())
        return ", ".join([self.game.title(), f"{self.mode} mode", *house])


_GAMES = {
    rules.game: rules
    for rules in (
        Rules("russian", rises=(1,), same_suit=True, foundation_returns=False),
        Rules("alaska", rises=(1, -1), same_suit=True, foundation_returns=True),
        Rules("yukon", rises=(1,), same_suit=False, foundation_returns=False),
    )
}
GAMES = tuple(_GAMES)
ENV_IDS = {game: f"{game.title()}Solitaire-v1" for game in GAMES}


class _NoSuchKeywordError(InputError, TypeError):
    """TorchRL tries two options of its own, and leaves them out only on Python's usual error."""


def rules_of(
    game: object,
    mode: object = "standard",
    empty_column: object = None,
    foundation_returns: object = None,
    face_down: object = None,
    **others: object,
) -> Rules:
    """The rules that a user's options describe."""
    for name in others:
        if name in ("frameskip", "from_pixels"):
            raise _NoSuchKeywordError(f"unknown option: unexpected keyword argument {name!r}")
        raise unknown("option", name, HouseRules.__annotations__)
    rules, mode = _GAMES[one_of("game", game, GAMES)], one_of("mode", mode, MODES)
    if mode == "standard" and empty_column is foundation_returns is face_down is None:
        return rules
    if empty_column is not None:
        rules = replace(rules, empty_column=one_of("empty_column", empty_column, _TO_EMPTY))
    if foundation_returns is not None:
        if not isinstance(foundation_returns, bool | np.bool_):
            raise InputError(
                f"foundation_returns must be True or False, not {quoted(foundation_returns)}"
            )
        rules = replace(rules, foundation_returns=bool(foundation_returns))
    most = _MOST_FACE_DOWN
    most = most if face_down is None else whole_number("face_down", face_down, 0, most)
    if mode == "open" and 0 < most < _MOST_FACE_DOWN:
        raise InputError(f"mode open deals no card face down, but face_down is {most}")
    most = 0 if mode == "open" else most
    return replace(rules, face_down=most, thoughtful=mode == "thoughtful")


_TABLED = [
    replace(rules, empty_column=empty, foundation_returns=rules.foundation_returns != changed)
    for changed in (False, True)
    for empty in _TO_EMPTY
    for rules in _GAMES.values()
]
_FITS = {
    game: np.array([[rules.goes_on(card, top) for top in range(CARDS)] for card in range(CARDS)])
    for game, rules in _GAMES.items()
}
_BITS = np.int64(1) << np.arange(CARDS, dtype=np.int64)

# Indexed [code, card]: the cards that it goes on, and the cards that go on it.
PARENTS = np.array([_FITS[rules.game] @ _BITS for rules in _TABLED])
CHILDREN = np.array([_FITS[rules.game].T @ _BITS for rules in _TABLED])
# Indexed [code].
TO_EMPTY = np.array([_TO_EMPTY[rules.empty_column] for rules in _TABLED])
TAKES_BACK = np.array([rules.foundation_returns for rules in _TABLED])
RETURNS_HELP = np.array([rules.returns_help for rules in _TABLED])
SAME_SUIT = np.array([rules.same_suit for rules in _TABLED])
ONE_PARENT = np.bitwise_count(PARENTS).max(axis=1) == 1
