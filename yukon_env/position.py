"""A position to inspect, play by hand and search from."""

from dataclasses import replace
from typing import Self, Unpack

import numpy as np

from yukon_env.compiled import Array, Vector, kernel, streams_of
from yukon_env.encodings import checked_masks, observed, read_games
from yukon_env.engine import (
    ACTIONS,
    DECK,
    GIVE_UP,
    MAX_MOVES,
    SUITS,
    UNKNOWN,
    Games,
    HouseRules,
    Layout,
    Rules,
    State,
    layout_of,
    layout_states,
    legal_moves,
    numbered_states,
    rules_of,
)
from yukon_env.errors import IllegalMoveError, InputError, as_array, quoted, whole_number
from yukon_env.text import (
    MOVE_NAMES,
    Span,
    column_names,
    one_line,
    parse_deal,
    parse_move,
    parse_position,
    why_illegal,
)


@kernel
def _legal_moves(states: Vector[State], moves: Vector[np.int16]) -> int:
    return legal_moves(states[0], moves)


def named_state(rules: Rules, deal: Span) -> Array:
    """A `STATE` array of one deal."""
    if deal.kind != "own":
        return layout_states(rules, [deal.layout(deal.numbers[0])])
    return numbered_states(rules, deal.numbers)


class Position:
    """One position of one game, face-down cards included.

    Make one with `deal`, `from_text` or `from_observation`. A card is text such as `"TD"`, and a
    move is a card and where it goes, such as `"AH>6"` or `"AS>F"`. A notebook shows a position as a
    picture.

    Example:
        ```python
        position = Position.deal("alaska", "validation:7")
        position.play(position.legal_moves()[0])
        position.undo()
        ```
    """

    def __init__(self, state: Array, rules: Rules | None = None, unknown: int = 0) -> None:
        if not isinstance(rules, Rules):
            raise InputError(
                f"Position({quoted(state)}) names no game; use Position.from_text(game, text) or "
                "Position.deal(game, deal)"
            )
        # `play` replaces this batch of one and never edits it, so copies can share.
        self._games = Games.of(rules, state)
        self._unknown = unknown  # the set of cards that only stand in for a `<??>`
        self._earlier: list[Games] = []
        self.rules = rules

    @classmethod
    def deal(
        cls, game: str, deal: int | str, mode: str = "standard", **house_rules: Unpack[HouseRules]
    ) -> Self:
        """The opening position of a deal.

        Args:
            game: `russian`, `alaska` or `yukon`.
            deal: A number, or a name such as `"pysol:42"` or `"test:7"`.
            mode: `standard`, `thoughtful` or `open`.
            **house_rules: `empty_column`, `foundation_returns` and `face_down`.
        """
        rules = rules_of(game, mode, **house_rules)
        return cls(named_state(rules, parse_deal(deal)), rules)

    @classmethod
    def from_text(
        cls, game: str, text: str, mode: str = "standard", **house_rules: Unpack[HouseRules]
    ) -> Self:
        """The position that `to_text` wrote, or one typed as in a deal file.

        Args:
            game: `russian`, `alaska` or `yukon`.
            text: It may have `<??>` for face-down cards. Such a position cannot turn one of them,
                or be solved, until `resample` has dealt them.
            mode: The mode that it was written in. Outside `open` mode, an opening layout with no
                face-down marks gets the usual ones.
            **house_rules: As for `deal`.
        """
        rules = rules_of(game, mode, **house_rules)
        return cls.from_layout(rules, parse_position(text, unknown_allowed=True))

    @classmethod
    def from_layout(cls, rules: Rules, layout: Layout) -> Self:
        unknown = sum(1 << card for card in layout.dealt(rules).unknown_cards())
        return cls(layout_states(rules, [layout.filled()]), rules, unknown)

    @classmethod
    def from_observation(
        cls,
        game: str,
        observation: Array,
        seed: int | None = None,
        **house_rules: Unpack[HouseRules],
    ) -> Self:
        """A position that looks the same, with the unseen cards dealt at random.

        This is a determinisation, from which a fair player may search.

        Args:
            game: `russian`, `alaska` or `yukon`.
            observation: Shape (163,), from any mode.
            seed: Fixes where the unseen cards go.
            **house_rules: Those of the environment.
        """
        if as_array("an observation", observation).ndim != 1:
            raise InputError(f"give one observation, of shape (163,), not {np.shape(observation)}")
        games = read_games(rules_of(game, **house_rules), observation)
        rules = rules_of(game, "thoughtful" if games.shows_face_down else "standard", **house_rules)
        return cls(games.resampled(streams_of(seed, 1)).states, rules)

    @property
    def game(self) -> str:
        """`russian`, `alaska` or `yukon`."""
        return self.rules.game

    @property
    def mode(self) -> str:
        """`standard`, `thoughtful` or `open`."""
        return self.rules.mode

    @property
    def columns(self) -> list[list[str]]:
        """The seven columns, deepest card first. A face-down card is written like `"<TD>"`."""
        return column_names(self.layout())

    @property
    def foundations(self) -> dict[str, int]:
        """How many cards of each suit are home, such as `{"C": 2, "D": 0, "H": 0, "S": 1}`."""
        return dict(zip(SUITS, self._games.states["foundation"][0].tolist(), strict=True))

    @property
    def face_down(self) -> int:
        """How many cards are face down."""
        return int(self._games.states["face_down"].sum())

    @property
    def is_won(self) -> bool:
        """Whether every card is on a foundation."""
        return bool(self._games.states["home"][0] == DECK)

    @property
    def key(self) -> int:
        """A 64-bit hash for transposition tables, which ignores the order of the columns."""
        return int(self._games.states["key"][0])

    def layout(self) -> Layout:
        layout = layout_of(self._games.states[0])
        if not self._unknown:
            return layout
        columns = [
            [UNKNOWN if self._unknown >> card & 1 else card for card in column]
            for column in layout.columns
        ]
        return layout._replace(columns=columns)

    def known_state(self) -> Array:
        """A `STATE` array of one, which must not be changed."""
        if self._unknown:
            raise InputError(
                "some cards are unknown (??), but every card is needed here; resample() deals them"
            )
        return self._games.states

    def legal_actions(self) -> list[int]:
        """Every legal move as the environment's action number, in rising order."""
        moves = np.empty(MAX_MOVES, np.int16)
        return sorted(moves[: _legal_moves(self._games.states, moves)].tolist())

    def legal_moves(self, mask: Array | None = None) -> list[str]:
        """Every legal move as text, in the order of `legal_actions`.

        Args:
            mask: Keep only the moves that it offers. A player should pass the one that it was
                given, as a game's mask also forbids moves that bring back an earlier position.
        """
        offered = np.ones(ACTIONS, np.bool_) if mask is None else checked_masks(mask, 1)[0]
        return [MOVE_NAMES[action] for action in self.legal_actions() if offered[action]]

    def observation(self) -> Array:
        """What an environment that starts here shows: uint8 of shape (163,)."""
        if self.rules.thoughtful:
            self.known_state()
        return np.asarray(observed(self._games)[0][0])

    def action_mask(self) -> Array:
        """The mask of an environment that starts here: booleans of shape (417,).

        It leaves out moves that only change the order of the columns. With no other move, it
        holds action 416, which gives up.
        """
        return np.asarray(observed(self._games)[1][0])

    def play(self, move: str | int) -> None:
        """Make a move, given as text or as an action number.

        Raises:
            IllegalMoveError: The rules do not allow it. The position is unchanged.
        """
        if isinstance(move, str):
            action = parse_move(move)
        else:
            action = whole_number("a move's action", move, 0, GIVE_UP - 1)
        after, _, refused = self._games.played(np.array([action]), room=0)
        if refused >= 0:
            reason = why_illegal(self.rules, self.layout(), action)
            raise IllegalMoveError(f"{MOVE_NAMES[action]} is not legal in this position: {reason}")
        if self._unknown and self._unknown & int(after.states["face_up"][0]):
            raise InputError(f"{MOVE_NAMES[action]} turns an unknown card; resample() deals them")
        self._earlier.append(self._games)
        self._games = after

    def undo(self) -> None:
        """Take back the last move."""
        if not self._earlier:
            raise InputError("there is no move to undo")
        self._games = self._earlier.pop()

    def copy(self) -> Self:
        """An independent position, with the same moves to undo."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _earlier=self._earlier.copy())
        return twin

    __copy__ = copy

    def resample(self, seed: int | None = None) -> Self:
        """A position that looks the same, with all the face-down cards shuffled.

        Args:
            seed: Fixes the shuffle.
        """
        hiding = Games.of(replace(self.rules, thoughtful=False), self._games.states)
        return type(self)(hiding.resampled(streams_of(seed, 1)).states, self.rules)

    def to_text(self, *, hide: bool = False) -> str:
        """The position on one line, which `from_text` reads back in the same mode.

        Args:
            hide: Write each face-down card as `<??>`.
        """
        return one_line(self.layout().hidden() if hide else self.layout())

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        mode = {} if self.mode == "standard" else {"mode": self.mode}
        options = "".join(f", {k}={v!r}" for k, v in {**mode, **self.rules.house_rules()}.items())
        return f"Position.from_text({self.game!r}, {self.to_text()!r}{options})"

    def _repr_png_(self) -> bytes:
        from yukon_env.render import as_png

        return as_png(self.layout() if self.rules.thoughtful else self.layout().hidden())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Position):
            return NotImplemented
        return self.rules.code == other.rules.code and self.layout() == other.layout()
