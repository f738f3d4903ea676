"""The planner's training games. Each turned card gives one sample.

A sample holds the chosen leaf, a few rivals to it, and a position on the way. Every rival is played
on with the same unseen cards, so that luck cancels from the differences between them.
"""

import numpy as np

from yukon_agents.networks.planner import INPUTS, ValueNet, read_inputs
from yukon_agents.players.planning import Tree, Workspaces, chance_of, explore, is_leaf
from yukon_env.compiled import (
    Array,
    bit_count,
    draw_below,
    helper,
    inline,
    kernel,
    overwrite,
    stack_copy,
)
from yukon_env.engine import OPENING_FACE_DOWN, State, draw_deal, face_down_cards, next_in_stream

TURNS = sum(OPENING_FACE_DOWN)
LEAVES = 3
TARGETS = np.dtype(
    [
        ("win", np.float32),  # the TD(lambda) return
        ("turned", np.float32),  # the share of the unseen cards that the game went on to turn
        ("next", np.float32, LEAVES),  # each leaf's chance, once its card is seen
    ]
)
_RIVAL_LUCK = 1000


def new_samples(games: int) -> tuple[Array, Array]:
    return np.zeros((games * TURNS, LEAVES + 1), INPUTS), np.zeros(games * TURNS, TARGETS)


@inline
def _on_the_way(leaf: int, stream: int, work: Tree) -> int:
    chosen = passed = 0
    while leaf:
        leaf, passed = work.parents[leaf], passed + 1
        stream, drawn = draw_below(stream, passed)
        chosen = chosen if drawn else leaf
    return chosen


@inline
def _rival(nodes: int, stream: int, work: Tree) -> int:
    """A leaf not yet taken, more likely a good one, or 0."""
    rival, best = 0, 0.0
    for node in range(nodes):
        stream, luck = draw_below(stream, _RIVAL_LUCK)
        score = work.chances[node] * (_RIVAL_LUCK + luck)
        if score > best and is_leaf(node, work):
            rival, best = node, score
    return rival


@helper
def _play_out(
    state: State,
    stream: int,
    net: ValueNet,
    effort: int,
    work: Workspaces,
    inputs: Array,
    targets: Array,
) -> int:
    """Fill in samples, all but their returns, and return how many."""
    turn, root = 0, work.root
    while bit_count(face_down_cards(state)) > 1:
        unseen = face_down_cards(state)
        best, nodes = explore(state, root.moves[:0], net, effort, root, work.scratch)
        if turn:
            targets[turn - 1].next[0] = root.chances[best]
        if best == 0:
            return turn
        stream = next_in_stream(stream)[1]
        read_inputs(root.states[_on_the_way(best, stream, root)], unseen, inputs[turn, LEAVES])
        leaf = best
        for slot in range(LEAVES):
            read_inputs(root.states[leaf if leaf else best], unseen, inputs[turn, slot])
            targets[turn].next[slot] = np.nan
            if slot > 0 and leaf > 0:
                targets[turn].next[slot] = chance_of(root.states[leaf], net, effort, work)[0]
            root.chances[leaf] = 0
            leaf = _rival(nodes, stream + slot, root)
        overwrite(state, root.states[best])
        turn += 1
    if turn:
        targets[turn - 1].next[0] = chance_of(state, net, effort, work)[0]
    return turn


@kernel
def self_play(
    rules: int,
    face_down: int,
    runs: Array,
    layouts: Array,
    stream: int,
    skipped: int,
    net: ValueNet,
    effort: int,
    trace: float,
    work: Workspaces,
    inputs: Array,
    targets: Array,
) -> tuple[int, int]:
    """Play as many games as there is room for, after the stream's first `skipped` deals.

    Returns the samples written, and the wins. Where a position has too few leaves, `next` is NaN
    for the missing ones.
    """
    state = stack_copy(work.root.states[0])
    count = wins = 0
    for _ in range(skipped):
        stream = next_in_stream(stream)[0]
    for _ in range(len(inputs) // TURNS):
        stream, number = next_in_stream(stream)
        draw_deal(state, rules, face_down, number, runs, layouts)
        hidden = bit_count(face_down_cards(state))
        turns = _play_out(state, number, net, effort, work, inputs[count:], targets[count:])
        later = targets[count + turns - 1].next[0] if turns else 0.0
        wins += later == 1
        for turn in range(turns - 1, -1, -1):
            sample = targets[count + turn]
            later = sample.win = trace * later + (1 - trace) * sample.next[0]
            sample.turned = (turns - turn) / (hidden - 1 - turn)
        count += turns
    return count, wins
