"""Scoring a checkpoint on `validation` deals, or on the user's own, to choose the best one."""

from typing import TypedDict

from yukon_agents.evaluation.play import play_deals
from yukon_agents.evaluation.statistics import wilson
from yukon_agents.players.loading import trained_player
from yukon_agents.storage.checkpoint import Checkpoint
from yukon_agents.storage.parts import UserCode
from yukon_agents.storage.settings import Settings
from yukon_agents.support.limits import USUAL_DEALS
from yukon_agents.support.threads import Team, even_slices
from yukon_agents.support.user_code import is_import_name
from yukon_env.compiled import Array
from yukon_env.deal_lists import DealList, deal_list
from yukon_env.envs import End
from yukon_env.solver import Verdict, solve_states

_SCREENING_STATES = 300
_BATCH = 512


class Score(TypedDict):
    deals: int
    wins: int
    win_rate: float
    interval: list[float]


class Validation:
    def __init__(self, settings: Settings, user_code: UserCode, deals: DealList | None) -> None:
        self._settings, self._user_code = settings, user_code
        # The user's own policy may not be safe to run in two threads.
        self._team = Team(1 if is_import_name(settings.network) else settings.threads)
        deals = deals or deal_list(
            "validation", int(settings.validation_deals or USUAL_DEALS[settings.game])
        )
        self._deals, starts = len(deals), deals.chunk(0, len(deals)).states(settings.rules)
        # Leaving out deals that are proved lost changes no count of wins.
        verdicts = solve_states(starts, _SCREENING_STATES, with_moves=False).verdicts
        self._starts = starts[verdicts != Verdict.LOST]

    def _wins(self, checkpoint: Checkpoint, starts: Array) -> int:
        rules, wins = self._settings.rules, 0
        player = trained_player(
            checkpoint, rules, vars(self._settings).get("effort"), self._user_code
        )
        for first in range(0, len(starts), _BATCH):
            played = play_deals(player, rules, starts[first : first + _BATCH])
            wins += int((played.ends == End.WON).sum())
        return wins

    def score(self, checkpoint: Checkpoint, most: int | None = None) -> Score:
        """With `most`, only that many deals are played."""
        starts, deals = self._starts[:most], self._deals
        parts = even_slices(len(starts), self._team.size)
        wins = sum(self._team.map(lambda part: self._wins(checkpoint, starts[part]), parts))
        return Score(deals=deals, wins=wins, win_rate=wins / deals, interval=wilson(wins, deals))
