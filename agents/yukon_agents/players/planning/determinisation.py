"""Guessing the unseen cards, and evaluating leaves by solving them under such guesses."""

import numpy as np

from yukon_agents.players.planning.tree import Tree
from yukon_env.compiled import (
    Array,
    Vector,
    bit_count,
    draw_below,
    helper,
    inline,
    kernel,
    lowest_bit,
    stack_copy,
)
from yukon_env.engine import face_down_cards, redeal
from yukon_env.solver import Verdict, Workspace, search

_SAMPLE_STATES = 150
_MOST_SAMPLES = 300
# By verdict. A search that reaches its limit undecided counts as half a win.
WORTH = np.array([{Verdict.WON: 1, Verdict.LOST: 0}.get(each, 0.5) for each in Verdict])


@inline
def draw_card(cards: int, stream: int) -> tuple[int, int]:
    """The advanced stream, and any one of a set of cards."""
    stream, skipped = draw_below(stream, bit_count(cards))
    for _ in range(skipped):
        cards &= cards - 1
    return stream, lowest_bit(cards)


@kernel
def sample_wins(
    leaves: Vector[np.int64],
    stream: int,
    effort: int,
    work: Tree,
    solver: Workspace,
    wins: Vector[np.float64],
) -> None:
    """Count in `wins` the shuffles that each leaf wins, until `effort` positions are spent."""
    world, unseen = stack_copy(work.states[0]), face_down_cards(work.states[0])
    limit, spent = min(_SAMPLE_STATES, len(solver.keys)), 0
    wins[:] = 0
    for _ in range(_MOST_SAMPLES):
        # Every leaf gets the same shuffle, so that fewer samples tell them apart.
        shared = stream
        for index in range(len(leaves)):
            stream = redeal(work.states[leaves[index]], unseen, shared, world, False)
            verdict, entered, _ = search(world, limit, solver)
            wins[index] += WORTH[verdict.value]
            spent += entered
        if spent >= effort:
            break


@helper
def largest(scores: Array) -> int:
    """`np.argmax`: the index of the first largest score."""
    best = 0
    for index in range(len(scores)):
        if scores[index] > scores[best]:
            best = index
    return best
