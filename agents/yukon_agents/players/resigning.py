"""When a fair player gives a game up."""

import functools

import numpy as np

from yukon_agents.networks import load_network
from yukon_agents.networks.planner import PlannerNetwork, ValueNet, win_chance
from yukon_agents.players.base import Player
from yukon_agents.players.planner import PlannerPlayer
from yukon_agents.players.planning import Workspaces, new_workspaces, solved_chance
from yukon_env.compiled import Array, bit_count, kernel
from yukon_env.encodings import read_views
from yukon_env.engine import Rules, face_down_cards
from yukon_env.errors import InputError


@kernel
def _estimate(states: Array, net: ValueNet, work: Workspaces, chances: Array) -> None:
    """A chance is 0 only where the game is lost wherever the face-down cards lie."""
    for game in range(len(states)):
        face_down = face_down_cards(states[game])
        if bit_count(face_down) <= 1:
            chances[game] = solved_chance(states[game], work)[0]
        else:
            chances[game] = win_chance(states[game], face_down, net, work.scratch)


@functools.cache
def _shipped(game: str) -> PlannerNetwork:
    network = load_network("planner", game)
    assert isinstance(network, PlannerNetwork)
    return network


def win_chances(
    rules: Rules, observations: Array, masks: Array, network: PlannerNetwork | None = None
) -> Array:
    """By a planner's network: by default the shipped one."""
    states, chances = read_views(rules, observations, masks).states, np.empty(len(observations))
    _estimate(states, (network or _shipped(rules.game)).compiled, new_workspaces(10), chances)
    return chances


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
