"""Scoring a checkpoint on `validation` deals, to choose the best one."""

from typing import TypedDict

from yukon_agents.evaluation.play import play_deals
from yukon_agents.evaluation.statistics import wilson
from yukon_agents.players.loading import trained_player
from yukon_agents.storage.checkpoint import Checkpoint
from yukon_agents.storage.parts import UserCode
from yukon_agents.storage.settings import Config
from yukon_agents.support.limits import USUAL_DEALS
from yukon_env.deal_lists import deal_list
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
    def __init__(self, config: Config, user_code: UserCode) -> None:
        self._config, self._user_code = config, user_code
        self._deals = config.validation_deals or USUAL_DEALS[config.game]
        starts = deal_list("validation").chunk(0, self._deals).states(config.rules)
        # Leaving out deals that are proved lost changes no count of wins.
        verdicts = solve_states(starts, _SCREENING_STATES, with_moves=False).verdicts
        self._starts = starts[verdicts != Verdict.LOST]

    def score(self, checkpoint: Checkpoint, most: int | None = None) -> Score:
        """With `most`, only that many deals are played."""
        rules, starts, wins = self._config.rules, self._starts[:most], 0
        player = trained_player(checkpoint, rules, self._config.effort, self._user_code)
        for first in range(0, len(starts), _BATCH):
            played = play_deals(player, rules, starts[first : first + _BATCH])
            wins += int((played.ends == End.WON).sum())
        deals = self._deals
        return Score(deals=deals, wins=wins, win_rate=wins / deals, interval=wilson(wins, deals))
