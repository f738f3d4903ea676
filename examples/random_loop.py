"""Random legal moves on one deal."""

import gymnasium as gym

import yukon_env  # noqa: F401  (registers the environments)

env = gym.make("RussianSolitaire-v1", render_mode="ansi")
observation, info = env.reset(seed=42)
done = False
while not done:
    action = env.action_space.sample(mask=info["action_mask"])
    observation, reward, terminated, truncated, info = env.step(action)
    done = terminated or truncated
print(env.render())
print("The game ended:", "won" if info["is_success"] else "lost")
