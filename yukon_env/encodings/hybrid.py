"""A position as the hybrid network reads it: linked cards, their groups, and rows for the moves."""

from typing import Annotated, Any

import numpy as np

from yukon_env.compiled import Array, Array3, Matrix, Vector, inline, kernel, per_row, stack_array
from yukon_env.encodings import hybrid_cards
from yukon_env.encodings.features import (
    MOVE_FEATURES,
    describe_move,
    describe_position,
    list_actions,
)
from yukon_env.encodings.hybrid_cards import (
    INDEXES_A_CARD,
    INPUTS,
    PILE_EMBEDDINGS,
    PILES,
    SUIT_EMBEDDINGS,
    read_inputs,
)
from yukon_env.encodings.outlook import OUTLOOK_SIZES
from yukon_env.engine import (
    CARDS,
    FOUNDATION,
    GIVE_UP,
    HOME,
    RANK,
    SAME_SUIT,
    SUIT,
    Games,
    State,
    card_of,
    destination_of,
    face_down_cards,
    has,
)

GROUPS = PILES + 4  # and the suits
CARD_EMBEDDINGS = hybrid_cards.CARD_EMBEDDINGS
GROUP_EMBEDDINGS = PILE_EMBEDDINGS + SUIT_EMBEDDINGS
# The card beneath, the card on it, two higher neighbours and two lower ones.
LINK_ROLES = (1, 2, 3, 3, 4, 4)
LINKS = len(LINK_ROLES)
# The row of a card that is missing or at home. Its vector is zero.
NO_CARD = CARDS
COUNTS = len(OUTLOOK_SIZES)
FEATURES = len(MOVE_FEATURES)
# A move has the rows of its card, the one it leaves, and the one it lands on.
MOVE_CARDS = 3

# Only the cards in play have rows, and they come first.
POSITION = np.dtype(
    [
        ("rows", np.int16, (1,)),
        ("outlook", np.int16, (COUNTS,)),
        ("group_indexes", np.int16, (GROUPS,)),
        ("indexes", np.int16, (CARDS, INDEXES_A_CARD)),
        ("links", np.int16, (CARDS, LINKS)),
        ("groups", np.int16, (CARDS, 2)),
    ]
)
PositionRow = Annotated[Any, POSITION]
_INPUTS_SIZE, _POSITION_SIZE = INPUTS.itemsize, POSITION.itemsize
_PLACES = HOME + 1
_IN_DOUBT = tuple(map(list(OUTLOOK_SIZES).index, ("face_down", "misfits", "ascending")))
HOPELESS = list(OUTLOOK_SIZES).index("hopeless")


def _neighbours(suits: list[Array]) -> Array:
    """For each card, two higher neighbours and then two lower ones."""
    cards = [
        np.where((RANK + rise) % 14 < 13, 13 * suit + RANK + rise, NO_CARD)
        for rise in (1, -1)
        for suit in suits
    ]
    return np.asarray(np.minimum(np.stack(cards, 1), NO_CARD))


# Indexed [Rules.same_suit]. When building by suit a card has one neighbour each way, not two. The
# second is then looked up in a suit that does not exist, which gives NO_CARD.
_NEIGHBOURS = np.array(
    [_neighbours([SUIT ^ 1, SUIT ^ 2]), _neighbours([SUIT, np.full_like(SUIT, 5)])]
)


@inline
def _link(state: State, unseen: int, row_of: Array, out: PositionRow) -> None:
    neighbours = _NEIGHBOURS[int(SAME_SUIT[state.rules])]
    above = stack_array(_PLACES, np.uint8)  # by row
    above[:] = NO_CARD
    for card in range(CARDS):
        row, below = row_of[card], np.uint8(state.below[card])
        if row == NO_CARD:
            continue
        for link in range(4):
            out.links[row, 2 + link] = row_of[np.uint8(neighbours[card, link])]
        beneath = max(row_of[below], NO_CARD * (has(unseen, card) | has(unseen, int(below))))
        out.links[row, 0], above[np.uint8(beneath)] = beneath, row
    for row in range(out.rows[0]):
        out.links[row, 1] = above[row]


