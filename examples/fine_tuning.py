"""The shipped Alaska network, tuned on Russian with your own reward.

Add --tiny for a quick look.
"""

import sys

import numpy as np
from numpy.typing import NDArray

import yukon_agents as agents

STEPS, DEALS = (8_192, 50) if "--tiny" in sys.argv else (2_000_000, 20_000)


def late_turns(step: agents.Transitions) -> NDArray[np.float64]:
    """A win pays 1, and a turned card pays more as fewer are left face down."""
    face_down = step.next_observations[:, -7:].sum(axis=1)
    return np.asarray(step.won + step.turned * (21 - face_down) / 300)


run = agents.train(
    game="russian",
    init="ppo-alaska",
    reward=late_turns,
    learning_rate=1e-3,
    steps=STEPS,
    validation_deals=DEALS,
    closing="none",
)
print(agents.evaluate({"tuned": run, "untuned": "ppo-alaska", "ppo": "ppo"}, count=DEALS))
