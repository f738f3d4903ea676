"""Our policies, for stock MaskablePPO."""

from yukon_agents.networks.moves.model import MoveScoringPolicy

__all__ = ["MoveScoringPolicy"]
