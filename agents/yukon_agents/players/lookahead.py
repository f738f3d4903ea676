"""The planner's search: rank the leaves by the network, then look one turned card further."""

from typing import NamedTuple

import numpy as np

from yukon_agents.players.stretch import Stretch, explore, new_stretch
from yukon_agents.players.value_inputs import INPUTS
from yukon_agents.players.value_net import ValueNet, win_chance
from yukon_env.jit import Array, bit_count, helper, lowest_bit, stack_copy
from yukon_env.observation import exchange
from yukon_env.rules import face_down_cards
from yukon_env.solver.pruning import ALL_RULES
from yukon_env.solver.search import LOST, WON, Workspace, new_workspace, search
from yukon_env.state import State

import os
T = np.array([int(x) for x in os.environ.get("T", "60,10,50,100").split(",")])
_NEAR_ROOM = 1000
_LEAST_WIDTH = 500
_LEAST_TO_LOOK_PAST = 2000
_ENDING_STATES = 1000


class Workspaces(NamedTuple):
    root: Stretch  # up to the next turned card
    near: Stretch  # past it
    chances: Array
    solver: Workspace
    scratch: Array


def new_workspaces(effort: int) -> Workspaces:
    room = max(effort, _NEAR_ROOM)
    return Workspaces(
        new_stretch(room),
        new_stretch(_NEAR_ROOM),
        np.empty(room),
        new_workspace(10 * room),
        np.zeros(1, INPUTS),
    )


@helper
def ending_chance(state: State, work: Workspaces) -> tuple[float, int]:
    """For a position with every card known. Also returns the positions entered."""
    verdict, entered, _ = search(state, ALL_RULES, _ENDING_STATES, work.solver)
    return (1.0 if verdict == WON else 0.0 if verdict == LOST else 0.5), entered


@helper
def best_leaf(state: State, net: ValueNet, limit: int, work: Workspaces) -> tuple[int, float, int]:
    """The best node of `work.near`, its chance (0 if there is none), and the positions entered."""
    near = work.near
    leaves, entered = explore(state, near.moves[:0], limit, near)
    best, best_chance = 0, 0.0
    for leaf in near.leaves[:leaves]:
        chance = win_chance(near.states[leaf], face_down_cards(state), net, work.scratch)
        if chance > best_chance:
            best, best_chance = leaf, chance
    return best, best_chance, entered


@helper
def _look_past(leaf: State, unseen: int, net: ValueNet, work: Workspaces) -> tuple[float, int]:
    """A leaf's chance as the mean over each card that could turn, and the positions entered."""
    turned, world = lowest_bit(unseen & leaf.face_up), stack_copy(leaf)
    total, spent, rest = 0.0, 0, unseen
    while rest:
        exchange(leaf, turned, lowest_bit(rest), world)
        rest &= rest - 1
        if bit_count(unseen) <= 2:
            chance, entered = ending_chance(world, work)
        else:
            _, chance, entered = best_leaf(world, net, T[0], work)
        total, spent = total + chance, spent + entered
    return total / bit_count(unseen), spent


@helper
def choose_leaf(
    state: State, offered: Array, net: ValueNet, effort: int, work: Workspaces
) -> tuple[int, float]:
    """The best node of `work.root` (0 if there is none), and its chance."""
    root, chances, unseen = work.root, work.chances, face_down_cards(state)
    leaves, spent = explore(state, offered, max(effort // T[1], min(effort, _LEAST_WIDTH)), root)
    for index in range(leaves):
        chances[index] = win_chance(root.states[root.leaves[index]], unseen, net, work.scratch)

    best, best_chance = 0, 0.0
    for rank in range(min(leaves, T[2])):
        top = 0
        for index in range(leaves):
            if chances[index] > chances[top]:
                top = index
        leaf, chance = root.leaves[top], chances[top]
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
