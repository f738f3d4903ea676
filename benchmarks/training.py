"""Training samples a second: beside stock MaskablePPO on one core, and two threads beside one."""

import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from timing import compare, seconds, side_by_side

from yukon_agents.networks import find_checkpoint, network_class
from yukon_agents.storage.parts import UserCode
from yukon_agents.storage.settings import Config, read_config
from yukon_agents.training.planner import PlannerLearner
from yukon_agents.training.ppo import PPOLearner
from yukon_env.engine import ENV_IDS

CONFIGS = Path(__file__).parents[1] / "configs"
ROUNDS = 8
TURNS = 15
# Games are short at first. These rounds bring them near to the length that they have in a long run.
WARM_UP = 100


def rate_of(config: Config, spent: Counter[str], rounds: int, warm_up: int) -> Callable[[], float]:
    learner = (PPOLearner if config.algorithm == "ppo" else PlannerLearner)(
        config, UserCode(), None
    )
    if config.init:
        learner.form.adopt(find_checkpoint(config.init, config.game).arrays)
    for _ in range(warm_up):
        learner.advance(config.learning_rate)

    def rate() -> float:
        started = time.perf_counter()
        done = [learner.advance(config.learning_rate) for _ in range(rounds)]
        for each in done:
            spent.update(each.figures)
        return sum(each.steps for each in done) / (time.perf_counter() - started)

    return rate


def stock_rate(config: Config) -> Callable[[], float]:
    stock = MaskablePPO(
        "MlpPolicy",
        make_vec_env(ENV_IDS[config.game], config.envs, env_kwargs={"reward": config.reward}),
        n_steps=config.rollout,
        batch_size=config.batch_size,
        n_epochs=config.epochs,
        device="cpu",
    )
    samples = 2 * config.envs * config.rollout
    stock.learn(samples)
    return lambda: samples / seconds(lambda: stock.learn(samples, reset_num_timesteps=False))


def measure(name: str, config: Config, rounds: int, warm_up: int, stock: bool = False) -> None:
    spent = Counter[str]()
    measures = {
        "one": rate_of(config, spent, rounds, warm_up),
        "two": rate_of(config.changed({"threads": 2}), Counter(), rounds, warm_up),
    }
    rates = side_by_side(measures | ({"stock": stock_rate(config)} if stock else {}), TURNS)
    if stock:
        compare(f"{name}, over stock", rates["one"], rates["stock"], "samples/s")
    compare(f"{name}, two threads over one", rates["two"], rates["one"], "samples/s")
    parts = {part: spent[f"{part}_seconds"] for part in ("environment", "inference", "update")}
    print("  " + ", ".join(f"{k} {part / sum(parts.values()):.0%}" for k, part in parts.items()))


if __name__ == "__main__":
    torch.set_num_threads(1)
    for game in ENV_IDS:
        measure(game, Config(game=game), ROUNDS, WARM_UP, stock=True)
    graph = Config(game="alaska", policy="graph").changed(network_class("graph").settings)
    measure("graph, alaska", graph, 3, 10)
    for game in ENV_IDS:
        measure(f"planner, {game}", read_config(CONFIGS / f"planner-{game}.yaml"), 1, 1)
