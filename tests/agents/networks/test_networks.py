"""Every network's two forms agree, and our policy works under stock MaskablePPO."""

import numpy as np
import pytest
import torch
from helpers import FIXTURES, GAMES, make, make_vec, some_views
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import yukon_agents as agents
from yukon_agents import SolitaireVecEnv
from yukon_agents.networks import network_of, policy_names
from yukon_agents.policies import CardGraphPolicy, HybridPolicy, MoveScoringPolicy
from yukon_agents.storage.checkpoint import Checkpoint
from yukon_agents.storage.parts import UserCode
from yukon_agents.storage.settings import settings_of
from yukon_agents.training.ppo import PPOLearner
from yukon_env import InputError, Position
from yukon_env.wrappers import MoveFeatures


@pytest.mark.parametrize("policy", policy_names())
@pytest.mark.parametrize(
    "rules", [{"game": "alaska"}, {"game": "yukon", "mode": "thoughtful", "empty_column": "any"}]
)
def test_a_policys_compiled_form_matches_its_torch_form(policy, rules):
    config = settings_of(
        {"envs": 64, "batch_size": 512, "policy": policy, "width": 16, "layers": 2, **rules}
    )
    learner, other = (PPOLearner(config.changed({"seed": n}), UserCode(), None) for n in (0, 1))
    learner.advance(1, np.random.RandomState(0))
    other.form.adopt(learner.form.export())
    about = {"network": policy, "game": "alaska", "mode": "standard", "steps": 0}
    network = network_of(Checkpoint(about, learner.form.export()), config.rules, UserCode())
    games = learner.games
    chances, values = network.predict(*games.batch.show())
    shown, masks = torch.tensor(games.show(*games.batch.show())), games.action_masks()
    for model in (learner.model, other.model):
        with torch.no_grad():
            choices, expected, log_probs = model.policy(shown, action_masks=masks)
        actions = games._shown.decode(choices.numpy())
        assert chances[np.arange(64), actions] == pytest.approx(log_probs.exp().numpy(), abs=1e-4)
        assert values == pytest.approx(expected.numpy().ravel(), abs=1e-4)


def test_a_first_format_planner_gives_the_chances_that_it_always_gave():
    network = agents.load_network(FIXTURES / "planner-run-format-1", "alaska")
    expected = [0.333524, 0.337236, 0.328433, 0.331646, 0.349716, 0.348231]
    assert network.predict(*some_views("alaska", 6)).values == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("name", ["ppo", "ppo-graph", "planner"])
def test_shipped_networks_give_priors_and_values(name, game):
    observations, masks = some_views(game)
    chances, values = agents.load_network(name, game).predict(observations, masks)
    assert (chances.shape, values.shape) == ((64, 417), (64,))
    assert chances.sum(1) == pytest.approx(1)
    assert not chances[~masks].any()
    if name == "ppo":
        player = agents.load_player("ppo", game)
        moves = [player(*view) for view in zip(observations, masks, strict=True)]
        assert (chances[np.arange(64), moves] == chances.max(1)).all()

    report = agents.evaluate("ppo", game=game, deals=range(600), max_states=1, workers=1)
    openings, info = make_vec(game, 600).reset(options={"deals": range(600)})
    values = agents.load_network(name, game).predict(openings, info["action_mask"]).values
    assert np.corrcoef(values, report.won["ppo"])[0, 1] > 2 / 600**0.5  # Two standard errors.


def test_a_first_format_policy_has_priors_but_no_values():
    network = agents.load_network(FIXTURES / "run-format-1", "alaska")
    chances, values = network.predict(*some_views("alaska", 3))
    assert chances.sum() == pytest.approx(3)
    assert np.isnan(values).all()


@pytest.mark.parametrize(
    "build",
    [
        lambda: SolitaireVecEnv("alaska", 8, max_episode_steps=9),
        lambda: SolitaireVecEnv("alaska", 8, encoding="move_features"),
        lambda: make_vec_env("yukon_env:AlaskaSolitaire-v0", 2),
        lambda: MoveFeatures(make("alaska")),
    ],
)
@pytest.mark.slow
def test_our_policy_learns_predicts_saves_and_loads_under_stock_maskable_ppo(build, tmp_path):
    model = MaskablePPO(MoveScoringPolicy, build(), n_steps=32, batch_size=32, n_epochs=1, seed=0)
    before = model.policy.head.weight.clone()
    model.learn(256).save(tmp_path / "model.zip")
    assert not torch.equal(before, model.policy.head.weight)
    loaded = MaskablePPO.load(tmp_path / "model.zip")
    shown, masks = model.env.reset(), np.stack(model.env.env_method("action_masks"))
    actions = model.predict(shown, action_masks=masks, deterministic=True)[0]
    assert masks[np.arange(len(masks)), actions].all()
    assert loaded.predict(shown[0], action_masks=masks[0], deterministic=True)[0] == actions[0]
    distribution = model.policy.get_distribution(torch.tensor(shown), masks)
    assert distribution.mode().tolist() == actions.tolist()
    players = {"memory": model, "file": tmp_path / "model.zip"}
    report = agents.evaluate(players, game="alaska", deals="0:20", allow_pickle=True)
    assert report.moves["memory"].tolist() == report.moves["file"].tolist()


