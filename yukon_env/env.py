"""The entry point that stored environment specs name."""

from yukon_env.envs import SolitaireEnv

__all__ = ["SolitaireEnv"]
