import copy
import subprocess
import sys

import numpy as np
import pytest
import torch
from gymnasium.error import ResetNeeded
from helpers import GAMES, MODES, ONE_MOVE_LEFT, any_legal, make_vec, some_views

import yukon_agents as agents
from yukon_agents import TensorEnv
from yukon_env import IllegalMoveError, InputError, Position, PositionBatch
from yukon_env.encodings import ENCODERS, encode


def assert_same(tensors, arrays):
    expected = {name: torch.from_numpy(each) for name, each in arrays.items()}
    torch.testing.assert_close(tensors, expected, rtol=0, atol=0)


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("rules", [*({"mode": mode} for mode in MODES), {"empty_column": "any"}])
def test_it_plays_the_games_of_make_vec_and_shows_what_encode_does(encoder, game, rules):
    options = {"reward": "progress", "max_episode_steps": 20, **rules}
    games, rng = TensorEnv(game, 12, encoder, threads=2, **options), np.random.default_rng(0)
    envs = make_vec(game, 12, autoreset_mode="same_step", info="fixed", **options)
    inputs, (observations, info), cut_off = games.reset(seed=4), envs.reset(seed=4), 0
    for _ in range(45):
        assert_same(inputs, encode(encoder, game, observations, info["action_mask"], **rules))
        actions = any_legal(info["action_mask"], rng)
        inputs, *ours = games.step(torch.from_numpy(actions))
        observations, *theirs, info = envs.step(actions)
        np.testing.assert_equal([each.numpy() for each in ours], theirs)
        assert [each.dtype for each in ours] == [torch.float32, torch.bool, torch.bool]
        ended, cut_off = theirs[1] | theirs[2], cut_off + theirs[2].sum()
        last = info["final_obs"][ended], info["final_info"]["action_mask"][ended]
        final = {name: each[ended] for name, each in games.final_inputs().items()}
        assert_same(final, encode(encoder, game, *last, **rules))
    assert cut_off


def test_it_says_which_games_were_won():
    games = TensorEnv("alaska", 40, deals=[Position.from_text("alaska", ONE_MOVE_LEFT), 0])
    can_win = games.reset(seed=0)["masks"][:, 415]
    _, rewards, terminated, _ = games.step(torch.full((40,), 415))
    assert 0 < can_win.sum() < 40
    assert games.won.tolist() == terminated.tolist() == (rewards == 1).tolist() == can_win.tolist()
    assert games.illegal.tolist() == (~can_win).tolist()


def test_an_action_outside_the_space_or_the_mask_moves_nothing():
    games = TensorEnv("yukon", 6, "hybrid", deals=1)
    before, twin = games.reset(seed=0), copy.deepcopy(games)
    after, rewards, *_ = games.step(
        torch.tensor([-1, 417, 416, 0, 2**16 + int(before["actions"][0, 0]), -(2**63)])
    )
    assert games.illegal.all() and not rewards.any()
    torch.testing.assert_close(after, before, rtol=0, atol=0)
    for _ in range(30):
        actions = after["actions"][:, 0]
        after = games.step(actions)[0]
        torch.testing.assert_close(twin.step(actions.short())[0], after, rtol=0, atol=0)


def test_a_step_leaves_earlier_tensors_as_they_were():
    games = TensorEnv("yukon", 4)
    kept = games.step(games.reset(seed=0)["masks"].byte().argmax(1))
    copies = copy.deepcopy(kept)
    games.step(kept[0]["masks"].byte().argmax(1))
    torch.testing.assert_close(kept, copies, rtol=0, atol=0)


@pytest.mark.parametrize(("name", "encoder"), [("ppo", "hybrid"), ("ppo-graph", "graph")])
def test_a_shipped_module_plays_on_it_as_its_player_does(name, encoder):
    games, module = (
        TensorEnv("alaska", 1, encoder, deals=3),
        agents.load_network(name, "alaska").to_torch(),
    )
    inputs, moves, terminated = games.reset(), 0, False
    while not terminated:
        inputs, _, terminated, _ = games.step(module(**inputs)[0].argmax(1))
        moves += 1
    report = agents.evaluate(name, game="alaska", deals=3, workers=1)
    assert (games.won.item(), moves) == (report.won[name][0], report.moves[name][0])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda games: games.step([0, 0]), "must be a tensor"),
        (lambda games: games.step(torch.zeros(2)), "integers of shape"),
        (lambda games: games.step(torch.zeros(2, 1).long()), r"not torch.int64 of shape \(2, 1\)"),
        (lambda games: games.step(torch.zeros(2, device="meta").long()), "on meta"),
        (lambda games: games.reset(seed=-1), "seed"),
        (lambda _: TensorEnv("yukon", 2, "grapf"), "did you mean 'graph'"),
        (lambda _: TensorEnv("yukon", 2, device="gpu"), "device must be"),
        (lambda _: TensorEnv("yukon", 2**30), "num_envs"),
        (lambda _: TensorEnv("yukon", 2, rewards="win"), "unknown option 'rewards'"),
        (lambda _: TensorEnv("yukon", 2, autoreset_mode="next_step"), "same step"),
        (lambda _: encode("graph", "yukon", some_views("yukon", 2)[0]), "masks"),
        (lambda _: encode("graph", PositionBatch.deal("yukon", 0), mode="open"), "give it alone"),
    ],
)
def test_bad_input_is_named(call, cause):
    games = TensorEnv("yukon", 2)
    with pytest.raises(ResetNeeded):
        games.step(torch.zeros(2).long())
    games.reset()
    with pytest.raises(InputError, match=cause):
        call(games)


def test_on_a_cpu_an_illegal_action_can_be_refused():
    games = TensorEnv("yukon", 2, illegal="raise", autoreset_mode="same_step")
    games.reset(seed=0)
    with pytest.raises(IllegalMoveError, match="in game 0"):
        games.step(torch.tensor([416, 416]))


def test_encode_takes_a_batch_and_needs_no_torch():
    code = (
        "import sys, yukon_env; from yukon_env.encodings import encode;"
        "inputs = encode('hybrid', yukon_env.PositionBatch.deal('alaska', '0:3'));"
        "print(inputs['features'].shape, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "(3, 32, 80) False\n"
