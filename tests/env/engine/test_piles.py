"""Questions about whole sets of cards, against the rules asked card by card."""

import numpy as np
import pytest
from helpers import GAMES

from yukon_env import Position
from yukon_env.compiled import kernel, stack_array
from yukon_env.engine import (
    PILES_SIZE,
    State,
    children_of,
    landing_on,
    parents_of,
    piles_of,
    rules_of,
)


@kernel
def relatives(state: State, cards: int) -> tuple[int, int, int]:
    piles = piles_of(state, stack_array(PILES_SIZE, np.int64))
    return children_of(state, cards), parents_of(state, cards), landing_on(state, piles, cards)


def as_set(cards):
    return sum(1 << card for card in set(cards))


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("house", [{}, {"empty_column": "any"}])
def test_the_relatives_of_a_set_are_those_of_its_cards(game, house):
    rules, rng = rules_of(game, **house), np.random.default_rng(0)
    fits = [(card, top) for card in range(52) for top in range(52) if rules.goes_on(card, top)]
    for deal in range(50):
        state = Position.deal(game, deal, **house).known_state()[0]
        pile, depth = state["pile"], state["depth"]
        chosen = np.flatnonzero(rng.random(53) < deal / 49).tolist()  # 52 is the ground.
        pairs = [(card, top) for card, top in fits if top in chosen]
        assert relatives(state, as_set(chosen)) == (
            as_set(card for card, _ in pairs),
            as_set(top for card, top in fits if card in chosen),
            as_set(
                card for card, top in pairs if pile[top] != pile[card] or depth[top] < depth[card]
            ),
        )
