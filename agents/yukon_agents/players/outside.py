"""Players that users bring: `module:name`, and a model saved by Stable-Baselines3."""

import functools
import hashlib
import importlib
import inspect
import operator
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from yukon_agents.players.base import Player
from yukon_env.compiled.jit import Array
from yukon_env.envs.batch import action_space, observation_space
from yukon_env.errors import InputError, quoted


class FunctionPlayer:
    """A function from one observation and mask to an action."""

    def __init__(self, function: Callable[[Array, Array], Any]) -> None:
        self._function = function

    def reset(self, games: int = 1, seed: int = 0) -> None:
        pass

    def act(self, observations: Array, masks: Array, games: Array) -> Array:
        return np.array(list(map(self._function, observations, masks)))

    def __call__(self, observation: Array, mask: Array) -> int:
        return operator.index(self._function(observation, mask))


@functools.cache
def import_player(name: str) -> tuple[Player, str]:
    """The player, and a digest of its module."""
    module_name, _, attribute = name.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
        found = operator.attrgetter(attribute)(module)
        found = found() if inspect.isclass(found) else found
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {quoted(name)}: {type(error).__name__}: {error}") from error
    if not isinstance(found, Player) and not callable(found):
        raise InputError(f"{quoted(name)} is neither a function nor an object with reset and act")
    source = Path(getattr(module, "__file__", None) or "")
    digest = hashlib.sha256(source.read_bytes()).hexdigest() if source.is_file() else ""
    return (found if isinstance(found, Player) else FunctionPlayer(found)), digest


@functools.cache
def unpickle_player(name: str) -> tuple[Player, str]:
    """A MaskablePPO `.zip` as a player, and the file's digest. This runs code from the file."""
    from sb3_contrib import MaskablePPO

    try:
        model = MaskablePPO.load(name, device="cpu")
    except Exception as error:
        raise InputError(f"{name} is not a saved MaskablePPO model: {error}") from error
    if (model.observation_space, model.action_space) != (observation_space(), action_space()):
        raise InputError(f"{name} was trained on other observations or actions than yukon-env's")

    # One game at a time, because torch's rounding changes with the batch.
    def likeliest(observation: Array, mask: Array) -> int:
        return int(model.predict(observation, action_masks=mask, deterministic=True)[0])

    return FunctionPlayer(likeliest), hashlib.sha256(Path(name).read_bytes()).hexdigest()
