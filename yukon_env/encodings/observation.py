"""What a player sees, and positions rebuilt from that alone.

An observation holds three bytes for each card (face up, pile, place in that pile), then the
face-down count of each column.
"""

import numpy as np

from yukon_env.compiled import (
    Array,
    Matrix,
    helper,
    inline,
    lowest_bit,
    per_lane,
    per_row,
    stack_array,
)
from yukon_env.engine import (
    ACTIONS,
    CARDS,
    COLUMNS,
    FOUNDATION,
    SUIT,
    Games,
    State,
    clear,
    has,
    lay,
    lay_home,
)

FACE_UP, PILE, PLACE = range(3)
UNSEEN = FOUNDATION + 1  # the pile of a card that is not shown
COUNTS = 3 * CARDS
OBSERVATION_SIZE = COUNTS + COLUMNS
OBSERVATION_HIGH = np.array([1, UNSEEN, CARDS - 1] * CARDS + [CARDS - 1] * COLUMNS, np.uint8)
_WIDTHS = OBSERVATION_HIGH.astype(np.int64) + 1
ONE_HOT_STARTS = np.cumsum(_WIDTHS) - _WIDTHS
ONE_HOT_SIZE = int(_WIDTHS.sum())
"""The length of a one-hot observation: 3,640."""


@inline
def observe(state: State, unseen: int, out: Array, lane: int, lanes: int) -> None:
    face_up = state.face_up | state.home
    for card in range(lane, CARDS, lanes):
        pile, place, is_unseen = state.pile[card], state.depth[card], has(unseen, card)
        out[3 * card + FACE_UP] = has(face_up, card)
        out[3 * card + PILE] = UNSEEN if is_unseen else pile
        out[3 * card + PLACE] = 0 if is_unseen else place
    for column in range(lane, COLUMNS, lanes):
        out[COUNTS + column] = state.face_down[column]


@inline
def show(games: Games, game: int, observation: Array, mask: Array, lane: int, lanes: int) -> None:
    """The mask starts as zeros. Either array may be empty, and is then left out."""
    if len(observation):
        observe(games.states[game], games.notes[game].unseen, observation, lane, lanes)
    for slot in range(lane, games.notes[game].count if len(mask) else 0, lanes):
        mask[np.uint16(games.offered[game, slot])] = 1


@per_lane
def encode(
    game: int,
    lane: int,
    lanes: int,
    games: Games,
    observations: Matrix[np.uint8],
    masks: Matrix[np.bool_],
) -> None:
    show(games, game, observations[game], masks[game], lane, lanes)


def observed(games: Games, observations: bool = True, masks: bool = True) -> tuple[Array, Array]:
    """Each game's observation and its mask, on the CPU."""
    size = games.size
    seen = np.empty((size, OBSERVATION_SIZE * observations), np.uint8)
    encode(size, games, seen, marks := np.zeros((size, ACTIONS * masks), np.bool_))
    return seen, marks


@per_row
def encode_one_hot(
    game: int, games: Games, observations: Matrix[np.float32], masks: Matrix[np.bool_]
) -> None:
    seen = stack_array(OBSERVATION_SIZE, np.uint8)
    show(games, game, seen, masks[game], 0, 1)
    for index in range(OBSERVATION_SIZE):
        observations[game, ONE_HOT_STARTS[index] + seen[index]] = 1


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
