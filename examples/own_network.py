"""Your own network, three seeds, against ppo and greedy.

Add --tiny for a quick look.
"""

import sys

from torch import Tensor, nn

import yukon_agents as agents
from yukon_agents.policies import MoveScoringPolicy

STEPS, DEALS = (8_192, 10) if "--tiny" in sys.argv else (1_000_000, 2_000)


class Gated(nn.Module):
    """A layer in which one half of the outputs decides how much of the other half gets through."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, 2 * outputs)

    def forward(self, rows: Tensor) -> Tensor:
        return nn.functional.glu(self.linear(rows))


class GatedPolicy(MoveScoringPolicy):
    """Any subclass of MaskableActorCriticPolicy will do. This one keeps our scoring of moves."""

    def make_layer(self, inputs: int, outputs: int) -> nn.Module:
        return Gated(inputs, outputs)


runs = [
    agents.train(
        game="alaska",
        policy=GatedPolicy,
        policy_kwargs={"net_arch": [48, 48]},
        steps=STEPS,
        seed=seed,
        validate_every=STEPS // 8,
        validation_deals=DEALS // 2,
        closing="none",  # Nothing looks at test deals until the design is fixed.
    )
    for seed in range(3)
]
report = agents.evaluate(
    {"gated": runs, "ppo": "ppo", "greedy": "greedy"}, game="alaska", count=DEALS
)
print(report)
agents.plot({"gated": runs}, to="own_network.png")
