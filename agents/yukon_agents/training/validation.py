"""Scoring a checkpoint on `validation` deals, or on the user's own, to choose the best one."""

from typing import NotRequired, TypedDict

import numpy as np

from yukon_agents.evaluation.choosing import why_no_luck
from yukon_agents.evaluation.luck import LuckPlan, luck_of
from yukon_agents.evaluation.play import play_deals
from yukon_agents.evaluation.statistics import wilson, without_luck
from yukon_agents.players.loading import trained_player
from yukon_agents.storage.checkpoint import Checkpoint
from yukon_agents.storage.parts import UserCode
from yukon_agents.storage.settings import Settings
from yukon_agents.support.limits import MOSTLY_LOST, USUAL_DEALS
from yukon_agents.support.threads import Team, even_slices
from yukon_agents.support.user_code import is_import_name
from yukon_env.compiled import Array
from yukon_env.deal_lists import Deals, deal_list
from yukon_env.engine import End
from yukon_env.solver import Verdict, solve_states

_SCREENING_STATES = 300
_BATCH = 512


class Score(TypedDict):
    deals: int
    wins: int
    win_rate: float
    interval: list[float]
    adjusted_win_rate: NotRequired[float]


class Validation:
    def __init__(self, settings: Settings, user_code: UserCode, deals: Deals | None) -> None:
        self._settings, self._user_code = settings, user_code
        # The user's own policy may not be safe to run in two threads.
        self._team = Team(1 if is_import_name(settings.network) else settings.threads)
        deals = deals or deal_list(
            "validation", int(settings.validation_deals or USUAL_DEALS[settings.game])
        )
        self._deals, starts = len(deals), deals.states(settings.rules)
        # Measuring luck takes longer than a policy's game, and needs the lost deals played too.
        is_dear = settings.algorithm == "planner" and settings.game not in MOSTLY_LOST
        self._with_luck = is_dear and not why_no_luck(settings.rules, deals, False, False)
        # Leaving out deals that are proved lost changes no count of wins.
        verdicts = solve_states(starts, _SCREENING_STATES, with_moves=False).verdicts
        self._starts = starts[self._with_luck | (verdicts != Verdict.LOST)]

    def _games(self, checkpoint: Checkpoint, starts: Array) -> Array:
        """Whether each is won, and its luck, with shape (2, games)."""
        rules, games = self._settings.rules, np.zeros((2, len(starts)))
        player = trained_player(
            checkpoint, rules, vars(self._settings).get("effort"), self._user_code
        )
        for first in range(0, len(starts), _BATCH):
            some = slice(first, first + _BATCH)
            ends, lines = play_deals(player, rules, starts[some])
            games[0, some] = ends == End.WON
            if self._with_luck:
                games[1, some] = luck_of(rules, starts[some], [lines], [LuckPlan()])[0]
        return games

    def score(self, checkpoint: Checkpoint, most: int | None = None) -> Score:
        """With `most`, only that many deals are played."""
        starts, deals = self._starts[:most], self._deals
        parts = even_slices(len(starts), self._team.size)
        games = self._team.map(lambda part: self._games(checkpoint, starts[part]), parts)
        won, luck = np.hstack([np.empty((2, 0)), *games])
        wins = int(won.sum())
        score = Score(deals=deals, wins=wins, win_rate=wins / deals, interval=wilson(wins, deals))
        if self._with_luck:
            score["adjusted_win_rate"] = float(without_luck(won, luck).mean())
        return score
