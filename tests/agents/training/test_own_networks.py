"""A user's network gets the trainer that ours get."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import FIXTURES, some_views, train, weights
from torch import nn

import yukon_agents as agents
from yukon_agents.policies import CardGraphModule, HybridModule, HybridPolicy, MoveScoringModule
from yukon_agents.storage.run_folder import RunFolder
from yukon_env import InputError, InputWarning, Position


class Empty(HybridPolicy):
    pass


class Extra(HybridModule):
    def __init__(self, **sizes):
        super().__init__(**sizes)
        self.gain = nn.Parameter(torch.ones(()))

    def cards(self, **inputs):
        return self.gain * super().cards(**inputs)


class Plain(nn.Module):
    encoder = "one_hot"

    def __init__(self, noise=0.0):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(3640, 8),
            nn.BatchNorm1d(8) if noise else nn.Identity(),
            nn.Dropout(noise),
            nn.Linear(8, 418),
        )

    def forward(self, observations, masks):
        outputs = self.layers(observations)
        return outputs[:, :-1].masked_fill(~masks, -1e9), outputs[:, -1]


def assert_plays_as(run, source):
    ours, theirs = (
        agents.load_network(n, "alaska").predict(*some_views("alaska", 9)) for n in (run, source)
    )
    assert ours.probabilities == pytest.approx(theirs.probabilities, abs=1e-3)
    assert ours.values == pytest.approx(theirs.values, abs=1e-3)


@pytest.mark.parametrize("policy", [Empty, Extra])
def test_a_subclass_starts_from_the_shipped_weights_with_its_parents_defaults(yukon, policy):
    run = agents.train(
        game="alaska",
        policy=policy,
        init="ppo",
        envs=8,
        steps=1,
        learning_rate=1e-9,
        validation_deals=2,
        closing="none",
    )
    assert_plays_as(run, "ppo")
    settings = RunFolder(run.path).settings()
    assert (settings.batch_size, settings.value_weight, settings.width) == (512, 10, 64)


class Narrow(HybridModule):
    def __init__(self, **sizes):
        super().__init__(**sizes)
        self.gains = nn.Parameter(torch.ones(32))

    def cards(self, **inputs):
        return self.gains * super().cards(**inputs)


@pytest.mark.parametrize(
    "settings",
    [
        {"width": 32},
        {"policy": "hybrid", "width": "32", "layers": 1},
        {"policy": Empty, "policy_kwargs": {"net_arch": [32]}},
        {"policy": Narrow},
    ],
)
def test_a_run_with_the_size_of_an_earlier_ppo_starts_from_that_one(yukon, settings):
    run = train(game="alaska", init="ppo", learning_rate=1e-9, steps=1, **settings)
    assert_plays_as(run, "ppo-0.2")
    with pytest.raises((InputError, RuntimeError), match=r"fit|size"):
        train(game="alaska", init="ppo-0.3", steps=1, **settings)


@pytest.mark.parametrize("policy", [Empty, Extra])
@pytest.mark.slow
def test_a_subclass_takes_a_size_from_the_settings_or_from_its_init(yukon, policy):
    small = train(policy="hybrid", width=8, layers=2, steps=1)
    for run in (
        train(policy=policy, width=8, layers=2, steps=1),
        train(policy=policy, init=small, steps=1),
    ):
        assert agents.load_network(run, "alaska").to_torch().weights["layers_bias"].shape == (2, 8)


@pytest.mark.parametrize("source", ["ppo", "ppo-graph", "moves", "flat", Plain])
@pytest.mark.parametrize("form", ["module", "state dict"])
@pytest.mark.slow
def test_init_takes_a_module_or_a_state_dict(yukon, source, form):
    own = {"policy": Plain} if source is Plain and form == "state dict" else {}
    source = source if str(source).startswith("ppo") else train(policy=source, steps=128)
    module = agents.load_network(source, "alaska").to_torch()
    init = module if form == "module" else module.state_dict()
    assert_plays_as(train(init=init, steps=1, learning_rate=1e-9, **own), source)


def test_weights_from_memory_stay_in_the_run_and_the_same_call_resumes(yukon):
    options = {"init": MoveScoringModule(8, 1), "run": "run", "resume": "auto"}
    expected = weights(train(**options))
    assert weights(train(**options)) == expected
    assert weights(agents.train(config="run/config.yaml", run="again")) == expected
    Path("run/latest.safetensors").unlink()
    assert weights(agents.train(run="run", resume=True)) == expected


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"policy": Empty, "init": "ppo-graph"}, "it is graph, and this is hybrid"),
        ({"policy": Plain, "init": "ppo"}, "does not fit"),
        ({"policy": "hybrid", "init": Extra()}, "gain"),
        ({"policy": Extra, "init": {"other": torch.zeros(1)}}, "other"),
        ({"init": 5}, "a torch module or a state dict"),
        ({"policy": nn.Identity}, "names its `encoder`"),
        ({"policy": type("Typo", (Plain,), {"encoder": "onehot"})}, "did you mean 'one_hot'"),
        (
            {"policy": type("Short", (Plain,), {"forward": lambda _, **i: i["masks"]})},
            "must return",
        ),
        ({"critic": Plain()}, "a name or a class"),
        ({"critic": type("Wide", (Plain,), {"forward": lambda _, **i: i["masks"]})}, "of shape"),
    ],
)
def test_a_network_that_cannot_work_is_named_before_a_run_begins(yukon, changes, cause):
    with pytest.raises(InputError, match=cause):
        train(**changes)
    assert not Path("runs").exists()


def test_a_size_that_a_module_does_not_take_is_named(yukon):
    with pytest.warns(InputWarning, match="width has no effect on a policy of your own"):
        train(policy=Plain, width=5, steps=1)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"policy": "flat"},
        {"policy": Plain, "policy_kwargs": {"noise": 0.5}},
        {"algorithm": "planner", "effort": 10, "steps": 300},
    ],
    ids=str,
)
@pytest.mark.slow
def test_two_runs_in_two_threads_are_those_trained_alone(yukon, settings):
    def digest(seed, meet=lambda *_: None):
        return weights(train(seed=seed, validate_every=128, on_validation=meet, **settings))

    barrier = threading.Barrier(2)

    def meet(steps, _):
        np.random.seed(steps)

    def together(seed):
        barrier.wait(60)
        return digest(seed, meet)

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(together, (1, 2))) == [digest(1), digest(2)]


def test_a_critic_sees_every_card_and_the_actor_none(yukon):
    seen = {}

    class Spy(Plain):
        encoder = "observation"

        def forward(self, observations, masks):
            seen.setdefault(type(self).__name__, []).append(observations.numpy())
            return super().forward(nn.functional.pad(observations / 52, (0, 3640 - 163)), masks)

    run = train(policy=Spy, critic=type("Critic", (Spy,), {}), deals="7", draws=1)
    for name, mode in (("Spy", "standard"), ("Critic", "thoughtful")):
        opening = Position.deal("alaska", 7, mode).observation()
        assert any((rows == opening).all() for rows in seen[name])
    assert not any((rows == opening).all(1).any() for rows in seen["Spy"])
    assert run.to_frame()["critic_loss"].min() > 0
    seen.clear()
    agents.evaluate(run, game="alaska", deals="7", max_states=1)
    assert list(seen) == ["Spy"]


def test_a_critic_steers_a_compiled_actor_and_resumes_exactly(yukon):
    def stop(steps, _):
        raise KeyboardInterrupt

    options = {"critic": CardGraphModule, "validate_every": 256}
    whole = train(**options)
    with pytest.raises(KeyboardInterrupt):
        train(run="broken", on_validation=stop, **options)
    assert weights(train(run="broken", resume=True, **options)) == weights(whole)
    plain, steered = (
        agents.load_network(run, "alaska").to_torch().head.weight for run in (train(), whole)
    )
    assert not torch.equal(plain, steered)
    assert yukon.json(f"evaluate --game alaska --agent {whole.path} --deals 0:2")["agents"]


def test_an_unfinished_run_of_a_subclass_from_release_0_2_goes_on(yukon):
    shutil.copytree(FIXTURES / "subclass-run-format-2", "run")
    before = agents.load_run("run").steps
    run = agents.train(run="run", resume=True, allow_import=True)
    assert before < run.steps == 512
    assert agents.load_network(run, "alaska").to_torch().weights["layers_bias"].shape == (1, 4)
