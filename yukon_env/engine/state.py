"""A position as kernels hold it, and how one is built card by card."""

from typing import Annotated, Protocol

import numpy as np

from yukon_env.compiled import Array, inline, scramble
from yukon_env.engine.cards import CARDS, COLUMNS, FOUNDATION, RANK, SUIT

# What a card can lie on besides another card. GROUND is also the top of an empty column.
GROUND = CARDS
HOME = CARDS + 1
_FACE_DOWN = CARDS + 2


class _State(Protocol):
    """One record of a `STATE` array. A column is a chain from `top` through `below` to GROUND."""

    key: int  # equal for positions that differ only in the order of their columns
    face_up: int  # the set of face-up cards in the columns
    home: int  # the set of cards on the foundations
    pile: Array  # (52,) a column, or FOUNDATION
    depth: Array  # (52,) how many cards of that pile lie beneath
    below: Array  # (52,) the card directly beneath, GROUND or HOME
    top: Array  # (7,)
    height: Array  # (7,)
    face_down: Array  # (7,) how many; always the deepest cards, and never the top one
    foundation: Array  # (4,) how many cards of each suit are home
    rules: int  # `Rules.code`


STATE = np.dtype(
    [
        ("key", np.int64),
        ("face_up", np.int64),
        ("home", np.int64),
        ("pile", np.int8, CARDS),
        ("depth", np.int8, CARDS),
        ("below", np.int8, CARDS),
        ("top", np.int8, COLUMNS),
        ("height", np.int8, COLUMNS),
        ("face_down", np.int8, COLUMNS),
        ("foundation", np.int8, 4),
        ("rules", np.int8),
    ],
    align=True,
)
State = Annotated[_State, STATE]


def _zobrist_keys() -> Array:
    # Plain SplitMix64 output, so that searches repeat on every NumPy version.
    keys = np.arange(1, CARDS * 64 + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return np.array(scramble.py_func(keys)).reshape(CARDS, 64)  # type: ignore[attr-defined]


# A position's key is the XOR of what each card lies on, and of which cards are face down.
LIES_ON = _zobrist_keys()
IS_FACE_DOWN = LIES_ON[:, _FACE_DOWN].copy()


@inline
def clear(state: State, rules: int) -> None:
    state.rules = rules
    state.key = state.face_up = state.home = 0
    for column in range(COLUMNS):
        state.top[column] = GROUND
        state.height[column] = state.face_down[column] = 0
    for suit in range(4):
        state.foundation[suit] = 0


@inline
def lay(state: State, card: int, column: int, face_up: bool) -> None:
    """Add a card to the top of a column."""
    state.pile[card] = column
    state.depth[card] = state.height[column]
    state.below[card] = state.top[column]
    state.key ^= LIES_ON[card, state.top[column]]
    state.top[column] = card
    state.height[column] += 1
    if face_up:
        state.face_up |= 1 << card
    else:
        state.face_down[column] += 1
        state.key ^= IS_FACE_DOWN[card]


@inline
def lay_column(state: State, cards: Array, column: int, face_down: int) -> None:
    """`lay` for all the cards of an empty column, with the running totals in registers."""
    key, face_up, below = state.key, state.face_up, np.int8(GROUND)
    for depth in range(len(cards)):
        card = cards[depth]
        # Unsigned, or Numba would check each use of it for an index from the end.
        place = np.uint8(card)
        state.pile[place], state.depth[place], state.below[place] = column, depth, below
        key ^= LIES_ON[place, np.uint8(below)] ^ (IS_FACE_DOWN[place] if depth < face_down else 0)
        face_up |= (depth >= face_down) << card
        below = card
    state.key, state.face_up = key, face_up
    state.top[column], state.height[column], state.face_down[column] = below, len(cards), face_down


@inline
def lay_home(state: State, card: int) -> None:
    """Add a card to its foundation."""
    state.pile[card] = FOUNDATION
    state.depth[card] = RANK[card]
    state.below[card] = HOME
    state.key ^= LIES_ON[card, HOME]
    state.home |= 1 << card
    state.foundation[SUIT[card]] += 1
