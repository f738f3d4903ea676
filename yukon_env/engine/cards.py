"""Numbering and names of cards, piles and actions.

A set of cards is an integer with bit `card` set for each member.
"""

import numpy as np

from yukon_env.compiled import inline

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

# A pile, or a move's destination, is a column from 0 to 6 or the foundation.
COLUMNS = 7
FOUNDATION = 7

GIVE_UP = 8 * CARDS
ACTIONS = GIVE_UP + 1


def is_red(card: int) -> bool:
    return SUITS[card // 13] in "DH"


@inline
def action_of(card: int, destination: int) -> int:
    return 8 * card + destination


@inline
def card_of(action: int) -> int:
    return action >> 3


@inline
def destination_of(action: int) -> int:
    return action & 7


@inline
def has(cards: int, card: int) -> bool:
    return cards >> card & 1 != 0


@inline
def lower_of_suit(card: int) -> int:
    """The set of cards that must go home before this one."""
    return int(((1 << RANK[card]) - 1) << 13 * SUIT[card])
