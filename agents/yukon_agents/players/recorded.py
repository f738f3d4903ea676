"""A file of games that were already played, as by a person in `yukon play`, as a player."""

import hashlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from yukon_agents.storage.results import Row, opening_of, read_rows, rules_of_row
from yukon_agents.support.console import say
from yukon_env.engine import Rules
from yukon_env.envs import ENDS, STEP_LIMIT
from yukon_env.errors import InputError
from yukon_env.position import Position
from yukon_env.text import DealName, parse_move

PLAYING = "playing"
GIVEN_UP = ("resigned", "abandoned")


class RecordedGame(NamedTuple):
    deal: DealName
    end: str
    actions: list[int]


Recording = dict[str, RecordedGame]  # by the opening position's text


def replayed(where: str, row: Row) -> Position:
    """The position that a row's moves lead to."""
    try:
        position = opening_of(row)
        for move in row["moves"]:
            position.play(move)
    except InputError as error:
        raise InputError(f"{where} is damaged: {error}") from None
    if row.get("end") not in (*ENDS[1:], *GIVEN_UP, PLAYING) or len(row["moves"]) > STEP_LIMIT:
        raise InputError(f"{where} is not a game that was played")
    if not position.is_won == row.get("won") == (row["end"] == "won"):
        raise InputError(f"{where} is damaged: its moves, `won` and `end` do not agree")
    return position


def read_recording(path: Path, rules: Rules, include_helped: bool) -> Recording:
    games: Recording = {}
    left_out: Counter[str] = Counter()
    only_winnable = 0
    for where, row in read_rows(path):
        if rules_of_row(row) != rules:
            left_out[f"of {rules_of_row(row)}"] += 1
        elif row.get("end") == PLAYING:
            left_out["still in progress"] += 1
        elif row.get("helped") and not include_helped:
            left_out["that had help (--include-helped counts them)"] += 1
        else:
            replayed(where, row)
            if (opening := opening_of(row).to_text()) in games:
                raise InputError(
                    f"{where} plays deal {row['deal']} again, but a player plays each once"
                )
            games[opening] = RecordedGame(
                row["deal"], row["end"], list(map(parse_move, row["moves"]))
            )
            only_winnable += row.get("winnable_only", False)
    others = "; ".join(f"{count:,} {reason}" for reason, count in left_out.items())
    if not games:
        raise InputError(f"{path} has no game of {rules} to count{others and ', only ' + others}")
    if others:
        say(f"Games of {path} that are left out: {others}.")
    if only_winnable:
        say(f"{only_winnable:,} games of {path} were dealt because they could be won.")
    return games


def recording_digest(games: Recording) -> str:
    return hashlib.sha256(repr(games).encode()).hexdigest()
