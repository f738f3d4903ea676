"""A best-first search for ways to turn a card, in which the network says where to look.

A move's regret is how far its logit falls short of the policy's favourite. Its priority is the
log-odds of winning from its node, less a price for all the regret on the way there and its own.
So moves that change little, such as a hop between twin parents, are tried late unless the policy
favours them.
"""

import math

import numpy as np

from yukon_agents.networks.planner import Guide, evaluate
from yukon_agents.players.planning.determinisation import draw_card, largest
from yukon_agents.players.planning.heap import pop, push
from yukon_agents.players.planning.tree import Tree, add_child, begin, is_leaf, worthwhile_moves
from yukon_env.compiled import (
    Array,
    Vector,
    bit_count,
    inline,
    kernel,
    lowest_bit,
    stack_array,
    stack_copy,
)
from yukon_env.engine import MAX_MOVES, State, exchange, face_down_cards, key_after

REGRET_PRICE = 0.02
# A queued move is packed into one integer, so that the heap orders it by priority: the priority
# is in the highest bits, then comes the node, and then the action.
_ACTION_BITS, _NODE_BITS, _PRIORITY_SCALE = 9, 23, 2.0**20
_EDGE = 1e-9
_LEAST_VALUE = 1e-6


@inline
def _log_odds(value: float) -> float:
    return math.log((value + _EDGE) / (1 - value + _EDGE))


@inline
def state_value(state: State, unseen: int, guide: Guide) -> float:
    return evaluate(state, unseen, stack_array(1, np.int16)[:0], guide, stack_array(1, np.float32))


@inline
def _leaf_value(leaf: State, unseen: int, draws: int, guide: Guide) -> float:
    """The mean value over `draws` cards that could turn.

    Every leaf of a search draws the same cards, so that their luck cancels when two are compared.
    """
    if draws == 0:
        return state_value(leaf, unseen, guide)
    world, stream, left, total = stack_copy(leaf), unseen, unseen, 0.0
    draws = min(draws, bit_count(unseen))
    for _ in range(draws):
        stream, card = draw_card(left, stream)
        left ^= 1 << card
        exchange(leaf, lowest_bit(unseen & leaf.face_up), card, world)
        total += state_value(world, unseen ^ 1 << card, guide)
    # A value of 0 means proved lost, but a card that was not drawn might still win.
    return max(total / draws, _LEAST_VALUE)


@inline
def _open(node: int, offered: Array, guide: Guide, work: Tree, waiting: int) -> int:
    """Evaluate a node, and queue its moves. Returns the new length of the queue."""
    state, back, count = work.states[node], work.keys[work.parents[node]], 0
    moves, scores = stack_array(MAX_MOVES, np.int16), stack_array(MAX_MOVES, np.float32)
    for action in moves[: worthwhile_moves(node, offered, work, moves)]:
        key, moves[count] = key_after(state, action), action
        count += key not in (back, state.key)
    value = work.values[node] = evaluate(
        state, face_down_cards(state), moves[:count], guide, scores
    )
    if value == 0:
        return waiting
    favourite = scores[largest(scores[:count])]
    for slot in range(min(count, len(work.queue) - waiting)):
        regret = work.regrets[node] + favourite - scores[slot]
        priority = int(_PRIORITY_SCALE * (_log_odds(value) - REGRET_PRICE * regret))
        push(work.queue, waiting, (priority << _NODE_BITS | node) << _ACTION_BITS | moves[slot])
        waiting += 1
    return waiting


@kernel
def explore(
    start: State, offered: Vector[np.int16], guide: Guide, limit: int, draws: int, work: Tree
) -> tuple[int, int]:
    """Make the most promising move of any node, until the network has evaluated `limit` positions.

    If no leaf has been found by then, it goes on until the tree is full. Returns the best leaf, or
    0 if there is none, and the number of nodes.
    """
    begin(start, work)
    work.regrets[0] = 0
    node, entered, waiting, evaluated, best, best_priority = 0, 1, 0, 0, 0, -np.inf
    while True:
        if is_leaf(node, work):
            value = _leaf_value(work.states[node], face_down_cards(start), draws, guide)
            priority = _log_odds(value) - REGRET_PRICE * work.regrets[node]
            if value > 0 and priority > best_priority:
                best, best_priority = node, priority
            work.values[node], evaluated = value, evaluated + max(draws, 1)
        else:
            waiting = _open(node, offered, guide, work, waiting)
            evaluated += 1 + len(guide.policy)  # So the time follows the limit.
        node = entered
        while node == entered:
            if not waiting or entered == len(work.states) or (best and evaluated >= limit):
                return best, entered
            item, waiting = pop(work.queue, waiting), waiting - 1
            parent, action = item >> _ACTION_BITS & 2**_NODE_BITS - 1, item & 2**_ACTION_BITS - 1
            priority = (item >> _NODE_BITS + _ACTION_BITS) / _PRIORITY_SCALE
            work.regrets[node] = (_log_odds(work.values[parent]) - priority) / REGRET_PRICE
            entered += add_child(parent, action, node, work)
