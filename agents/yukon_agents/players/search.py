"""`search`: shuffle the unseen cards, solve, and count. It learns nothing."""

import numpy as np

from yukon_agents.players.planning import (
    FollowingPlayer,
    Tree,
    begin,
    expand,
    is_leaf,
    largest,
    line_to,
    line_to_a_win,
    new_tree,
    sample_wins,
)
from yukon_env.compiled import Array, Vector, helper, kernel, stack_array
from yukon_env.engine import Games, State
from yukon_env.solver import Workspace, new_workspace

DEFAULT_EFFORT = 10_000
_CANDIDATES = 8
_TREE_STATES = 200


@helper
def _nearest_leaves(start: State, offered: Array, work: Tree, leaves: Array) -> tuple[int, int]:
    """Search breadth first. Returns how many leaves were written, and the positions entered."""
    begin(start, work)
    node, entered, found = 0, 1, 0
    while node < entered and found < len(leaves):
        if is_leaf(node, work):
            leaves[found] = node
            found += 1
        elif entered < _TREE_STATES or not found:
            entered = expand(node, offered, entered, work)
        node += 1
    return found, entered


@kernel
def _plan(
    states: Vector[State],
    unseen: int,
    offered: Vector[np.int16],
    stream: int,
    effort: int,
    tree: Tree,
    solver: Workspace,
    line: Vector[np.int16],
) -> tuple[int, bool]:
    state = states[0]
    length, undecided = line_to_a_win(state, unseen, solver, line)
    if length:
        return length, False
    candidates = stack_array(_CANDIDATES, np.int64)
    leaves, spent = _nearest_leaves(state, offered, tree, candidates)
    if leaves <= 1:
        return (line_to(candidates[0], tree, line) if leaves else 0), undecided
    wins = stack_array(_CANDIDATES, np.float64)[:leaves]
    sample_wins(candidates[:leaves], stream, effort - spent, tree, solver, wins)
    return line_to(candidates[largest(wins)], tree, line), undecided


class SearchPlayer(FollowingPlayer):
    """Chooses among the nearest ways to turn a card by how many shuffles each one wins."""

    def _plan(self, game: Games, stream: int, line: Array) -> tuple[int, bool]:
        work = new_tree(max(self.effort, _TREE_STATES)), new_workspace(5 * self.effort)
        unseen = game.notes["unseen"][0]
        return _plan(game.states, unseen, game.moves(0), stream, self.effort, *work, line)
