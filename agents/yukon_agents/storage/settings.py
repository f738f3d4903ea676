"""The settings of a training run: one record for each algorithm.

Each field has its default, its check and its meaning. The flags of `yukon train`, and the warning
about a setting that an algorithm does not use, follow from these records.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from yukon_agents.storage import parsers
from yukon_agents.storage.parsers import choice, code_or, optional, real, whole
from yukon_agents.support.user_code import is_import_name
from yukon_env.encodings import SPACE_ENCODERS
from yukon_env.engine import GAMES, MODES, HouseRules, Rules, rules_of
from yukon_env.errors import InputError, unknown

BUDGET, SIZE = ("steps", "minutes"), ("width", "layers")
_LARGEST_ROLLOUT = 2**21
_CODE = optional(code_or(parsers.no_name))
_SB3_NAMES = {
    "n_steps": "rollout",
    "n_envs": "envs",
    "n_epochs": "epochs",
    "ent_coef": "entropy",
    "vf_coef": "value_weight",
    "total_timesteps": "steps",
}


def _setting(default: Any, parse: parsers.Parser, meaning: str) -> Any:
    return dataclasses.field(default=default, metadata={"parse": parse, "meaning": meaning})


@dataclass(frozen=True)
class Settings:
    """What both algorithms have. The defaults are PPO's."""

    algorithm: str = _setting("ppo", choice("ppo", "planner"), "ppo or planner")
    game: str = _setting("russian", choice(*GAMES), "russian, alaska or yukon")
    mode: str = _setting("standard", choice(*MODES), "standard, thoughtful or open")
    empty_column: str | None = _setting(None, optional(choice("kings", "any")), "kings or any")
    foundation_returns: bool | None = _setting(None, optional(parsers.flag), "a house rule")
    face_down: int | None = _setting(None, optional(whole(0, 6)), "the most in a column")
    deals: str | None = _setting(None, optional(parsers.text), "a pool to train on, or its file")
    init: str | None = _setting(None, optional(parsers.text), "first weights: a run, or ppo")
    seed: int = _setting(0, whole(0, 2**32 - 1), "seeds the network and the deals")
    steps: int | None = _setting(9_000_000, optional(whole(1, 10**15)), "stop after this many")
    minutes: float | None = _setting(None, optional(real(0.001, 10**6)), "stop after this long")
    threads: int = _setting(1, parsers.threads, "cores for each run: a number, or all")

    envs: int = _setting(256, whole(1, 2**16), "games in a round")
    batch_size: int = _setting(1024, whole(2, 2**20), "samples in a minibatch")
    epochs: int = _setting(1, whole(1, 100), "passes over each round's samples")
    learning_rate: float = _setting(4e-3, real(1e-9, 1), "falls to zero over the budget")
    optimizer: str = _setting("adam", choice("adam", "soap"), "adam or soap")
    gae_lambda: float = _setting(0.85, real(0, 1), "the lambda of the returns")
    width: int | None = _setting(None, optional(whole(1, 4096)), "of our networks' layers")
    layers: int | None = _setting(None, optional(whole(1, 16)), "hidden layers of our networks")

    validate_every: int = _setting(1_000_000, whole(1, 10**15), "steps between validations")
    validation_deals: int | str | None = _setting(
        None, optional(parsers.count_or_deals), "how many, or your own deals"
    )
    closing: str = _setting("test", parsers.closing, "the table's deals: test, validation or none")
    test_deals: int | None = _setting(None, optional(whole(1, 10**6)), "deals in that table")

    def __post_init__(self) -> None:
        for key, value in parsed(vars(self)).items():
            object.__setattr__(self, key, value)
        # Equal rules are stored alike, however they were written.
        rules, usual = self.rules, dict.fromkeys(HouseRules.__annotations__)
        for key, value in {**usual, "mode": rules.mode, **rules.house_rules()}.items():
            object.__setattr__(self, key, value)
        if self.steps is None and self.minutes is None:
            raise InputError("steps and minutes are both empty, so training would never end")

    @property
    def rules(self) -> Rules:
        house_rules = (self.empty_column, self.foundation_returns, self.face_down)
        return rules_of(self.game, self.mode, *house_rules)

    @property
    def network(self) -> str:
        """One of our networks, or the `module:name` of the user's."""
        return str(vars(self).get("policy", self.algorithm))

    def changed(self, changes: Mapping[str, object]) -> "Settings":
        return settings_of(overridden(vars(self), parsed(changes)))

    def differences(self, other: "Settings") -> list[str]:
        """The settings that differ, besides those that only say where the work runs."""
        shared = (name for name in vars(self) if name in vars(other))
        names = (name for name in shared if name not in ("device", "threads"))
        return [name for name in names if getattr(self, name) != getattr(other, name)]


