"""The planner's training games. Each turned card gives one sample.

A sample holds the position after the chosen leaf, the positions after up to two rival leaves, and
one position from the moves that follow. The same card turns after each leaf, so its luck cancels
from their differences.
"""

from typing import NamedTuple

import numpy as np

from yukon_agents.players.planning import Lookahead, outcomes_of, values_of
from yukon_env.compiled import Array, Vector, kernel
from yukon_env.engine import STATE, Pool, Rules, State, draw_deal, next_in_stream

RIVALS = 3  # counting the chosen leaf, which comes first
SAMPLE = np.dtype(
    [
        ("count", np.int64),  # of the rivals
        ("searched", np.float64, (RIVALS,)),  # the chance that a search gave each
        ("outcome", np.float64),  # the first one's TD(lambda) return
    ]
)


class Played(NamedTuple):
    samples: Array
    states: Array  # (samples, RIVALS + 1): the rivals, and last the position on the way
    wins: int


@kernel
def _draw_each(
    states: Vector[State],
    rules: int,
    face_down: int,
    stream: int,
    pool: Pool,
) -> None:
    for game in range(len(states)):
        stream, drawn = next_in_stream(stream)
        draw_deal(states[game], rules, face_down, drawn, pool)


def draw_deals(rules: Rules, pool: Pool, stream: int, count: int) -> Array:
    states = np.zeros(count, STATE)
    _draw_each(states, rules.code, rules.face_down, stream, pool)
    return states


def _searched(states: Array, search: Lookahead) -> tuple[int, float]:
    """A position's best leaf or 0, and its chance over every card that could turn."""
    if states["face_down"].sum() <= 1:
        return 0, values_of(states, search.guide)[0]
    leaf = search.explore(states[0])
    return leaf, search.glance_past(search.tree.states[[leaf]], search.unseen)[0] if leaf else 0


def _on_the_way(leaf: int, search: Lookahead, rng: np.random.Generator) -> int:
    nodes = [search.tree.parents[leaf]]
    while nodes[-1]:
        nodes.append(search.tree.parents[nodes[-1]])
    return int(nodes[rng.integers(len(nodes))])


def _next_rivals(leaf: int, search: Lookahead, rng: np.random.Generator) -> Array:
    """The positions after the leaf and after its rivals, which are drawn favouring high values."""
    tree, others = search.tree, np.setdiff1d(search.leaves(), leaf)
    order = np.argsort(-tree.values[others] * rng.uniform(1, 2, len(others)))
    turned = int(tree.states["face_up"][leaf] & search.unseen).bit_length() - 1
    leaves = tree.states[[leaf, *others[order[: RIVALS - 1]]]]
    return outcomes_of(leaves, search.unseen, np.array([turned]))[:, 0]


def play_out(deal: Array, search: Lookahead, trace: float, rng: np.random.Generator) -> Played:
    """Play the one state of `deal`. A game in which no card turns teaches nothing."""
    most = int(deal["face_down"].sum()) + 1
    samples, states, rivals = np.zeros(most, SAMPLE), np.zeros((most, RIVALS + 1), STATE), deal
    for turn in range(most):
        samples["count"][turn], states[turn, : len(rivals)] = len(rivals), rivals
        # The real position is searched last, so that `search.tree` is then its tree.
        for slot in reversed(range(len(rivals))):
            leaf, samples["searched"][turn, slot] = _searched(rivals[slot : slot + 1], search)
        if not leaf:
            states[turn, RIVALS] = rivals[0]
            break
        states[turn, RIVALS] = search.tree.states[_on_the_way(leaf, search, rng)]
        rivals = _next_rivals(leaf, search, rng)
    count = turn + 1 if turn else 0

    # Each search averages over the next card, so the returns hold none of its luck.
    searched, td_error = samples["searched"][:, 0], 0.0
    values = values_of(states[:count, 0], search.guide)
    for index in reversed(range(count)):
        samples["outcome"][index] = searched[index] + trace * td_error
        td_error = samples["outcome"][index] - values[index]
    return Played(samples[:count], states[:count], int(searched[turn] == 1))
