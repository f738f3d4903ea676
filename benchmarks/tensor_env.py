"""`TensorEnv` on a CPU: beside `make_vec`, and with each encoder at a small and a large size."""

import pickle
from collections.abc import Callable

import torch
from environment import batched
from timing import compare, seconds, side_by_side

from yukon_agents import TensorEnv
from yukon_env.encodings import ENCODERS

WARM_UP = 40  # Steps, after which the games are spread over their stages.


def random_actions(game: str, size: int, steps: int, device: str = "cpu") -> list[torch.Tensor]:
    """Legal ones, for the games of seed 0."""
    games, actions = TensorEnv(game, size, device=device), []
    inputs = games.reset(seed=0)
    for _ in range(WARM_UP + steps):
        noise = torch.randint(1, 256, (size, 417), dtype=torch.uint8, device=device)
        actions.append((inputs["masks"] * noise).argmax(1))
        inputs = games.step(actions[-1])[0]
    return actions


def stepping(
    game: str, encoder: str, actions: list[torch.Tensor], warm_up: int
) -> Callable[[], float]:
    games, timed = TensorEnv(game, len(actions[0]), encoder), actions[warm_up:]
    games.reset(seed=0)
    for step in actions[:warm_up]:
        games.step(step)
    saved = pickle.dumps(games)

    def rate() -> float:
        games = pickle.loads(saved)

        def replay() -> None:
            for step in timed:
                games.step(step)

        return len(timed) * len(timed[0]) / seconds(replay)

    return rate


def main() -> None:
    torch.set_num_threads(1)
    for size, steps in ((64, 2000), (1024, 200), (65_536, 4)):
        actions = random_actions("alaska", size, steps)
        plain = {
            "TensorEnv": stepping("alaska", "observation", actions, 0),
            "make_vec": batched("alaska", size, len(actions), autoreset_mode="same_step"),
        }
        ours, theirs = side_by_side(plain, 7).values()
        compare(f"{size:,} games, over make_vec", ours, theirs, "steps/s")
        measures = {name: stepping("alaska", name, actions, WARM_UP) for name in ENCODERS}
        for name, rate in side_by_side(measures, 5).items():
            print(f"  {name}: {rate:,.0f} steps/s")


if __name__ == "__main__":
    main()
