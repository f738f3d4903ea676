"""A round is MaskablePPO's own, for every network and on any number of threads."""

import copy
from unittest import mock

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import FloatSchedule

from yukon_agents import SolitaireVecEnv
from yukon_agents.networks.passes import CompiledPasses
from yukon_agents.networks.planner import guide_on
from yukon_agents.networks.torch_passes import ModulePasses, PolicyPasses
from yukon_agents.players.planning import values_of
from yukon_agents.policies import CardGraphPolicy, HybridPolicy, MoveScoringPolicy
from yukon_agents.training.loop import new_learner
from yukon_agents.training.request import Recipe, read_request
from yukon_agents.training.self_play import draw_deals
from yukon_env.episodes import stepping


class MyHybrid(HybridPolicy):
    pass


class MyGraph(CardGraphPolicy):
    pass


class MyMoves(MoveScoringPolicy):
    pass


class OwnWay(MoveScoringPolicy):
    def evaluate_actions(self, *arguments, **others):
        values, log_probs, entropy = super().evaluate_actions(*arguments, **others)
        return values, log_probs, 3 * entropy


PASSES = {
    **dict.fromkeys(["moves", "graph", "hybrid"], CompiledPasses),
    **dict.fromkeys([MyMoves, MyGraph, MyHybrid], ModulePasses),
    **dict.fromkeys(["flat", OwnWay], PolicyPasses),
}


def learner_of(**arguments):
    request = read_request(Recipe({}), arguments, None, False)
    learner = new_learner(request.settings, request.user_code)
    if request.init:
        learner.start_from(request.init)
    return learner


def twins(**settings):
    """Our learner, and stock MaskablePPO with the same games and weights."""
    usual = {"envs": 64, "rollout": 12, "batch_size": 200, "width": 43, "layers": 2}
    ours = learner_of(**usual | settings)
    model, rules = ours.model, ours.games.batch.rules
    games = SolitaireVecEnv(
        num_envs=model.n_envs, reward="progress", encoding=ours.encoding, **rules.options()
    )
    names = "n_steps batch_size n_epochs gamma gae_lambda clip_range ent_coef vf_coef policy_kwargs"
    shared = {name: getattr(model, name) for name in names.split()}
    stock = MaskablePPO(model.policy_class, games, model.lr_schedule(1), seed=0, **shared)
    stock.policy.load_state_dict(model.policy.state_dict())
    stock.set_logger(Logger(None, []))
    return ours, stock


def play_alike(ours, stock):
    """One round each. SB3 makes the moves that ours drew, and takes the same minibatches."""
    random = np.random.RandomState(1)
    if hasattr(passes := ours.round.rollouts[0].actor.passes, "random"):
        ours._torch_passes, passes.random = [], np.random.RandomState(2)
    figures, rollouts = ours.advance(1, random).figures, ours.round.rollouts
    slots = np.hstack([rollout.actor.samples["slot"] for rollout in rollouts])
    actions = np.hstack([rollout.actions for rollout in rollouts])
    policy = stock.policy
    drawn = iter(torch.tensor(slots if ours.encoding == "move_features" else actions).long())

    def forward(observations, action_masks):
        chosen = next(drawn)
        return chosen, *policy.evaluate_actions(observations, chosen, action_masks)[:2]

    policy.forward = forward
    random.seed(1)
    random.random(slots.shape)
    # SB3 numbers its samples game by game, and we do step by step.
    numbers = np.arange(slots.size).reshape(slots.shape[::-1]).T.ravel()
    with mock.patch("numpy.random.permutation", lambda size: numbers[random.permutation(size)]):
        stock.learn(slots.size, log_interval=None)
    return figures, {k.removeprefix("train/"): v for k, v in stock.logger.name_to_value.items()}


def assert_same_round(ours, stock):
    for model in (ours.model, stock):
        # Adam would magnify the rounding of gradients that are nearly zero.
        model.policy.optimizer = torch.optim.SGD(model.policy.parameters())
    before = copy.deepcopy(ours.model.policy.state_dict())
    figures, expected = play_alike(ours, stock)
    assert 0 < figures["clip_fraction"] < 1
    for name in (
        "approx_kl",
        "value_loss",
        "entropy_loss",
        "explained_variance",
        "policy_gradient_loss",
    ):
        assert figures[name] == pytest.approx(expected[name], rel=0.02, abs=2e-7), name
    advantages = stock.rollout_buffer.advantages.reshape(stock.n_envs, -1).T
    assert ours.model.rollout_buffer.advantages == pytest.approx(advantages, abs=1e-5)
    for name, weights in stock.policy.state_dict().items():
        change = (weights - before[name]).abs().max()
        assert change > 1e-6 or name.endswith("score_bias"), name
        assert (ours.model.policy.state_dict()[name] - weights).abs().max() < change / 100 + 1e-7


@pytest.mark.parametrize("policy", PASSES)
@pytest.mark.parametrize(
    "settings",
    [
        {"game": "russian", "threads": 1},
        {"game": "yukon", "threads": 2, "mode": "thoughtful", "empty_column": "any"},
    ],
)
@pytest.mark.slow
def test_a_round_changes_the_weights_as_maskable_ppo_does(policy, settings):
    usual = {"epochs": 2, "entropy": 0.05, "clip_range": 0.001, "learning_rate": 0.1, "rollout": 8}
    ours, stock = twins(policy=policy, value_weight=0.5, **usual, **settings)
    assert isinstance(ours.round.rollouts[0].actor.passes, PASSES[policy])
    assert len(ours.round.rollouts) == (
        1 if PASSES[policy] is PolicyPasses else settings["threads"]
    )
    assert_same_round(ours, stock)


