"""A critic that sees the face-down cards in training, beside an actor that never does.

Add --tiny for a quick look.
"""

import sys

from torch import Tensor, nn

import yukon_agents as agents
from yukon_env.encodings import MOVE_FEATURES

STEPS, DEALS = (4_096, 10) if "--tiny" in sys.argv else (2_000_000, 2_000)


class Critic(nn.Module):
    """The mean over the offered moves, whose features are here worked out with every card known."""

    encoder = "move_features"

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(len(MOVE_FEATURES), 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, features: Tensor, actions: Tensor) -> Tensor:
        offered = actions >= 0
        values: Tensor = self.layers(features / 8)[..., 0]
        return (values * offered).sum(1) / offered.sum(1)


runs = {
    name: agents.train(
        game="alaska", critic=critic, steps=STEPS, validation_deals=DEALS, closing="none"
    )
    for name, critic in {"privileged": Critic, "plain": None}.items()
}
# Only the actors play here, so both are fair players.
print(agents.evaluate(runs, game="alaska", deals="validation", count=DEALS))
