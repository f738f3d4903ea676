"""A person's games. The file of rows is all the state there is, with the game in progress."""

import hashlib
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from yukon_agents.analysis.hints import leads_in_circles
from yukon_agents.players.recorded import FRESH_DEALS, PLAYING, replayed
from yukon_agents.playing.totals import plain_total
from yukon_agents.storage.files import replace_file
from yukon_agents.storage.results import Row, as_lines, naming, read_rows, row_heading, rules_of_row
from yukon_agents.support.limits import CEILING_STATES
from yukon_env.deal_lists import Deals, deal_list
from yukon_env.engine import Rules
from yukon_env.episodes import STEP_LIMIT
from yukon_env.errors import InputError
from yukon_env.position import Position
from yukon_env.solver import solve
from yukon_env.text import Span, parse_move

HUMAN = "human"
_DEAD_ENDS = ("stuck", "repetition")


class NotNowError(InputError):
    """A request is well formed, but does not fit the game as it stands."""


def card_and_pile(move: str) -> dict[str, int | str]:
    return {"card": parse_move(move) // 8, "pile": move[-1]}


def result_of(number: int, row: Row) -> dict[str, Any]:
    facts = {"end": row["end"], "moves": len(row["moves"]), "helped": row["helped"]}
    return {
        "number": number,
        "deal": str(row["deal"]),
        "verdict": row.get("verdict", "unknown"),
    } | facts


def _only_going_home(position: Position) -> list[str]:
    """The moves that win, if no card is face down and foundation moves alone will do."""
    rest, moves = position.copy(), []
    while not position.face_down and (home := [m for m in rest.legal_moves() if m[-1] == "F"]):
        rest.play(home[0])
        moves.append(home[0])
    return moves if rest.is_won else []


def _end_of(position: Position, moves: int) -> str:
    if position.is_won:
        return "won"
    if not position.legal_moves():
        return "stuck"
    if leads_in_circles(position):
        return "repetition"
    return "step_limit" if moves == STEP_LIMIT else PLAYING


class Session:
    """Every change is on disk before it counts. Callers take turns.

    A game that reaches a dead end is saved as lost at once. But until the player asks for its
    result, nothing more is shown, and the last move can still be undone.
    """

    def __init__(self, rules: Rules, deals: Deals | None, winnable_only: bool, path: Path) -> None:
        self.rules, self._deals, self._winnable_only, self._path = rules, deals, winnable_only, path
        self._rows: list[Row] = []
        self._own: list[int] = []  # which rows have these rules
        for where, row in read_rows(path) if path.exists() else ():
            if "helped" not in row or "end" not in row:
                raise InputError(f"{where} is not from `yukon play`; choose another file")
            if rules_of_row(row) == rules:
                self.position = replayed(where, row)
                self._own.append(len(self._rows))
            self._rows.append(row)
        self._lost: set[Span] = set()
        self._is_revealed, self._upcoming = True, self._next_game()
        if not self._own or (self._row["end"] != PLAYING and self._upcoming):
            self.deal()
        elif self._row["end"] == PLAYING:
            self.play()

    @property
    def _row(self) -> Row:
        return self._rows[self._own[-1]]

    @property
    def _is_over(self) -> bool:
        return self._row["end"] not in (PLAYING, *_DEAD_ENDS) or self._is_revealed

    @property
    def _list_done(self) -> str | None:
        kind = "winnable deal" if self._winnable_only else "deal"
        return None if self._upcoming else f"every {kind} of the list has been dealt"

    @property
    def version(self) -> str:
        """Changes with the game, and tells nothing that the player has not seen."""
        facts = (self.rules.options(), len(self._own), self._row["moves"], self._is_over)
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    def _candidates(self) -> Iterator[tuple[Span, Position]]:
        while True:
            deals = self._deals or deal_list(secrets.choice(FRESH_DEALS))
            for index, layout in enumerate(deals.layouts(self.rules)):
                yield deals.at(index), Position.from_layout(self.rules, layout)
            if self._deals:
                return

    def _next_game(self) -> tuple[Row, Position] | None:
        played = {self._rows[index]["position"] for index in self._own}
        for deal, position in self._candidates():
            if deal in self._lost or position.to_text() in played or position.is_won:
                continue
            verdict, states, _ = solve(position, CEILING_STATES)
            if self._winnable_only and verdict != "won":
                self._lost.add(deal)
                continue
            row: Any = {**row_heading(self.rules), **naming(deal), "position": position.to_text()}
            row |= {"verdict": verdict, "states": states, "agent": HUMAN, "won": False}
            row |= {"end": _end_of(position, 0), "moves": [], "helped": []}
            row |= {"winnable_only": self._winnable_only}
            return row, position
        return None

    def _store(self, rows: list[Row], position: Position, is_revealed: bool = False) -> None:
        replace_file(self._path, as_lines(rows))
        self._rows, self.position, self._is_revealed = rows, position, is_revealed

    def _changed(self, **fields: Any) -> list[Row]:
        rows = self._rows.copy()
        rows[self._own[-1]] = cast(Row, {**self._row, **fields})
        return rows

    def _with_help(self, kind: str | None) -> list[str]:
        return sorted({*self._row["helped"], *([kind] if kind else [])})

    def _given_up(self) -> list[Row]:
        is_playing = self._own and self._row["end"] == PLAYING
        return self._changed(end="abandoned") if is_playing else self._rows

    def require_playing(self) -> None:
        if self._row["end"] != PLAYING:
            raise NotNowError("this game has ended; take a new deal")

    def deal(self) -> None:
        """A game in progress is given up."""
        if not self._upcoming:
            raise NotNowError(f"{self._list_done}, so the list is done")
        row, position = self._upcoming
        self._store([*self._given_up(), row], position)
        self._own.append(len(self._rows) - 1)
        self._upcoming = self._next_game()

    def play(self, *moves: str, helped: str | None = None) -> None:
        self.require_playing()
        after, line = self.position.copy(), [*self._row["moves"], *moves][:STEP_LIMIT]
        for move in line[len(self._row["moves"]) :]:
            after.play(move)
        end = _end_of(after, len(line))
        rows = self._changed(moves=line, end=end, won=after.is_won, helped=self._with_help(helped))
        self._store(rows, after)

    def finish(self) -> None:
        if not (moves := _only_going_home(self.position)):
            raise NotNowError("the rest of this game is not only moves to the foundations")
        self.play(*moves)

    def undo(self) -> None:
        if self._is_over or not self._row["moves"]:
            raise NotNowError("there is no move to undo")
        before, moves = self.position.copy(), self._row["moves"][:-1]
        before.undo()
        self._store(self._changed(moves=moves, end=PLAYING, helped=self._with_help("undo")), before)

    def end(self) -> None:
        self._store(self._given_up(), self.position, is_revealed=True)

    def ended_games(self) -> list[Row]:
        """In order. Game 1 is the first."""
        return [self._rows[index] for index in self._own[: None if self._is_over else -1]]

    def ended_game(self, number: int) -> Row:
        if not 1 <= number <= len(ended := self.ended_games()):
            raise NotNowError(f"game {number} has not ended")
        return ended[number - 1]

    def alike(self) -> list[int]:
        """The ended games that were dealt as this one was, as winnable deals are won more often."""
        kind, ended = self._row.get("winnable_only", False), enumerate(self.ended_games(), start=1)
        return [number for number, row in ended if row.get("winnable_only", False) == kind]

    def _totals(self) -> dict[str, Any]:
        ended = self.ended_games()
        rows = [ended[number - 1] for number in self.alike()]
        won = [row["end"] == "won" for row in rows if not row["helped"]]
        return plain_total("You", won) | {"helped": len(rows) - len(won)}

    def view(self) -> dict[str, Any]:
        """All that the browser is told. Until the game ends, that is only what the player sees."""
        row, rules, layout = self._row, self.rules, self.position.layout()
        is_playing, done = row["end"] == PLAYING, self._list_done
        return {
            **(layout if rules.thoughtful else layout.hidden())._asdict(),
            "version": self.version,
            "title": str(rules).replace(", standard mode", "")
            + ", winnable deals" * bool(row.get("winnable_only")),
            "rules": rules.in_words(),
            "shows_face_down": rules.thoughtful,
            "moves": list(map(card_and_pile, self.position.legal_moves())) if is_playing else [],
            "moves_made": len(row["moves"]),
            "last_move": card_and_pile(row["moves"][-1]) if row["moves"] else None,
            "can_undo": not self._is_over and bool(row["moves"]),
            "can_finish": is_playing and bool(_only_going_home(self.position)),
            "dead_end": None if is_playing or self._is_over else row["end"],
            "list_done": done and f"The list is done: {done}.",
            "result": result_of(len(self._own), row) if self._is_over else None,
            "totals": self._totals(),
        }
