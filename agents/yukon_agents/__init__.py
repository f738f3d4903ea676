"""Players, evaluation and training for yukon-env."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from yukon_agents.players.base import Player
    from yukon_agents.players.loading import load_player
    from yukon_agents.vec_env import SolitaireVecEnv

__all__ = ["Player", "SolitaireVecEnv", "load_player"]

# Imported on first use: the command line must start fast, and only SolitaireVecEnv needs torch.
_HOMES = {"Player": "players.base", "SolitaireVecEnv": "vec_env", "load_player": "players.loading"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
