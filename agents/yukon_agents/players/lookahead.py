"""The planner's search: rank the leaves by the network, then look one turned card further."""

from typing import NamedTuple

import numpy as np

from yukon_agents.players.stretch import Stretch, begin, expand, is_leaf, new_stretch
from yukon_agents.players.value_inputs import INPUTS
from yukon_agents.players.value_net import ValueNet, win_chance
from yukon_env.jit import Array, bit_count, helper, inline, lowest_bit, stack_copy
from yukon_env.observation import exchange
from yukon_env.rules import face_down_cards
from yukon_env.solver.pruning import ALL_RULES
from yukon_env.solver.search import LOST, WON, Workspace, new_workspace, search
from yukon_env.state import State

import os
T = np.array([int(x) for x in os.environ.get("T", "60,10,50,100,0").split(",")])
_NEAR_ROOM = 300
_NODE_BITS = 2**32 - 1
_LEAST_WIDTH = 500
_LEAST_TO_LOOK_PAST = 2000
_ENDING_STATES = 1000


class Workspaces(NamedTuple):
    root: Stretch  # up to the next turned card
    near: Stretch  # past it
    solver: Workspace
    scratch: Array


def new_workspaces(effort: int) -> Workspaces:
    room = max(effort, _NEAR_ROOM)
    return Workspaces(
        new_stretch(room),
        new_stretch(_NEAR_ROOM),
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
    start: State, offered: Array, net: ValueNet, limit: int, work: Stretch, scratch: Array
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
def chance_of(state: State, net: ValueNet, limit: int, work: Workspaces) -> tuple[float, int]:
    """The chance of a position in which no card is about to turn, and the positions entered."""
    if bit_count(face_down_cards(state)) <= 1:
        verdict, entered, _ = search(state, ALL_RULES, _ENDING_STATES, work.solver)
        return (1.0 if verdict == WON else 0.0 if verdict == LOST else 0.5), entered
    leaf, entered = explore(state, work.near.moves[:0], net, limit, work.near, work.scratch)
    return work.near.chances[leaf], entered


@helper
def _look_past(leaf: State, unseen: int, net: ValueNet, work: Workspaces) -> tuple[float, int]:
    """A leaf's chance as the mean over each card that could turn, and the positions entered."""
    turned, world = lowest_bit(unseen & leaf.face_up), stack_copy(leaf)
    total, spent, rest = 0.0, 0, unseen
    while rest:
        exchange(leaf, turned, lowest_bit(rest), world)
        rest &= rest - 1
        chance, entered = chance_of(world, net, T[0], work)
        total, spent = total + chance, spent + entered
    return total / bit_count(unseen), spent


@helper
def choose_leaf(
    state: State, offered: Array, net: ValueNet, effort: int, work: Workspaces
) -> tuple[int, float]:
    """The best node of `work.root` (0 if there is none), and its chance."""
    root, chances, unseen = work.root, work.root.chances, face_down_cards(state)
    width = max(effort // T[1], min(effort, _LEAST_WIDTH))
    nodes = spent = explore(state, offered, net, width, root, work.scratch)[1]

    best, best_chance = 0, 0.0
    for rank in range(T[2]):
        top = 0
        for node in range(nodes):
            if chances[node] > chances[top] and is_leaf(node, root):
                top = node
        leaf, chance = top, chances[top]
        if chance == 0 or (rank > 0 and spent >= effort):
            break
        chances[top] = 0
        if effort >= _LEAST_TO_LOOK_PAST:
            further, entered = _look_past(root.states[leaf], unseen, net, work)
            chance, spent = further * T[3]/100 + chance*(1-T[3]/100), spent + entered
        else:
            spent = effort
        if best == 0 or chance > best_chance:
            best, best_chance = leaf, chance
    return best, best_chance