@dataclass(frozen=True)
class PPOSettings(Settings):
    policy: str = _setting(
        "moves", code_or(parsers.policy), "moves, hybrid, graph, flat or module:name"
    )
    policy_kwargs: str | None = _setting(None, optional(parsers.kwargs), "your policy's, as JSON")
    encoding: str | None = _setting(
        None, optional(choice(*SPACE_ENCODERS)), "what your policy is shown"
    )
    critic: str | None = _setting(None, _CODE, "a value network that sees every card")
    callback: str | None = _setting(None, _CODE, "a callback of Stable-Baselines3")
    reward: str = _setting(
        "progress", code_or(choice("progress", "win")), "progress, win or module:name"
    )
    rollout: int = _setting(16, whole(2, 2**16), "steps of each game in a round")
    gamma: float = _setting(0.995, real(0, 1), "the discount")
    clip_range: float = _setting(0.2, real(1e-6, 10), "how far a probability ratio may move")
    entropy: float = _setting(0.003, real(0, 10), "the weight of the entropy bonus")
    value_weight: float = _setting(0.5, real(0, 100), "the weight of the value loss")
    draws: int = _setting(1, whole(1, 52), "cards valued at each turn, to take out its luck")
    device: str = _setting("cpu", parsers.device, "cpu or cuda")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.envs * self.rollout > _LARGEST_ROLLOUT:
            raise InputError(f"envs times rollout must be at most {_LARGEST_ROLLOUT:,}")
        if self.envs * self.rollout % self.batch_size == 1:
            raise InputError("batch_size leaves a last batch of one sample from envs times rollout")


@dataclass(frozen=True)
class PlannerSettings(Settings):
    algorithm: str = "planner"
    steps: int | None = 20_000
    envs: int = 64
    batch_size: int = 128
    epochs: int = 2
    learning_rate: float = 3e-4
    gae_lambda: float = 0.6
    effort: int = _setting(30, whole(10, 10**5), "positions searched for each turned card")
    contrast: float = _setting(150.0, real(0, 10**4), "the weight of differences between leaves")
    replay: int = _setting(20_000, whole(0, 10**6), "the newest samples, kept to learn from")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mode != "standard":
            raise InputError("the planner's network trains in standard mode only")


RECORDS: dict[str, type[Settings]] = {"ppo": PPOSettings, "planner": PlannerSettings}
FIELDS = {
    field.name: field
    for record in (Settings, PPOSettings, PlannerSettings)
    for field in dataclasses.fields(record)
    if field.metadata
}
# The networks on cards learn much of what they know from predicting the value.
_ON_CARDS = {"width": 32, "batch_size": 512, "entropy": 0.01, "value_weight": 10}
NETWORK_DEFAULTS: dict[str, dict[str, Any]] = {
    "moves": {"width": 64, "layers": 2},
    "flat": {"width": 64, "layers": 2},
    "graph": {**_ON_CARDS, "layers": 3},
    "hybrid": {**_ON_CARDS, "layers": 1},
    "planner": {"width": 32, "layers": 1},
}


def parsed(settings: Mapping[str, object]) -> dict[str, Any]:
    for key in settings:
        if key in _SB3_NAMES:
            raise InputError(f"unknown setting {key!r}; did you mean {_SB3_NAMES[key]!r}?")
        if key not in FIELDS:
            raise unknown("setting", key, FIELDS)
    return {key: FIELDS[key].metadata["parse"](key, value) for key, value in settings.items()}


def overridden(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A budget given in steps alone, or in minutes alone, replaces the whole earlier one."""
    dropped = dict.fromkeys(BUDGET) if any(map(changes.get, BUDGET)) else {}
    return {**settings, **dropped, **changes}


def own_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those that their algorithm has."""
    record = RECORDS[parsed({"algorithm": settings.get("algorithm", "ppo")})["algorithm"]]
    names = {field.name for field in dataclasses.fields(record)}
    return {k: v for k, v in settings.items() if k in names or k not in FIELDS}


def settings_of(given: Mapping[str, object]) -> Settings:
    """With the defaults of the algorithm, and of the network if it is one of ours."""
    settings = overridden({}, parsed(own_settings(given)))
    algorithm = settings.get("algorithm", "ppo")
    network = settings.get("policy", PPOSettings.policy) if algorithm == "ppo" else algorithm
    chosen = {k: v for k, v in settings.items() if v is not None or k not in SIZE}
    return RECORDS[algorithm](**NETWORK_DEFAULTS.get(network, {}) | chosen)


def from_format_2(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 held both algorithms' settings, and a size that a user's policy never got."""
    settings = own_settings(stored)
    unused = SIZE if is_import_name(str(settings.get("policy"))) else ()
    return {name: value for name, value in settings.items() if name not in unused}
