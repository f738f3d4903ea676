"""The compiled round is MaskablePPO's own, on any number of threads."""

import copy

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import CallbackList

from yukon_agents.networks.planner import guide_on
from yukon_agents.players.planning import values_of
from yukon_agents.storage.checkpoint import load_checkpoint, shipped_path
from yukon_agents.storage.parts import UserCode
from yukon_agents.storage.settings import Config
from yukon_agents.training.compiled_ppo import CompiledPPO
from yukon_agents.training.planner import PlannerLearner
from yukon_agents.training.ppo import PPOLearner
from yukon_agents.training.self_play import draw_deals
from yukon_env.envs import episode

POLICIES = ["moves", "graph", "hybrid"]


def twins(**settings):
    """A compiled learner, and one with the same games and weights that SB3 runs."""
    config = Config(**{"envs": 64, "rollout": 12, "batch_size": 200, "width": 43, **settings})
    ours = PPOLearner(config, UserCode(), None)
    with_callback = config.changed({"callback": "any:name"})
    stock = PPOLearner(with_callback, UserCode({"callback": CallbackList([])}), None)
    assert (type(ours.model), type(stock.model)) == (CompiledPPO, MaskablePPO)
    return ours, stock


def play_alike(ours, stock, rate):
    """One round each. SB3 makes the moves that ours drew, and takes the same minibatches."""
    np.random.seed(1)
    figures = ours.advance(rate).figures
    slots = np.hstack([rollout.samples["slot"] for rollout in ours.model._rollouts])
    actions = ours.model._joined("actions") if stock.network != "moves" else slots
    policy, drawn = stock.model.policy, iter(torch.tensor(actions).long())

    def forward(observations, action_masks):
        chosen = next(drawn)
        return chosen, *policy.evaluate_actions(observations, chosen, action_masks)[:2]

    policy.forward = forward
    # SB3 values the last position without its mask, so it would count moves that repeat.
    last, shown = policy.predict_values, stock.games.action_masks
    policy.predict_values = lambda o: policy._evaluate(o, shown()).values if len(o) > 1 else last(o)
    np.random.seed(1)
    np.random.random(slots.shape)
    return figures, stock.advance(rate).figures


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(
    "settings",
    [
        {"game": "russian", "threads": 1},
        {"game": "yukon", "threads": 2, "mode": "thoughtful", "empty_column": "any"},
    ],
)
def test_a_round_changes_the_weights_as_maskable_ppo_does(policy, settings):
    ours, stock = twins(policy=policy, epochs=2, entropy=0.05, clip_range=0.001, **settings)
    for learner in (ours, stock):
        # Adam would magnify the rounding of gradients that are nearly zero.
        learner.model.policy.optimizer = torch.optim.SGD(learner.model.policy.parameters())
    before = copy.deepcopy(ours.model.policy.state_dict())
    figures, expected = play_alike(ours, stock, 0.1)
    assert 0 < figures["clip_fraction"] < 1
    for name in ("games", "wins", "value_loss", "entropy_loss", "explained_variance"):
        assert figures[name] == pytest.approx(expected[name], rel=0.03), name
    advantages = (learner.model.rollout_buffer.advantages for learner in (ours, stock))
    assert next(advantages) == pytest.approx(next(advantages), abs=1e-5)
    for name, weights in stock.model.policy.state_dict().items():
        change = (weights - before[name]).abs().max()
        assert change > 1e-5 or name.endswith("score_bias"), name
        assert (ours.model.policy.state_dict()[name] - weights).abs().max() < change / 100 + 1e-7


@pytest.mark.parametrize("policy", POLICIES)
def test_a_game_at_the_step_limit_is_bootstrapped_from_its_moves(policy, monkeypatch):
    monkeypatch.setattr("yukon_env.envs.batch.STEP_LIMIT", 2)
    ours, stock = twins(policy=policy, game="alaska", rollout=2, batch_size=128)
    play_alike(ours, stock, 1e-9)
    rewards, expected = (learner.model.rollout_buffer.rewards[-1] for learner in (ours, stock))
    assert (rewards % episode.HOME_REWARD != 0).mean() > 0.9
    # For plain observations SB3 has no mask there, which the graph's value does not need.
    assert rewards == pytest.approx(expected, abs=1e-5)


