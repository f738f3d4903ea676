"""What `evaluate` and `solve` return."""

import copy
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from yukon_agents.evaluation.job import Job, Outcomes
from yukon_agents.evaluation.summary import (
    Methods,
    adjusted_results,
    evaluation_summary,
    solve_summary,
)
from yukon_agents.evaluation.tables import (
    Page,
    ceiling_sentence,
    evaluation_page,
    page_html,
    page_text,
)
from yukon_agents.players.recorded import ENDINGS
from yukon_agents.storage.summaries import SolveSummary, Summary
from yukon_env.compiled import Array
from yukon_env.deal_lists import Deals
from yukon_env.engine import End
from yukon_env.solver import VERDICTS
from yukon_env.text import DealName

if TYPE_CHECKING:
    import pandas as pd


class Displayed(ABC):
    """A result that prints as text, and that a notebook shows as HTML."""

    @abstractmethod
    def page(self) -> Page: ...

    def __repr__(self) -> str:
        return page_text(self.page())

    def _repr_html_(self) -> str:
        return page_html(self.page())


class DealResults(Displayed):
    def __init__(self, job: Job, deals: Deals, outcomes: Outcomes) -> None:
        self._rules, self._names, self._outcomes = job.rules, deals, outcomes

    @property
    def deals(self) -> list[DealName]:
        """The name of each deal, in order: its number, or text such as `"pysol:1"`."""
        return list(self._names)

    @property
    def verdicts(self) -> Array:
        """The solver's verdict on each deal: `won`, `lost` or `unknown`."""
        verdicts: Array = np.array(VERDICTS)[self._outcomes.verdicts]
        return verdicts

    @property
    def states(self) -> Array:
        """How many positions the solver entered for each deal."""
        return self._outcomes.states.astype(np.int64)

    def _frame(self, **columns: object) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({"deal": self.deals, **columns, "verdict": self.verdicts})


class Verdicts(DealResults):
    """Which of some deals can be won. `solve` returns it."""

    def __init__(self, job: Job, deals: Deals, outcomes: Outcomes) -> None:
        super().__init__(job, deals, outcomes)
        self._summary = solve_summary(job, outcomes)

    def to_dict(self) -> SolveSummary:
        """What `yukon solve --json` prints."""
        return copy.deepcopy(self._summary)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each deal: `deal`, `states` and `verdict`."""
        return self._frame(states=self.states)

    def page(self) -> Page:
        return [f"{self._rules}. {ceiling_sentence(self._summary)}"]


class Report(DealResults):
    """How some players did on the same deals. `evaluate` returns it.

    Print it, or leave it last in a notebook's cell, for the table of `yukon evaluate`.

    Attributes:
        won: For each player, a bool for each deal, in order. For a method with several seeds the
            shape is (seeds, deals), here and below.
        moves: For each player, how many moves it made in each deal.
        adjusted: With `luck=True`, each player's results with the luck taken out: a float for each
            deal. A player whose luck cannot be taken out has no entry.
    """

    def __init__(self, job: Job, methods: Methods, deals: Deals, outcomes: Outcomes) -> None:
        super().__init__(job, deals, outcomes)
        self._methods = methods
        adjusted = adjusted_results(job, methods, outcomes)
        self._summary = evaluation_summary(job, methods, deals, outcomes, adjusted)
        self.won = self._by_player(outcomes.ends == End.WON)
        self.moves = self._by_player(outcomes.lengths.astype(np.int64))
        self.adjusted = {k: v if len(v) > 1 else v[0] for k, v in adjusted.items()}

    def _by_player(self, rows: Array) -> dict[str, Array]:
        return {k: rows[v if len(v) > 1 else v[0]] for k, v in self._methods.items()}

    @property
    def ends(self) -> dict[str, Array]:
        """For each player, how each game ended, such as `won`, `stuck` or `resigned`."""
        return self._by_player(np.array(ENDINGS)[self._outcomes.ends])

    def to_dict(self) -> Summary:
        """What `yukon evaluate --json` prints."""
        return copy.deepcopy(self._summary)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each game: `deal`, `agent`, `seed`, `won`, `end`, `moves` and `verdict`.

        `seed` is the player's place in its method's list, from 0.
        """
        import pandas as pd

        ends, lengths = np.array(ENDINGS)[self._outcomes.ends], self._outcomes.lengths.astype(int)
        frames = [
            self._frame(agent=name, seed=seed, won=ends[n] == "won", end=ends[n], moves=lengths[n])
            for name, members in self._methods.items()
            for seed, n in enumerate(members)
        ]
        return pd.concat(frames, ignore_index=True)

    def page(self) -> Page:
        return evaluation_page(self._summary)
