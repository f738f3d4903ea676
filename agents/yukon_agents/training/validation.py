"""Scoring a checkpoint on `validation` deals, to choose the best one."""

from typing import Any

from yukon_agents.evaluation.deal_list import named_deals, usual_count
from yukon_agents.evaluation.play import play_deals
from yukon_agents.evaluation.statistics import wilson
from yukon_agents.players.loading import trained_player
from yukon_agents.storage.checkpoint import Checkpoint
from yukon_agents.storage.settings import Config
from yukon_env.envs.episode import WON
from yukon_env.solver.api import solve_states
from yukon_env.solver.search import LOST

_SCREENING_STATES = 300
_BATCH = 512


class Validation:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._deals = config.validation_deals or usual_count(config.game)
        chunk = named_deals("validation", self._deals).chunk(0, self._deals)
        starts = chunk.states(config.game, config.mode)
        # Leaving out deals that are proved lost changes no count of wins.
        verdicts = solve_states(starts, _SCREENING_STATES, with_moves=False).verdicts
        self._starts = starts[verdicts != LOST]

    def score(self, checkpoint: Checkpoint) -> dict[str, Any]:
        config, wins = self._config, 0
        player = trained_player(checkpoint, "the learner", config.effort)
        for first in range(0, len(self._starts), _BATCH):
            starts = self._starts[first : first + _BATCH]
            played = play_deals(player, config.game, config.mode, starts, range(len(starts)), 0)
            wins += int((played.ends == WON).sum())
        return {
            "deals": self._deals,
            "wins": wins,
            "win_rate": wins / self._deals,
            "interval": wilson(wins, self._deals),
        }
