"""Which moves are legal, and what a move does. Everything else calls these."""

import numpy as np

from yukon_env.compiled import Array, helper, inline, lowest_bit, stack_array, stack_copy
from yukon_env.engine.cards import (
    CARDS,
    COLUMNS,
    DECK,
    FOUNDATION,
    KINGS,
    RANK,
    SUIT,
    action_of,
    card_of,
    destination_of,
    has,
)
from yukon_env.engine.rules import CHILDREN, MAX_MOVES, PARENTS, RETURNS_HELP, TAKES_BACK, TO_EMPTY
from yukon_env.engine.state import GROUND, HOME, IS_FACE_DOWN, LIES_ON, State, lay, lay_home

_LAST_CARD = 1 << CARDS - 1


@inline
def is_won(state: State) -> bool:
    return state.home == DECK


@inline
def face_down_cards(state: State) -> int:
    return DECK & ~(state.face_up | state.home)


@inline
def is_next_home(state: State, card: int) -> bool:
    return bool(RANK[card] == state.foundation[SUIT[card]])


@inline
def legal_moves(state: State, moves: Array) -> int:
    """Write the legal actions into `moves`, in no promised order, and return how many."""
    movable = state.face_up
    if TAKES_BACK[state.rules]:
        movable |= state.home & (KINGS | ~state.home >> 1)
    count = 0
    for column in range(COLUMNS):
        top = state.top[column]
        if top == GROUND:
            fitting = TO_EMPTY[state.rules] & movable
        else:
            fitting = CHILDREN[state.rules, top] & movable
            # Writing first and counting afterwards avoids a branch that cannot be predicted.
            moves[count] = action_of(top, FOUNDATION)
            count += is_next_home(state, top)
        # So does always taking one turn of this loop, with a stand-in card if none fits.
        while True:
            card = lowest_bit(fitting | _LAST_CARD)
            moves[count] = action_of(card, column)
            count += (fitting != 0) & (state.pile[card] != column)
            fitting &= fitting - 1
            if not fitting:
                break
    return count


@inline
def turns_a_card(state: State, card: int) -> bool:
    """Whether moving `card` away exposes a face-down card."""
    below = state.below[card]
    return bool(below < CARDS and not has(state.face_up, below))


@inline
def lies_on_a_fit(state: State, card: int) -> bool:
    """Whether a legal move could have put a card of the columns where it lies."""
    below = state.below[card]
    if below == GROUND:
        return has(TO_EMPTY[state.rules], card)
    return has(PARENTS[state.rules, card] & state.face_up, below)


@inline
def is_irreversible(state: State, action: int) -> bool:
    """Whether no position up to this one can come again after the move.

    A card only ever lands on a fit, so a card that leaves anything else can never be back on it.
    """
    card, destination = card_of(action), destination_of(action)
    if state.pile[card] == FOUNDATION:
        return False
    if destination == FOUNDATION and not TAKES_BACK[state.rules]:
        return True
    return not lies_on_a_fit(state, card)


@inline
def is_safe_home(state: State, card: int) -> bool:
    """Whether a card that can go to its foundation may do so with no other move tried.

    It may if nothing can ever be put on it: it then only covers other cards, and any win is still
    a win with its moves left out. That is so when the cards that go on it are home, and returning
    them cannot help. It is also so when the only such card left lies face up just beneath it: to
    take that card it would have to move to an empty column, which that card could fill itself.
    """
    gone = 0 if RETURNS_HELP[state.rules] else state.home
    takers: int = CHILDREN[state.rules, card] & ~gone
    on_its_taker = takers == 2 << card and has(takers & state.face_up, state.below[card])
    return takers == 0 or on_its_taker


@inline
def key_after(state: State, action: int) -> int:
    card, destination = card_of(action), destination_of(action)
    below = state.below[card]
    onto = HOME if destination == FOUNDATION else state.top[destination]
    key: int = state.key ^ LIES_ON[card, below] ^ LIES_ON[card, onto]
    if turns_a_card(state, card):
        key ^= IS_FACE_DOWN[below]
    return key


@inline
def is_repeat(state: State, action: int, earlier: Array) -> bool:
    """Whether the move leads to this position again, or to one whose key is in `earlier`."""
    if is_irreversible(state, action):
        return False
    key = key_after(state, action)
    found = key == state.key
    for index in range(len(earlier)):
        found |= earlier[index] == key
    return bool(found)


@inline
def play(state: State, action: int) -> None:
    """Make a legal move."""
    card, destination = card_of(action), destination_of(action)
    source, below, depth = state.pile[card], state.below[card], state.depth[card]
    state.key ^= LIES_ON[card, below]
    if source == FOUNDATION:
        state.home ^= 1 << card
        state.foundation[SUIT[card]] -= 1
        lay(state, card, destination, True)
        return

    if turns_a_card(state, card):
        state.face_up |= 1 << below
        state.face_down[source] -= 1
        state.key ^= IS_FACE_DOWN[below]
    if destination == FOUNDATION:
        state.face_up ^= 1 << card
        lay_home(state, card)
    else:
        rise = state.height[destination] - depth
        carried = state.top[source]
        while carried != below:
            state.pile[carried] = destination
            state.depth[carried] += rise
            carried = state.below[carried]
        state.below[card] = state.top[destination]
        state.key ^= LIES_ON[card, state.top[destination]]
        state.top[destination] = state.top[source]
        state.height[destination] = state.height[source] + rise
    state.top[source] = below
    state.height[source] = depth


@helper
def is_legal(state: State, action: int) -> bool:
    moves = stack_array(MAX_MOVES, np.int16)
    found = False
    for index in range(legal_moves(state, moves)):
        found |= moves[index] == action
    return found


@helper
def replays_to_a_win(start: State, line: Array) -> bool:
    state = stack_copy(start)
    for action in line:
        if not is_legal(state, action):
            return False
        play(state, action)
    return is_won(state)
