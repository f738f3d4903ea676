"""Numbering and names of cards, piles and actions.

A set of cards is an integer with bit `card` set for each member.
"""

import numpy as np

RANKS = "A23456789TJQK"
SUITS = "CDHS"
CARDS = 52
KING = 12
NAMES = tuple(rank + suit for suit in SUITS for rank in RANKS)
RANK = np.arange(CARDS, dtype=np.int8) % 13
SUIT = np.arange(CARDS, dtype=np.int8) // 13

DECK = (1 << CARDS) - 1
ACES = sum(1 << 13 * suit for suit in range(4))
KINGS = ACES << KING

COLUMNS = 7
FOUNDATION = 7
UNSEEN = 8

# An action is 8 * card + destination.
GIVE_UP = 8 * CARDS
ACTIONS = GIVE_UP + 1
# The most is 27: four Kings with six empty columns, and three moves at the seventh.
MAX_MOVES = 32


def is_red(card: int) -> bool:
    return SUITS[card // 13] in "DH"
