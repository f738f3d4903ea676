"""From a deal's number or layout to its state, and streams of deals."""

import hashlib
import itertools
from typing import NamedTuple

import numpy as np

from yukon_env.compiled import (
    Array,
    Matrix,
    Vector,
    advance,
    helper,
    inline,
    per_row,
    scramble,
    shuffle,
    stack_array,
)
from yukon_env.engine.cards import CARDS, COLUMNS, SUITS
from yukon_env.engine.layout import PACKED_SIZE, Layout
from yukon_env.engine.rules import OPENING_FACE_DOWN, OPENING_HEIGHTS, Rules
from yukon_env.engine.state import STATE, State, clear, lay_column, lay_home

LAST_DEAL = 2**64 - 1
LAST_PYSOL_DEAL = 10**20 - 1

# Above every 32-bit seed, below every stream's deals, and exact as JavaScript numbers.
DEAL_SETS = {
    "validation": range(10**12, 10**12 + 10**6),
    "test": range(2 * 10**12, 2 * 10**12 + 10**6),
}
_STREAM_DEALS = -(2**63)  # The top bit, set in the number of each deal that a stream draws.
_HEIGHTS, _FACE_DOWN = np.array(OPENING_HEIGHTS), np.array(OPENING_FACE_DOWN)
_NO_CAP = max(OPENING_FACE_DOWN)
_END, _FIRST, _LAID_OUT = range(3)


class Pool(NamedTuple):
    """The deals that a stream draws from. With no runs, it draws fresh ones."""

    # A row for each run of consecutive deals: how many deals the pool has up to the run's end; its
    # first number, or first row of `layouts`; and whether it is in `layouts`.
    runs: Matrix[np.int64]
    layouts: Matrix[np.int8]  # (deals, PACKED_SIZE)


@helper
def deal(state: State, rules: int, face_down: int, number: int) -> None:
    deck = stack_array(CARDS, np.int8)
    for card in range(CARDS):
        deck[card] = card
    shuffle(deck, scramble(number))
    clear(state, rules)
    dealt = 0
    for column in range(COLUMNS):
        cards = deck[dealt : dealt + _HEIGHTS[column]]
        lay_column(state, cards, column, min(_FACE_DOWN[column], face_down))
        dealt += len(cards)


@helper
def _lay_out(state: State, rules: int, face_down: int, packed: Array) -> None:
    """Build a state from a checked `Layout.pack()` with no unknown card."""
    clear(state, rules)
    position, cap = 0, CARDS if face_down == _NO_CAP else face_down
    for column in range(COLUMNS):
        cards = packed[position : position + packed[CARDS + column]]
        lay_column(state, cards, column, min(packed[CARDS + COLUMNS + column], cap))
        position += len(cards)
    for rest in range(position, CARDS):
        lay_home(state, packed[rest])


@inline
def next_in_stream(stream: int) -> tuple[int, int]:
    """The stream after one draw, and the number of the fresh deal drawn."""
    stream = advance(stream)
    return stream, scramble(stream) | _STREAM_DEALS


@inline
def draw_deal(state: State, rules: int, face_down: int, drawn: int, pool: Pool) -> tuple[int, bool]:
    """Deal what a stream has `drawn`.

    Returns the deal's number and False, or its row of `layouts` and True.
    """
    runs, layouts = pool
    if len(runs):
        index = (drawn & ~_STREAM_DEALS) % runs[-1, _END]
        low, high = 0, len(runs) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if index < runs[middle, _END] else (middle + 1, high)
        drawn = runs[low, _FIRST] + index - (runs[low - 1, _END] if low else 0)
        if runs[low, _LAID_OUT]:
            _lay_out(state, rules, face_down, layouts[drawn])
            return drawn, True
    deal(state, rules, face_down, drawn)
    return drawn, False


@per_row
def _deal_each(
    game: int, states: Vector[State], rules: int, face_down: int, numbers: Vector[np.int64]
) -> None:
    deal(states[game], rules, face_down, numbers[game])


@per_row
def _lay_out_each(
    game: int, states: Vector[State], rules: int, face_down: int, layouts: Matrix[np.int8]
) -> None:
    _lay_out(states[game], rules, face_down, layouts[game])


def numbered_states(rules: Rules, numbers: range | list[int] | Array) -> Array:
    if isinstance(numbers, range):  # NumPy would read it number by number.
        numbers = np.arange(len(numbers), dtype=np.uint64) * numbers.step + numbers.start
    states, signed = np.zeros(len(numbers), STATE), np.array(numbers, np.uint64).view(np.int64)
    _deal_each(len(states), states, rules.code, rules.face_down, signed)
    return states


def packed_states(rules: Rules, packed: bytes) -> Array:
    """A `STATE` array from the results of `Layout.pack`, one after another."""
    layouts = np.frombuffer(bytearray(packed), np.int8).reshape(-1, PACKED_SIZE)
    if (layouts < 0).any():
        raise ValueError("a layout with unknown cards has no state")
    states = np.zeros(len(layouts), STATE)
    _lay_out_each(len(states), states, rules.code, rules.face_down, layouts)
    return states


def layout_states(rules: Rules, layouts: list[Layout]) -> Array:
    return packed_states(rules, b"".join(layout.pack() for layout in layouts))


def pysol_layout(number: int) -> Layout:
    from pysol_cards.cards import createCards
    from pysol_cards.deal_game import Game
    from pysol_cards.random import MTRandom, RandomBase

    game = Game("yukon", number, RandomBase.DEALS_PYSOLFC)
    game.deal()
    if number == 32000:
        # PySolFC changes to its Mersenne Twister here, and the library one number later.
        twister = MTRandom()
        twister.setSeed(number)
        game.new_cards(twister.shuffle(createCards(1, 13))[::-1])
    game.yukon()
    columns = [
        [13 * SUITS.index(card.suit_s()) + card.rank - 1 for card in column]
        for column in game.board.columns.cols
    ]
    return Layout(columns, OPENING_FACE_DOWN, [0] * 4)


def sealed_layout(key: str, number: int) -> Layout:
    """Each deal is hashed apart, so that knowing some tells nothing of the key or of the others."""
    digest = hashlib.shake_256(f"{key}:{number}".encode()).digest(8 * CARDS)
    deck = iter(np.frombuffer(digest, ">u8").argsort(kind="stable").tolist())
    columns = [list(itertools.islice(deck, height)) for height in OPENING_HEIGHTS]
    return Layout(columns, OPENING_FACE_DOWN, [0] * 4)
