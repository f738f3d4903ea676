"""The shipped policy on many games at once."""

import gymnasium as gym
import numpy as np

import yukon_env  # noqa: F401  (registers the environments)
from yukon_agents import load_player

GAMES = 256

# With autoreset off each deal counts once. Counting episodes as they end favours short, lost ones.
envs = gym.make_vec("AlaskaSolitaire-v1", num_envs=GAMES, autoreset_mode="disabled")
player = load_player("ppo", "alaska")
player.reset(GAMES, seed=0)
observations, info = envs.reset(options={"deals": range(GAMES)})
done = np.zeros(GAMES, np.bool_)
while not done.all():
    actions = player.act(observations, info["action_mask"], np.arange(GAMES))
    observations, rewards, terminated, truncated, info = envs.step(actions)
    done = terminated | truncated
print(f"Won {info['is_success'].sum()} of {GAMES} deals")
