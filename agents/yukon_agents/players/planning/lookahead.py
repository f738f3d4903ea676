"""The planner's search: rank the leaves by the network, then look one turned card further."""

from typing import NamedTuple

import numpy as np

from yukon_agents.networks.planner import INPUTS, ValueNet, win_chance
from yukon_agents.players.planning.determinisation import largest, sample_wins
from yukon_agents.players.planning.tree import Tree, begin, expand, is_leaf, new_tree
from yukon_env.compiled import Array, bit_count, helper, inline, lowest_bit, stack_array, stack_copy
from yukon_env.engine import ONE_PARENT, State, card_of, exchange, face_down_cards
from yukon_env.solver import Verdict, Workspace, new_workspace, search

_NEAR_ROOM = 300
_NEAR_WIDTH = 40
_ENDING_STATES = 1000
_NODE_BITS = 2**32 - 1
_LEAST_WIDTH = 300
_LEAST_TO_LOOK_PAST = 1000
_CANDIDATES = 12
_FINALISTS = 3
_WORTH_A_LOOK = 0.7  # of the best leaf's chance
_SAME_LAST_MOVE = 0.97
_CERTAIN = 0.998
# Only where each card has one parent is the solver so quick that sampling with it is worthwhile.
_SAMPLED_SHARE = 0.4
_SAMPLING_EFFORT = 6  # Its positions cost far less than the network's.


class Workspaces(NamedTuple):
    root: Tree  # up to the next turned card
    near: Tree  # past it
    solver: Workspace
    scratch: Array


def new_workspaces(effort: int) -> Workspaces:
    room = max(effort, _NEAR_ROOM)
    return Workspaces(
        new_tree(room),
        new_tree(_NEAR_ROOM),
        new_workspace(10 * room),
        np.zeros(1, INPUTS),
    )


