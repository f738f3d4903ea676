"""Russian from easy to hard, against the full game alone.

Add --tiny for a quick look.
"""

import sys

import yukon_agents as agents

STEPS_A_STAGE, DEALS, SEEDS = (4_096, 50, 2) if "--tiny" in sys.argv else (400_000, 40_000, 3)


def train_through(stages: list[int], seed: int) -> agents.Run | None:
    run = None
    for stage, face_down in enumerate(stages):
        run = agents.train(
            face_down=face_down,
            init=run,
            steps=STEPS_A_STAGE,
            seed=100 * seed + stage,  # Each stage draws its own deals.
            validation_deals=10,  # It is scored once, so there is nothing to choose between.
            closing="none",
        )
    return run


# Both have five stages, so that they share their steps and the schedule of their learning rate.
methods = {
    name: [run for seed in range(SEEDS) if (run := train_through(stages, seed))]
    for name, stages in {"curriculum": [2, 3, 4, 5, 6], "direct": [6, 6, 6, 6, 6]}.items()
}
print(agents.evaluate(methods, deals="test", count=DEALS, winnable_only=True))
