"""`PositionBatch` beside the batched environment, and at up to a million rows."""

import pickle
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from environment import batched
from timing import compare, seconds, side_by_side

from yukon_env import PositionBatch
from yukon_env.engine import ENV_IDS

ROWS, MOVES, TURNS = 1024, 15, 15


def under_way(game: str) -> PositionBatch:
    envs: Any = gym.make_vec(ENV_IDS[game], ROWS)
    info, rng = envs.reset(seed=0)[1], np.random.default_rng(0)
    for _ in range(MOVES):
        masks = info["action_mask"]
        info = envs.step((masks * (1 + rng.random(masks.shape))).argmax(1))[-1]
    batch: PositionBatch = envs.unwrapped.positions()
    return batch


def rates(roots: PositionBatch, rows: int) -> dict[str, Callable[[], float]]:
    picks = np.random.default_rng(0).integers(len(roots), size=rows)
    chosen, actions = roots[picks], roots.action_masks().argmax(1)[picks]
    observations, repeats = chosen.observations(), max(1, 50_000 // rows)

    def expand() -> object:
        nodes = roots[picks]
        nodes.play(actions)
        return nodes.observations(), nodes.action_masks()

    def rate(work: Callable[[], object]) -> Callable[[], float]:
        return lambda: rows * repeats / sum(seconds(work) for _ in range(repeats))

    return {
        "gather, play, observe and mask": rate(expand),
        "from_observations": rate(
            lambda: PositionBatch.from_observations(roots.rules.game, observations, 0)
        ),
        "resample": rate(lambda: chosen.resample(0)),
    }


if __name__ == "__main__":
    for game in ENV_IDS:
        found = side_by_side(rates(under_way(game), ROWS) | {"": batched(game, ROWS, 50)}, TURNS)
        for name in list(found)[:-1]:
            compare(f"{game}, {name}", found[name], found[""], "a second")
    roots = under_way("alaska")
    for rows in (10_000, 100_000, 1_000_000):
        found = side_by_side(rates(roots, rows), 3)
        print(
            f"{rows:,} rows, ns a row: " + ", ".join(f"{1e9 / rate:.0f}" for rate in found.values())
        )
    print(f"{len(pickle.dumps(roots)) / ROWS:.0f} bytes a row")
