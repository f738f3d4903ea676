import pickle

import numpy as np
import pytest
from helpers import FIXTURES, GAMES, any_legal, make, make_vec
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize

from yukon_agents import SolitaireVecEnv


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("game", GAMES)
def test_sb3_checker_passes(game):
    env = make(game, render_mode="rgb_array")
    check_env(env, skip_render_check=False)
    assert env.action_masks().any()


@pytest.mark.slow
def test_stock_maskable_ppo_trains_in_subprocesses_and_can_be_evaluated(yukon):
    envs = make_vec_env("yukon_env:YukonSolitaire-v0", 2, vec_env_cls=SubprocVecEnv)
    model = MaskablePPO("MlpPolicy", envs, n_steps=128, n_epochs=1, seed=0).learn(512)
    envs.close()
    assert len(model.ep_info_buffer) > 0
    model.save("model.zip")
    line = "evaluate --game yukon --agent model.zip --deals 0:2 --workers 1"
    assert "--allow-pickle" in yukon.error(line)
    assert yukon.json(line, "--allow-pickle")["agents"][0]["deals"] == 2


def test_the_sb3_adapter_agrees_with_the_vector_environment():
    ours, rng = SolitaireVecEnv("yukon", 8, reward="progress"), np.random.default_rng(0)
    theirs = make_vec("yukon", 8, reward="progress", autoreset_mode="same_step")
    ours.seed(3)
    assert (ours.reset() == theirs.reset(seed=3)[0]).all()
    ours, returns, ended = pickle.loads(pickle.dumps(ours)), np.zeros(8), 0
    for _ in range(300):
        actions = any_legal(np.stack(ours.env_method("action_masks")), rng)
        observations, rewards, dones, infos = ours.step(actions)
        *expected, terminated, truncated, info = theirs.step(actions)
        np.testing.assert_equal([observations, rewards, dones], [*expected, terminated | truncated])
        returns += rewards
        for game in np.flatnonzero(dones):
            assert (infos[game]["terminal_observation"] == info["final_obs"][game]).all()
            assert infos[game]["is_success"] == info["final_info"]["is_success"][game]
            assert infos[game]["episode"]["r"] == returns[game]
            returns[game], ended = 0, ended + 1
    assert ended > 8


def test_the_sb3_adapter_seeds_at_the_next_reset():
    envs = SolitaireVecEnv("russian", 4, render_mode="ansi")
    envs.seed(5)
    expected = envs.reset()
    envs.seed(5)
    for _ in range(200):
        envs.step(envs.action_masks().argmax(1))
    assert (envs.reset() == expected).all()
    seed = envs.seed(None)[0]
    other = envs.reset()
    envs.seed(seed)
    assert (envs.reset() == other).all()
    assert (other != expected).any()
    assert envs.metadata["render_fps"] == 4
    assert envs.render().count("Foundations") == 4


def test_evaluate_policy_reports_true_returns_under_vec_normalize():
    envs = VecNormalize(SolitaireVecEnv("russian", 4, reward="progress"))
    model = MaskablePPO("MlpPolicy", envs, seed=0)
    returns, _ = evaluate_policy(model, envs, 40, return_episode_rewards=True)
    assert max(returns) > 0
    assert all(0 <= total < 2 and (256 * total).is_integer() for total in returns)


@pytest.mark.parametrize("encoding", ["observation", "move_features"])
@pytest.mark.parametrize(
    "wrap",
    [
        VecNormalize,
        lambda envs: VecNormalize(VecFrameStack(envs, 2)),
        lambda envs: VecFrameStack(VecNormalize(envs), 2),
    ],
)
def test_maskable_ppo_learns_from_the_normalised_observations_that_it_acted_on(wrap, encoding):
    envs = wrap(SolitaireVecEnv("alaska", 4, encoding=encoding, max_episode_steps=5))
    model, seen = MaskablePPO("MlpPolicy", envs, n_steps=16, n_epochs=1), []
    model.policy.register_forward_pre_hook(lambda _, given: seen.append(given[0].numpy().copy()))
    kept = model.learn(64).rollout_buffer.observations
    assert (kept == model.rollout_buffer.swap_and_flatten(np.array(seen))).all()
    assert (kept % 1 != 0).any()


def test_a_model_that_learned_from_cast_observations_is_refused(yukon):
    files = FIXTURES / "cast-model-0.3.zip", "--normalizer", FIXTURES / "cast-model-0.3.pkl"
    assert "cast to uint8" in yukon.error("evaluate --game alaska --allow-pickle --agent", *files)


def test_an_earlier_model_trains_on_once_it_is_given_the_new_space():
    envs = SolitaireVecEnv("alaska", 4)
    space = {"observation_space": envs.observation_space}
    model = MaskablePPO.load(FIXTURES / "models-0.3" / "mlp.zip", envs, custom_objects=space)
    assert model.learn(64).rollout_buffer.observations.dtype == np.float32
