"""Our networks in torch: as plain modules, and as policies for stock MaskablePPO."""

from yukon_agents.networks.graph.model import CardGraphModule, CardGraphPolicy
from yukon_agents.networks.hybrid.model import HybridModule, HybridPolicy
from yukon_agents.networks.moves.model import MoveScoringModule, MoveScoringPolicy

__all__ = [
    "CardGraphModule",
    "CardGraphPolicy",
    "HybridModule",
    "HybridPolicy",
    "MoveScoringModule",
    "MoveScoringPolicy",
]
