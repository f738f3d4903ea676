"""`greedy`: a fixed order of preference, with no lookahead."""

import numpy as np

from yukon_agents.players.base import BuiltInPlayer
from yukon_env.compiled import Array, Vector, helper, inline, per_row, scramble
from yukon_env.engine import (
    CHILDREN,
    FOUNDATION,
    GIVE_UP,
    GROUND,
    Games,
    State,
    card_of,
    destination_of,
    is_next_home,
    is_safe_home,
    lies_on_a_fit,
    turns_a_card,
)


@inline
def _appeal(state: State, action: int) -> int:
    card, destination = card_of(action), destination_of(action)
    if action == GIVE_UP or state.pile[card] == FOUNDATION:
        return 0
    if turns_a_card(state, card):
        return 7 + min(int(state.face_down[state.pile[card]]), 6)
    if destination == FOUNDATION:
        return 6 if is_safe_home(state, card) else 3
    if lies_on_a_fit(state, card):
        return 1
    if state.top[destination] == card - 1:
        return 2
    below = state.below[card]
    if below == GROUND or is_next_home(state, below):
        return 5
    return 5 if CHILDREN[state.rules, below] & state.face_up else 4


@helper
def greedy_move(state: State, offered: Array, stream: int) -> int:
    best, best_score = GIVE_UP, -1
    for action in offered:
        score = _appeal(state, action) << 16 | scramble(stream ^ action) & 0xFFFF
        if score > best_score:
            best, best_score = action, score
    return best


@per_row
def _choose_greedily(
    row: int, games: Games, streams: Vector[np.int64], actions: Vector[np.int64]
) -> None:
    offered = games.offered[row, : games.notes[row].count]
    actions[row] = greedy_move(games.states[row], offered, streams[row])


class GreedyPlayer(BuiltInPlayer):
    """In order: turn a card, go home safely, uncover a use, build down, go home, build up."""

    def _choose(self, games: Games, numbers: Array, streams: Array, actions: Array) -> None:
        _choose_greedily(games.size, games, streams, actions)
