"""From a deal's number to its cards."""

import re

import numpy as np

from yukon_env.compiled.jit import Array, inline, kernel, stack_array
from yukon_env.compiled.streams import advance, scramble, shuffle
from yukon_env.engine.cards import CARDS, COLUMNS, SUITS
from yukon_env.engine.games import OPEN
from yukon_env.engine.state import STATE, State, assemble, clear, lay
from yukon_env.errors import InputError, quoted, whole_number
from yukon_env.text.notation import OPENING_FACE_DOWN, PACKED_SIZE, Layout

LAST_DEAL = 2**64 - 1
LAST_PYSOL_DEAL = 10**20 - 1

# Above every 32-bit seed, below every stream's deals, and exact as JavaScript numbers.
DEAL_SETS = {
    "validation": range(10**12, 10**12 + 10**6),
    "test": range(2 * 10**12, 2 * 10**12 + 10**6),
}
_STREAM_DEALS = -(2**63)  # The top bit, set in the number of each deal that a stream draws.


@inline
def deal(state: State, game: int, mode: int, number: int) -> None:
    deck = stack_array(CARDS, np.int8)
    for card in range(CARDS):
        deck[card] = card
    shuffle(deck, scramble(number))
    clear(state, game)
    dealt = 0
    for column in range(COLUMNS):
        for depth in range(column + 5 if column else 1):
            lay(state, deck[dealt], column, mode == OPEN or depth >= column)
            dealt += 1


@inline
def next_in_stream(stream: int) -> tuple[int, int]:
    """The stream after one draw, and the number of the deal drawn."""
    stream = advance(stream)
    return stream, scramble(stream) | _STREAM_DEALS


@kernel
def _deal_each(states: Array, game: int, mode: int, numbers: Array) -> None:
    for index in range(len(states)):
        deal(states[index], game, mode, numbers[index])


def numbered_states(game: int, mode: int, numbers: range | list[int]) -> Array:
    states = np.zeros(len(numbers), STATE)
    _deal_each(states, game, mode, np.array(numbers, np.uint64).view(np.int64))
    return states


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


def packed_states(game: int, mode: int, packed: bytes) -> Array:
    """A `STATE` array from the results of `Layout.pack`, one after another."""
    layouts = np.frombuffer(bytearray(packed), np.int8).reshape(-1, PACKED_SIZE)
    if mode == OPEN:
        layouts[:, -COLUMNS:] = 0
    states = np.zeros(len(layouts), STATE)
    assemble(states, game, layouts)
    return states


def layout_states(game: int, mode: int, layouts: list[Layout]) -> Array:
    return packed_states(game, mode, b"".join(layout.pack() for layout in layouts))


def named_state(game: int, mode: int, name: object) -> Array:
    """A `STATE` array of one deal, given as `42`, `"42"` or `"pysol:42"`."""
    if isinstance(name, str):
        match = re.fullmatch(r"(pysol:)?([0-9]{1,30})", name.strip().lower())
        if not match:
            raise InputError(f"{quoted(name)} is not a deal; write one like 42 or 'pysol:42'")
        name = int(match[2])
        if match[1]:
            number = whole_number("a PySolFC game number", name, 1, LAST_PYSOL_DEAL)
            return layout_states(game, mode, [pysol_layout(number)])
    return numbered_states(game, mode, [whole_number("a deal", name, 0, LAST_DEAL)])
