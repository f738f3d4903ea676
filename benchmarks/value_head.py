"""Fit the value head of a shipped `ppo` network: python benchmarks/value_head.py GAME

A checkpoint of format 1 holds a policy's layers but not its value head. That head is linear in the
last hidden layer, so least squares on the policy's own games gives it back, with the policy and its
play left as they are. The games are fresh deals, and the fit is scored on others.
"""

import sys

import numpy as np

from yukon_agents import load_network
from yukon_agents.networks.base import softmax
from yukon_agents.networks.moves import MovesNetwork
from yukon_agents.storage.checkpoint import load_checkpoint, shipped_path
from yukon_env.compiled import Array
from yukon_env.encodings import read_views
from yukon_env.engine import GIVE_UP
from yukon_env.envs import Batch

GAMES = {"russian": 40_000, "alaska": 8_000, "yukon": 8_000}
RIDGE = 1e-3


def sample(network: MovesNetwork, games: int, gamma: float, seed: int) -> tuple[Array, Array]:
    """For each step, the hidden layer as the policy weights it, and the discounted return."""
    batch, rng = Batch(network.rules, games, reward="progress"), np.random.default_rng(seed)
    batch.seed_all(seed)
    batch.draw(np.arange(games))
    (observations, masks), playing, steps = batch.show(), np.arange(games), []
    while len(playing):
        views = read_views(network.rules, observations[playing], masks[playing])
        scores, in_use = network.judge(views)[0], views.in_use()
        weighted = softmax(scores)[in_use, None] * network.embed(views)
        inputs = np.add.reduceat(weighted, np.flatnonzero(in_use.nonzero()[1] == 0))
        slots, actions = (scores + rng.gumbel(size=scores.shape)).argmax(1), np.full(games, GIVE_UP)
        actions[playing] = views.offered[np.arange(len(playing)), slots]
        observations, masks, rewards, ends, *_ = batch.step(actions)
        steps.append((playing, inputs, rewards[playing]))
        playing = np.flatnonzero(ends == 0)
    later, returns = np.zeros(games), []
    for playing, _, rewards in reversed(steps):
        later[playing] = rewards + gamma * later[playing]
        returns.append(later[playing])
    hidden = np.concatenate([step[1] for step in steps])
    return np.column_stack([hidden, np.ones(len(hidden))]), np.concatenate(returns[::-1])


def main(game: str) -> None:
    checkpoint, network = load_checkpoint(shipped_path("ppo", game)), load_network("ppo", game)
    assert isinstance(network, MovesNetwork)
    gamma = checkpoint.about["config"]["gamma"]
    inputs, returns = sample(network, GAMES[game], gamma, seed=0)
    curvature = inputs.T @ inputs + RIDGE * np.eye(inputs.shape[1])
    head = np.linalg.solve(curvature, inputs.T @ returns).astype(np.float32)
    inputs, returns = sample(network, GAMES[game] // 4, gamma, seed=1)
    print(f"{game}: R squared is {1 - (inputs @ head - returns).var() / returns.var():.2f}")
    checkpoint.arrays.update({"value/0.weight": head[:-1, None], "value/0.bias": head[-1:]})
    checkpoint.about["encoding"] = network.encoding
    checkpoint.save(shipped_path("ppo", game))


if __name__ == "__main__":
    main(sys.argv[1])
