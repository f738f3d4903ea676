"""Taking the luck of each turned card out of the returns.

A turn's luck is the value of the position that came, less the mean over that card and some others
that could have turned. The real card is as random as the others, so luck is zero on average:
taking it from the reward removes noise and adds no bias.
"""

from typing import Any

import numpy as np

from yukon_agents.networks.passes import Passes
from yukon_agents.players.planning import draw_card
from yukon_env.compiled import Array, Vector, bit_count, kernel, stack_copy
from yukon_env.engine import GIVE_UP, Games, card_of, exchange, play, review, turns_a_card

_STREAMS = 2.0**53


@kernel
def _turn_others(
    games: Games,
    actions: Vector[np.int64],
    streams: Vector[np.int64],
    most: int,
    others: Games,
    owners: Vector[np.int64],
) -> int:
    count = 0
    for game in range(len(actions)):
        state, action, stream = games.states[game], actions[game], streams[game]
        if action == GIVE_UP or not turns_a_card(state, card_of(action)):
            continue
        after, turned = stack_copy(state), state.below[card_of(action)]
        play(after, action)
        left = games.notes[game].unseen & ~(1 << turned)
        for _ in range(min(most, bit_count(left))):
            stream, card = draw_card(left, stream)
            left ^= 1 << card
            exchange(after, turned, card, others.states[count])
            review(others, count, 0, 1)  # No card is unseen in thoughtful mode, so this is not it.
            owners[count], count = game, count + 1
    return count


def other_outcomes(
    passes: Passes[Any], games: Games, actions: Array, randoms: Array, most: int
) -> tuple[Array, Array]:
    """In each game, try up to `most` other cards in place of the one that its action turns.

    Returns how many were tried, and the sum of the values after them.
    """
    size, room = len(actions), most * len(actions)
    others = Games.empty(room, games.offered.shape[1])
    owners, streams = np.empty(room, np.int64), (randoms * _STREAMS).astype(np.int64)
    count = _turn_others(games, actions, streams, most, others, owners)
    others, owners = others.part(slice(count)), owners[:count]
    values = passes.values(others) * (others.offered[:, 0] != GIVE_UP) if count else None
    return np.bincount(owners, minlength=size), np.bincount(owners, values, size)
