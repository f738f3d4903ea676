"""Telling near-equal leaves apart, by playing each on for a few turns with the same cards."""

import numpy as np

from yukon_agents.networks.planner import Guide
from yukon_agents.players.planning.determinisation import WORTH
from yukon_agents.players.planning.exploring import explore
from yukon_agents.players.planning.tree import Tree
from yukon_agents.players.planning.values import ENDING_STATES
from yukon_env.compiled import (
    Array,
    Matrix,
    Vector,
    bit_count,
    inline,
    kernel,
    lowest_bit,
    overwrite,
    shuffle,
    stack_array,
    stack_copy,
)
from yukon_env.engine import CARDS, State, exchange
from yukon_env.solver import Workspace, search

_TURNS = 3
# What the search said of a leaf counts as this many rollouts.
_SEARCH_WORTH = 16
_STANDARD_ERRORS = 2


@inline
def _rollout(
    leaf: State, unseen: int, cards: Array, guide: Guide, work: Tree, solver: Workspace
) -> tuple[float, int]:
    """Turn these cards, each time by the first way that a search finds.

    Returns the mean of the values on the way, which errs less than the last alone, and how many
    positions it entered. The first position's value is left out: the search has used it already.
    """
    before, state, total, terms, spent = stack_copy(leaf), stack_copy(leaf), 0.0, 0, 0
    for turn in range(_TURNS):
        exchange(before, lowest_bit(unseen & before.face_up), cards[turn], state)
        unseen ^= 1 << cards[turn]
        if bit_count(unseen) <= 1:
            last = WORTH[search(state, ENDING_STATES, solver)[0].value]
            break
        found, entered = explore(state, work.moves[:0], guide, 1, 1, work)
        last, spent = work.values[found] if found else 0.0, spent + entered
        if turn:
            total, terms = total + work.values[0], terms + 1
        if not found:
            break
        total, terms = total + last, terms + 1
        overwrite(before, work.states[found])
    most = 2 * _TURNS - 1
    return (total + last * (most - terms)) / most, spent + 1


@kernel
def _roll_each(
    leaves: Vector[State],
    unseen: int,
    stream: int,
    guide: Guide,
    work: Tree,
    solver: Workspace,
    values: Matrix[np.float64],
) -> tuple[int, int]:
    count, rest, spent = len(values), unseen, 0
    cards, shifts = stack_array(CARDS, np.int64), stack_array(CARDS, np.int64)
    for index in range(count):
        cards[index], shifts[index], rest = lowest_bit(rest), index, rest & rest - 1
    stream = shuffle(shifts[:count], shuffle(cards[:count], stream))
    order = stack_array(_TURNS, np.int64)
    for row in range(count):
        for turn in range(_TURNS):
            order[turn] = cards[(row + shifts[turn % count]) % count]
        for index in range(len(leaves)):
            values[row, index], entered = _rollout(
                leaves[index], unseen, order, guide, work, solver
            )
            spent += entered
    return stream, spent


class Rollouts:
    """One thread's rollouts. `spent` counts the positions that they have entered."""

    def __init__(self, guide: Guide, work: Tree, solver: Workspace, stream: int) -> None:
        self._memory, self._stream, self.spent = (guide, work, solver), stream, 0

    def of(self, leaves: Array, unseen: int) -> Array:
        """Values of shape (unseen cards, leaves). In a row, the same cards turn after every leaf.

        Over the rows, each card comes once at each turn, as in a Latin square.
        """
        values = np.empty((unseen.bit_count(), len(leaves)))
        self._stream, spent = _roll_each(leaves, unseen, self._stream, *self._memory, values)
        self.spent += spent
        return values

    def best(self, leaves: Array, searched: Array, unseen: int, effort: int) -> int:
        """Which leaf is best. One that falls clearly behind is dropped, until one is left."""
        running, values = np.arange(len(leaves)), np.empty((0, len(leaves)))
        totals = _SEARCH_WORTH * searched
        while len(running) > 1 and self.spent < effort:
            more = self.of(leaves[running], unseen)
            values, totals = np.vstack([values, more]), totals + more.sum(axis=0)
            spreads = (values - values[:, [totals.argmax()]]).std(axis=0)
            margins = _STANDARD_ERRORS * spreads * np.sqrt(len(values) + _SEARCH_WORTH)
            close = totals.max() - totals < margins
            close[totals.argmax()] = True
            running, values, totals = running[close], values[:, close], totals[close]
        return int(running[totals.argmax()])
