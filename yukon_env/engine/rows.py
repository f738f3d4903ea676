"""Many positions, each with its history: the kernels behind `PositionBatch` and `Position`."""

from typing import NamedTuple

import numpy as np

from yukon_env.compiled import (
    Array,
    Matrix,
    Vector,
    inline,
    kernel,
    lowest_bit,
    overwrite,
    stack_array,
)
from yukon_env.engine.cards import ACTIONS, GIVE_UP, card_of
from yukon_env.engine.determinisation import exchange, redeal
from yukon_env.engine.history import offer, remember
from yukon_env.engine.moves import face_down_cards, is_legal, key_after, play, turns_a_card
from yukon_env.engine.rules import MAX_MOVES
from yukon_env.engine.state import STATE, State


class Rows(NamedTuple):
    states: Vector[State]
    histories: Matrix[np.int64]  # (rows, room)
    lengths: Vector[np.int32]  # of the histories

    @classmethod
    def of(cls, states: Array, room: int = 0) -> "Rows":
        """With no history."""
        return cls(states, np.zeros((len(states), room), np.int64), np.zeros(len(states), np.int32))

    @classmethod
    def empty(cls, count: int, room: int) -> "Rows":
        return cls(
            np.empty(count, STATE), np.empty((count, room), np.int64), np.empty(count, np.int32)
        )

    @property
    def longest(self) -> int:
        return int(self.lengths.max(initial=0))


@inline
def _copy_row(source: Rows, row: int, target: Rows, place: int) -> None:
    overwrite(target.states[place], source.states[row])
    target.lengths[place] = source.lengths[row]
    for index in range(source.lengths[row]):
        target.histories[place, index] = source.histories[row, index]


@kernel
def copy_rows(source: Rows, rows: Vector[np.int64], target: Rows, places: Vector[np.int64]) -> None:
    for index in range(len(rows)):
        _copy_row(source, rows[index], target, places[index])


@kernel
def play_rows(
    source: Rows, actions: Vector[np.int64], target: Rows, turned: Vector[np.bool_]
) -> int:
    """Returns the first row whose action is not legal, or -1. A game that is over may give up."""
    moves = stack_array(MAX_MOVES, np.int16)
    for row in range(len(actions)):
        _copy_row(source, row, target, row)
        state, history, action = target.states[row], target.histories[row], actions[row]
        if action == GIVE_UP:
            offer(state, history[: target.lengths[row]], moves)
            turned[row] = False
            if moves[0] != GIVE_UP:
                return row
        elif is_legal(state, action):
            turned[row] = turns_a_card(state, card_of(action))
            target.lengths[row] = remember(state, action, history, target.lengths[row])
            play(state, action)
        else:
            return row
    return -1


@kernel
def mask_rows(rows: Rows, masks: Matrix[np.bool_]) -> None:
    moves = stack_array(MAX_MOVES, np.int16)
    for row in range(len(masks)):
        mask = masks[row]
        for action in range(ACTIONS):
            mask[action] = False
        for slot in range(offer(rows.states[row], rows.histories[row, : rows.lengths[row]], moves)):
            mask[np.uint16(moves[slot])] = True


@kernel
def offer_rows(rows: Rows, offered: Matrix[np.int16]) -> None:
    """Each mask's actions, padded with `GIVE_UP`."""
    for row in range(len(offered)):
        count = offer(rows.states[row], rows.histories[row, : rows.lengths[row]], offered[row])
        for slot in range(count, offered.shape[1]):
            offered[row, slot] = GIVE_UP


@kernel
def recall_rows(rows: Rows, masks: Matrix[np.bool_]) -> None:
    """A legal move that a game's mask leaves out leads to a position of its history. Add those."""
    moves = stack_array(MAX_MOVES, np.int16)
    for row in range(len(masks)):
        state = rows.states[row]
        for slot in range(offer(state, rows.histories[row, :0], moves)):
            if moves[slot] != GIVE_UP and not masks[row, moves[slot]]:
                rows.histories[row, rows.lengths[row]] = key_after(state, moves[slot])
                rows.lengths[row] += 1


@kernel
def redeal_rows(
    source: Rows, cards: Vector[np.int64], streams: Vector[np.int64], target: Rows
) -> None:
    """Shuffle those of each row's `cards` that are face down."""
    for row in range(len(cards)):
        before, after = source.states[row], target.states[row]
        redeal(before, cards[row] & face_down_cards(before), streams[row], after)
        # No card has turned within a history, so the shuffle changes all its keys alike.
        target.lengths[row], change = source.lengths[row], before.key ^ after.key
        for index in range(source.lengths[row]):
            target.histories[row, index] = source.histories[row, index] ^ change


@kernel
def turn_instead(
    states: Vector[State],
    rows: Vector[np.int64],
    unseen: Vector[np.int64],
    cards: Vector[np.int64],
    outcomes: Vector[State],
) -> None:
    """Each listed state has just turned one of its `unseen` cards. Turn another in its place."""
    for index in range(len(rows)):
        state = states[rows[index]]
        exchange(state, lowest_bit(unseen[index] & state.face_up), cards[index], outcomes[index])
