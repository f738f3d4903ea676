"""What a player sees, and positions rebuilt from that alone.

An observation holds three bytes for each card (face up, pile, place in that pile), then the
face-down count of each column.
"""

import numpy as np

from yukon_env.compiled.jit import Array, helper, inline, kernel, lowest_bit, stack_array
from yukon_env.compiled.streams import scramble, shuffle
from yukon_env.engine.cards import (
    ACTIONS,
    CARDS,
    COLUMNS,
    FOUNDATION,
    GIVE_UP,
    MAX_MOVES,
    SUIT,
    UNSEEN,
)
from yukon_env.engine.moves import has, legal_moves
from yukon_env.engine.state import STATE, State, clear, lay, lay_home
from yukon_env.errors import InputError

FACE_UP, PILE, PLACE = range(3)
COUNTS = 3 * CARDS
OBSERVATION_SIZE = COUNTS + COLUMNS
OBSERVATION_HIGH = np.array([1, UNSEEN, CARDS - 1] * CARDS + [CARDS - 1] * COLUMNS, np.uint8)


@inline
def observe_card(state: State, card: int, thoughtful: bool, out: Array) -> None:
    face_up = has(state.face_up | state.home, card)
    shown = face_up | thoughtful
    out[3 * card + FACE_UP] = face_up
    out[3 * card + PILE] = state.pile[card] if shown else UNSEEN
    out[3 * card + PLACE] = state.depth[card] if shown else 0


@inline
def observe(state: State, thoughtful: bool, out: Array) -> None:
    for card in range(CARDS):
        observe_card(state, card, thoughtful, out)
    for column in range(COLUMNS):
        out[COUNTS + column] = state.face_down[column]


@helper
def rebuild(observation: Array, game: int, state: State) -> int:
    """Set `state` to the position seen, and return the set of unseen cards.

    The unseen cards fill the face-down places in numerical order, which tells nothing about where
    they really are. Returns -1 if the observation describes no position.
    """
    heights = stack_array(COLUMNS, np.int64)
    places = stack_array(7 * 52, np.int8)
    heights[:] = 0
    places[:] = -1
    clear(state, game)
    unseen = 0
    for card in range(CARDS):
        face_up = np.int64(observation[3 * card + FACE_UP])
        pile = np.int64(observation[3 * card + PILE])
        place = np.int64(observation[3 * card + PLACE])
        if pile == UNSEEN and face_up == 0 and place == 0:
            unseen |= 1 << card
        elif pile == FOUNDATION and face_up == 1:
            if place != card % 13 or place != state.foundation[SUIT[card]]:
                return -1
            lay_home(state, card)
        elif pile < COLUMNS and place < CARDS and places[CARDS * pile + place] < 0:
            if face_up != (place >= observation[COUNTS + pile]):
                return -1
            places[CARDS * pile + place] = card
            heights[pile] = max(heights[pile], place + 1)
        else:
            return -1

    spare = unseen
    for column in range(COLUMNS):
        face_down = np.int64(observation[COUNTS + column])
        if face_down and face_down >= heights[column]:
            return -1
        for depth in range(heights[column]):
            card = places[CARDS * column + depth]
            if card < 0:
                if depth >= face_down or not spare:
                    return -1
                card = lowest_bit(spare)
                spare &= spare - 1
            lay(state, card, column, bool(depth >= face_down))
    return -1 if spare else unseen


@helper
def _rename(source: State, names: Array, state: State) -> None:
    """Set `state` to `source`, with `names[card]` in the place of each card of the columns."""
    clear(state, source.game)
    column_cards = stack_array(CARDS, np.int8)
    for column in range(COLUMNS):
        card = source.top[column]
        for depth in range(source.height[column] - 1, -1, -1):
            column_cards[depth] = names[card]
            card = source.below[card]
        for depth in range(source.height[column]):
            lay(state, column_cards[depth], column, depth >= source.face_down[column])
    for card in range(CARDS):
        if has(source.home, card):
            lay_home(state, card)


