import json
import random
import re

import numpy as np
import pytest
from helpers import FIXTURES, GAMES, MODES, ONE_COLUMN, make, wandered
from hypothesis import given
from hypothesis import strategies as st
from plain_rules import PlainGame

from yukon_env import InputError, Position
from yukon_env.engine import DEAL_SETS, NAMES, numbered_states, rules_of
from yukon_env.text import MOVE_NAMES, parse_move

deals = st.integers(0, 2**64 - 1)


def cards_in(text):
    plain = PlainGame("russian", text)
    home = [rank + suit for suit, count in plain.home.items() for rank in "A23456789TJQK"[:count]]
    return sorted(home + [card.strip("<>") for column in plain.columns for card in column])


@pytest.mark.parametrize("game", GAMES)
@given(deal=deals, mode=st.sampled_from(MODES))
def test_the_engine_follows_the_plain_rules_and_undo_inverts_play(game, deal, mode):
    position, rng = Position.deal(game, deal, mode), random.Random(deal)
    plain, earlier = PlainGame(game, position.to_text()), []
    for _ in range(150):
        moves = position.legal_moves()
        assert sorted(moves) == sorted(plain.legal_moves())
        if not moves:
            break
        earlier.append(position.to_text())
        position.play(move := rng.choice(moves))
        plain.play(move)
        assert position.to_text() == plain.text()
        assert cards_in(position.to_text()) == sorted(NAMES)
    for text in reversed(earlier):
        position.undo()
        assert position.to_text() == text


def test_games_played_in_pysolfc_match(shared):
    records = [json.loads(line) for line in (shared / "pysolfc_games.jsonl").open()]
    assert {record["game"] for record in records} == set(GAMES)
    for record in records:
        env = make(record["game"], repeats="allow", illegal="raise")
        env.reset(options={"deal": f"pysol:{record['number']}"})
        assert env.position() == record["deal"]
        for step in [*record["steps"], {"legal": record["final_legal"]}]:
            plain = PlainGame(record["game"], env.position())
            offered = [MOVE_NAMES[action] for action in np.flatnonzero(env.action_masks()[:416])]
            kept = [move for move in offered if move[:2] not in plain.tops_at_home()]
            assert sorted(kept) == sorted(step["legal"])
            if "move" in step:
                env.step(parse_move(step["move"]))
        assert plain.columns == PlainGame(record["game"], record["final"]).columns
        assert plain.home == record["final_foundations"]


def test_pysol_numbers_give_pysolfc_layouts(shared):
    records = [json.loads(line) for line in (shared / "pysolfc_deals.jsonl").open()]
    assert "32000" in {str(record["number"]) for record in records}
    for record in records:
        assert Position.deal("yukon", f"pysol:{record['number']}").to_text() == record["deal"]


@pytest.mark.parametrize("game", GAMES)
def test_numbered_deals_never_change(game):
    for line in (FIXTURES / "pinned_deals.txt").read_text().splitlines():
        number, text = line.split("\t")
        assert Position.deal(game, int(number)).to_text() == text
    assert DEAL_SETS["validation"] == range(10**12, 10**12 + 10**6)
    assert DEAL_SETS["test"] == range(2 * 10**12, 2 * 10**12 + 10**6)


def test_every_card_is_equally_likely_in_every_place():
    states = numbered_states(rules_of("russian"), range(52_000))
    places = 16 * states["pile"].astype(int) + states["depth"]
    counts = np.array([np.unique(column, return_counts=True)[1] for column in places.T])
    chi_square = ((counts - 1000) ** 2 / 1000).sum()
    assert abs(chi_square - 52 * 51) < 4 * (2 * 52 * 51) ** 0.5


@pytest.mark.parametrize("game", GAMES)
def test_all_52_cards_in_one_column(game):
    env = make(game, render_mode="rgb_array")
    observation, _ = env.reset(options={"position": ONE_COLUMN})
    assert observation in env.observation_space
    assert env.render().shape == (768, 832, 3)
    position = Position.from_text(game, ONE_COLUMN)
    position.play("KS>7")
    assert position.to_text() == "- | " * 6 + " ".join(reversed(NAMES))
    for card in NAMES:
        reward = env.step(parse_move(f"{card}>F"))[1]
    assert reward == 1


@given(deal=deals, seed=deals)
def test_resampling_moves_only_face_down_cards(deal, seed):
    position = wandered("yukon", deal, 10)
    other = position.resample(seed)
    assert other == position.resample(seed) != position
    assert other.to_text(hide=True) == position.to_text(hide=True)
    assert cards_in(other.to_text()) == sorted(NAMES)


def test_a_copy_is_independent_and_text_round_trips():
    position = wandered("alaska", 3, 2)
    twin = position.copy()
    twin.play(twin.legal_moves()[0])
    assert twin != position == Position.from_text("Alaska", position.to_text())


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda: Position.deal("klondike", 1), "unknown game 'klondike'"),
        (lambda: Position.deal("yukon", -1), "from 0 to"),
        (lambda: Position.deal("yukon", 1.0), "whole number"),
        (lambda: Position.deal("yukon", "pysol:0"), "from 1 to"),
        (lambda: Position.deal("yukon", 1).play("KS>F"), "KS>F is not legal"),
        (lambda: Position.deal("yukon", 1).play("KS>8"), "not a move"),
        (lambda: Position.deal("yukon", 1).undo(), "no move to undo"),
    ],
)
def test_bad_input_is_named(act, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        act()
