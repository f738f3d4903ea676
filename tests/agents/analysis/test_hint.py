import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from helpers import GAMES, ROOT, stuck_deal, wandered

import yukon_agents as agents
from yukon_agents.analysis.hints import Adviser, as_seen
from yukon_agents.networks.planner.calibration import calibration_terms
from yukon_agents.players.planner import DEFAULT_EFFORT
from yukon_agents.storage.checkpoint import load_checkpoint, shipped_path
from yukon_env import Position
from yukon_env.solver import solve


def hint(yukon, game, text):
    Path("game.txt").write_text(text)
    return yukon.json(f"hint --game {game} --file game.txt")["moves"]


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
def test_every_legal_move_is_ranked_from_what_is_seen(yukon, game):
    for deal in range(4):
        position = wandered(game, deal, deal)
        moves = hint(yukon, game, position.to_text())
        assert sorted(each["move"] for each in moves) == sorted(position.legal_moves())
        chances = [each["win_chance"] for each in moves]
        assert chances == sorted(chances, reverse=True)
        assert all(0 <= chance <= 1 for chance in chances)
        hidden = position.to_text(hide=True)
        for same in (position.resample(1).to_text(), hidden, hidden.replace("<??>", "??")):
            assert hint(yukon, game, same) == moves


def test_with_every_card_seen_the_hints_are_certain_and_win(yukon):
    position = Position.deal("alaska", 0)
    for move in solve(position).moves:
        if "<" in position.to_text():
            position.play(move)
    for _ in range(120):
        if position.is_won:
            break
        best = hint(yukon, "alaska", position.to_text())[0]
        assert best["win_chance"] == 1
        position.play(best["move"])
    assert position.is_won
    assert "no legal move" in yukon.text("hint --deals", stuck_deal())


def test_wrong_positions_are_refused(yukon):
    Path("game.txt").write_text(
        Position.deal("yukon", 0).to_text(hide=True).replace("<??> ", "", 1)
    )
    assert "20 cards are unknown, but 21 are not named" in yukon.error("hint --file game.txt")
    assert "one position" in yukon.error("hint --deals 0:2")


@pytest.mark.slow
@pytest.mark.parametrize(("game", "deal"), [("alaska", 0), ("alaska", 3), ("yukon", 3)])
def test_following_the_top_hint_never_comes_back(game, deal):
    position, seen = Position.deal(game, deal), set()
    while not position.is_won and (hints := agents.hint(position)):
        assert position.key not in seen
        seen.add(position.key)
        position.play(hints[0].move)
    assert len(seen) > 10
    assert position.is_won or solve(position).verdict == "lost"


def test_the_function_gives_what_the_command_prints(yukon):
    position = Position.deal("alaska", 0)
    hints = agents.hint(position)
    assert (
        hints.to_dict()["moves"]
        == hints.to_frame().to_dict("records")
        == hint(yukon, "alaska", str(position))
    )
    assert hints == agents.hint(position.resample(0))


def test_the_calibration_is_the_stored_logistic_fit():
    position = Position.deal("yukon", 0)
    raw = Adviser(position.rules, DEFAULT_EFFORT).estimates(as_seen(position))[0].chance
    offset, slope, unseen = load_checkpoint(shipped_path("planner", "yukon")).about["calibration"]
    logit = offset + slope * math.log(raw / (1 - raw)) + unseen
    assert agents.hint(position)[0].win_chance == pytest.approx(1 / (1 + math.exp(-logit)))
    assert agents.hint(position)[0].win_chance != pytest.approx(raw, abs=1e-3)


def test_fitting_the_calibration_recovers_a_known_curve():
    rng, truth = np.random.default_rng(0), [-0.5, 1.3, 0.4]
    terms = np.array(
        [calibration_terms(rng.uniform(0.02, 0.98), rng.integers(22)) for _ in range(20_000)]
    )
    won = rng.random(20_000) < 1 / (1 + np.exp(-terms @ truth))
    fit = runpy.run_path(str(ROOT / "benchmarks" / "calibration.py"))["fit"]
    assert fit(terms, won) == pytest.approx(truth, abs=0.1)
