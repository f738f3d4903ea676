"""The rules that let the search skip positions, each with why it loses no win.

`deadlock`: stop at a position where some card cannot go home even in the relaxed game of
`yukon_env.reach`, which allows every real line of play.

`safe_moves`: see `is_safe_home`.

`no_returns`: never take a card back from an Alaska foundation. Its lower neighbour is home, so it
can only land on its higher one (a King, in an empty column), and only further returned cards can
land on it. Such cards take nothing and only cover others, so a win that uses them is still a win
with them left at home.
"""

from yukon_env.games import CHILDREN
from yukon_env.jit import inline
from yukon_env.rules import has
from yukon_env.state import State

RULES = ("deadlock", "safe_moves", "no_returns")
DEADLOCK, SAFE_MOVES, NO_RETURNS = (1 << index for index in range(len(RULES)))
ALL_RULES = DEADLOCK | SAFE_MOVES | NO_RETURNS


@inline
def is_safe_home(state: State, card: int) -> bool:
    """Whether a card that can go to its foundation may do so with no other move tried.

    It may if nothing can ever be put on it: it then only covers other cards, and any win is still
    a win with its moves left out. That is so when the cards that go on it are home. In Alaska it is
    also so when the card lies on its higher neighbour, face up, and its lower one is home: it has
    nowhere else to go, and so stays in the way of the only card that it could take.
    """
    takers: int = CHILDREN[state.game, card] & ~state.home
    on_its_taker = takers == 2 << card and has(takers & state.face_up, state.below[card])
    return takers == 0 or on_its_taker
