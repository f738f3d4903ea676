"""Many positions at once, for searches that run at the engine's speed."""

from collections.abc import Iterable, Iterator
from typing import Any, Self, Unpack, overload

import numpy as np

from yukon_env.compiled import Array, streams_of
from yukon_env.deal_lists import DealSource, deal_list
from yukon_env.encodings import observed, read_games
from yukon_env.engine import (
    ACTIONS,
    CARDS,
    DECK,
    GIVE_UP,
    STATE,
    Games,
    HouseRules,
    Rules,
    layout_of,
    rules_of,
    turn_instead,
)
from yukon_env.errors import IllegalMoveError, InputError, as_array, quoted
from yukon_env.position import Position
from yukon_env.solver import DEFAULT_MAX_STATES, VERDICTS, Verdict, solve_states
from yukon_env.text import MOVE_NAMES, why_illegal

_LABELS = np.array([{"won": 1, "lost": 0, "unknown": -1}[name] for name in VERDICTS], np.int8)


class PositionBatch:
    """Positions of one game, face-down cards included, each with the history that its mask needs.

    `batch[i]` is a `Position`, and `batch[indexes]` is a new batch of copies, for a slice, a list
    of rows or a mask of them. `batch[indexes] = other` overwrites rows. A call that raises changes
    nothing. Threads may read one batch at once, but not while another overwrites its rows.

    Args:
        positions: `Position`s or other batches, all under the same rules.

    Example:
        ```python
        roots = PositionBatch.deal("alaska", "0:100")
        nodes = roots[np.repeat(np.arange(len(roots)), 8)]
        turned = nodes.play(nodes.action_masks().argmax(axis=1))
        ```
    """

    def __init__(self, positions: "Iterable[Position | PositionBatch]") -> None:
        listed = [positions] if isinstance(positions, PositionBatch) else positions
        parts = list(map(_as_batch, listed if isinstance(listed, Iterable) else [listed]))
        if not parts:
            raise InputError("the list of positions is empty")
        self.rules: Rules = parts[0].rules
        room = max(part.games.longest for part in parts)
        self.games: Games = Games.empty(sum(map(len, parts)), self.rules.max_moves, room)
        ends = np.cumsum(list(map(len, parts))).tolist()
        for part, end in zip(parts, ends, strict=True):
            self._require_rules(part.rules)
            self.games.put(np.arange(end - len(part), end), part.games, np.arange(len(part)))

    @classmethod
    def of_games(cls, rules: Rules, games: Games) -> Self:
        batch = object.__new__(cls)
        batch.rules, batch.games = rules, games
        return batch

    @classmethod
    def deal(
        cls, game: str, deals: DealSource, mode: str = "standard", **house_rules: Unpack[HouseRules]
    ) -> Self:
        """The opening positions of some deals.

        Args:
            game: `russian`, `alaska` or `yukon`.
            deals: A name such as `"0:1000"`, a file, or a list of numbers, names and positions.
                It may hold 10,000,000.
            mode: `standard`, `thoughtful` or `open`.
            **house_rules: `empty_column`, `foundation_returns` and `face_down`.
        """
        rules, listed = rules_of(game, mode, **house_rules), deal_list(deals)
        return cls.of_games(rules, Games.of(rules, listed.played_as(rules).states(rules)))

    @classmethod
    def from_observations(
        cls,
        game: str,
        observations: Array,
        seed: int | Array | None = None,
        *,
        masks: Array | None = None,
        mode: str | None = None,
        **house_rules: Unpack[HouseRules],
    ) -> Self:
        """Positions that look the same, with the unseen cards dealt at random in each row.

        These are determinisations, from which a fair player may search.

        Args:
            game: `russian`, `alaska` or `yukon`.
            observations: Shape (rows, 163).
            seed: Fixes where the unseen cards go. It may also be one number for each row.
            masks: Shape (rows, 417). With these, each row has the mask that its game has.
            mode: By default `thoughtful` if the observations show a face-down card.
            **house_rules: Those of the environment.
        """
        rules = rules_of(game, mode or "standard", **house_rules)
        given, room = (..., 0) if masks is None else (masks, rules.max_moves)
        games = read_games(rules, observations, given, room)
        is_shown = games.shows_face_down
        rules = rules_of(game, "thoughtful", **house_rules) if is_shown and not mode else rules
        if games.notes["unseen"].any() if rules.thoughtful else is_shown:
            raise InputError(f"these observations are not all from mode {rules.mode}")
        if room:
            games.review(rules)
        return cls.of_games(rules, games).resample(seed)

    def _require_rules(self, rules: Rules) -> None:
        if (rules.code, rules.thoughtful) != (self.rules.code, self.rules.thoughtful):
            raise InputError(f"a batch of {self.rules} cannot hold a position of {rules}")

    def __len__(self) -> int:
        return self.games.size

    def __iter__(self) -> Iterator[Position]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"<PositionBatch of {len(self):,} positions of {self.rules}>"

    def __reduce__(self) -> tuple[Any, ...]:
        states, notes, _, histories = self[:].games
        return _unpickled, (self.rules.options(), states, histories, notes["remembered"])

    def _listed(self, indexes: object) -> Array:
        count = len(self)
        if isinstance(indexes, slice):
            return np.arange(*indexes.indices(count))
        rows = as_array("rows", indexes)
        if rows.dtype == np.bool_ and rows.shape == (count,):
            return np.flatnonzero(rows)
        if rows.ndim > 1 or (rows.dtype.kind not in "iu" and rows.size):
            raise InputError(
                f"rows must be a slice, whole numbers or {count} booleans, not {quoted(indexes)}"
            )
        if rows.size and not -count <= (low := int(rows.min())) <= int(rows.max()) < count:
            raise _NoSuchRowError(
                f"there is no row {low if low < -count else rows.max()} among {count:,}"
            )
        listed = rows.astype(np.int64).reshape(-1)
        listed[listed < 0] += count
        return listed

    @overload
    def __getitem__(self, indexes: int | np.integer[Any]) -> Position: ...
    @overload
    def __getitem__(self, indexes: slice | list[int] | Array) -> Self: ...
    def __getitem__(self, indexes: object) -> Position | Self:
        games = self.games.copied(self._listed(indexes))
        is_one = isinstance(indexes, int | np.integer)
        return Position(games.states, self.rules) if is_one else self.of_games(self.rules, games)

    def __setitem__(self, indexes: object, other: "Position | PositionBatch") -> None:
        places, given = self._listed(indexes), _as_batch(self[:] if other is self else other)
        self._require_rules(given.rules)
        if len(given) not in (1, len(places)):
            raise InputError(f"{len(given):,} positions cannot overwrite {len(places):,} rows")
        source, histories = given.games, self.games.histories
        if source.longest > histories.shape[1]:
            # With room to spare, so that a large pool is seldom copied.
            wider = np.empty((len(self), 2 * source.longest), np.int64)
            wider[:, : histories.shape[1]] = histories
            self.games = self.games._replace(histories=wider)
        self.games.put(places, source, np.arange(len(places)) % max(len(given), 1))

    def _played(self, actions: object) -> tuple[Games, Array]:
        source, given = self.games, as_array("actions", actions)
        if given.shape != (len(self),) or (given.dtype.kind not in "iu" and len(self)):
            raise InputError(f"actions must be {len(self)} whole numbers, not {quoted(actions)}")
        after, turned, row = source.played(given.astype(np.int64), source.longest + 1)
        if row < 0:
            return after, turned
        if not 0 <= (action := int(given[row])) < ACTIONS:
            raise InputError(f"action {action} in row {row} is outside 0 to {GIVE_UP}")
        if action == GIVE_UP:
            raise IllegalMoveError(f"row {row} has moves left, so it cannot take action {GIVE_UP}")
        reason = why_illegal(self.rules, layout_of(source.states[row]), action)
        raise IllegalMoveError(f"{MOVE_NAMES[action]} is not legal in row {row}: {reason}")

    def play(self, actions: Array) -> Array:
        """Make one legal move in each row. A row whose mask has only action 416 may take that.

        Returns:
            A bool for each row: whether a card turned.

        Raises:
            IllegalMoveError: The rules do not allow one of the moves. No row has changed.
        """
        self.games, turned = self._played(actions)
        return turned

    def observations(self) -> Array:
        """As an environment gives them: uint8 of shape (rows, 163)."""
        return observed(self.games, masks=False)[0]

    def action_masks(self) -> Array:
        """As an environment gives them, with repeats masked: booleans of shape (rows, 417)."""
        return observed(self.games, observations=False)[1]

    @property
    def won(self) -> Array:
        """A bool for each row: whether every card is on a foundation."""
        return np.asarray(self.games.states["home"] == DECK)

    @property
    def keys(self) -> Array:
        """Each row's `Position.key`, as int64. They depend on where the face-down cards lie."""
        return self.games.states["key"].copy()

    def resample(self, seed: int | Array | None = None) -> Self:
        """A new batch that looks the same, with each row's unseen cards dealt again.

        Args:
            seed: Fixes the shuffles. It may also be one number for each row.
        """
        return self.of_games(self.rules, self.games.resampled(streams_of(seed, len(self))))

    def outcomes(self, actions: Array) -> tuple[Self, Array]:
        """All that each row's move could lead to, as a player sees it. This batch does not change.

        Returns:
            `(children, rows)`. A move that turns an unseen card has a child for each card that it
            could be, all equally likely and in the cards' order. Any other move has one child.
            `rows` has the row that each child came from.
        """
        after, turned = self._played(actions)
        unseen = self.games.notes["unseen"] * turned
        marks = unseen.astype("<i8").view(np.uint8).reshape(-1, 8)
        possible = np.unpackbits(marks, axis=1, count=CARDS + 1, bitorder="little")
        possible[:, CARDS] = unseen == 0  # This stands for no card.
        rows, cards = map(np.ascontiguousarray, possible.nonzero())
        children, drawn = after.copied(rows), np.flatnonzero(cards < CARDS)
        states, parents = np.empty(len(drawn), STATE), rows[drawn]
        turn_instead(len(drawn), after.states, parents, unseen[parents], cards[drawn], states)
        children.put(drawn, Games.of(self.rules, states), np.arange(len(drawn)))
        return self.of_games(self.rules, children), rows

    def _verdicts(self, max_states: int) -> Array:
        return solve_states(self.games.states, max_states, with_moves=False).verdicts

    def solve(self, max_states: int = DEFAULT_MAX_STATES) -> Array:
        """`"won"`, `"lost"` or `"unknown"` for each row, with every card known and no history.

        Args:
            max_states: The solver's limit for each row.
        """
        return np.array(VERDICTS)[self._verdicts(max_states)]

    def winning_moves(self, max_states: int = DEFAULT_MAX_STATES) -> Array:
        """Which of the masks' moves keep the deal winnable, with every card known.

        Args:
            max_states: The solver's limit for each move.

        Returns:
            Int8 of shape (rows, 417): 1 where the deal can still be won after that move, -1 where
            the solver is undecided, and else 0.
        """
        labels, masks = np.zeros((len(self), ACTIONS), np.int8), self.action_masks()
        masks[self._verdicts(max_states) == Verdict.LOST] = masks[:, GIVE_UP] = False
        rows, actions = masks.nonzero()
        children = self[rows]
        children.play(actions)
        labels[rows, actions] = _LABELS[children._verdicts(max_states)]
        return labels


class _NoSuchRowError(InputError, IndexError):
    pass


def _as_batch(source: object) -> PositionBatch:
    if isinstance(source, Position):
        return PositionBatch.of_games(source.rules, Games.of(source.rules, source.known_state()))
    if not isinstance(source, PositionBatch):
        raise InputError(
            f"a batch is made of Positions, not {quoted(source)}; for deals, use PositionBatch.deal"
        )
    return source


def _unpickled(
    options: dict[str, Any], states: Array, histories: Array, lengths: Array
) -> PositionBatch:
    rules = rules_of(**options)
    games = Games.empty(len(states), rules.max_moves, histories.shape[1])
    games.states[:], games.histories[:], games.notes["remembered"] = states, histories, lengths
    games.states["rules"] = rules.code
    games.review(rules)
    return PositionBatch.of_games(rules, games)
