"""Reading a file of rows that nobody vouches for: what it claims, and what of that is false."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from yukon_agents.evaluation.play import ILLEGAL, Played, replayed_ends
from yukon_agents.players.recorded import ENDINGS, PLAYING, SOLVER, Game, game_of
from yukon_agents.storage.results import Row, RowSettings, checked_row, opening_of, rules_of_row
from yukon_env.deal_lists import deal_list, span_in
from yukon_env.engine import End, Rules, layout_states
from yukon_env.errors import InputError
from yukon_env.position import Position
from yukon_env.text import Span, json_rows, read_lines

_ROWS_AT_ONCE = 512
FORFEITED = Game.of("abandoned")
HELPED = "that had help"


def rows_until_damage(path: Path, problems: list[str]) -> Iterator[tuple[str, Any]]:
    """A file that holds no row at all is refused."""
    rows = json_rows(read_lines(path), path)
    if (first := next(rows, None)) is None:
        raise InputError(f"{path} has no row")
    try:
        yield from itertools.chain([first], rows)
    except InputError as error:
        problems.append(f"{error}. The rest of the file is not read.")


class Claims:
    """A file's games under one set of rules. A game that fails a check is kept as `FORFEITED`."""

    def __init__(self, path: Path, rules: Rules) -> None:
        self.deals: dict[str, Span | None] = {}  # by opening; None if no name gives its cards
        self.games: dict[str, dict[str, Game]] = defaultdict(dict)  # by player, then by opening
        self.verdicts: dict[str, set[str]] = defaultdict(set)  # by opening
        self.settings: dict[str, RowSettings] = {}  # by player, from its row with the most deals
        self.winnable_only: set[str] = set()
        self.is_a_persons = True
        self.left_out = Counter[str]()
        self.faults: dict[str, list[str]] = defaultdict(list)  # where each kind of fault stands
        self.problems: list[str] = []
        self._rules = rules
        rows = self._counted(rows_until_damage(path, self.problems))
        while some := list(itertools.islice(rows, _ROWS_AT_ONCE)):
            self._replay(some)

    def _opening(self, where: str, row: Row) -> tuple[Position, bool]:
        """The deal's true cards, and whether the row has them."""
        span, stated = span_in(row), opening_of(row)
        if span is None or span.is_given:
            stated.known_state()
            self.deals.setdefault(stated.to_text(), None)
            return stated, True
        [layout] = deal_list([span]).layouts(self._rules)
        opening = Position.from_layout(self._rules, layout)
        self.deals.setdefault(opening.to_text(), span)
        if opening != stated:
            self.faults["The cards are not those of the deal that is named"].append(where)
        return opening, opening == stated

    def _counted(
        self, rows: Iterator[tuple[str, Any]]
    ) -> Iterator[tuple[str, Row, Position, Game]]:
        for where, fields in rows:
            try:
                row = checked_row(where, fields)
                if (rules := rules_of_row(row)) != self._rules:
                    self.left_out[f"of {rules} (name those rules to check them)"] += 1
                    continue
                if "helped" in row and (row.get("end") == PLAYING or row["helped"]):
                    self.left_out[HELPED if row["helped"] else "still in progress"] += 1
                    continue
                game, (opening, is_true) = game_of(where, row), self._opening(where, row)
            except InputError as error:
                self.faults[f"A row cannot be used ({str(error).replace(where, 'it')})"].append(
                    where
                )
                continue
            agent, settings = row.get("agent", SOLVER), row.get("settings", {})
            self.is_a_persons &= "helped" in row
            if settings.get("count", 0) >= self.settings.get(agent, {}).get("count", 0):
                self.settings[agent] = settings
            # Files of the first releases do not say so, but leave their lost deals unplayed.
            is_skipped = not settings and game.end == "unwinnable" and agent != SOLVER
            if row.get("winnable_only") or settings.get("winnable_only") or is_skipped:
                self.winnable_only.add(agent)
            if (text := opening.to_text()) in self.games[agent]:
                self.faults["A deal is repeated for one player"].append(where)
                continue
            self.games[agent][text] = FORFEITED
            if is_true:
                self.verdicts[text].add(row.get("verdict", "unknown"))
                yield where, row, opening, game

    def _replay(self, some: list[tuple[str, Row, Position, Game]]) -> None:
        starts = layout_states(self._rules, [opening.layout() for _, _, opening, _ in some])
        reached = replayed_ends(self._rules, starts, Played.of([game for *_, game in some]).lines)
        for (where, row, opening, game), end in zip(some, reached.tolist(), strict=True):
            claimed = ENDINGS.index(game.end)
            is_won = end == End.WON
            if end == ILLEGAL:
                self.faults["A move is not legal"].append(where)
            elif not is_won == (claimed == End.WON) == row.get("won", is_won):
                self.faults["The moves, `won` and `end` do not agree on the win"].append(where)
            elif claimed in (End.STUCK, End.REPETITION) and not end and "helped" not in row:
                self.faults["A game is said to have run out of moves, but has not"].append(where)
            else:
                self.games[row.get("agent", SOLVER)][opening.to_text()] = game._replace(
                    replies=None
                )
