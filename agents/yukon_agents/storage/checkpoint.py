"""Networks on disk: a safetensors file whose header holds a JSON description. No pickle."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from yukon_agents.storage.files import replace_file, require_format
from yukon_env.compiled.jit import Array
from yukon_env.errors import InputError

FORMAT = 1
_HEADER_KEY = "yukon-env"
_REQUIRED = {"network", "game", "mode", "steps", "sha256"}

Arrays = dict[str, Array]


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}/"
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def _digest(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()


class Checkpoint(NamedTuple):
    about: dict[str, Any]  # `network` is `moves`, `flat` or `planner`
    arrays: Arrays  # `play/...` for a player; in a run's latest checkpoint, `learn/...` as well

    def save(self, path: Path) -> None:
        """The one file is replaced atomically. The `.json` beside it is a copy for people."""
        about = {"format": FORMAT, **self.about, "sha256": _digest(self.arrays)}
        text = json.dumps(about, indent=2) + "\n"
        arrays = {name: np.require(array, requirements="C") for name, array in self.arrays.items()}
        replace_file(path, safetensors.numpy.save(arrays, {_HEADER_KEY: text}))
        replace_file(path.with_suffix(".json"), text.encode())

    def require_for(self, path: Path, game: str, mode: str) -> None:
        for what, wanted in (("game", game), ("mode", mode)):
            if self.about[what] != wanted:
                raise InputError(f"{path} was trained for {what} {self.about[what]}, not {wanted}")


def load_checkpoint(path: Path) -> Checkpoint:
    if not path.is_file():
        raise InputError(f"there is no checkpoint at {path}")
    foreign = InputError(f"{path} is not a yukon-env checkpoint")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            about = json.loads((file.metadata() or {}).get(_HEADER_KEY, "null"))
            if not isinstance(about, dict):
                raise foreign
            require_format(path, about.get("format"), FORMAT)
            arrays = {name: file.get_tensor(name) for name in list(file.keys())}
    except (safetensors.SafetensorError, json.JSONDecodeError, TypeError) as error:
        raise InputError(f"{path} is truncated, or is not a checkpoint ({error})") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if not about.keys() >= _REQUIRED:
        raise foreign
    if about["sha256"] != _digest(arrays):
        raise InputError(f"{path} is damaged: its contents do not match its checksum")
    return Checkpoint(about, arrays)
