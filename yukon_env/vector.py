"""The vector entry point that stored environment specs name."""

from yukon_env.envs import SolitaireVectorEnv

__all__ = ["SolitaireVectorEnv"]
