"""A batched beam search with chance nodes, guided by the shipped network.

Add --tiny for a quick look.
"""

import sys
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

import yukon_agents as agents
from yukon_env import PositionBatch

GAME, DEPTH, BEAM, PRICE = "alaska", 10, 6, 0.02
NETWORK = agents.load_network("planner", GAME)  # It has a policy, and its value is a win chance.
Array = NDArray[Any]


def best(scores: Array, roots: Array, count: int) -> Array:
    """The indexes of each root's highest scores."""
    order = np.lexsort((-scores, roots))
    return order[np.arange(len(order)) - np.searchsorted(roots[order], roots[order]) < count]


class TreeSearch:
    """It finds the best way to turn the next card, and follows it."""

    simulations, seconds = 0, 0.0

    def reset(self, games: int, seed: int) -> None:
        self.plans = np.full((games, DEPTH + 1), 416)

    def search(self, nodes: PositionBatch) -> Array:
        """For each root, the moves that lead to its best chance node, or else the prior's move."""
        roots, prior = np.arange(len(nodes)), NETWORK.predict(nodes).probabilities
        lines, regrets = np.full((len(nodes), DEPTH + 1), 416), np.zeros(len(nodes))
        plans, top = lines.copy(), np.full(len(nodes), -np.inf)
        plans[:, 0] = prior.argmax(1)
        for depth in range(DEPTH):
            parents, actions = prior[:, :416].nonzero()
            lost = np.log(prior.max(1)[parents]) - np.log(prior[parents, actions])
            regrets, roots, lines = regrets[parents] + lost, roots[parents], lines[parents]
            kept = best(-regrets, roots, 2 * BEAM)
            regrets, roots, lines = regrets[kept], roots[kept], lines[kept]
            lines[:, depth] = actions[kept]
            # A move that turns a card is a chance node, worth the mean over its children.
            children, rows = nodes[parents[kept]].outcomes(actions[kept])
            prediction, counts = NETWORK.predict(children), np.bincount(rows, minlength=len(kept))
            values = np.bincount(rows, prediction.values, len(kept)) / counts
            scores = np.log((values + 1e-9) / (1 - values + 1e-9)) - PRICE * regrets
            self.simulations += len(children)

            leaves = np.flatnonzero((counts > 1) & (values > 0) & (scores > top[roots]))
            leaves = leaves[best(scores[leaves], roots[leaves], 1)]
            plans[roots[leaves]], top[roots[leaves]] = lines[leaves], scores[leaves]
            firsts = counts.cumsum() - counts
            beam = np.flatnonzero((counts == 1) & (values > 0))
            pairs = np.stack([roots[beam], children.keys[firsts[beam]]])
            beam = beam[np.unique(pairs, axis=1, return_index=True)[1]]
            beam = beam[best(scores[beam], roots[beam], BEAM)]
            nodes, prior = children[firsts[beam]], prediction.probabilities[firsts[beam]]
            regrets, roots, lines = regrets[beam], roots[beam], lines[beam]
        return plans

    def act(self, observations: Array, masks: Array, games: Array) -> Array:
        started, plans = time.perf_counter(), self.plans[games]
        stale = ~masks[np.arange(len(games)), plans[:, 0]]
        plans[stale] = 416
        plans[stale, 0] = NETWORK.predict(observations[stale], masks[stale]).probabilities.argmax(1)
        stale &= observations[:, -7:].sum(1) > 1  # With one card unseen, no chance is left.
        roots = PositionBatch.from_observations(GAME, observations[stale], 0, masks=masks[stale])
        plans[stale] = self.search(roots)
        self.plans[games, :-1] = plans[:, 1:]
        self.seconds += time.perf_counter() - started
        return plans[:, 0]


if __name__ == "__main__":
    player, count = TreeSearch(), 4 if "--tiny" in sys.argv else 1_000
    print(agents.evaluate({"tree": player, "ppo": "ppo-0.2"}, game=GAME, deals="test", count=count))
    print(f"{player.simulations / player.seconds:,.0f} simulations a second")
