"""What Gymnasium, Stable-Baselines3 and Minari expect of an environment."""

import contextlib
import multiprocessing
import os
import pickle
import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from helpers import make, make_vec

from yukon_env import InputError, InputWarning, Position, PositionBatch
from yukon_env.env import SolitaireEnv
from yukon_env.wrappers import VectorMoveFeatures

MOVES = Position.deal("yukon", 1).action_mask().tolist()


@pytest.mark.parametrize("limit", [3, 1500])
def test_max_episode_steps(limit):
    env, envs = (
        make("yukon", max_episode_steps=limit),
        make_vec("yukon", 1, max_episode_steps=limit),
    )
    env.reset(seed=1)
    envs.reset(seed=[1])
    for step in range(1, limit + 1):
        (*_, truncated, info), (*_, each, infos) = env.step(416), envs.step([416])
        assert truncated == each[0] == (step == limit)
    assert (info["end"], info["is_success"]) == ("step_limit", False)
    assert (infos["end"][0], infos["is_success"][0]) == ("step_limit", False)
    assert info["action_mask"].tolist() == infos["action_mask"][0].tolist() == MOVES
    again = gym.make(EnvSpec.from_json(env.spec.to_json()))
    again.reset(seed=1)
    assert [again.step(416)[-1].get("end") for _ in range(limit)][-2:] == [None, "step_limit"]
    assert gym.make_vec(EnvSpec.from_json(envs.spec.to_json())).num_envs == 1


def test_a_bad_step_limit_is_named():
    with pytest.raises(InputError, match="max_episode_steps"):
        make_vec("yukon", 1, max_episode_steps=0)


def test_time_aware_observation():
    env = gym.wrappers.TimeAwareObservation(make("yukon"), normalize_time=True)
    env.reset(seed=1)
    assert env.step(416)[0][-1] == pytest.approx(1 / 1000)


def test_a_truncated_game_takes_416_or_what_its_mask_offers():
    envs = make_vec("yukon", 1, max_episode_steps=1, autoreset_mode="disabled")
    first, _ = envs.reset(seed=[1])
    for action in (416, 416, np.argmax(MOVES)):
        observations, _, _, truncated, _ = envs.step([action])
        assert truncated[0]
        assert (observations == first).all()
    with pytest.raises(ResetNeeded):
        envs.step([np.argmin(MOVES)])
    envs = make_vec("yukon", 1, max_episode_steps=1, autoreset_mode="same_step")
    envs.reset(seed=[1])
    assert envs.step([416])[-1]["final_info"]["action_mask"][0].tolist() == MOVES


@pytest.mark.parametrize("build", [lambda: make("yukon"), lambda: make_vec("yukon", 3)])
def test_setting_np_random_decides_the_next_deals(build):
    def deals(seed):
        env = build()
        env.reset()
        env.np_random = np.random.default_rng(seed)
        return [env.reset()[0].tolist() for _ in range(2)]

    assert deals(1) == deals(1) != deals(2)
    assert deals(1)[0] != deals(1)[1]


@pytest.mark.parametrize("autoreset", ["next_step", "same_step"])
def test_fixed_info_goes_through_numpy_to_torch(autoreset):
    envs = gym.make_vec("RussianSolitaire-v1", 4, autoreset_mode=autoreset, deals="7:9")
    envs = gym.wrappers.vector.NumpyToTorch(envs)
    _, info = envs.reset(seed=0)
    keys, deals = info.keys(), set()
    for _ in range(80):
        *_, info = envs.step(info["action_mask"].argmax(1))
        assert info.keys() == keys
        last = info.get("final_info", info)
        assert (last["end"] > 0).tolist() == last["_end"].tolist()
        deals.update(last["deal"].tolist())
    assert deals == {0, 7, 8}


def test_fixed_info_has_the_same_numeric_keys_from_reset_to_the_end():
    env = gym.make("RussianSolitaire-v1")
    infos = [env.reset(seed=5)[1]]
    while not infos[-1]["end"]:
        infos.append(env.step(infos[-1]["action_mask"].argmax())[-1])
    [kinds] = {frozenset((k, np.asarray(v).dtype.kind) for k, v in i.items()) for i in infos}
    assert {kind for _, kind in kinds} <= set("biu")
    assert [info["deal"] for info in infos] == [0] * (len(infos) - 1) + [5]


