"""Taking the luck of each turned card out of the returns.

A turn's luck is the value of the position that came, less the mean over that card and some others
that could have turned. The real card is as random as the others, so luck is zero on average:
taking it from the reward removes noise and adds no bias.
"""

from typing import Any

import numpy as np

from yukon_agents.networks.passes import Passes
from yukon_agents.players.planning import draw_card
from yukon_env.compiled import (
    Array,
    Vector,
    bit_count,
    kernel,
    stack_copy,
)
from yukon_env.encodings import Views, observed, offer_opening_moves
from yukon_env.engine import GIVE_UP, STATE, Rules, card_of, exchange, play, turns_a_card

_STREAMS = 2.0**53


@kernel
def _turn_others(
    views: Views,
    actions: Vector[np.int64],
    streams: Vector[np.int64],
    most: int,
    others: Views,
    owners: Vector[np.int64],
) -> int:
    count = 0
    for game in range(len(actions)):
        state, action, stream = views.states[game], actions[game], streams[game]
        if action == GIVE_UP or not turns_a_card(state, card_of(action)):
            continue
        after, turned = stack_copy(state), state.below[card_of(action)]
        play(after, action)
        left = views.unseen[game] & ~(1 << turned)
        for _ in range(min(most, bit_count(left))):
            stream, card = draw_card(left, stream)
            left ^= 1 << card
            exchange(after, turned, card, others.states[count])
            offer_opening_moves(others.states[count], others.offered[count])
            owners[count], others.unseen[count] = game, views.unseen[game] ^ 1 << card
            count += 1
    return count


def other_outcomes(
    passes: Passes[Any], views: Views, actions: Array, randoms: Array, most: int, rules: Rules
) -> tuple[Array, Array]:
    """In each game, try up to `most` other cards in place of the one that its action turns.

    Returns how many were tried, and the sum of the values after them.
    """
    games, room = len(actions), most * len(actions)
    others = Views(
        views.observations[:0],
        np.empty(room, STATE),
        np.empty(room, np.int64),
        np.empty((room, views.offered.shape[1]), np.int16),
    )
    owners, streams = np.empty(room, np.int64), (randoms * _STREAMS).astype(np.int64)
    count = _turn_others(views, actions, streams, most, others, owners)
    others, owners = Views(*(array[:count] for array in others)), owners[:count]
    if passes.reads_observations:
        others = others._replace(observations=observed(others.states, rules.thoughtful))
    values = passes.values(others) * (others.offered[:, 0] != GIVE_UP) if count else None
    return np.bincount(owners, minlength=games), np.bincount(owners, values, games)
