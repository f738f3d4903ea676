"""Players, evaluation and training for yukon-env."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from yukon_agents.analysis.benchmarks import benchmark
    from yukon_agents.analysis.datasets import Exported, export
    from yukon_agents.analysis.difficulties import Difficulty, difficulty
    from yukon_agents.analysis.hints import Hint, Hints, hint
    from yukon_agents.analysis.replays.api import Replay, replay
    from yukon_agents.charts.curves import plot
    from yukon_agents.evaluation.api import evaluate, solve
    from yukon_agents.evaluation.report import Report, Verdicts
    from yukon_agents.evaluation.verification import Verification, verify
    from yukon_agents.networks import Network, Prediction, load_network
    from yukon_agents.players.base import Player
    from yukon_agents.players.loading import LoadedPlayer, load_player
    from yukon_agents.players.text import TextPlayer
    from yukon_agents.playing.server import play
    from yukon_agents.tensor_env import TensorEnv
    from yukon_agents.training.api import train
    from yukon_agents.training.run import Run, load_run
    from yukon_agents.training.sweep import Sweep
    from yukon_agents.vec_env import RewardFunction, SolitaireVecEnv, Transitions

__all__ = [
    "Difficulty", "Exported", "Hint", "Hints", "LoadedPlayer", "Network", "Player", "Prediction",
    "Replay", "Report", "RewardFunction", "Run", "SolitaireVecEnv", "Sweep", "TensorEnv",
    "TextPlayer", "Transitions", "Verdicts", "Verification", "benchmark", "difficulty", "evaluate",
    "export", "hint", "load_network", "load_player", "load_run", "play", "plot", "replay", "solve",
    "train", "verify",
]  # fmt: skip

# Imported on first use: the command line must start fast, and only training needs torch.
_HOMES = {
    "analysis.benchmarks": ("benchmark",),
    "charts.curves": ("plot",),
    "analysis.datasets": ("Exported", "export"),
    "analysis.difficulties": ("Difficulty", "difficulty"),
    "analysis.hints": ("Hint", "Hints", "hint"),
    "analysis.replays.api": ("Replay", "replay"),
    "evaluation.api": ("evaluate", "solve"),
    "evaluation.report": ("Report", "Verdicts"),
    "evaluation.verification": ("Verification", "verify"),
    "networks": ("Network", "Prediction", "load_network"),
    "players.base": ("Player",),
    "players.loading": ("LoadedPlayer", "load_player"),
    "players.text": ("TextPlayer",),
    "playing.server": ("play",),
    "tensor_env": ("TensorEnv",),
    "training.api": ("train",),
    "training.run": ("Run", "load_run"),
    "training.sweep": ("Sweep",),
    "vec_env": ("RewardFunction", "SolitaireVecEnv", "Transitions"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        from yukon_agents.support.isolation import own_random_state

        home = next((home for home, names in _HOMES.items() if name in names), None)
        if not home and name != "policies":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        with own_random_state():  # Importing rich draws a number.
            module = importlib.import_module(f"{__name__}.{home or name}")
        return getattr(module, name) if home else module

    def __dir__() -> list[str]:
        return [*__all__, "policies"]