def test_moves_are_drawn_with_the_policys_probabilities():
    ours, _ = twins(game="yukon", envs=4000, rollout=2, batch_size=8000)
    with torch.no_grad():
        ours.model.policy.head.weight *= 100
    ours.model._last_obs = shown = ours.games.reset()
    chances = ours.model.policy.get_distribution(torch.tensor(shown)).distribution.probs.detach()
    ours.advance(1e-9)
    drawn = np.eye(32)[ours.model._rollouts[0].samples["slot"][0]]
    for group in (chances < chances[chances > 0].median(), chances == chances.amax(1, True)):
        expected = chances[group].sum().item()
        assert abs(drawn[group].sum() - expected) < 4 * expected**0.5 < expected / 2


def test_draws_take_noise_out_of_the_returns_and_add_no_bias():
    config = Config(game="yukon", policy="hybrid", width=32, layers=1, rollout=40, draws=8)
    learner = PPOLearner(config, UserCode(), None)
    learner.form.adopt(load_checkpoint(shipped_path("ppo", "yukon")).arrays)
    learner.advance(1e-9)
    [rollout] = learner.model._rollouts
    shown = np.array(rollout.observations)[..., -7:].sum(-1).astype(int)
    goes_on = np.array([step.ends == 0 for step in rollout.steps])
    turned = goes_on & (np.diff(shown, axis=0) < 0)
    luck, surprise = rollout.luck[turned], np.diff(rollout.values, axis=0)[turned]
    assert not rollout.luck[goes_on & ~turned].any()
    assert abs(luck.mean()) < 4 * luck.std() / len(luck) ** 0.5
    assert (surprise - luck).var() < surprise.var() / 2


def test_the_planners_gradient_matches_finite_differences():
    torch.manual_seed(0)
    config = Config(algorithm="planner", game="alaska", width=32, layers=1, envs=6)
    learner = PlannerLearner(config, UserCode(), None)
    learner._replicas.share_weights()
    games = max(
        learner._play(draw_deals(config.rules, learner._pool, 0, 6), 0, 0),
        key=lambda each: len(each.samples),
    )
    [passes], weights = learner._passes, learner.form.weights["value"].data
    guide = guide_on(passes, config.rules)

    def loss():
        learner._replicas.share_weights()
        chances = values_of(games.states[full], guide)
        errors = (chances[:, :3] - games.samples["searched"][full]) * (chances[:, :3] > 0)
        outcomes, ends = games.samples["outcome"][full, None], chances[:, [0, 3]]
        entropy = -outcomes * np.log(ends) - (1 - outcomes) * np.log(1 - ends)
        return (config.contrast * errors.var(1) + entropy.sum(1) / 4).mean()

    is_open = (games.states["face_down"].sum(-1) > 1).all(1) & (games.samples["count"] == 3)
    full = np.flatnonzero(is_open)
    full = full[values_of(games.states[full], guide).all(1)]
    learner._learn(games, full, 0)
    learner._replicas.descend(torch.optim.SGD(learner.form.parameters(), lr=0), np.inf)
    gradient = learner.form.weights["value"].grad.clone()
    step = 0.01 * gradient / gradient.norm()
    weights += step
    higher = loss()
    weights -= 2 * step
    assert (higher - loss()) / 0.02 == pytest.approx(gradient.norm().item(), rel=0.02)


def test_the_planner_learns_alike_on_two_threads():
    results = []
    for threads in (1, 2):
        torch.manual_seed(0)
        np.random.seed(0)
        config = Config(
            algorithm="planner", game="alaska", width=32, layers=1, envs=24, threads=threads
        )
        learner = PlannerLearner(config, UserCode(), None)
        results.append((learner.advance(1e-3), [p.grad for p in learner.form.parameters()]))
    (one, expected), (two, gradients) = results
    assert one.steps == two.steps > 64
    assert one.figures["value_loss"] == pytest.approx(two.figures["value_loss"])
    for gradient, wanted in zip(gradients, expected, strict=True):
        assert torch.allclose(gradient, wanted, atol=1e-6)