@inline
def _push(heap: Array, size: int, item: int) -> None:
    while size and heap[(size - 1) // 2] < item:
        heap[size], size = heap[(size - 1) // 2], (size - 1) // 2
    heap[size] = item


@inline
def _pop(heap: Array, size: int) -> int:
    """Remove the largest of `size` items. `heapq` is not open to kernels, as it allocates."""
    largest, item, slot = heap[0], heap[size - 1], 0
    while 2 * slot + 2 < size:
        child = 2 * slot + 1 + (heap[2 * slot + 2] > heap[2 * slot + 1])
        if heap[child] <= item:
            break
        heap[slot], slot = heap[child], child
    heap[slot] = item
    return int(largest)


@helper
def explore(
    start: State, offered: Array, net: ValueNet, limit: int, work: Tree, scratch: Array
) -> tuple[int, int]:
    """Search from the position that the network likes best, until it has judged `limit`.

    With no leaf yet it goes on while there is room. Returns the best leaf or 0, and the node count.
    """
    begin(start, work)
    unseen, chances = face_down_cards(start), work.chances
    chances[0] = work.queue[0] = best = 0
    waiting = entered = 1
    while waiting and entered < len(chances) and (entered < limit or not best):
        item = _pop(work.queue, waiting)
        waiting, first = waiting - 1, entered
        entered = expand(item & _NODE_BITS, offered, entered, work)
        for node in range(first, entered):
            chance = chances[node] = win_chance(work.states[node], unseen, net, scratch)
            if is_leaf(node, work):
                best = node if chance > chances[best] else best
            elif chance > 0:
                _push(work.queue, waiting, int(chance * 2**30) << 32 | node)
                waiting += 1
    return best, entered


@helper
def solved_chance(state: State, work: Workspaces) -> tuple[float, int]:
    """For a position with at most one face-down card, which can then be in only one place."""
    verdict, entered, _ = search(state, _ENDING_STATES, work.solver)
    return (1.0 if verdict == Verdict.WON else 0.0 if verdict == Verdict.LOST else 0.5), entered


@helper
def chance_of(state: State, net: ValueNet, limit: int, work: Workspaces) -> tuple[float, int]:
    """The chance of a position in which no card is about to turn, and the positions entered."""
    if bit_count(face_down_cards(state)) <= 1:
        return solved_chance(state, work)
    leaf, entered = explore(state, work.near.moves[:0], net, limit, work.near, work.scratch)
    return work.near.chances[leaf], entered


@helper
def look_past(leaf: State, unseen: int, net: ValueNet, work: Workspaces) -> tuple[float, int]:
    """A leaf's chance as the mean over each card that could turn, and the positions entered."""
    turned, world = lowest_bit(unseen & leaf.face_up), stack_copy(leaf)
    total, spent, rest = 0.0, 0, unseen
    while rest:
        exchange(leaf, turned, lowest_bit(rest), world)
        rest &= rest - 1
        chance, entered = chance_of(world, net, _NEAR_WIDTH, work)
        total, spent = total + chance, spent + entered
    return total / bit_count(unseen), spent


@inline
def _shortlist(nodes: int, root: Tree, leaves: Array, chances: Array) -> int:
    """List the best leaves and return how many, favouring variety in the move that turns."""
    ranks = root.chances[:nodes]
    for node in range(nodes):
        ranks[node] *= is_leaf(node, root)
    for count in range(len(leaves)):
        leaf = largest(ranks)
        if ranks[leaf] == 0 or (count and ranks[leaf] < _WORTH_A_LOOK * chances[0]):
            return count
        leaves[count], chances[count], ranks[leaf] = leaf, ranks[leaf], 0
        for node in range(nodes):
            if card_of(root.moves[node]) == card_of(root.moves[leaf]):
                ranks[node] *= _SAME_LAST_MOVE
    return len(leaves)


@inline
def _blend_in_samples(
    leaves: Array, chances: Array, stream: int, effort: int, work: Workspaces
) -> None:
    """The solver errs in other ways than the network does, so the two together err less."""
    count = min(len(leaves), _FINALISTS)
    for place in range(count):
        best = place + largest(chances[place:])
        leaves[place], leaves[best] = leaves[best], leaves[place]
        chances[place], chances[best] = chances[best], chances[place]
    chances[count:] = 0
    wins = stack_array(_FINALISTS, np.float64)[:count]
    sample_wins(leaves[:count], stream, effort, work.root, work.solver, wins)
    if wins.sum() > 0:
        scale = chances.sum() / wins.sum()  # The solver sees every card, so it wins more.
        for place in range(count):
            chances[place] += _SAMPLED_SHARE * (min(scale * wins[place], 1.0) - chances[place])


@helper
def choose_leaf(
    state: State, offered: Array, stream: int, net: ValueNet, effort: int, work: Workspaces
) -> tuple[int, float]:
    """The best leaf of `work.root` (0 if there is none), and its chance."""
    root, unseen = work.root, face_down_cards(state)
    width = max(effort // 10, min(effort, _LEAST_WIDTH))
    best, spent = explore(state, offered, net, width, root, work.scratch)
    if effort < _LEAST_TO_LOOK_PAST or not 0 < root.chances[best] < _CERTAIN:
        return best, root.chances[best]

    leaves, chances = stack_array(_CANDIDATES, np.int64), stack_array(_CANDIDATES, np.float64)
    count, looked = _shortlist(spent, root, leaves, chances), 0
    if count == 1:
        return best, chances[0]
    while looked < count and (looked < 2 or spent < effort):
        chances[looked], entered = look_past(root.states[leaves[looked]], unseen, net, work)
        spent, looked = spent + entered, looked + 1
    if ONE_PARENT[state.rules]:
        _blend_in_samples(
            leaves[:looked], chances[:looked], stream, _SAMPLING_EFFORT * effort, work
        )
    best = largest(chances[:looked])
    return leaves[best], chances[best]