@pytest.mark.interop
@pytest.mark.filterwarnings("ignore")
def test_minari_collects_fixed_info(tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(gym.make("RussianSolitaire-v1"), record_infos=True)
    _, info = env.reset(seed=5)
    while not info["end"]:
        *_, info = env.step(info["action_mask"].argmax())
    [episode] = env.create_dataset("mine-v0").iterate_episodes()
    assert episode.infos["deal"][-1] == 5
    assert episode.infos["action_mask"].shape == (len(episode) + 1, 417)


def test_stored_specs_keep_resolving():
    entry_points = {
        "entry_point": "yukon_env.env:SolitaireEnv",
        "vector_entry_point": "yukon_env.vector:SolitaireVectorEnv",
    }
    spec = EnvSpec("Stored-v0", kwargs={"game": "alaska", "reward": "win"}, **entry_points)
    expected = Position.deal("alaska", 3).observation().tolist()
    assert gym.make(spec).reset(seed=3)[0].tolist() == expected
    assert gym.make_vec(spec, 1).reset(seed=[3])[0][0].tolist() == expected


@pytest.mark.parametrize("size", [None, 64])
def test_two_threads_on_one_environment_raise(size):
    env = make_vec("alaska", size) if size else make("alaska", repeats="allow")
    env.reset(seed=0)
    refusals = []

    def play():
        for _ in range(200_000):
            try:
                env.step(env.action_masks().argmax(-1))
            except ResetNeeded:
                with contextlib.suppress(RuntimeError):
                    env.reset()
            except RuntimeError as error:
                refusals.append(str(error))
            if refusals:
                return

    threads = [threading.Thread(target=play, daemon=True) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(120)
        assert not thread.is_alive()
    assert "another thread" in refusals[0]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_threaded_batch_steps_in_a_forked_child():
    envs = make_vec("yukon", 8, threads=2)
    envs.reset(seed=0)
    envs.step([416] * 8)
    child = multiprocessing.get_context("fork").Process(target=envs.step, args=([416] * 8,))
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


class Short(SolitaireEnv):
    def __init__(self):
        super().__init__("yukon", max_episode_steps=3)


@pytest.mark.parametrize(
    "spec",
    [
        EnvSpec("Mine-v0", SolitaireEnv, kwargs={"game": "yukon", "max_episode_steps": 3}),
        EnvSpec("Mine-v0", Short),
        EnvSpec("Mine-v0", lambda: SolitaireEnv("yukon", max_episode_steps=3)),
    ],
)
def test_a_step_limit_of_the_users_own_survives_gym_make(spec):
    env = gym.make(spec)
    env.reset(seed=1)
    assert [env.step(416)[3] for _ in range(3)] == [False, False, True]


def test_a_vector_wrapper_keeps_the_masks_of_games_that_were_not_reset():
    envs = VectorMoveFeatures(make_vec("yukon", 3, vectorization_mode="sync"))
    envs.reset(seed=0)
    before, *_, stepped = envs.step(np.zeros(3, int))
    after, info = envs.reset(options={"reset_mask": np.array([True, False, False])})
    assert (after[1:] == before[1:]).all()
    assert (info["action_mask"][1:] == stepped["action_mask"][1:]).all()


@pytest.mark.parametrize("build", [make, lambda game, **options: make_vec(game, 1, **options)])
def test_an_environment_whose_pool_was_a_generator_pickles(build):
    env = pickle.loads(pickle.dumps(build("yukon", deals=(n for n in [7]))))
    assert (env.reset()[0] == Position.deal("yukon", 7).observation()).all()


def test_a_position_with_other_rules_gets_a_warning():
    position = Position.deal("alaska", 0)
    for use in (
        lambda: make("yukon").reset(options={"position": position}),
        lambda: make("yukon", deals=[position]),
    ):
        with pytest.warns(
            InputWarning, match="a position of Alaska, standard mode is played as Yukon"
        ):
            use()


@pytest.mark.filterwarnings("ignore:.*out of date")
def test_the_two_versions_differ_only_in_their_default_info():
    for version, other in ((0, "sparse"), (1, "fixed")):
        one = gym.make(f"YukonSolitaire-v{version}", max_episode_steps=1)
        two = gym.make(f"YukonSolitaire-v{1 - version}", max_episode_steps=1, info=other)
        np.testing.assert_equal(one.reset(seed=3), two.reset(seed=3))
        np.testing.assert_equal(last := one.step(416), two.step(416))
        assert last[-1]["end"] == ("step_limit", 4)[version]


@pytest.mark.interop
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("autoreset", ["same_step", "disabled"])
@pytest.mark.parametrize("limit", [5, 1000])
def test_torchrl_never_plays_from_a_stale_mask(autoreset, limit):
    import torch
    from torchrl.envs import GymWrapper

    def policy(tensordict):
        masks = tensordict["action_mask"]
        return tensordict.set("action", (masks * (1 + torch.rand(masks.shape))).argmax(-1))

    envs = gym.make_vec("RussianSolitaire-v1", 4, autoreset_mode=autoreset, max_episode_steps=limit)
    env = GymWrapper(envs, categorical_action_encoding=True)
    if autoreset == "disabled":
        env = env.auto_register_info_dict()
    steps = env.rollout(150, policy, break_when_any_done=False).reshape(-1)
    assert steps["next", "done"].sum() > 8
    assert not steps["next", "illegal_action"].any()
    for each in (steps, steps["next"]):
        shown = PositionBatch.from_observations("russian", each["observation"].numpy())
        assert (shown.action_masks() == each["action_mask"].numpy()).all()
