"""Our policies, for stock MaskablePPO."""

from yukon_agents.networks.graph.model import CardGraphPolicy
from yukon_agents.networks.hybrid.model import HybridPolicy
from yukon_agents.networks.moves.model import MoveScoringPolicy

__all__ = ["CardGraphPolicy", "HybridPolicy", "MoveScoringPolicy"]
