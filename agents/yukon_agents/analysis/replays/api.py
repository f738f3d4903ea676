"""`replay`: which game to show, and the result."""

import functools
import html
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from yukon_agents.analysis.replays.analysis import AnalysedGame, analyse
from yukon_agents.analysis.replays.review import ReviewedMove
from yukon_agents.analysis.replays.writing import as_gif, as_page
from yukon_agents.evaluation.choosing import chosen_rules, deals_for, find_players, membership
from yukon_agents.evaluation.job import Job
from yukon_agents.evaluation.runner import rows_of
from yukon_agents.players.loading import SOLVER, Normalizer, PlayerFinder, PlayerSource
from yukon_agents.players.recorded import PLAYING
from yukon_agents.storage.files import PathLike, as_path, replace_file, require_output
from yukon_agents.storage.results import Row, opening_of, read_rows, rules_of_row
from yukon_agents.support.console import printable
from yukon_agents.support.isolation import own_random_state
from yukon_agents.support.limits import SOLVE_STATES
from yukon_env.deal_lists import DealSource, deal_list, span_in
from yukon_env.engine import HouseRules
from yukon_env.errors import InputError, warn
from yukon_env.solver import checked_limit
from yukon_env.text import span_of

if TYPE_CHECKING:
    import pandas as pd

_SUFFIXES = (".html", ".gif")


class Replay:
    """One game, with the solver's verdicts and the planner's review. A notebook shows its page.

    Attributes:
        deal: The deal's name.
        moves: The moves, such as `["AH>6", ...]`.
        end: How the game ended.
        losing_move: The number, from 1, of the move that threw a winnable deal away, if known.
        keeping_move: A move that would have kept the deal winnable.
        summary: All this in a sentence or two.
    """

    def __init__(self, game: AnalysedGame) -> None:
        self._game = game
        self.deal, self.moves, self.end, self.summary = (
            game.deal,
            game.moves,
            game.end,
            game.summary,
        )
        self.losing_move, self.keeping_move = game.losing_move, game.keeping_move

    def save(self, path: PathLike) -> None:
        """Write a `.html` page that needs no network, or a `.gif`."""
        path = require_output(path, *_SUFFIXES)
        replace_file(path, (as_gif if path.suffix.lower() == ".gif" else as_page)(self._game))

    def to_dict(self) -> dict[str, Any]:
        """What `yukon replay --json` prints, besides the file's name."""
        return self._game.findings()

    def to_frame(self) -> "pd.DataFrame":
        """A row for each move: the `move`, the solver's `verdict` after it, and its review."""
        import pandas as pd

        numbers = range(1, len(self.moves) + 1)
        verdicts = list(map(self._game.verdict, numbers))
        frame = pd.DataFrame(self._game.review, numbers, list(ReviewedMove._fields))
        frame.insert(1, "verdict", verdicts)
        return frame

    def __repr__(self) -> str:
        return "\n".join(
            map(printable, (self._game.title, self.summary, self._game.review_summary))
        )

    def _repr_html_(self) -> str:
        page = html.escape(as_page(self._game).decode())
        return (
            f'<iframe sandbox="allow-scripts" width="100%" height="900" srcdoc="{page}"></iframe>'
        )


def _most_telling(rows: Iterable[Row]) -> Row | None:
    """The first game that was lost though it could be won, or else the first."""
    first = None
    for row in rows:
        if row.get("verdict") == "won" and row.get("won") is False:
            return row
        first = first or row
    return first


def _saved_game(path: Path, deals: DealSource | None, wanted: dict[str, object]) -> Row:
    """`wanted` gives values that the row must have, where they are not None."""
    wanted = {key: value for key, value in wanted.items() if value is not None}
    # Only the file knows what its own name for a position, such as `file:4`, stands for.
    own_name = (span := span_of(deals) if isinstance(deals, str) else None) and span.is_given
    listed = None if deals is None or own_name else deal_list(deals)
    holds = functools.cache(lambda rules: listed and membership(listed, rules))

    def is_wanted(row: Row) -> bool:
        if among := holds(rules_of_row(row)):
            return among(span_in(row), opening_of(row).to_text())
        return deals is None or row["deal"] == deals

    def matching() -> Iterator[Row]:
        for _, row in read_rows(path):
            fields = {"agent": row.get("agent", SOLVER), **rules_of_row(row).options()}
            same = (str(fields[key]).lower() == str(text).lower() for key, text in wanted.items())
            if row.get("end") == PLAYING:  # A replay would show its face-down cards.
                continue
            if all(same) and is_wanted(row):
                yield row

    row = _most_telling(matching())
    if row is None:
        asked = ", ".join(
            f"{k} {v}" for k, v in {"deals": deals, **wanted}.items() if v is not None
        )
        raise InputError(f"{path} has no row{' for ' + asked if asked else ''}")
    return row


def replay(
    agent: "PlayerSource | None" = None,
    *,
    game: str | None = None,
    mode: str | None = None,
    deals: DealSource | None = None,
    count: int | None = None,
    file: PathLike | None = None,
    saved: PathLike | None = None,
    to: PathLike | None = None,
    seed: int = 0,
    effort: int | None = None,
    max_states: int = SOLVE_STATES,
    allow_pickle: bool = False,
    allow_import: bool = False,
    normalizer: Normalizer = None,
    **house_rules: Unpack[HouseRules],
) -> Replay:
    """Play or load one game, and find the move that lost it.

    Of several games it takes the first that was lost though it could be won. The arguments that
    are not listed here are those of `evaluate`.

    Args:
        agent: Any one player. By default, `planner`.
        game: By default, that of the `Position`s in `deals`, or else `russian`.
        saved: A file of rows from `evaluate` or `solve`, to take the game from. `agent`, `deals`
            and the rules then choose among its rows.
        to: A `.html` or `.gif` file to write.
    """
    rules, deals = chosen_rules(agent, deals, count, game, mode, **house_rules)
    checked_limit(max_states)
    if to is not None:
        require_output(to, *_SUFFIXES)
    if saved is not None:
        if file is not None or count is not None:
            raise InputError("with --from, choose the row by --deals and --agent")
        if seed or effort:
            warn("seed and effort have no effect on a game that was saved")
        wanted = {"game": game, "mode": mode, "agent": agent, **house_rules}
        row: Row | None = _saved_game(as_path("saved", saved), deals, wanted)
    else:
        finder = PlayerFinder(rules, effort, allow_pickle, allow_import, normalizer)
        players, _ = find_players(["planner" if agent is None else agent], finder)
        rows = rows_of(
            Job(rules, max_states, players, seed), deals_for(players, rules, deals, file, count)
        )
        with own_random_state():
            row = next(rows) if players[0].is_solver else _most_telling(rows)
    assert row is not None
    result = Replay(analyse(row, max_states))
    if to is not None:
        result.save(to)
    return result
