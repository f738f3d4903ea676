"""Games that were already played, by a person in `yukon play` or in `evaluate`, as players."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from yukon_agents.storage.results import Row, opening_of, read_rows, rules_of_row
from yukon_agents.support.console import say
from yukon_env.deal_lists import span_in
from yukon_env.engine import DEAL_SETS, ENDS, Rules
from yukon_env.episodes import STEP_LIMIT
from yukon_env.errors import InputError
from yukon_env.position import Position
from yukon_env.text import Span, parse_move

PLAYING, SOLVER = "playing", "solver"
# How a deal can turn out for a player: as a game ends, or else unplayed or given up.
ENDINGS = (*ENDS, "unwinnable", "undecided", "resigned", "abandoned", "illegal")
UNPLAYED = ("unwinnable", "undecided")
# What `yukon play` deals: too many to guess from the cards that show, and below the held-out sets.
FRESH_DEALS = range(2**32, DEAL_SETS["validation"].start)


class Game(NamedTuple):
    end: str
    actions: "array[int]"
    counters: dict[str, float] | None = None
    replies: list[list[str]] | None = None  # for each position, one for each time it was asked

    @classmethod
    def of(cls, end: str, actions: Iterable[int] = ()) -> "Game":
        return cls(end, array("h", actions))


class Recording(NamedTuple):
    games: dict[
        str, tuple[Span | None, Game]
    ]  # each after its deal, by the opening position's text
    agent: str
    unfair: str = ""  # why its games are not a fair sample of all deals, if so


def game_of(where: str, row: Row) -> Game:
    """A row of `solve` is a game of the solver's."""
    end = row.get("end") or {"won": "won", "lost": "unwinnable"}.get(
        row.get("verdict", ""), "undecided"
    )
    if end not in ENDINGS[1:] or len(row["moves"]) > STEP_LIMIT:
        raise InputError(f"{where} is not a game that was played")
    try:
        game = Game.of(end, map(parse_move, row["moves"]))
    except InputError as error:
        raise InputError(f"{where} is damaged: {error}") from None
    return game._replace(counters=row.get("counters"), replies=row.get("replies"))


def replayed(where: str, row: Row) -> Position:
    """The position that a row's moves lead to."""
    try:
        position = opening_of(row)
        for move in row["moves"]:
            position.play(move)
    except InputError as error:
        raise InputError(f"{where} is damaged: {error}") from None
    if row.get("end") not in (*ENDINGS[1:], PLAYING) or len(row["moves"]) > STEP_LIMIT:
        raise InputError(f"{where} is not a game that was played")
    if not position.is_won == row.get("won") == (row["end"] == "won"):
        raise InputError(f"{where} is damaged: its moves, `won` and `end` do not agree")
    return position


def rules_in_file(path: Path) -> list[Rules]:
    """Those of its games, with the most common first."""
    counts = Counter(rules_of_row(row) for _, row in read_rows(path))
    return [rules for rules, _ in counts.most_common()]


def why_unfair(row: Row) -> str:
    """Why a file with this row is no fair sample of its player's games, if so."""
    if row.get("helped"):
        return "some games had help"
    is_skipped = row.get("end") in UNPLAYED and row.get("agent") != SOLVER
    return "only winnable deals were played" if row.get("winnable_only") or is_skipped else ""


def read_recordings(path: Path, rules: Rules, include_helped: bool) -> list[Recording]:
    """One for each player of the file."""
    players: dict[str, dict[str, tuple[Span | None, Game]]] = defaultdict(dict)
    left_out, only_winnable, unfair = Counter[str](), 0, ""
    for where, row in read_rows(path):
        if rules_of_row(row) != rules:
            left_out[f"of {rules_of_row(row)}"] += 1
            continue
        if row.get("end") == PLAYING:
            left_out["still in progress"] += 1
            continue
        unfair = unfair or why_unfair(row)
        if row.get("helped") and not include_helped:
            left_out["that had help (--include-helped counts them)"] += 1
            continue
        replayed(where, row)
        games, opening = players[row.get("agent", "")], opening_of(row).to_text()
        if opening in games:
            raise InputError(
                f"{where} plays deal {row['deal']} again, but a player plays each once"
            )
        games[opening] = span_in(row), game_of(where, row)
        only_winnable += row.get("winnable_only", False)
    others = "; ".join(f"{count:,} {reason}" for reason, count in left_out.items())
    if not players:
        raise InputError(f"{path} has no game of {rules} to count{others and ', only ' + others}")
    if others:
        say(f"Games of {path} that are left out: {others}.")
    if only_winnable:
        say(f"{only_winnable:,} games of {path} were dealt because they could be won.")
    return [Recording(games, agent, unfair) for agent, games in players.items()]