@pytest.mark.parametrize("policy", ["moves", MyMoves])
def test_what_a_callback_can_set_on_the_model_has_its_usual_effect(policy):
    ours, stock = twins(policy=policy, game="alaska", epochs=9, clip_range=0.01, learning_rate=0.5)
    for model in (ours.model, stock):
        model.clip_range_vf, model.normalize_advantage = FloatSchedule(0.01), False
        model.target_kl, model.max_grad_norm = 1e-7, 0.05
        model.policy.hidden[0].bias.requires_grad = False
    frozen = ours.model.policy.hidden[0].bias.clone()
    for model in (ours.model, stock):
        model.policy.optimizer = torch.optim.SGD(model.policy.parameters())
    figures, expected = play_alike(ours, stock)
    assert 1 < expected["n_updates"] < 9
    assert figures["approx_kl"] == pytest.approx(expected["approx_kl"], rel=0.02)
    assert torch.equal(ours.model.policy.hidden[0].bias, frozen)
    for name, weights in stock.policy.state_dict().items():
        assert torch.allclose(ours.model.policy.state_dict()[name], weights, atol=1e-5), name


@pytest.mark.parametrize("policy", ["moves", "graph", "hybrid", MyHybrid, "flat"])
def test_a_game_at_the_step_limit_is_bootstrapped_from_its_moves(policy, monkeypatch):
    monkeypatch.setattr("yukon_env.episodes.batch.STEP_LIMIT", 2)
    ours, stock = twins(policy=policy, game="alaska", rollout=2, batch_size=128, learning_rate=1e-9)
    play_alike(ours, stock)
    rewards, expected = (model.rollout_buffer.rewards[-1] for model in (ours.model, stock))
    assert (rewards % stepping.HOME_REWARD != 0).mean() > 0.9
    assert rewards == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("policy", ["moves", MyMoves])
def test_moves_are_drawn_with_the_policys_probabilities(policy):
    ours = learner_of(policy=policy, game="yukon", envs=4000, rollout=2, batch_size=8000)
    with torch.no_grad():
        ours.model.policy.head.weight *= 100
    shown = torch.tensor(ours.games.show(*ours.games.batch.show()))
    chances = ours.model.policy.get_distribution(shown).distribution.probs.detach()
    ours.advance(1e-6, np.random.RandomState(0))
    drawn = np.eye(32)[ours.round.rollouts[0].actor.samples["slot"][0]]
    for group in (chances < chances[chances > 0].median(), chances == chances.amax(1, True)):
        expected = chances[group].sum().item()
        assert abs(drawn[group].sum() - expected) < 4 * expected**0.5 < expected / 2


def test_draws_take_noise_out_of_the_returns_and_add_no_bias():
    learner = learner_of(game="yukon", init="ppo", rollout=40, draws=8)
    opening = learner.games.batch.show()[0]
    learner.advance(1e-6, np.random.RandomState(0))
    [rollout] = learner.round.rollouts
    shown = np.array([opening, *(step.observations for step in rollout.steps)])
    goes_on = np.array([step.ends == 0 for step in rollout.steps])
    turned = goes_on & (np.diff(shown[..., -7:].sum(-1).astype(int), axis=0) < 0)
    values = np.vstack([rollout.actor.samples["value"], rollout.actor.last_values])
    luck, surprise = rollout.luck[turned], np.diff(values, axis=0)[turned]
    assert not rollout.luck[goes_on & ~turned].any()
    assert abs(luck.mean()) < 4 * luck.std() / len(luck) ** 0.5
    assert (surprise - luck).var() < surprise.var() / 2


def test_a_subclass_gets_the_luck_and_the_update_of_the_compiled_network():
    ours, mine = (
        learner_of(game="alaska", policy=p, init="ppo", envs=32, draws=4)
        for p in ("hybrid", MyHybrid)
    )
    one, other = (each.advance(0.01, np.random.RandomState(0)).figures for each in (ours, mine))
    luck, expected = (each.round.rollouts[0].luck for each in (mine, ours))
    assert np.abs(expected).max() > 0.01
    assert luck == pytest.approx(expected, abs=1e-5)
    assert one["value_loss"] == pytest.approx(other["value_loss"], rel=1e-3)


def test_draws_show_any_policy_the_observation_after_another_card():
    class Counting(MaskableActorCriticPolicy):
        def predict_values(self, obs):
            seen.append(obs.numpy())
            return super().predict_values(obs)

    seen = []
    learner = learner_of(game="yukon", policy=Counting, envs=16, rollout=2, batch_size=32, draws=3)
    learner.advance(1, np.random.RandomState(0))
    assert np.abs(learner.round.rollouts[0].luck).max() > 0
    assert set(seen[0][:, -7:].sum(1)) == {20}


def test_the_planners_gradient_matches_finite_differences():
    learner = learner_of(algorithm="planner", game="alaska", envs=6, effort=60)
    config = learner._settings
    learner._replicas.share_weights()
    games = max(
        learner._play(draw_deals(config.rules, learner._pool, 0, 6), 0, 0),
        key=lambda each: len(each.samples),
    )
    [passes], weights = learner._passes, learner.form.weights["value"].data
    guide = guide_on(passes)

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
    learner._replay.add(games.samples, games.states)
    learner._learn(full, 0)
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
        learner = learner_of(
            algorithm="planner", game="alaska", envs=24, batch_size=1024, epochs=1, threads=threads
        )
        results.append(
            (
                learner.advance(1, np.random.RandomState(0)),
                [p.grad for p in learner.form.parameters()],
            )
        )
    (one, expected), (two, gradients) = results
    assert one.steps == two.steps > 64
    assert one.figures["value_loss"] == pytest.approx(two.figures["value_loss"])
    for gradient, wanted in zip(gradients, expected, strict=True):
        assert torch.allclose(gradient, wanted, atol=1e-6)
