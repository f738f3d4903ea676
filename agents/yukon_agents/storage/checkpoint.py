"""Networks on disk: a safetensors file whose header holds a JSON description. No pickle."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict, cast

import numpy as np
import safetensors
import safetensors.numpy

from yukon_agents.storage.files import replace_file, require_fields
from yukon_agents.storage.settings import from_format_2
from yukon_env.compiled import Array
from yukon_env.engine import HouseRules, Rules, rules_of
from yukon_env.errors import InputError, warn
from yukon_env.text import require_format, without_keys

FORMAT = 3
_HEADER_KEY = "yukon-env"
_REQUIRED = {"network", "game", "mode", "steps", "sha256"}
_VALUE = "value/"

Arrays = dict[str, Array]


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}/"
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


class About(TypedDict):
    """A checkpoint's header."""

    network: str  # the name of a folder of `networks`
    encoding: NotRequired[str]  # of its inputs; in format 1, the network's own
    game: str
    mode: str
    house_rules: NotRequired[HouseRules]
    steps: int
    config: NotRequired[dict[str, Any]]
    progress: NotRequired[dict[str, Any]]
    validation: NotRequired[dict[str, Any]]
    calibration: NotRequired[list[float]]
    recipe: NotRequired[str]
    seed: NotRequired[int]
    sha256: NotRequired[str]


def publishable(config: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint is passed around, so its settings hold no key of sealed deals."""
    lists = {name: config.get(name) for name in ("deals", "validation_deals")}
    return config | {k: without_keys(v) for k, v in lists.items() if isinstance(v, str)}


def _digest(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()


class Checkpoint(NamedTuple):
    about: About
    # `play/...` chooses moves, and `value/...` is whatever more the values need. A run's latest
    # checkpoint also has `learn/...`.
    arrays: Arrays
    source: str = "the learner"  # for messages

    @property
    def rules(self) -> Rules:
        return rules_of(self.about["game"], self.about["mode"], **self.about.get("house_rules", {}))

    def identity(self) -> str:
        """Equal for checkpoints that play alike."""
        return _digest({k: v for k, v in self.arrays.items() if not k.startswith(_VALUE)})

    def _header(self) -> str:
        about = {"format": FORMAT, **self.about, "sha256": _digest(self.arrays)}
        if "config" in self.about:
            about["config"] = publishable(self.about["config"])
        return json.dumps(about, indent=2) + "\n"

    def to_bytes(self) -> bytes:
        arrays = {name: np.require(array, requirements="C") for name, array in self.arrays.items()}
        return safetensors.numpy.save(arrays, {_HEADER_KEY: self._header()})

    def save(self, path: Path) -> None:
        """The one file is replaced atomically. The `.json` beside it is a copy for people."""
        replace_file(path, self.to_bytes())
        replace_file(path.with_suffix(".json"), self._header().encode())

    def require_for(self, rules: Rules) -> None:
        for what, own, wanted in (
            ("game", self.about["game"], rules.game),
            ("mode", self.about["mode"], rules.mode),
        ):
            if own != wanted:
                raise InputError(f"{self.source} was trained for {what} {own}, not {wanted}")
        if self.rules != rules:
            warn(f"{self.source} was trained for {self.rules}, and now plays {rules}")


def shipped_path(player: str, game: str, empty_column: str = "kings", release: str = "") -> Path:
    """A release's folder holds those of its networks that have since been replaced."""
    # Any card to an empty column changes play so much that it has networks of its own.
    rule = "-any" * (empty_column == "any" and player != "ppo-graph" and release != "0.2")
    weights, name = Path(__file__).parents[1] / "weights", f"{player}-{game}{rule}.safetensors"
    return kept if (kept := weights / release / name).exists() else weights / name


def load_checkpoint(path: Path) -> Checkpoint:
    """A run's folder stands for its best checkpoint, and the readable copy for the real one."""
    if path.is_dir():
        path /= "best.safetensors"
    path = path.with_suffix(".safetensors") if path.suffix == ".json" else path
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
    if (version := about.pop("format")) == 1 and "standing" in about:
        about["progress"] = about.pop("standing")
    require_fields(path, about, About)
    if version < FORMAT and "config" in about:
        about["config"] = from_format_2(about["config"])
    return Checkpoint(cast(About, about), arrays, str(path))
