import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from helpers import (
    GAMES,
    MODES,
    ONE_MOVE_LEFT,
    any_legal,
    make,
    make_vec,
    seen,
    stuck_deal,
    wandered,
)
from hypothesis import given
from hypothesis import strategies as st
from plain_rules import PlainGame

from yukon_env import InputError, Position
from yukon_env.encodings import MOVE_FEATURES, ONE_HOT_SIZE, move_features, one_hot
from yukon_env.engine import NAMES
from yukon_env.text import MOVE_NAMES, parse_move

seeds = st.integers(0, 2**32 - 1)
every_game = pytest.mark.parametrize("game", GAMES)


@pytest.mark.filterwarnings("error")
@every_game
@pytest.mark.parametrize("mode", MODES)
def test_gymnasium_checker_passes(game, mode):
    env = make(game, mode=mode)
    check_env(env.unwrapped)
    assert (env.observation_space.shape, env.action_space.n) == ((163,), 417)


def test_importing_and_stepping_loads_no_torch():
    code = (
        "import sys, gymnasium, yukon_env, yukon_env.encodings, yukon_env.solver;"
        "env = gymnasium.make('YukonSolitaire-v0'); env.reset(); env.step(0);"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@every_game
@given(seed=seeds, mode=st.sampled_from(MODES), repeats=st.sampled_from(["mask", "allow"]))
def test_observation_mask_and_ending_follow_the_plain_rules(game, seed, mode, repeats):
    env, rng = make(game, mode=mode, repeats=repeats), np.random.default_rng(seed)
    observation, info = env.reset(seed=seed)
    assert env.position() == Position.deal(game, seed, mode).to_text()
    visited = set()
    for _ in range(120):
        plain = PlainGame(game, env.position())
        visited.add(plain.key())
        expected = {card: (1, 7, index % 13) for index, card in enumerate(NAMES)}
        for pile, column in enumerate(plain.columns):
            for place, card in enumerate(column):
                hidden = (0, pile, place) if mode == "thoughtful" else (0, 8, 0)
                expected[card.strip("<>")] = hidden if card[0] == "<" else (1, pile, place)
        counts = [sum(card[0] == "<" for card in column) for column in plain.columns]
        assert observation.tolist() == [n for card in NAMES for n in expected[card]] + counts

        offered = set()
        for move in plain.legal_moves():
            after = PlainGame(game, plain.text())
            after.play(move)
            if repeats == "allow" or after.key() not in visited:
                offered.add(parse_move(move))
        if "end" in info:
            ending = "repetition" if plain.legal_moves() else "stuck"
            assert info["end"] == (ending if any(plain.columns) else "won")
            assert info["is_success"] == (info["end"] == "won")
            assert info["is_success"] or not offered
            offered = set()
        assert set(np.flatnonzero(info["action_mask"])) == (offered or {416})
        assert (env.action_masks() == info["action_mask"]).all()
        assert (env.action_masks().dtype, info["action_mask"].dtype) == (np.bool_, np.int8)
        if "end" in info:
            break
        observation, _, terminated, truncated, info = env.step(any_legal(env.action_masks(), rng))
        assert (terminated, truncated) == ("end" in info, False)


@every_game
@given(seed=seeds)
def test_reshuffling_face_down_cards_changes_nothing_until_one_turns(game, seed):
    position, rng = wandered(game, seed, seed % 15), np.random.default_rng(seed)
    envs = [make(game, reward="progress") for _ in range(2)]
    texts = (position.to_text(), position.resample(seed).to_text())
    results = [env.reset(options={"position": t}) for env, t in zip(envs, texts, strict=True)]
    face_down = results[0][0][-7:].sum()
    while results[0][0][-7:].sum() == face_down and "end" not in results[0][-1]:
        np.testing.assert_equal(*results)
        action = any_legal(envs[0].action_masks(), rng)
        results = [env.step(action) for env in envs]
        assert results[0][1] == results[1][1]


def test_no_cycle_earns_reward():
    env, rng, cycles = (
        make("alaska", reward="progress", repeats="allow"),
        np.random.default_rng(0),
        0,
    )
    for seed in range(30):
        _, info = env.reset(seed=seed)
        total, total_at = 0.0, {}
        while "end" not in info:
            cycles += env.position() in total_at
            assert total_at.setdefault(env.position(), total) == total
            _, reward, _, _, info = env.step(any_legal(env.action_masks(), rng))
            total += reward
        plain = PlainGame("alaska", env.position())
        turned = 21 - env.position().count("<")
        assert total == info["is_success"] + turned / 32 + sum(plain.home.values()) / 256
    assert cycles > 1000


def test_a_win_pays_one_and_then_the_game_is_over():
    env = make("russian")
    env.reset(options={"position": ONE_MOVE_LEFT})
    _, reward, terminated, truncated, info = env.step(parse_move("KS>F"))
    assert (reward, terminated, truncated, info["end"]) == (1, True, False, "won")
    with pytest.raises(ResetNeeded):
        env.step(416)


def test_a_deal_with_no_move_is_given_up():
    env = make("russian", illegal="raise")
    assert np.flatnonzero(env.reset(seed=stuck_deal())[1]["action_mask"]).tolist() == [416]
    *_, terminated, _, info = env.step(416)
    assert (terminated, info["end"], info["illegal_action"]) == (True, "stuck", False)


def test_illegal_actions_count_until_the_step_limit():
    env = make("yukon")
    first, _ = env.reset(seed=1)
    for step in range(1, 1001):
        observation, reward, terminated, truncated, info = env.step(416)
        assert (reward, terminated, truncated) == (0, False, step == 1000)
        assert info["illegal_action"]
    assert info["end"] == "step_limit"
    assert (observation == first).all()


def test_illegal_raise_leaves_the_game_alone():
    env = make("yukon", illegal="raise")
    env.reset(seed=1)
    action = int(np.argmin(env.action_masks()))
    with pytest.raises(InputError, match=MOVE_NAMES[action]):
        env.step(action)
    assert env.position() == Position.deal("yukon", 1).to_text()


@pytest.mark.parametrize("action", [-1, 417, 2**70, 1.0, "3", None, True, [3], np.zeros(2, int)])
def test_actions_outside_the_space_raise(action):
    env, batch = make("russian"), make_vec("russian", 2)
    for one, actions in ((env, action), (batch, [action, action])):
        with pytest.raises(ResetNeeded):
            one.step(actions)
        one.reset(seed=0)
        with pytest.raises(InputError):
            one.step(actions)


@pytest.mark.parametrize("size", [0, -1, 2**40, 2.5])
def test_absurd_sizes_are_refused(size):
    with pytest.raises(InputError, match="num_envs"):
        make_vec("russian", size)


@pytest.mark.parametrize("option", ["mode", "reward", "repeats", "illegal"])
def test_a_wrong_option_is_named(option):
    with pytest.raises(InputError, match=f"unknown {option} 'x'"):
        make("russian", **{option: "x"})


@every_game
@pytest.mark.parametrize("autoreset", list(AutoresetMode))
def test_batched_and_single_environments_agree(game, autoreset):
    options, rng = {"reward": "progress"}, np.random.default_rng(0)
    native = make_vec(game, 8, autoreset_mode=autoreset, threads=2, **options)
    stock = SyncVectorEnv([lambda: make(game, **options)] * 8, autoreset_mode=autoreset)
    assert native.metadata["autoreset_mode"] == autoreset
    ours, theirs = (env.reset(seed=list(range(8))) for env in (native, stock))
    np.testing.assert_equal(ours, theirs)
    endings = 0
    for _ in range(400):
        actions = any_legal(native.action_masks(), rng)
        actions[0] = rng.integers(417) if rng.random() < 0.2 else actions[0]
        (*ours, info), (*theirs, expected) = native.step(actions), stock.step(actions)
        np.testing.assert_equal(ours, theirs)
        np.testing.assert_equal(info["action_mask"], expected["action_mask"])
        ended = ours[2] | ours[3]
        if not ended.any():
            continue
        endings += ended.sum()
        if autoreset == AutoresetMode.SAME_STEP:
            assert (info["final_obs"][ended] == np.stack(expected["final_obs"][ended])).all()
            info, expected = info["final_info"], expected["final_info"]
        for key in ("end", "is_success", "illegal_action", "action_mask", "_end"):
            assert info[key][ended].tolist() == expected[key][ended].tolist()
        if autoreset == AutoresetMode.DISABLED:
            resets = [env.reset(options={"reset_mask": ended})[0] for env in (native, stock)]
            np.testing.assert_equal(*resets)
    assert endings > 8
    native.close()


def test_neighbouring_seeds_share_no_deal_and_deals_can_be_chosen():
    env = make_vec("russian", 64)
    firsts = np.concatenate([env.reset(seed=seed)[0] for seed in (0, 1, 2)])
    assert len(np.unique(firsts, axis=0)) == 192
    assert (env.reset(seed=1)[0] == firsts[64:128]).all()
    env.reset(options={"deals": ["pysol:5", *range(1, 64)]})
    assert env.position(0) == Position.deal("russian", "pysol:5").to_text()
    assert env.position(42) == Position.deal("russian", 42).to_text()
    with pytest.raises(InputError, match="a list of 64"):
        env.reset(options={"deals": [1]})


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(
    "build", [lambda: make("alaska"), lambda: make_vec("alaska", 9, threads=2)]
)
def test_a_clone_plays_on_alike(build, clone):
    env, rng = build(), np.random.default_rng(0)
    env.reset(seed=5)
    for _ in range(3):
        env.step(any_legal(env.action_masks(), rng))
    twin = clone(env)
    for _ in range(5):
        actions = any_legal(env.action_masks(), rng)
        np.testing.assert_equal(env.step(actions), twin.step(actions))
    np.testing.assert_equal(env.reset(), twin.reset())


def test_one_hot_loses_nothing():
    observations, _ = make_vec("yukon", 5, mode="thoughtful").reset(seed=0)
    encoded = one_hot(observations)
    assert encoded.shape == (5, ONE_HOT_SIZE)
    starts = np.cumsum([0, *[2, 9, 52] * 52, *[52] * 6])
    assert (np.nonzero(encoded)[1].reshape(5, -1) - starts == observations).all()
    assert (one_hot(observations[2]) == encoded[2]).all()


@every_game
@given(seed=seeds)
def test_move_features_describe_the_masked_moves(game, seed):
    position = wandered(game, seed, seed % 20)
    observation, mask = seen(position)
    features, actions = move_features(game, observation, mask)
    in_use = features[:, 0] == 1
    assert sorted(actions[in_use]) == np.flatnonzero(mask).tolist()
    assert not features[~in_use].any()
    for row, action in zip(features[in_use], actions[in_use], strict=True):
        after = position.copy()
        if action != 416:
            after.play(action)
        named = dict(zip(MOVE_FEATURES, row.tolist(), strict=True))
        turned = str(position).count("<") - str(after).count("<")
        assert (named["turns_a_card"], named["change.face_down"]) == (turned, -turned)
        assert named["after.empty_columns"] == str(after).count("-")


def test_move_features_use_what_thoughtful_mode_shows():
    position = Position.deal("alaska", 0)
    first, second = (
        move_features("alaska", *seen(each, "thoughtful"))[0]
        for each in (position, position.resample(1))
    )
    assert (first != second).any()
