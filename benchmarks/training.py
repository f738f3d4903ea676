"""Training samples a second: python benchmarks/training.py [stock] [threads] [callback] [torch]

`stock` is beside stock MaskablePPO, `threads` is two beside one, `callback` is with one that logs
beside none, and `torch` is an empty subclass beside the compiled passes.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from parts import Logging
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from timing import compare, seconds, side_by_side

from yukon_agents.networks import network_class
from yukon_agents.storage.recipes import read_recipe
from yukon_agents.storage.settings import PPOSettings
from yukon_agents.training.loop import new_learner
from yukon_agents.training.request import Recipe, read_request
from yukon_env.engine import ENV_IDS

CONFIGS = Path(__file__).parents[1] / "configs"
TURNS, SECONDS_A_TURN = 15, 0.25
# Games are short at first. These rounds bring them near to the length that they have in a long run.
WARM_UP = {"moves": 100, "graph": 3, "hybrid": 3, "planner": 1}


def rate_of(spent: Counter[str] | None = None, **arguments: Any) -> Callable[[], float]:
    request, random = read_request(Recipe({}), arguments, None, False), np.random.RandomState(0)
    learner = new_learner(request.settings, request.user_code)
    if request.init:
        learner.start_from(request.init)
    learner.begin(Path())
    for _ in range(WARM_UP.get(request.settings.network, 3)):
        learner.advance(1, random)

    def rate() -> float:
        started, steps = time.perf_counter(), 0
        while time.perf_counter() - started < SECONDS_A_TURN:
            done = learner.advance(1, random)
            steps += done.steps
            if spent is not None:
                spent.update(done.figures)
        return steps / (time.perf_counter() - started)

    return rate


def beside(what: str, ours: Callable[[], float], theirs: Callable[[], float]) -> None:
    rates = side_by_side({"ours": ours, "theirs": theirs}, TURNS)
    compare(what, rates["ours"], rates["theirs"], "samples/s")


def stock_rate(settings: PPOSettings) -> Callable[[], float]:
    model = MaskablePPO(
        "MlpPolicy",
        make_vec_env(ENV_IDS[settings.game], settings.envs, env_kwargs={"reward": settings.reward}),
        n_steps=settings.rollout,
        batch_size=settings.batch_size,
        n_epochs=settings.epochs,
        device="cpu",
    )
    samples = settings.envs * settings.rollout
    model.learn(samples)
    return lambda: samples / seconds(lambda: model.learn(samples, reset_num_timesteps=False))


def stock() -> None:
    for game in ENV_IDS:
        spent = Counter[str]()
        beside(f"{game}, over stock", rate_of(spent, game=game), stock_rate(PPOSettings(game=game)))
        parts = {part: spent[f"{part}_seconds"] for part in ("environment", "inference", "update")}
        print("  " + ", ".join(f"{k} {v / sum(parts.values()):.0%}" for k, v in parts.items()))


def threads() -> None:
    recipes: dict[str, dict[str, Any]] = {game: {"game": game} for game in ENV_IDS}
    recipes |= {name: {"game": "alaska", "policy": name} for name in ("graph", "hybrid")}
    recipes["ppo-0.2"] = read_recipe(CONFIGS / "0.2" / "ppo-alaska.yaml")
    recipes["hybrid through torch"] = {"game": "alaska", "policy": subclass_of("hybrid")}
    recipes["planner-0.2"] = read_recipe(CONFIGS / "0.2" / "planner-alaska.yaml")
    for name, recipe in recipes.items():
        beside(f"{name}, two threads over one", rate_of(**recipe, threads=2), rate_of(**recipe))


def callback() -> None:
    for game, policy in (("russian", "moves"), ("alaska", "moves"), ("alaska", "hybrid")):
        pair = (rate_of(game=game, policy=policy, callback=each) for each in (Logging, None))
        beside(f"{policy} in {game}, with a callback over without", *pair)


def subclass_of(name: str) -> type:
    return type("Mine", (network_class(name).torch_form(),), {})


def through_torch() -> None:
    for name in ("moves", "graph", "hybrid"):
        pair = (rate_of(game="alaska", policy=policy) for policy in (subclass_of(name), name))
        beside(f"{name}, through torch over compiled", *pair)


if __name__ == "__main__":
    torch.set_num_threads(1)
    measures = {"stock": stock, "threads": threads, "callback": callback, "torch": through_torch}
    for wanted in sys.argv[1:] or measures:
        measures[wanted]()