@pytest.mark.parametrize("policy", [CardGraphPolicy, HybridPolicy])
def test_a_policy_on_cards_works_under_stock_maskable_ppo(policy, tmp_path):
    model = MaskablePPO(policy, SolitaireVecEnv("yukon", 8), n_steps=16, n_epochs=1, seed=0)
    before = model.policy.weights["embeddings"].clone()
    model.learn(128).save(tmp_path / "model.zip")
    assert not torch.equal(before, model.policy.weights["embeddings"])
    observations, masks = some_views("yukon", 8)
    ours, loaded = (
        each.predict(observations, action_masks=masks, deterministic=True)[0]
        for each in (model, MaskablePPO.load(tmp_path / "model.zip"))
    )
    assert masks[np.arange(8), ours].all()
    assert ours.tolist() == loaded.tolist()


@pytest.mark.parametrize("game", ["alaska", "yukon"])
def test_the_graph_policys_gradients_are_those_of_plain_torch(game, monkeypatch):
    policy = MaskablePPO(CardGraphPolicy, SolitaireVecEnv(game, 2), seed=0).policy
    observations, masks = some_views(game, 12)

    def gradient():
        values, log_probs, _ = policy.evaluate_actions(
            torch.tensor(observations), torch.tensor(masks.argmax(1)), masks
        )
        return torch.autograd.grad(values.sum() + log_probs.sum(), policy.weights["embeddings"])[0]

    ours = gradient()
    monkeypatch.setattr("yukon_agents.networks.modules.is_captured", lambda: True)
    assert ours.abs().max() > 1e-3
    assert torch.allclose(ours, gradient(), atol=1e-6)


@pytest.mark.slow
def test_our_policy_beats_greedy_after_a_short_stock_training():
    envs = SolitaireVecEnv("alaska", 128, reward="progress")
    options = {
        "n_steps": 16,
        "batch_size": 512,
        "n_epochs": 1,
        "learning_rate": 4e-3,
        "gae_lambda": 0.85,
    }
    model = MaskablePPO(MoveScoringPolicy, envs, seed=0, **options).learn(150_000)
    won = agents.evaluate(
        {"ours": model, "greedy": "greedy"}, game="alaska", deals="0:400", max_states=1
    ).won
    assert won["ours"].sum() > 1.5 * won["greedy"].sum()


def test_a_model_trained_under_vec_normalize_needs_its_normaliser(yukon):
    envs = VecNormalize(SolitaireVecEnv("yukon", 8))
    model = MaskablePPO("MlpPolicy", envs, n_steps=32, n_epochs=1, seed=0).learn(512)
    model.save("model.zip")
    envs.save("normalizer.pkl")
    assert "--normalizer" in yukon.error("evaluate --game yukon --agent model.zip --allow-pickle")
    observations, masks = some_views("yukon")
    expected = model.predict(
        envs.normalize_obs(observations), action_masks=masks, deterministic=True
    )[0]
    for source in (model, "model.zip"):
        options = {} if source is model else {"allow_pickle": True, "normalizer": "normalizer.pkl"}
        player = agents.load_player(source, "yukon", **options)
        assert player.act(observations, masks, np.arange(64)).tolist() == expected.tolist()

    rewards_only = VecNormalize(SolitaireVecEnv("yukon", 8), norm_obs=False)
    MaskablePPO("MlpPolicy", rewards_only, n_steps=8, n_epochs=1).learn(64).save("plain.zip")
    assert yukon.json("evaluate --game yukon --agent plain.zip --allow-pickle --count 2")["agents"]


def test_misuse_is_named():
    with pytest.raises(InputError, match="unknown network 'greedy'"):
        agents.load_network("greedy", "alaska")
    with pytest.raises(InputError, match="mask"):
        agents.load_network("ppo", "alaska").predict(Position.deal("alaska", 0).observation(), None)
