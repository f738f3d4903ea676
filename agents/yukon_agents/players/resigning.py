"""When a fair player gives a game up."""

import functools

import numpy as np

from yukon_agents.networks.planner import PlannerNetwork
from yukon_agents.players.base import Player
from yukon_agents.players.planner import PlannerPlayer
from yukon_agents.players.planning import values_of
from yukon_agents.storage.checkpoint import load_checkpoint, shipped_path
from yukon_agents.storage.parts import UserCode
from yukon_env.compiled import Array
from yukon_env.encodings import read_games
from yukon_env.engine import Rules, rules_of
from yukon_env.errors import InputError

# The first release with a planner for each rule, so that a stronger one changes nobody's results.
_RELEASES = {"kings": "0.2", "any": "0.3"}


@functools.cache
def reference_planner(game: str, empty_column: str = "kings") -> PlannerNetwork:
    checkpoint = load_checkpoint(
        shipped_path("planner", game, empty_column, _RELEASES[empty_column])
    )
    return PlannerNetwork(checkpoint, rules_of(game, empty_column=empty_column), UserCode())


def win_chances(
    rules: Rules, observations: Array, masks: Array, network: PlannerNetwork | None = None
) -> Array:
    """By a planner's network: by default the reference one."""
    guide = (network or reference_planner(rules.game)).guide()
    return values_of(read_games(rules, observations, masks).states, guide)


def resignations(
    player: Player, rules: Rules, below: float, observations: Array, masks: Array, games: Array
) -> Array:
    """Which rows to resign. The estimate is the player's `win_chances`, if it has that."""
    network = player.network if isinstance(player, PlannerPlayer) else None
    estimates = chances = win_chances(rules, observations, masks, network)
    if own := getattr(player, "win_chances", None):
        estimates = np.asarray(own(observations, masks.copy(), games.copy()))
    if estimates.shape != chances.shape or estimates.dtype.kind not in "iuf":
        raise InputError(f"win_chances must return numbers of shape {chances.shape}")
    resigned: Array = (chances == 0) | (estimates < below)
    return resigned
