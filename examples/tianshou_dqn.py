"""Masked DQN with Tianshou, which takes the mask from the observation."""

from typing import Any

import gymnasium as gym
import numpy as np
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.net.common import Net
from tianshou.utils.torch_utils import policy_within_training_step

from yukon_env.wrappers import OneHot


def make() -> gym.Env[Any, Any]:
    env = OneHot(gym.make("AlaskaSolitaire-v1", reward="progress", illegal="raise"))
    space = gym.spaces.Dict(obs=env.observation_space, mask=gym.spaces.Box(0, 1, (417,), np.bool_))
    return gym.wrappers.TransformObservation(
        env, lambda seen: {"obs": seen, "mask": env.action_masks()}, space
    )


envs = DummyVectorEnv([make] * 4)
network = Net(state_shape=3640, action_shape=417, hidden_sizes=[64])
policy = DiscreteQLearningPolicy(model=network, action_space=envs.action_space[0], eps_training=0.2)
algorithm = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3))
buffer = VectorReplayBuffer(4000, 4)
collector = Collector(algorithm, envs, buffer, exploration_noise=True)
collector.reset(gym_reset_kwargs={"seed": 0})
with policy_within_training_step(policy):
    for _ in range(4):
        collector.collect(n_step=400)
        algorithm.update(buffer, sample_size=64)
print(f"{collector.collect_episode} games ended")
