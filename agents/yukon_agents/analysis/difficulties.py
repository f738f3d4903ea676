"""`difficulty`: how often a policy that samples its moves wins each deal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Unpack

from yukon_agents.evaluation.bulk import run_job
from yukon_agents.evaluation.choosing import chosen_deals
from yukon_agents.evaluation.job import Job, Outcomes
from yukon_agents.evaluation.report import DealResults
from yukon_agents.evaluation.summary import solve_summary
from yukon_agents.evaluation.tables import Page, Table, ceiling_sentence
from yukon_agents.evaluation.workers import Workers
from yukon_agents.networks import load_network
from yukon_agents.players.loading import built_in
from yukon_agents.players.ppo import PolicyPlayer
from yukon_agents.storage.files import PathLike, replace_file, require_output
from yukon_agents.storage.results import as_lines, naming, row_heading
from yukon_agents.support.limits import CEILING_STATES
from yukon_env.compiled import Array
from yukon_env.deal_lists import Deals, DealSource, rules_for
from yukon_env.engine import End, HouseRules
from yukon_env.errors import whole_number
from yukon_env.text import one_line

if TYPE_CHECKING:
    import pandas as pd


class Difficulty(DealResults):
    """How hard each of some deals is. `difficulty` returns it.

    Attributes:
        games: How many times each deal was played.
        wins: For each deal, how many of those games were won.
    """

    def __init__(self, job: Job, deals: Deals, outcomes: Outcomes) -> None:
        super().__init__(job, deals, outcomes)
        self._summary = solve_summary(job, outcomes)
        self.games = len(job.players)
        self.wins: Array = (outcomes.ends == End.WON).sum(axis=0)

    @property
    def win_rate(self) -> Array:
        """For each deal, the share of its games that were won."""
        return self.wins / self.games

    def _bands(self) -> dict[str, int]:
        rate, is_open = self.win_rate, self.verdicts != "lost"
        marks = {
            "cannot be won": ~is_open,
            "never won": is_open & (rate == 0),
            "won less than half the time": (rate > 0) & (rate < 0.5),
            "won at least half the time": (rate >= 0.5) & (rate < 1),
            "always won": rate == 1,
        }
        return {name: int(marked.sum()) for name, marked in marks.items()}

    def to_dict(self) -> dict[str, Any]:
        """What `yukon difficulty --json` prints: the solver's summary, `games` and `bands`."""
        return {**self._summary, "games": self.games, "bands": self._bands()}

    def to_frame(self) -> "pd.DataFrame":
        """A row for each deal: `deal`, `wins`, `games`, `win_rate` and `verdict`."""
        return self._frame(wins=self.wins, games=self.games, win_rate=self.win_rate)

    def page(self) -> Page:
        rows = [[name, f"{count:,}"] for name, count in self._bands().items()]
        table = Table([f"In {self.games} games each", "Deals"], rows)
        return [str(self._rules), "", table, "", ceiling_sentence(self._summary)]


def _lines(job: Job, deals: Deals, result: Difficulty) -> Iterator[bytes]:
    layouts = deals.layouts(job.rules)
    facts = zip(
        map(deals.at, range(len(deals))),
        layouts,
        result.verdicts.tolist(),
        result.wins.tolist(),
        strict=True,
    )
    for deal, layout, verdict, wins in facts:
        row = {**naming(deal), "position": one_line(layout), "verdict": verdict, "wins": wins}
        rate = {"games": result.games, "win_rate": wins / result.games}
        yield as_lines([{**row_heading(job.rules), **row, **rate}])


def difficulty(
    deals: DealSource | None = None,
    *,
    game: str | None = None,
    mode: str | None = None,
    count: int | None = None,
    file: PathLike | None = None,
    agent: PathLike = "ppo",
    games: int = 20,
    seed: int = 0,
    max_states: int = CEILING_STATES,
    allow_import: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    to: PathLike | None = None,
    **house_rules: Unpack[HouseRules],
) -> Difficulty:
    """Play each deal many times with a policy that samples its moves, beside the solver's verdict.

    The arguments that are not listed here are those of `evaluate`.

    Args:
        agent: The policy: `"ppo"`, a run or a checkpoint.
        games: How many times to play each deal. Deals proved lost are not played.
        to: A `.jsonl` file with a row for each deal. Any choice of its lines is a deal file.
    """
    rules, deals = rules_for(deals, count, game, mode, **house_rules)
    network = load_network(agent, allow_import=allow_import, **rules.options())
    samples = range(whole_number("games", games, 1, 1000))
    players = [built_in(str(sample), PolicyPlayer(network, sample)) for sample in samples]
    job = Job(rules, max_states, players, seed, winnable_only=True)
    listed = chosen_deals(deals, file, count).played_as(rules)
    path = None if to is None else require_output(to, ".jsonl")
    result = Difficulty(job, listed, run_job(job, listed, Workers(workers, cluster)))
    if path:
        replace_file(path, _lines(job, listed, result))
    return result