@inline
def _read_cards(state: State, unseen: int, row_of: Array, out: PositionRow) -> None:
    read, rows = stack_array(_INPUTS_SIZE, np.int8).view(INPUTS)[0], 0
    if not read_inputs(state, unseen, read):
        return
    for card in range(CARDS):
        if read.pile_of[card] < PILES:
            for table in range(INDEXES_A_CARD):
                out.indexes[rows, table] = read.cards[card, table]
            out.groups[rows, 0], out.groups[rows, 1] = read.pile_of[card], PILES + SUIT[card]
            row_of[card], rows = rows, rows + 1
    for pile in range(PILES):
        out.group_indexes[pile] = read.piles[pile]
    for suit in range(4):
        out.group_indexes[PILES + suit] = PILE_EMBEDDINGS + read.suits[suit]
    out.rows[0] = rows
    _link(state, unseen, row_of, out)


@kernel
def _read_position(
    state: State, unseen: int, outlook: Vector[np.int8], row_of: Vector[np.uint8], out: PositionRow
) -> None:
    """Where the game is surely lost or surely won, no card gets a row.

    That saves most of the forward pass, and the move features alone can finish such a game.
    """
    describe_position(state, unseen, outlook)
    for count in range(COUNTS):
        out.outlook[count] = outlook[count]
    for group in range(GROUPS):
        out.group_indexes[group] = 0
    out.rows[0], row_of[:] = 0, NO_CARD
    in_doubt = outlook[_IN_DOUBT[0]] | outlook[_IN_DOUBT[1]] | outlook[_IN_DOUBT[2]]
    if in_doubt and not outlook[HOPELESS]:
        # In thoughtful mode the move features use the face-down cards, but the embeddings do not.
        _read_cards(state, unseen | face_down_cards(state), row_of, out)


@inline
def _find_move_cards(state: State, unseen: int, action: int, row_of: Array, out: Array) -> None:
    out[0] = out[1] = out[2] = NO_CARD
    if action != GIVE_UP:
        card, destination = card_of(action), destination_of(action)
        out[0] = row_of[card]
        if not has(unseen | face_down_cards(state), state.below[card]):
            out[1] = row_of[state.below[card]]
        if destination != FOUNDATION:
            out[2] = row_of[state.top[destination]]


@inline
def read_position(
    state: State, unseen: int, actions: Array, out: PositionRow, features: Array, cards: Array
) -> None:
    """Fill in a `POSITION` record, and for each action its row of `features` and of `cards`.

    A move's cards go in the last columns, so the two may be one matrix.
    """
    outlook, row_of = stack_array(COUNTS, np.int8), stack_array(_PLACES, np.uint8)
    _read_position(state, unseen, outlook, row_of, out)
    for slot, action in enumerate(actions):
        row = features[slot, :FEATURES]
        for feature in range(FEATURES):
            row[feature] = 0
        describe_move(state, unseen, action, outlook, row)
        _find_move_cards(state, unseen, action, row_of, cards[slot, -MOVE_CARDS:])


@per_row
def encode(
    game: int,
    games: Games,
    card_indexes: Array3[np.int16],
    card_links: Array3[np.int8],
    card_groups: Array3[np.int8],
    in_play: Matrix[np.bool_],
    group_indexes: Matrix[np.int8],
    outlook: Matrix[np.int8],
    features: Array3[np.int8],
    move_cards: Array3[np.int8],
    actions: Matrix[np.int16],
) -> None:
    state, unseen = games.states[game], games.notes[game].unseen
    moves = games.offered[game, : games.notes[game].count]
    read = stack_array(_POSITION_SIZE, np.int8).view(POSITION)[0]
    read_position(state, unseen, moves, read, features[game], move_cards[game])
    for row in range(read.rows[0]):
        for table in range(INDEXES_A_CARD):
            card_indexes[game, row, table] = read.indexes[row, table]
        for link in range(LINKS):
            card_links[game, row, link] = read.links[row, link]
        card_groups[game, row, 0] = read.groups[row, 0]
        card_groups[game, row, 1] = read.groups[row, 1]
        in_play[game, row] = True
    for group in range(GROUPS):
        group_indexes[game, group] = read.group_indexes[group]
    for count in range(COUNTS):
        outlook[game, count] = read.outlook[count]
    list_actions(moves, actions[game])
