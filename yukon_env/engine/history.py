"""The positions that a game could still come back to, and the moves that the mask then offers.

A history holds the keys of the positions since the last move that can never be taken back.
"""

from yukon_env.compiled import Array, inline
from yukon_env.engine.cards import GIVE_UP
from yukon_env.engine.moves import is_irreversible, is_repeat, is_won, legal_moves
from yukon_env.engine.state import State


@inline
def remember(state: State, action: int, history: Array, length: int) -> int:
    """Just before a move. Returns the history's new length. A full one takes no more."""
    if is_irreversible(state, action):
        return 0
    if length == len(history):
        return length
    history[length] = state.key
    return length + 1


@inline
def without_repeats(state: State, history: Array, moves: Array, legal: int) -> int:
    """Keep those of the first `legal` moves that lead somewhere new, and return how many."""
    count = 0
    for index in range(legal):
        moves[count] = moves[index]
        count += not is_repeat(state, moves[index], history)
    return count


@inline
def offer(state: State, history: Array, moves: Array) -> int:
    """Write the mask's moves and return how many. A game that is over has only `GIVE_UP`."""
    count = (
        0 if is_won(state) else without_repeats(state, history, moves, legal_moves(state, moves))
    )
    moves[count] = GIVE_UP
    return max(count, 1)