@helper
def exchange(source: State, first: int, second: int, state: State) -> None:
    """Set `state` to `source` with two cards of the columns in each other's places."""
    names = stack_array(CARDS, np.int8)
    for card in range(CARDS):
        names[card] = card
    names[first], names[second] = second, first
    _rename(source, names, state)


@helper
def redeal(source: State, unseen: int, stream: int, state: State) -> int:
    """Set `state` to `source` with the `unseen` cards shuffled. Returns the advanced stream."""
    spare, names = stack_array(CARDS, np.int8), stack_array(CARDS, np.int8)
    count = 0
    for card in range(CARDS):
        spare[count] = names[card] = card
        count += has(unseen, card)
    stream = shuffle(spare[:count], stream)
    for card in range(CARDS):
        if has(unseen, card):
            count -= 1
            names[card] = spare[count]
    _rename(source, names, state)
    return stream


@inline
def fingerprint(observation: Array, stream: int) -> int:
    """A random stream that depends on an earlier one and on what is seen."""
    for value in observation:
        stream = scramble(stream ^ value)
    return stream


@kernel
def _read_views(
    observations: Array, masks: Array, game: int, states: Array, unseen: Array, offered: Array
) -> tuple[int, bool]:
    """Returns the first bad row or -1, and whether its mask is at fault."""
    moves = stack_array(MAX_MOVES, np.int16)
    for row in range(len(observations)):
        unseen[row] = rebuild(observations[row], game, states[row])
        if unseen[row] < 0:
            return row, False
        count = 0
        for action in moves[: legal_moves(states[row], moves)]:
            offered[row, count] = action
            count += masks[row, action] != 0
        offered[row, count:] = GIVE_UP
        marked = 0
        for action in range(ACTIONS):
            marked += masks[row, action] != 0
        if marked != max(count, 1) or (count == 0 and not masks[row, GIVE_UP]):
            return row, True
    return -1, False


@inline
def offered_count(offered: Array) -> int:
    """How many actions a row of `Views.offered` holds."""
    count = 1
    while offered[count] != GIVE_UP:
        count += 1
    return count


def checked_observations(observations: object) -> Array:
    """Observations as a (games, 163) array of bytes."""
    array = np.asarray(observations)
    if array.ndim not in (1, 2) or array.shape[-1] != OBSERVATION_SIZE:
        raise InputError(f"an observation has shape ({OBSERVATION_SIZE},), not {array.shape}")
    if array.dtype != np.uint8 and (
        array.dtype.kind not in "iuf" or not np.isin(array, np.arange(CARDS)).all()
    ):
        raise InputError(f"an observation holds whole numbers from 0 to {CARDS - 1}")
    return np.require(array.reshape(-1, OBSERVATION_SIZE), np.uint8, ["C", "W"])


class Views:
    """Checked observations and masks, as positions that kernels can work on."""

    def __init__(self, game: int, observations: object, masks: object) -> None:
        self.observations = checked_observations(observations)
        rows = len(self.observations)
        marks = np.asarray(masks)
        if marks.shape[-1:] != (ACTIONS,) or marks.size != rows * ACTIONS:
            raise InputError(f"{rows} masks of shape ({ACTIONS},) are needed, not {marks.shape}")
        if marks.dtype.kind not in "biuf":
            raise InputError(f"a mask holds booleans or numbers, not {marks.dtype}")
        self.masks = np.require(marks.reshape(rows, ACTIONS), np.bool_, ["C", "W"])
        self.states = np.zeros(rows, STATE)
        self.unseen = np.empty(rows, np.int64)
        # The actions in each mask, padded with GIVE_UP.
        self.offered = np.empty((rows, MAX_MOVES), np.int16)
        row, mask_at_fault = _read_views(
            self.observations, self.masks, game, self.states, self.unseen, self.offered
        )
        if mask_at_fault:
            raise InputError(f"mask {row} is empty, or offers a move that this game does not allow")
        if row >= 0:
            raise InputError(f"observation {row} does not describe a position")

    def slots_in_use(self) -> Array:
        in_use: Array = self.offered != GIVE_UP
        in_use[:, 0] = True
        return in_use
