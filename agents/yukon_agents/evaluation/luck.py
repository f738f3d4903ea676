"""The luck of a game, as in AIVAT (Burch and others, 2018). docs/luck.md has the argument.

A turned card's luck is the planner network's value after it, less the mean over every card that
could have turned. A deal's luck is its opening value, less the mean over other deals. For a fair
player on unpicked deals both are zero on average, however wrong the network is.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from yukon_agents.networks.planner.calibration import calibrated
from yukon_agents.players.planning import values_of
from yukon_agents.players.resigning import reference_planner
from yukon_env.compiled import Array, Matrix, Vector, kernel, lowest_bit, stack_copy
from yukon_env.engine import (
    STATE,
    Rules,
    State,
    card_of,
    exchange,
    face_down_cards,
    numbered_states,
    play,
    turns_a_card,
)
from yukon_env.solver import Lines, Verdict, solve_states

_OTHER_DEALS = 64
# Most players win less than the planner, so its log-odds of winning are lowered by this.
_HANDICAP = 0.3
_GAMES_AT_ONCE = 128
_QUICK_WIN_STATES = 500


class LuckPlan(NamedTuple):
    """What to measure of one player's games."""

    of_turns: bool = True
    of_deal: bool = True
    among_winnable: bool = False  # whether only deals that can be won were played
    left_out: str = ""  # why there is no adjusted rate, if so


class Turns(NamedTuple):
    """An entry for each card that was turned."""

    games: Array
    moves: Array  # from 0
    luck: Array


@kernel
def _turn_every_card(
    starts: Vector[State],
    lines: Lines,
    outcomes: Vector[State],
    deals: Vector[State],
    facts: Matrix[np.int64],
) -> int:
    """At each turn and for each card that it could be, write the position and the whole deal.

    A row of `facts` has the game, the move, and whether the card is the real one.
    """
    count = 0
    for game in range(len(starts)):
        state = stack_copy(starts[game])
        for move in range(lines.lengths[game]):
            action = lines.actions[game, move]
            turned = state.below[card_of(action)]
            unseen = face_down_cards(state) if turns_a_card(state, card_of(action)) else 0
            play(state, action)
            while unseen:
                card, unseen = lowest_bit(unseen), unseen & unseen - 1
                exchange(state, turned, card, outcomes[count])
                if len(deals):
                    exchange(starts[game], turned, card, deals[count])
                facts[count, 0], facts[count, 1], facts[count, 2] = game, move, card == turned
                count += 1
    return count


def _chances(rules: Rules, states: Array) -> Array:
    network = reference_planner(rules.game, rules.empty_column)
    offset, *slopes = network.calibration
    values, unseen = values_of(states, network.guide()), states["face_down"].sum(axis=-1)
    return calibrated([offset - _HANDICAP, *slopes], values, unseen)


def turns_of(rules: Rules, starts: Array, lines: Lines, among_winnable: bool = False) -> Turns:
    """With `among_winnable`, two cards are compared only if the solver soon wins both their deals.

    Each of the two deals is then as likely to have been played as the other, so that luck is still
    zero on average.
    """
    hidden = starts["face_down"].sum(axis=1, dtype=np.int64)
    room = int((hidden * (hidden + 1) // 2).sum())
    outcomes, deals = np.empty(room, STATE), np.empty(room * among_winnable, STATE)
    count = _turn_every_card(starts, lines, outcomes, deals, facts := np.empty((room, 3), np.int64))
    games, moves, is_real = facts[:count].T
    turn = np.unique(games << 16 | moves, return_inverse=True)[1]
    real, values = (
        np.flatnonzero(is_real),
        _chances(rules, outcomes[:count]),
    )
    gains = values[real][turn] - values
    if among_winnable and count:
        won = (
            solve_states(deals[:count], _QUICK_WIN_STATES, with_moves=False).verdicts == Verdict.WON
        )
        gains *= won & won[real][turn]
    return Turns(games[real], moves[real], np.bincount(turn, gains) / np.bincount(turn))


def luck_of_deals(rules: Rules, starts: Array) -> Array:
    """Each deal is set against others of its own, so that no error of their mean is shared."""
    numbers = starts["key"].astype(np.uint64)[:, None] + np.arange(_OTHER_DEALS, dtype=np.uint64)
    others = numbered_states(rules, list(map(int, numbers.flat))).reshape(numbers.shape)
    return np.asarray(_chances(rules, starts) - _chances(rules, others).mean(axis=1))


def luck_of(
    rules: Rules, starts: Array, lines: Sequence[Lines], plans: Sequence[LuckPlan]
) -> Array:
    """The total luck of some players' games on the same deals, with shape (players, deals)."""
    luck, of_deal = np.zeros((len(plans), len(starts))), np.array([plan.of_deal for plan in plans])
    for first in range(0, len(starts), _GAMES_AT_ONCE):
        some = slice(first, first + _GAMES_AT_ONCE)
        if of_deal.any():
            luck[of_deal, some] = luck_of_deals(rules, starts[some])
        for totals, (lengths, actions), plan in zip(luck, lines, plans, strict=True):
            if plan.of_turns:
                part = Lines(lengths[some], actions[some])
                turns = turns_of(rules, starts[some], part, plan.among_winnable)
                np.add.at(totals[some], turns.games, turns.luck)
    return luck
