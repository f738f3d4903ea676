"""Training samples a second on one core, beside stock MaskablePPO, and where the time goes."""

from collections import Counter

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from timing import compare, seconds, side_by_side

from yukon_agents.storage.parts import UserCode
from yukon_agents.storage.settings import Config
from yukon_agents.training.ppo import PPOLearner
from yukon_env.engine import ENV_IDS

ROUNDS = 8


def measure(config: Config) -> None:
    learner, spent = PPOLearner(config, UserCode(), None), Counter[str]()
    stock = MaskablePPO(
        "MlpPolicy",
        make_vec_env(ENV_IDS[config.game], config.envs, env_kwargs={"reward": config.reward}),
        n_steps=config.rollout,
        batch_size=config.batch_size,
        n_epochs=config.epochs,
        device="cpu",
    )
    samples = ROUNDS * config.envs * config.rollout

    def ours() -> None:
        for _ in range(ROUNDS):
            spent.update(learner.advance(config.learning_rate).figures)

    def theirs() -> None:
        stock.learn(samples, reset_num_timesteps=False)

    ours()
    theirs()
    spent.clear()
    rates = side_by_side(
        {"ours": lambda: samples / seconds(ours), "stock": lambda: samples / seconds(theirs)}, 5
    )
    compare(f"{config.game}, training over stock", rates["ours"], rates["stock"], "samples/s")
    parts = {name: spent[f"{name}_seconds"] for name in ("environment", "inference", "update")}
    print(
        "  " + ", ".join(f"{name} {part / sum(parts.values()):.0%}" for name, part in parts.items())
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    for game in ENV_IDS:
        measure(Config(game=game))
