"""Pools of deals, and the wrappers, in all three kinds of environment."""

import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import GAMES, MODES, any_legal, make, make_vec

from yukon_agents import SolitaireVecEnv
from yukon_env import InputError, Position
from yukon_env.encodings import move_features, one_hot
from yukon_env.wrappers import MoveFeatures, OneHot, VectorMoveFeatures, VectorOneHot

MINE = Position.deal("russian", 77)
POOLS = [
    ("5:9", {n: n for n in range(5, 9)}),
    ([3, 2**64 - 1, "test:7"], {n: n for n in (3, 2**64 - 1, 2 * 10**12 + 7)}),
    ([1, MINE, "pysol:4", 2], {1: 1, 2: 2, "pysol:4": "pysol:4", "position:1": 77}),
]


def single_games(deals):
    env = pickle.loads(pickle.dumps(make("russian", deals=deals)))
    for game in range(200):
        env.reset(seed=None if game else 1000)
        opening, info = env.position(), {}
        while "end" not in info:
            assert "deal" not in info
            *_, info = env.step(env.action_masks().argmax())
        yield opening, info["deal"]


def vector_games(deals, autoreset):
    envs, same_step = (
        make_vec("russian", 8, deals=deals, autoreset_mode=autoreset),
        autoreset == "same_step",
    )
    envs.reset(seed=0)
    openings, fresh = [None] * 8, range(8)
    for _ in range(700):
        for game in fresh:
            openings[game] = envs.position(game)
        waiting = [game for game in range(8) if openings[game] is None]
        _, _, ended, _, info = envs.step(envs.action_masks().argmax(1))
        for game in np.flatnonzero(ended):
            yield openings[game], (info["final_info"] if same_step else info)["deal"][game]
            openings[game] = None
        fresh = np.flatnonzero(ended) if same_step else waiting


def sb3_games(deals):
    envs = SolitaireVecEnv("russian", 8, deals=deals)
    envs.seed(0)
    envs.reset()
    openings = envs.env_method("position")
    for _ in range(700):
        _, _, ended, infos = envs.step(envs.action_masks().argmax(1))
        for game in np.flatnonzero(ended).tolist():
            yield openings[game], infos[game]["deal"]
            [openings[game]] = envs.env_method("position", indices=game)


KINDS = [
    single_games,
    lambda deals: vector_games(deals, "next_step"),
    lambda deals: vector_games(deals, "same_step"),
    sb3_games,
]


@pytest.mark.parametrize("games", KINDS)
@pytest.mark.parametrize(("deals", "expected"), POOLS)
def test_every_game_comes_from_the_pool_and_is_named_at_its_end(games, deals, expected):
    openings = {str(name): Position.deal("russian", n).to_text() for name, n in expected.items()}
    counts = Counter()
    for opening, name in games(deals):
        assert openings[str(name)] == opening
        counts[str(name)] += 1
    assert counts.keys() == openings.keys()
    assert min(counts.values()) > max(counts.values()) / 2.5


@pytest.mark.parametrize("games", KINDS)
def test_a_fresh_deal_can_be_dealt_again_by_its_name(games):
    for opening, name in games(None):
        assert Position.deal("russian", name).to_text() == opening


def test_stock_vector_environments_batch_any_mix_of_names():
    envs = gym.make_vec(
        "RussianSolitaire-v0", 16, "sync", deals=[1, 2**63, "pysol:1"], max_episode_steps=1
    )
    envs.reset(seed=0)
    assert set(envs.step(np.zeros(16, int))[-1]["deal"]) == {1, str(2**63), "pysol:1"}


@pytest.mark.parametrize(
    ("deals", "cause"),
    [
        ([], "empty"),
        ([1, 1], "twice"),
        ([1.5], "whole number"),
        ("abc", "names no"),
        ({1: 2}, "list"),
    ],
)
def test_a_bad_pool_is_named(deals, cause):
    with pytest.raises(InputError, match=cause):
        make("russian", deals=deals)


@pytest.mark.filterwarnings("ignore:.*is different from the unwrapped")
@pytest.mark.parametrize("wrapper", [OneHot, MoveFeatures])
def test_the_wrappers_pass_the_checker(wrapper):
    env = wrapper(make("alaska"))
    check_env(env)
    assert isinstance(gym.make(env.spec), wrapper)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("game", GAMES)
def test_every_form_of_the_encodings_agrees(game, mode):
    options, rng = {"mode": mode, "max_episode_steps": 30}, np.random.default_rng(0)
    plain, hot, rows = (make_vec(game, 16, autoreset_mode="same_step", **options) for _ in range(3))
    hot, rows = VectorOneHot(hot), VectorMoveFeatures(rows)
    sb3 = SolitaireVecEnv(game, 16, encoding="move_features", **options)
    sb3.seed(0)
    (seen, info), (ones, _), (shown, row_info) = (envs.reset(seed=0) for envs in (plain, hot, rows))
    direct, truncations = sb3.reset(), 0
    for _ in range(70):
        features, actions = move_features(game, seen, info["action_mask"])
        np.testing.assert_equal([ones, shown, direct], [one_hot(seen), features, features])
        assert (row_info["action_mask"] == features[..., 0]).all()
        assert (sb3.action_masks() == rows.action_masks()).all()
        choices = any_legal(rows.action_masks(), rng)
        chosen = actions[np.arange(16), choices]
        (seen, _, _, truncated, info), (ones, *_) = plain.step(chosen), hot.step(chosen)
        (shown, *_, row_info), (direct, _, _, infos) = rows.step(choices), sb3.step(choices)
        for n in np.flatnonzero(truncated):
            last = move_features(game, info["final_obs"][n], info["final_info"]["action_mask"][n])[
                0
            ]
            np.testing.assert_equal(
                [row_info["final_obs"][n], infos[n]["terminal_observation"]], [last, last]
            )
            truncations += 1
    assert truncations


def test_the_single_feature_wrapper_plays_the_row_that_is_chosen():
    env, position = MoveFeatures(make("alaska")), Position.deal("alaska", 0)
    features, info = env.reset(seed=0)
    expected, actions = move_features("alaska", position.observation(), position.action_mask())
    assert (features == expected).all()
    assert (info["action_mask"] == env.action_masks()).all()
    env.step(2)
    position.play(int(actions[2]))
    assert env.unwrapped.position() == position.to_text()
    with pytest.raises(InputError, match="a row from 0 to 31"):
        env.step(32)
