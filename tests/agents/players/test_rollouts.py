from pathlib import Path

import numpy as np
import pytest
from helpers import GAMES, train, wandered

from yukon_agents import load_player
from yukon_agents.players.planning.rolling_out import Rollouts
from yukon_agents.storage.checkpoint import load_checkpoint, shipped_path
from yukon_env import Position


def searched(position):
    """The planner's search, and its first three leaves."""
    search = load_player("planner", position.game).lookahead()
    search.explore(position.known_state()[0])
    return search, search.tree.states[search.leaves()[:3]]


@pytest.mark.parametrize("game", GAMES)
def test_rollouts_read_no_face_down_card(game):
    spread = 0
    for deal in range(16):
        position, results = wandered(game, deal, deal), []
        for seed in range(2):
            search, leaves = searched(position.resample(seed))
            results.append(search.rollouts(5).of(leaves, search.unseen))
        assert np.array_equal(*results)
        spread += results[0].size and np.ptp(results[0])
    assert spread > 0.5


def test_every_leaf_gets_the_same_cards_and_every_square_new_ones():
    search, leaves = searched(Position.deal("yukon", 0))
    rollouts = search.rollouts(0)
    first, second = (rollouts.of(leaves[[0, 1, 0]], search.unseen) for _ in range(2))
    assert first.shape == (21, 3)
    assert np.array_equal(first[:, 0], first[:, 2])
    assert not np.array_equal(first[:, 0], first[:, 1])
    assert not np.array_equal(np.sort(first[:, 0]), np.sort(second[:, 0]))
    assert 0 <= first.min() < first.max() <= 1


class Scripted(Rollouts):
    """Leaves are their own true values, and all share most of the noise."""

    def __init__(self):
        self.spent, self.asked, self.rng = 0, [], np.random.default_rng(0)

    def of(self, leaves, unseen):
        self.asked.append(leaves.tolist())
        self.spent += 10 * len(leaves)
        return (
            leaves + self.rng.normal(0, 0.3, (10, 1)) + self.rng.normal(0, 0.05, (10, len(leaves)))
        )


def test_rollouts_overrule_the_search_and_go_to_the_close_calls():
    rollouts, true = Scripted(), np.array([0.5, 0.2, 0.52])
    assert rollouts.best(true, np.array([0.53, 0.5, 0.5]), 0, effort=10_000) == 2
    assert rollouts.asked[0] == [0.5, 0.2, 0.52]
    assert {tuple(each) for each in rollouts.asked[1:]} == {(0.5, 0.52)}
    assert rollouts.spent < 1000


def test_only_a_high_effort_and_a_value_of_its_own_roll_out(yukon, monkeypatch):
    new = train(algorithm="planner", game="yukon", init="ppo-0.2", steps=1, validation_deals=1)
    load_checkpoint(shipped_path("planner", "yukon", release="0.2")).save(Path("old.safetensors"))
    calls, of = [], Rollouts.of
    monkeypatch.setattr(Rollouts, "of", lambda *given: calls.append(1) or of(*given))
    for name, effort, expected in (
        (new, 1000, False),
        ("planner-0.2", 2000, False),
        ("old.safetensors", 2000, False),
        (new, 2000, True),
    ):
        search = load_player(name, "yukon", effort=effort).lookahead()
        assert search.choose(Position.deal("yukon", 0).known_state()[0])
        assert bool(calls) == expected
