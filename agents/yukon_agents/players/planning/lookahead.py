"""The planner's search: find the best few leaves, then look one turned card further."""

import numpy as np

from yukon_agents.networks.planner import Guide
from yukon_agents.players.planning.determinisation import sample_wins
from yukon_agents.players.planning.exploring import REGRET_PRICE, explore
from yukon_agents.players.planning.rolling_out import Rollouts
from yukon_agents.players.planning.tree import NO_MOVES, new_tree
from yukon_agents.players.planning.values import outcomes_of, values_of
from yukon_env.compiled import Array, Vector, kernel
from yukon_env.engine import DECK, ONE_PARENT, State, card_of
from yukon_env.solver import new_workspace, stuck_cards

DRAWS = 3
_LEAST_ROOM = 300
_LEAST_WIDTH = 100
_LEAST_TO_LOOK_PAST = 200
_CANDIDATES, _FINALISTS = 8, 3
_MOST_TO_SEARCH = 1000  # Any effort beyond this goes to rollouts.
# A leaf is shortlisted only if its priority is above this share of the best leaf's.
_SHORTLIST_SHARE = 0.7
_CERTAIN = 0.998
# To keep the shortlist varied, a leaf's priority is multiplied by the first of these for each leaf
# already on it that turns the same card, and by the second as well if the two are twins.
_SAME_TURN, _TWIN = 0.97, 0.9
_SAMPLE_WEIGHT = 0.4
_SOLVER_STATES_AN_EFFORT = 12


@kernel
def _tell_apart(
    states: Vector[State], moves: Vector[np.int16], cards: Vector[np.int64], stuck: Vector[np.int64]
) -> None:
    """For each leaf, the card that its last move lifts, and the stuck cards that twins share."""
    for index in range(len(states)):
        cards[index], stuck[index] = card_of(moves[index]), stuck_cards(states[index])


class Lookahead:
    """One thread's search, in which the network evaluates about `effort` positions a choice."""

    def __init__(
        self, guide: Guide, effort: int, draws: int = DRAWS, rolls_out: bool = False
    ) -> None:
        self._rollout_effort = max(effort - _MOST_TO_SEARCH, 0) * rolls_out
        effort -= self._rollout_effort
        self.guide, self._effort, self._draws = guide, effort, draws
        self._width = max(effort // 4, min(effort, _LEAST_WIDTH))
        room = max(4 * effort, _LEAST_ROOM)
        self.tree = new_tree(room)  # up to the next turned card
        self._past = new_tree(max(effort // 4, _LEAST_ROOM))
        self.solver = new_workspace(8 * room)
        self.unseen = self._nodes = 0

    def explore(self, state: State, offered: Array = NO_MOVES) -> int:
        """Grow `tree`, and return the leaf that seems best, or 0 if there is none."""
        best, self._nodes = explore(state, offered, self.guide, self._width, self._draws, self.tree)
        self.unseen = DECK & ~int(self.tree.states["face_up"][0] | self.tree.states["home"][0])
        return best

    def leaves(self) -> Array:
        turned = self.tree.states["face_up"][: self._nodes] & self.unseen
        return np.flatnonzero(turned)

    def glance_past(self, leaves: Array, unseen: int) -> Array:
        """Each leaf's mean value by the network, over every card that could turn."""
        values: Array = values_of(outcomes_of(leaves, unseen), self.guide).mean(axis=1)
        return values

    def look_past(self, leaves: Array, unseen: int) -> Array:
        """`glance_past`, with a short search after each card if the effort allows."""
        if self._effort < _LEAST_TO_LOOK_PAST:
            return self.glance_past(leaves, unseen)
        search = (self._effort - self._width) // (_FINALISTS * unseen.bit_count()), self._past
        values = values_of(outcomes_of(leaves, unseen), self.guide, search, self._draws)
        return np.asarray(values.mean(axis=1))

    def rollouts(self, stream: int) -> Rollouts:
        return Rollouts(self.guide, self._past, self.solver, stream)

    def _priorities(self, leaves: Array, values: Array, price: float) -> Array:
        """Each value, lowered for the regret of the moves that lead to its leaf.

        `explore` takes `price * regret` from the log-odds. This does nearly the same to the
        value itself, and stays finite at 0 and 1.
        """
        return np.asarray(values * np.exp(-price * (1 - values) * self.tree.regrets[leaves]))

    def shortlist(self) -> Array:
        """The best leaves, favouring variety. Twins differ only in which parent a card lies on."""
        leaves, listed = self.leaves(), list[int]()
        states, (cards, stuck) = self.tree.states[leaves], np.empty((2, len(leaves)), np.int64)
        _tell_apart(states, self.tree.moves[leaves], cards, stuck)
        priorities = self._priorities(leaves, self.tree.values[leaves], REGRET_PRICE)
        least = _SHORTLIST_SHARE * priorities.max()
        while len(listed) < _CANDIDATES and priorities[best := priorities.argmax()] > least:
            listed.append(leaves[best])
            is_twin = (stuck == stuck[best]) & (states["home"] == states["home"][best])
            priorities *= np.where(
                cards == cards[best], _SAME_TURN * np.where(is_twin, _TWIN, 1), 1
            )
            priorities[best] = 0
        return np.array(listed)

    def _blended(self, leaves: Array, values: Array, stream: int) -> Array:
        """Mix each value with how often the solver wins the leaf on shuffled unseen cards.

        The solver errs in other ways than the network does, so the two together err less.
        """
        wins, effort = np.empty(len(leaves)), _SOLVER_STATES_AN_EFFORT * self._effort
        sample_wins(leaves, stream, effort, self.tree, self.solver, wins)
        if not wins.any():
            return values
        # The solver sees every card and so wins more. Only the ratios between its wins are used.
        scaled = wins * values.sum() / wins.sum()
        return np.asarray(values + _SAMPLE_WEIGHT * (np.minimum(scaled, 1) - values))

    def choose(self, state: State, offered: Array = NO_MOVES, stream: int = 0) -> int:
        """The best leaf of `tree`, or 0 if there is none."""
        best, states = self.explore(state, offered), self.tree.states
        if not best or self._effort < _LEAST_TO_LOOK_PAST or self.tree.values[best] > _CERTAIN:
            return best
        if len(leaves := self.shortlist()) < 2:
            return best
        if len(leaves) > (finalists := _FINALISTS + bool(self._rollout_effort)):
            values = self.glance_past(states[leaves], self.unseen)
            order = np.argsort(-self._priorities(leaves, values, REGRET_PRICE / 2), kind="stable")
            leaves = leaves[order[:finalists]]
        values = self.look_past(states[leaves], self.unseen)
        if ONE_PARENT[states["rules"][0]]:
            values = self._blended(leaves, values, stream)
        priorities = self._priorities(leaves, values, REGRET_PRICE / 2)
        best = self.rollouts(stream).best(
            states[leaves], priorities, self.unseen, self._rollout_effort
        )
        return int(leaves[best])
