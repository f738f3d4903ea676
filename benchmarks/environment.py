"""Steps a second, and start-up time. Needs the `bench` extra and an idle machine.

Random legal actions are recorded first and then replayed, so that only the environments are timed.
"""

import random
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from timing import FIRST_STEP, compare, run, seconds, side_by_side

import yukon_env  # noqa: F401  (registers the environments)

# `against.py` runs earlier releases too, and those have only these ids.
ENV_IDS = {game: f"{game.title()}Solitaire-v0" for game in ("russian", "alaska", "yukon")}


def batched(game: str, size: int, steps: int, **options: Any) -> Callable[[], float]:
    rng, actions = np.random.default_rng(0), []
    recorder = gym.make_vec(ENV_IDS[game], size, **options)
    info = recorder.reset(seed=0)[1]
    for _ in range(steps):
        masks = info["action_mask"].view(np.uint8)
        actions.append((masks * rng.integers(1, 256, masks.shape, np.uint8)).argmax(1))
        recorded, *_, info = recorder.step(actions[-1])
    envs = gym.make_vec(ENV_IDS[game], size, **options)

    def replay() -> None:
        envs.reset(seed=0)
        for step in actions:
            observations, *_ = envs.step(step)
        if not np.array_equal(observations, recorded):
            raise RuntimeError("the replay differs from the recording")

    return lambda: size * steps / seconds(replay)


def single(env_id: str, steps: int) -> Callable[[], float]:
    env, actions = gym.make(env_id), []
    env.action_space.seed(0)
    info = env.reset(seed=0)[1]
    for _ in range(steps):
        actions.append(env.action_space.sample(info.get("action_mask")))
        _, _, terminated, truncated, info = env.step(actions[-1])
        if terminated or truncated:
            info = env.reset()[1]

    def replay() -> None:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return lambda: steps / seconds(replay)


def open_spiel(games: int) -> Callable[[], float]:
    """Only the player's moves count as steps; the cards that chance deals are part of them."""
    import pyspiel

    game, rng = pyspiel.load_game("solitaire"), random.Random(0)
    lines: list[list[tuple[bool, Any]]] = [[] for _ in range(games)]
    for line in lines:
        state = game.new_initial_state()
        while not state.is_terminal():
            line.append((state.is_chance_node(), rng.choice(state.legal_actions())))
            state.apply_action(line[-1][1])

    def replay() -> None:
        for line in lines:
            state = game.new_initial_state()
            for by_chance, action in line:
                if not by_chance:
                    state.observation_tensor(0)
                    state.legal_actions()
                state.apply_action(action)

    steps = sum(not by_chance for line in lines for by_chance, _ in line)
    return lambda: steps / seconds(replay)


def main() -> None:
    measures = {game: batched(game, 1024, 1000) for game in ENV_IDS}
    measures |= {
        "OpenSpiel": open_spiel(100),
        "single": single(ENV_IDS["russian"], 50_000),
        "CartPole": single("CartPole-v1", 50_000),
        "a pool": batched("russian", 1024, 1000, deals=range(0, 20_000, 2)),
        "one thread": batched("russian", 8192, 200),
        "two threads": batched("russian", 8192, 200, threads=2),
    }
    rates = side_by_side(measures, 9)
    for ours, theirs in [
        *((game, "OpenSpiel") for game in ENV_IDS),
        ("a pool", "russian"),
        ("single", "OpenSpiel"),
        ("single", "CartPole"),
        ("two threads", "one thread"),
    ]:
        compare(f"{ours} over {theirs}", rates[ours], rates[theirs], "steps/s")

    commands = {"first step": FIRST_STEP, "imports": "import gymnasium, numba"}
    starts: dict[str, Any] = {
        name: lambda code=code: run([sys.executable, "-c", code])[0]
        for name, code in commands.items()
    }
    times = side_by_side(starts, 9)
    compare("first step over imports", times["first step"], times["imports"], "s")
    with tempfile.TemporaryDirectory() as empty:
        cold = run([sys.executable, "-c", FIRST_STEP], NUMBA_CACHE_DIR=empty)[0]
    print(f"first step, compiling: {cold:.1f} s")


if __name__ == "__main__":
    main()
