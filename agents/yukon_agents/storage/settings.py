"""The settings of a training run, and the YAML recipes that change them."""

import contextlib
import dataclasses
import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

import yaml

from yukon_agents.storage.parts import kwargs_text
from yukon_agents.support.threads import all_cores
from yukon_agents.support.user_code import is_import_name
from yukon_env.encodings import ENCODINGS
from yukon_env.engine import GAMES, MODES, HouseRules, Rules, rules_of
from yukon_env.errors import InputError, one_of, quoted, unknown, whole_number
from yukon_env.text import read_text, require_format

FORMAT = 2
_LARGEST_FILE = 2**16
_LARGEST_ROLLOUT = 2**21
_MOST_THREADS = 256
_DEVICES = ("cpu", "cuda", "cuda:0", "cuda:1")
BUDGET = ("steps", "minutes")

Parser = Callable[[str, object], Any]


def _decimal(key: str, value: object) -> Decimal:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        number = Decimal("nan")
    if not number.is_finite() or not math.isfinite(float(number)):
        raise InputError(f"{key} must be a finite number, not {quoted(value)}")
    return number


def _whole(low: int, high: int) -> Parser:
    def parse(key: str, value: object) -> int:
        number = _decimal(key, value)
        return whole_number(key, int(number) if number == int(number) else value, low, high)

    return parse


def _real(low: float, high: float) -> Parser:
    def parse(key: str, value: object) -> float:
        number = float(_decimal(key, value))
        if not low <= number <= high:
            raise InputError(f"{key} must be from {low:g} to {high:g}, not {quoted(value)}")
        return number

    return parse


def _choice(*choices: str) -> Parser:
    return lambda key, value: one_of(key, value, choices)


def _optional(parse: Parser) -> Parser:
    nothing = ("", "~", "null", "none")
    return lambda key, value: None if str(value).lower() in nothing else parse(key, value)


def _device(key: str, value: object) -> str:
    name = str(value).lower()
    return name if re.fullmatch(r"cuda:[1-9]?[0-9]", name) else one_of(key, value, _DEVICES)


def _threads(key: str, value: object) -> object:
    is_all = str(value).lower() == "all"
    return _whole(1, _MOST_THREADS)(key, min(all_cores(), _MOST_THREADS) if is_all else value)


def _flag(key: str, value: object) -> bool:
    return one_of(key, str(value), ("true", "false", "yes", "no")) in ("true", "yes")


def _text(key: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"{key} must be text, not {quoted(value)}")
    return value.strip()


def _code_or(parse: Parser) -> Parser:
    return lambda key, value: value if is_import_name(str(value)) else parse(key, value)


def _no_name(key: str, value: object) -> str:
    raise InputError(f"{key} must name code as module:name, not {quoted(value)}")


def _closing(key: str, value: object) -> str:
    absent = value is None or value is False
    return "none" if absent else one_of(key, value, ("test", "validation", "none"))


def _kwargs(key: str, value: object) -> str | None:
    with contextlib.suppress(ValueError, RecursionError):
        value = json.loads(value) if isinstance(value, str) else value
    if not isinstance(value, Mapping):
        raise InputError(f'{key} must be a mapping, such as {{"width": 32}}, not {quoted(value)}')
    return kwargs_text(value) if value else None


def _setting(default: Any, parse: Parser) -> Any:
    return dataclasses.field(default=default, metadata={"parse": parse})


