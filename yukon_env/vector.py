"""The vector entry point that stored environment specs name."""

from yukon_env.envs.vector import SolitaireVectorEnv

__all__ = ["SolitaireVectorEnv"]
