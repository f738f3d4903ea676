"""The chance of winning a position, or a leaf whose card is yet to be seen."""

import numpy as np

from yukon_agents.networks.planner import Guide
from yukon_agents.players.planning.determinisation import WORTH
from yukon_agents.players.planning.exploring import explore, state_value
from yukon_agents.players.planning.tree import Tree
from yukon_env.compiled import Array, Vector, kernel
from yukon_env.engine import CARDS, STATE, State, face_down_cards, turn_instead
from yukon_env.solver import solve_states

ENDING_STATES = 1000
_DRAWS = 2
# The best leaf of a search tends to be one that the network overrates. So a searched value moves
# only this far from the network's value of the position towards that of the leaf.
_SEARCH_WEIGHT = 0.6


@kernel
def _evaluate_each(states: Vector[State], guide: Guide, values: Vector[np.float64]) -> None:
    for index in range(len(states)):
        values[index] = state_value(states[index], face_down_cards(states[index]), guide)


@kernel
def _search_each(
    states: Vector[State],
    guide: Guide,
    limit: int,
    draws: int,
    work: Tree,
    values: Vector[np.float64],
) -> None:
    for index in range(len(states)):
        leaf = explore(states[index], work.moves[:0], guide, limit, draws, work)[0]
        own, found = work.values[0], work.values[leaf]
        values[index] = own + _SEARCH_WEIGHT * (found - own) if leaf else 0


def outcomes_of(leaves: Array, unseen: int, cards: Array | None = None) -> Array:
    """A position for each leaf and each card that turns there: by default, every unseen one."""
    cards = np.flatnonzero(unseen >> np.arange(CARDS) & 1) if cards is None else cards
    rows, slots = np.divmod(np.arange(len(leaves) * len(cards)), len(cards))
    outcomes = np.empty(len(rows), STATE)
    turn_instead(len(rows), leaves, rows, np.full(len(rows), unseen), cards[slots], outcomes)
    return outcomes.reshape(len(leaves), len(cards))


def values_of(
    states: Array, guide: Guide, search: tuple[int, Tree] | None = None, draws: int = _DRAWS
) -> Array:
    """Each state's chance of being won: by the network, or after a `search` of (limit, tree).

    The solver decides where at most one card is face down, as the position is then known. A value
    is 0 only where no win was found, wherever the face-down cards lie.
    """
    flat, values = states.ravel(), np.empty(states.size)
    if search:
        _search_each(flat, guide, search[0], min(draws, _DRAWS), search[1], values)
    else:
        _evaluate_each(flat, guide, values)
    if (is_known := flat["face_down"].sum(axis=1) <= 1).any():
        verdicts = solve_states(flat[is_known], ENDING_STATES, with_moves=False).verdicts
        values[is_known] = WORTH[verdicts]
    return values.reshape(states.shape)