@dataclass(frozen=True)
class Config:
    """docs/training.md describes each setting."""

    algorithm: str = _setting("ppo", _choice("ppo", "planner"))
    game: str = _setting("russian", _choice(*GAMES))
    mode: str = _setting("standard", _choice(*MODES))
    empty_column: str | None = _setting(None, _optional(_choice("kings", "any")))
    foundation_returns: bool | None = _setting(None, _optional(_flag))
    face_down: int | None = _setting(None, _optional(_whole(0, 6)))
    deals: str | None = _setting(None, _optional(_text))
    init: str | None = _setting(None, _optional(_text))
    seed: int = _setting(0, _whole(0, 2**32 - 1))
    steps: int | None = _setting(9_000_000, _optional(_whole(1, 10**15)))
    minutes: float | None = _setting(None, _optional(_real(0.001, 10**6)))
    device: str = _setting("cpu", _device)
    threads: int = _setting(1, _threads)

    envs: int = _setting(256, _whole(1, 2**16))
    rollout: int = _setting(16, _whole(2, 2**16))
    batch_size: int = _setting(1024, _whole(2, 2**20))
    epochs: int = _setting(1, _whole(1, 100))
    learning_rate: float = _setting(4e-3, _real(1e-9, 1))
    gae_lambda: float = _setting(0.85, _real(0, 1))

    policy: str = _setting("moves", _code_or(lambda key, value: _text(key, value).lower()))
    policy_kwargs: str | None = _setting(None, _optional(_kwargs))
    encoding: str | None = _setting(None, _optional(_choice(*ENCODINGS)))
    callback: str | None = _setting(None, _optional(_code_or(_no_name)))
    width: int = _setting(64, _whole(1, 4096))
    layers: int = _setting(2, _whole(1, 16))
    reward: str = _setting("progress", _code_or(_choice("progress", "win")))
    gamma: float = _setting(0.995, _real(0, 1))
    clip_range: float = _setting(0.2, _real(1e-6, 10))
    entropy: float = _setting(0.003, _real(0, 10))
    value_weight: float = _setting(0.5, _real(0, 100))
    draws: int = _setting(1, _whole(1, 52))

    effort: int = _setting(60, _whole(10, 10**5))
    contrast: float = _setting(150.0, _real(0, 10**4))

    validate_every: int = _setting(1_000_000, _whole(1, 10**15))
    validation_deals: int | None = _setting(None, _optional(_whole(1, 10**6)))
    closing: str = _setting("test", _closing)
    test_deals: int | None = _setting(None, _optional(_whole(1, 10**6)))

    def __post_init__(self) -> None:
        for key, parse in _PARSERS.items():
            object.__setattr__(self, key, parse(key, getattr(self, key)))
        # Equal rules are stored alike, however they were written.
        rules = self.rules
        usual = dict.fromkeys(HouseRules.__annotations__)
        for key, value in {**usual, "mode": rules.mode, **rules.house_rules()}.items():
            object.__setattr__(self, key, value)
        if self.steps is None and self.minutes is None:
            raise InputError("steps and minutes are both empty, so training would never end")
        if self.envs * self.rollout > _LARGEST_ROLLOUT:
            raise InputError(f"envs times rollout must be at most {_LARGEST_ROLLOUT:,}")
        if self.envs * self.rollout % self.batch_size == 1:
            raise InputError("batch_size leaves a last batch of one sample from envs times rollout")
        if self.algorithm == "planner" and self.mode != "standard":
            raise InputError("the planner's network trains in standard mode only")

    @property
    def rules(self) -> Rules:
        house_rules = (self.empty_column, self.foundation_returns, self.face_down)
        return rules_of(self.game, self.mode, *house_rules)

    def changed(self, settings: Mapping[str, object]) -> "Config":
        """A budget given in steps alone, or in minutes alone, replaces the whole earlier one."""
        changes = parsed(settings)
        if changes.get("steps") or changes.get("minutes"):
            changes = {"steps": None, "minutes": None, **changes}
        return dataclasses.replace(self, **changes)

    def differences(self, other: "Config") -> list[str]:
        """The settings that differ, besides those that only say where the work runs."""
        names = (name for name in _PARSERS if name not in ("device", "threads"))
        return [name for name in names if getattr(self, name) != getattr(other, name)]

    def to_yaml(self) -> str:
        return yaml.safe_dump({"format": FORMAT, **dataclasses.asdict(self)}, sort_keys=False)


_PARSERS: dict[str, Parser] = {
    field.name: field.metadata["parse"] for field in dataclasses.fields(Config)
}


def parsed(settings: Mapping[str, object]) -> dict[str, Any]:
    for key in settings:
        if key not in _PARSERS:
            raise unknown("setting", key, _PARSERS)
    return {key: _PARSERS[key](key, value) for key, value in settings.items()}


class _KwargsLoader(yaml.SafeLoader):
    """Reads `3e-4` as a number, as YAML 1.2 does."""


_KwargsLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[0-9.]+[eE][-+]?[0-9]+$"), list("-+0123456789.")
)


def _settings_in(text: str) -> dict[str, object]:
    """Values stay text until their own parser reads them: YAML 1.1 would misread `3e-4`."""
    try:
        return _settings_of(yaml.compose(text, _KwargsLoader))
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"not valid YAML: {' '.join(str(error).split())[:200]}") from error


def _settings_of(root: yaml.Node | None) -> dict[str, object]:
    if not isinstance(root, yaml.MappingNode):
        raise InputError("it holds no settings; write one a line, such as `game: alaska`")
    settings: dict[str, object] = {}
    for key, value in root.value:
        line = f"line {key.start_mark.line + 1}"
        if not isinstance(key, yaml.ScalarNode):
            raise InputError(f"{line}: a setting's name must be plain text")
        name = key.value.lower().replace("-", "_")
        is_kwargs = name == "policy_kwargs" and isinstance(value, yaml.MappingNode)
        if not (is_kwargs or isinstance(value, yaml.ScalarNode)):
            raise InputError(f"{line}: {quoted(key.value)} must have a single value")
        if name in settings:
            raise InputError(f"{line}: duplicate key {quoted(key.value)}")
        settings[name] = (
            _KwargsLoader("").construct_mapping(value, True) if is_kwargs else value.value
        )
    return settings


def read_recipe(path: Path) -> dict[str, Any]:
    """The settings that a recipe gives."""
    text = read_text(path, _LARGEST_FILE)
    try:
        settings = _settings_in(text)
        version = _whole(1, 10**9)("format", settings.pop("format", FORMAT))
        require_format("it", version, FORMAT)
        Config().changed(settings)
        return parsed(settings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_config(path: Path) -> Config:
    return Config().changed(read_recipe(path))
