"""Where along a game it stopped being winnable."""

import bisect
import functools
from dataclasses import dataclass
from typing import Any

from yukon_agents.analysis.replays.review import ReviewedMove, review_moves, review_sentences
from yukon_agents.storage.results import Row, opening_of
from yukon_env.engine import FOUNDATION, Layout
from yukon_env.episodes import STEP_LIMIT
from yukon_env.errors import InputError, quoted
from yukon_env.position import Position
from yukon_env.solver import Solution, solve
from yukon_env.text import MOVE_NAMES, DealName, parse_move

_ENDINGS = {
    "repetition": "ended by repetition, with no new position left to move to,",
    "abandoned": "was given up",
    "resigned": "was resigned",
    "illegal": "was lost to an illegal move",
    "step_limit": f"reached the limit of {STEP_LIMIT:,} steps",
}


@dataclass(frozen=True)
class AnalysedGame:
    """Position `n` is the one after move `n`."""

    title: str
    deal: DealName
    shows_face_down: bool
    positions: list[Position]
    moves: list[str]
    end: str
    last_winnable: int  # -1 if no position is known to be winnable
    first_lost: int  # len(layouts) if none is known to be lost
    keeping_move: str | None  # a winning move from the last winnable position
    max_states: int
    replies: list[list[str]]  # a text player's, for each position

    @functools.cached_property
    def layouts(self) -> list[Layout]:
        return [position.layout() for position in self.positions]

    @functools.cached_property
    def review(self) -> list[ReviewedMove]:
        verdicts = list(map(self.verdict, range(len(self.positions))))
        return review_moves(self.positions, self.moves, verdicts, self.keeping_move)

    @property
    def review_summary(self) -> str:
        return review_sentences(self.review, self.losing_move)

    def verdict(self, index: int) -> str:
        if index <= self.last_winnable:
            return "won"
        return "lost" if index >= self.first_lost else "unknown"

    def moved_cards(self, index: int) -> list[int]:
        if index == 0:
            return []
        card, destination = divmod(parse_move(self.moves[index - 1]), 8)
        column = [card] if destination == FOUNDATION else self.layouts[index].columns[destination]
        return column[column.index(card) :]

    @property
    def losing_move(self) -> int | None:
        is_proved = 0 < self.first_lost == self.last_winnable + 1 < len(self.layouts)
        return self.first_lost if is_proved else None

    @property
    def summary(self) -> str:
        count, last = len(self.moves), self.last_winnable
        undecided = f"The solver is undecided, at {self.max_states:,} positions,"
        if self.end == "won":
            return f"Won in {count} moves."
        if self.first_lost == 0:
            return "This deal cannot be won, whatever is played."
        if self.losing_move:
            return (
                f"Move {self.losing_move}, {self.moves[last]}, threw a winnable deal away. "
                f"{self.keeping_move} would have kept it."
            )
        if last == count:
            ending = _ENDINGS.get(self.end, "stopped")
            return (
                f"The game {ending} while it could still be won, starting with {self.keeping_move}."
            )
        proved = self.first_lost <= count
        loss = f" The game is lost after move {self.first_lost}." if proved else ""
        if last < 0:
            return f"{undecided} on whether this deal can be won.{loss}"
        return (
            f"Before move {last + 1} the deal could be won, with {self.keeping_move}. "
            f"{undecided} about what follows.{loss}"
        )

    def findings(self) -> dict[str, Any]:
        names = ("deal", "end", "moves", "losing_move", "keeping_move", "summary", "review_summary")
        return {name: getattr(self, name) for name in names} | {
            "review": [move._asdict() for move in self.review],
            "chances": [*(move.chance for move in self.review), float(self.end == "won")],
        }


def _positions(row: Row) -> tuple[list[Position], list[str]]:
    if len(row["moves"]) > STEP_LIMIT:
        raise InputError(f"the game of deal {quoted(row['deal'])} has over {STEP_LIMIT:,} moves")
    positions = [opening_of(row)]
    for number, text in enumerate(row["moves"], start=1):
        positions.append(positions[-1].copy())
        try:
            positions[-1].play(text)
        except InputError as error:
            raise InputError(f"move {number} of deal {quoted(row['deal'])}: {error}") from error
    return positions, [MOVE_NAMES[parse_move(text)] for text in row["moves"]]


def analyse(row: Row, max_states: int) -> AnalysedGame:
    positions, moves = _positions(row)

    @functools.cache
    def solved(index: int) -> Solution:
        return solve(positions[index], max_states)

    # Whatever leads to a winnable position is winnable, and whatever follows a lost one is lost.
    indexes = range(len(positions))
    if solved(indexes[-1]).verdict == "won":
        last_winnable = indexes[-1]
    else:
        last_winnable = bisect.bisect(indexes, False, key=lambda n: solved(n).verdict != "won") - 1
    first_lost = bisect.bisect(
        indexes, False, last_winnable + 1, key=lambda n: solved(n).verdict == "lost"
    )
    player, rules = row.get("agent", "solver"), positions[0].rules
    game = rules if rules.house_rules() else rules.game.title()
    player += " (sees every card)" if player == "solver" else ""
    return AnalysedGame(
        title=f"{game}, deal {row['deal']}, played by {player}",
        deal=row["deal"],
        shows_face_down=row["mode"] == "thoughtful",
        positions=positions,
        moves=moves,
        end="won" if positions[-1].is_won else str(row.get("end", "")).replace("won", ""),
        last_winnable=last_winnable,
        first_lost=first_lost,
        keeping_move=next(iter(solved(last_winnable).moves), None) if last_winnable >= 0 else None,
        max_states=max_states,
        replies=row.get("replies", []),
    )
