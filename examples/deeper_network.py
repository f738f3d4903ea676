"""The shipped network with one more layer, started from its weights.

Add --tiny for a quick look.
"""

import sys

from torch import Tensor, nn

import yukon_agents as agents
from yukon_agents.policies import HybridModule

STEPS, DEALS = (1_024, 10) if "--tiny" in sys.argv else (1_000_000, 2_000)


class Deeper(HybridModule):
    """Each card goes through one more residual layer, which at first adds nothing."""

    def __init__(self, width: int = 32, layers: int = 1) -> None:
        super().__init__(width, layers)
        self.wide, self.narrow = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        nn.init.zeros_(self.narrow.weight)
        nn.init.zeros_(self.narrow.bias)

    def cards(self, **inputs: Tensor) -> Tensor:
        cards = super().cards(**inputs)
        added: Tensor = self.narrow(self.wide(cards).relu())
        return cards + added


run = agents.train(
    game="alaska",
    policy=Deeper,
    init="ppo",
    draws=5,
    learning_rate=3e-4,
    envs=min(256, STEPS // 16),
    steps=STEPS,
    validation_deals=DEALS,
    closing="none",
)
print(
    agents.evaluate({"deeper": run, "ppo": "ppo"}, game="alaska", deals="validation", count=DEALS)
)
