"""A callback of Stable-Baselines3 gets what it would from `learn`, and costs the run nothing."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import train, weights
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback, ProgressBarCallback
from stable_baselines3.common.logger import CSVOutputFormat, configure
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import yukon_agents as agents
from yukon_agents.policies import HybridPolicy
from yukon_agents.storage.checkpoint import load_checkpoint


class Mine(HybridPolicy):
    pass


class Calling(BaseCallback):
    """Calls each function with itself, at the event of that name."""

    def __init__(self, **functions):
        super().__init__()
        for name in ("training_start", "rollout_end", "step"):
            function = functions.get(name, lambda _: None)
            setattr(self, f"_on_{name}", lambda f=function: f(self) is not False)

    def _on_step(self):
        raise NotImplementedError


def look_at_everything(callback):
    np.random.random()
    dict(callback.locals)
    callback.training_env.action_masks()
    callback.logger.record("mine/x", 1.5)


@pytest.mark.parametrize(
    "settings",
    [
        {"draws": 3},
        {"policy": "flat"},
        {"policy": Mine, "draws": 2},
        {"threads": 2, "envs": 64, "steps": 2048},
    ],
    ids=str,
)
@pytest.mark.slow
def test_a_callback_that_only_watches_changes_no_weight(yukon, settings):
    watching = Calling(
        step=look_at_everything, rollout_end=lambda c: next(c.model.rollout_buffer.get(4))
    )
    assert weights(train(callback=watching, **settings)) == weights(train(**settings))


@pytest.mark.parametrize("policy", ["moves", "flat"])
def test_its_locals_and_its_buffer_are_those_of_the_games(yukon, policy):
    steps = []

    def step(callback):
        now = callback.locals
        assert now["action_masks"][np.arange(8), now["actions"]].all()
        assert [("episode" in info) for info in now["infos"]] == now["dones"].tolist()
        assert (callback.model._last_obs == now["obs_tensor"].numpy()).all()
        values, log_probs, _ = callback.model.policy.evaluate_actions(
            now["obs_tensor"], torch.tensor(now["actions"]), now["action_masks"]
        )
        assert now["values"].numpy() == pytest.approx(values.detach().numpy(), abs=1e-5)
        assert now["log_probs"].numpy() == pytest.approx(log_probs.detach().numpy(), abs=1e-5)
        steps.append((now["obs_tensor"].numpy(), now["new_obs"]))

    def rollout_end(callback):
        assert (callback.model.rollout_buffer.observations == [s[0] for s in steps[-16:]]).all()

    train(policy=policy, callback=Calling(step=step, rollout_end=rollout_end))
    assert len(steps) == 64
    assert all((one[1] == then[0]).all() for one, then in pairwise(steps))


def test_it_can_change_the_rewards_in_place(yukon):
    def double(callback):
        callback.locals["rewards"] *= 2

    played = (train(callback=Calling(step=double)), train(reward=lambda step: 2 * step.rewards))
    one, other = (load_checkpoint(Path(run, "best.safetensors")).identity() for run in played)
    assert one == other


def test_what_it_logs_reaches_the_metrics_tensorboard_and_its_own_formats(yukon):
    def begin(callback):
        callback.model.set_logger(configure("mine", []))
        callback.logger.output_formats.append(CSVOutputFormat("mine.csv"))

    def log(callback):
        for name, value in {
            "mine/x": 1.5,
            "steps": -1,
            "mine/note": "text",
            "mine/no": np.nan,
        }.items():
            callback.logger.record(name, value)

    games = agents.SolitaireVecEnv("alaska", 2)
    scoring = MaskableEvalCallback(games, n_eval_episodes=2, eval_freq=32, verbose=0)
    run = train(callback=[Calling(training_start=begin, step=log), scoring])
    frame = run.to_frame()
    assert frame["steps"].tolist() == [256, 512]
    assert frame[["mine/x", "callback/steps"]].to_numpy().tolist() == [[1.5, -1]] * 2
    assert frame["eval/mean_ep_length"].min() > 0
    board = EventAccumulator(str(run.path / "tensorboard")).Reload()
    assert [(each.step, each.value) for each in board.Scalars("mine/x")] == [(256, 1.5), (512, 1.5)]
    others = EventAccumulator(str(run.path / "tensorboard" / "callback")).Reload()
    assert others.Tags()["tensors"] == ["mine/note/text_summary"]
    assert {"mine/x", "train/approx_kl", "rollout/ep_rew_mean"} <= set(pd.read_csv("mine.csv"))


def test_the_progress_that_remains_falls_over_the_whole_run(yukon):
    seen = []
    train(callback=Calling(rollout_end=lambda c: seen.append(c.model._current_progress_remaining)))
    assert seen == [1, 0.75, 0.5, 0.25]


@pytest.mark.parametrize(("policy", "decay"), [("hybrid", 0.1), ("flat", 0), (Mine, 0.1)])
def test_a_model_keeps_its_optimizer_and_decay_when_saved(yukon, policy, decay):
    train(policy=policy, optimizer="soap", callback=CheckpointCallback(32, "saved"))
    optimizer = MaskablePPO.load("saved/rl_model_512_steps.zip").policy.optimizer
    assert (type(optimizer).__name__, optimizer.defaults["weight_decay"]) == ("Soap", decay)
    assert any("columns_basis" in state for state in optimizer.state.values())


@pytest.mark.filterwarnings("ignore:rich is experimental")
@pytest.mark.parametrize("policy", ["moves", Mine])
def test_it_can_save_the_model_beside_a_progress_bar(yukon, policy):
    train(policy=policy, callback=[CheckpointCallback(32, "saved"), ProgressBarCallback()])
    model = MaskablePPO.load("saved/rl_model_512_steps.zip")
    assert (type(model), model.num_timesteps) == (MaskablePPO, 512)
    assert agents.evaluate(model, game="alaska", deals="0:2", max_states=1).moves
