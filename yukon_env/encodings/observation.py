"""What a player sees, and positions rebuilt from that alone.

An observation holds three bytes for each card (face up, pile, place in that pile), then the
face-down count of each column.
"""

import numpy as np

from yukon_env.compiled import Array, helper, inline, lowest_bit, scramble, stack_array
from yukon_env.engine import CARDS, COLUMNS, FOUNDATION, SUIT, State, clear, has, lay, lay_home
from yukon_env.errors import InputError, as_array

FACE_UP, PILE, PLACE = range(3)
UNSEEN = FOUNDATION + 1  # the pile of a card that is not shown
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
def rebuild(observation: Array, rules: int, state: State) -> int:
    """Set `state` to the position seen, and return the set of unseen cards.

    The unseen cards fill the face-down places in numerical order, which tells nothing about where
    they really are. Returns -1 if the observation describes no position.
    """
    heights = stack_array(COLUMNS, np.int64)
    places = stack_array(7 * 52, np.int8)
    heights[:] = 0
    places[:] = -1
    clear(state, rules)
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


@inline
def fingerprint(observation: Array, stream: int) -> int:
    """A random stream that depends on an earlier one and on what is seen."""
    for value in observation:
        stream = scramble(stream ^ value)
    return stream


def checked_observations(observations: object) -> Array:
    """Observations as a (games, 163) array of bytes."""
    array = as_array("an observation", observations)
    if array.ndim not in (1, 2) or array.shape[-1] != OBSERVATION_SIZE:
        raise InputError(f"an observation has shape ({OBSERVATION_SIZE},), not {array.shape}")
    if array.dtype != np.uint8 and (
        array.dtype.kind not in "iuf" or not np.isin(array, np.arange(CARDS)).all()
    ):
        raise InputError(f"an observation holds whole numbers from 0 to {CARDS - 1}")
    return np.require(array.reshape(-1, OBSERVATION_SIZE), np.uint8, ["C", "W"])
