"""The planner's second stage: a value of its own, taught from a replay buffer."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import FIXTURES, some_views, train, weights

import yukon_agents as agents
from yukon_agents.storage.checkpoint import Checkpoint, load_checkpoint
from yukon_agents.training.replay import Replay
from yukon_agents.training.self_play import RIVALS, SAMPLE
from yukon_env import InputError
from yukon_env.engine import STATE

TAUGHT = FIXTURES / "planner-run-format-3"
SMALL = {"algorithm": "planner", "init": "ppo-0.2", "steps": 200, "validation_deals": 1}


def predicted(source):
    return agents.load_network(source, "alaska").predict(*some_views("alaska"))


@pytest.mark.parametrize("optimizer", ["adam", "soap"])
def test_every_layer_of_the_value_learns_and_the_policy_stays(yukon, optimizer):
    still, taught = (train(**SMALL, optimizer=optimizer, learning_rate=r) for r in (1e-9, 1e-3))
    assert np.array_equal(predicted(taught).probabilities, predicted("ppo-0.2").probabilities)
    assert predicted(taught).values != pytest.approx(predicted(still).values, abs=1e-3)
    before, after = (load_checkpoint(run.path).arrays for run in (still, taught))
    kept = {name for name in before if np.allclose(before[name], after[name], atol=1e-5)}
    assert kept == {name for name in before if "score" in name or "policy." in name}


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_taught_planner_passes_on_its_policy_and_its_value(yukon, in_memory):
    init = agents.load_network(TAUGHT, "alaska").to_torch() if in_memory else TAUGHT
    run = train(**SMALL | {"init": init, "learning_rate": 1e-9})
    assert np.array_equal(predicted(run).probabilities, predicted(TAUGHT).probabilities)
    assert predicted(run).values == pytest.approx(predicted(TAUGHT).values, abs=1e-5)


def test_a_run_whose_policy_shares_its_layers_as_in_0_2_keeps_that_policy(yukon):
    latest = Path(shutil.copytree(TAUGHT, "run"), "latest.safetensors")
    about, arrays, _ = load_checkpoint(latest)
    shared = {k: v for k, v in arrays.items() if "policy." not in k and "replay" not in k}
    Checkpoint(about, shared).save(latest)
    before = predicted(latest)
    assert not np.array_equal(before.probabilities, predicted(TAUGHT).probabilities)
    agents.train(run="run", resume=True, steps=agents.load_run("run").steps + 100, workers=1)
    after = predicted(latest)
    assert np.array_equal(after.probabilities, before.probabilities)
    assert not np.array_equal(after.values, before.values)


def test_a_stopped_run_goes_on_with_its_replay_buffer(yukon):
    def stop(steps, rate):
        raise KeyboardInterrupt

    settings = SMALL | {"optimizer": "soap", "steps": 400, "validate_every": 150, "replay": 250}
    with pytest.raises(KeyboardInterrupt):
        train(**settings, run="broken", on_validation=stop)
    assert agents.load_run("broken").steps < 400
    whole = weights(train(**settings))
    assert weights(agents.train(run="broken", resume=True)) == whole
    played = (load_checkpoint(train(**settings | {"replay": n}).path).identity() for n in (0, 250))
    assert len(set(played)) == 2


def test_the_oldest_samples_make_room_but_never_those_of_the_last_round():
    replay, added = Replay(5), 0
    for count, kept in ((3, range(3)), (3, range(1, 6)), (7, range(6, 13)), (1, range(9, 14))):
        samples, states = np.zeros(count, SAMPLE), np.zeros((count, RIVALS + 1), STATE)
        samples["outcome"] = states["key"][:, 0] = range(added, added := added + count)
        replay.add(samples, states)
        samples, states = replay.at(np.arange(len(replay)))
        assert samples["outcome"].tolist() == states["key"][:, 0].tolist() == list(kept)


def test_a_policy_that_lacks_a_layer_is_named(tmp_path):
    checkpoint = load_checkpoint(TAUGHT)
    del checkpoint.arrays["play/policy.links"]
    checkpoint.save(path := tmp_path / "less.safetensors")
    with pytest.raises(InputError, match="does not hold the layers of a planner's policy"):
        agents.load_network(path, "alaska")
