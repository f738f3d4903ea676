"""`TensorEnv` on a GPU, step by step and from a CUDA graph. `--check` only looks for a GPU."""

import statistics
import sys

import torch
from tensor_env import WARM_UP, random_actions
from timing import seconds

from yukon_agents import TensorEnv
from yukon_env import InputError
from yukon_env.encodings import ENCODERS

STEPS = 100


def rate(games: TensorEnv, actions: list[torch.Tensor], is_captured: bool) -> float:
    """Steps a second by the clock, with Python's share."""
    given, graph = actions[0].clone(), torch.cuda.CUDAGraph()
    games.reset(seed=0)
    if is_captured:
        with torch.cuda.graph(graph):
            games.step(given)

    def play(steps: list[torch.Tensor]) -> None:
        for step in steps:
            if is_captured:
                given.copy_(step)
                graph.replay()
            else:
                games.step(step)
        torch.cuda.synchronize()

    play(actions[:WARM_UP])
    spent = seconds(lambda: play(actions[WARM_UP:]))
    if games.illegal.any():
        raise RuntimeError("the replay differs from the recording")
    return games.num_envs * STEPS / spent


def main() -> None:
    print(f"Million steps a second in Alaska, on {torch.cuda.get_device_name()}")
    for size in (2048, 16_384, 65_536):
        actions = random_actions("alaska", size, STEPS, "cuda")
        for encoder in ENCODERS:
            games = TensorEnv("alaska", size, encoder, "cuda")
            plain, captured = (
                statistics.median(rate(games, actions, each) for _ in range(3)) / 1e6
                for each in (False, True)
            )
            print(f"{size:,} games, {encoder}: {plain:.1f}, and from a graph {captured:.1f}")


if __name__ == "__main__":
    try:
        TensorEnv("alaska", 1, device="cuda")
    except InputError as error:
        sys.exit(str(error))
    if "--check" not in sys.argv:
        main()
