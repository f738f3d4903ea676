"""From the arguments of `train` to the settings, code, deals and first weights of a run."""

import inspect
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from yukon_agents.networks import CUSTOM, SHIPPED, find_checkpoint, network_class, policy_names
from yukon_agents.storage.checkpoint import Checkpoint
from yukon_agents.storage.parts import PARTS, StoredRun, UserCode
from yukon_agents.storage.run_folder import RunFolder
from yukon_agents.storage.settings import BUDGET, Config, parsed, read_recipe
from yukon_agents.support.user_code import is_import_name, name_of
from yukon_agents.training.pools import TrainingPool, training_pool
from yukon_env.errors import InputError, one_of, warn
from yukon_env.text import names_deals

_SIZE = ("width", "layers")
_POLICY = ("policy", "policy_kwargs", "encoding")
_SHAPE = ("algorithm", *_POLICY, *_SIZE)
_PPO_ONLY = (
    "rollout",
    "reward",
    "callback",
    "gamma",
    "clip_range",
    "entropy",
    "value_weight",
    "draws",
    *_POLICY,
)
_PLANNER_ONLY = ("effort", "contrast")


class Request(NamedTuple):
    config: Config
    user_code: UserCode
    pool: TrainingPool | None
    init: Checkpoint | None
    extends: bool = False  # whether it names a budget for a run that exists


def _policy_name(policy: object, changes: Mapping[str, object]) -> str:
    if not inspect.isclass(policy):
        raise InputError(f"policy must be a name or a class, not a {type(policy).__name__}")
    if not (changes.get("policy_kwargs") or changes.get("encoding")):
        for name in policy_names():
            if network_class(name).torch_form() is policy:
                return name
    return name_of(policy)


def _as_settings(arguments: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments as a recipe would give them, and the objects that were replaced by names."""
    changes = dict(arguments)
    given = {key: changes[key] for key in PARTS if not isinstance(changes.get(key, ""), str)}
    for key, value in given.items():
        if key == "policy":
            changes[key] = _policy_name(value, arguments)
        elif key == "callback" and isinstance(value, list | tuple):
            changes[key] = name_of(value[0]) if value else None
        elif key != "policy_kwargs":
            changes[key] = name_of(value)
    if isinstance(changes.get("init"), os.PathLike):
        changes["init"] = os.fspath(changes["init"])
    changes.pop("deals", None)
    return parsed(changes), given


def _pool_in(folder: Path, name: str | None) -> TrainingPool | None:
    """A file that a recipe names is looked for beside the recipe."""
    return None if name is None else training_pool(name if names_deals(name) else folder / name)


def _unused(config: Config) -> tuple[str, tuple[str, ...]]:
    if config.algorithm == "planner":
        return "the planner", (*_PPO_ONLY, "device")
    if is_import_name(config.policy):
        return "a policy of your own, which takes policy_kwargs", (*_PLANNER_ONLY, *_SIZE)
    return f"the {config.policy} policy", (*_PLANNER_ONLY, "policy_kwargs", "encoding")


def _checked(config: Config) -> Config:
    if not is_import_name(config.policy):
        one_of("policy", config.policy, policy_names())
    what, names = _unused(config)
    for name in (name for name in names if getattr(config, name) != getattr(Config, name)):
        if name in PARTS and getattr(config, name) not in ("flat", "win"):
            raise InputError(f"{name} cannot be used with {what}")
        warn(f"{name} has no effect on {what}")
    return config


def _shape_of(init: Checkpoint, settings: Mapping[str, object]) -> dict[str, object]:
    """The settings that make a network like the checkpoint's, unless the caller chose another."""
    stored, network = init.about.get("config", {}), init.about["network"]
    shape = {key: stored[key] for key in _SHAPE if key in stored}
    if settings.get("algorithm", shape.get("algorithm")) == "planner":
        return {"algorithm": "planner", **{key: shape[key] for key in _SIZE if key in shape}}
    if settings.get("policy", shape.get("policy")) != shape.get("policy"):
        return {"algorithm": shape.get("algorithm", "ppo")}
    return shape if network == CUSTOM else {**shape, "policy_kwargs": None, "encoding": None}


def read_request(
    recipe: Path | None, arguments: Mapping[str, Any], resumed: RunFolder | None, allow_import: bool
) -> Request:
    from_recipe = read_recipe(recipe) if recipe else {}
    changes, given = _as_settings(arguments)
    # To name code in a call, or in a recipe that one passes, is to agree to import it.
    user_code = UserCode(given, frozenset(PARTS).intersection([*from_recipe, *changes]))
    if isinstance(source := arguments.get("init"), StoredRun) and "policy" not in changes:
        own = {k: v for k, v in source.user_code.given.items() if k in _SHAPE and k not in changes}
        user_code |= UserCode(own, source.user_code.trusted.intersection(_SHAPE))
    user_code |= UserCode.allowing(allow_import)

    stored = resumed.config() if resumed else Config()
    if "deals" in arguments:
        pool: TrainingPool | None = training_pool(arguments["deals"])
    elif recipe and "deals" in from_recipe:
        pool = _pool_in(recipe.parent, from_recipe["deals"])
    else:
        pool = _pool_in(resumed.path, stored.deals) if resumed else None
    config = stored.changed(from_recipe).changed({**changes, "deals": pool.name if pool else None})

    if resumed:
        if names := [name for name in stored.differences(config) if name not in BUDGET]:
            raise InputError(
                f"a run resumes with its own settings, but these differ: {', '.join(names)}"
            )
        started = resumed.latest.exists() or not config.init
        init = None if started else find_checkpoint(str(config.init), config.game)
        return Request(
            config, user_code, pool, init, any(k in {**from_recipe, **changes} for k in BUDGET)
        )
    settings, init, implied = {**from_recipe, **changes}, None, {}
    if config.init:
        is_path = isinstance(source, os.PathLike) and config.init in SHIPPED
        init = find_checkpoint(Path(config.init) if is_path else config.init, config.game)
        implied = _shape_of(init, settings)
    policy = str(implied.get("policy", config.policy))
    if implied.get("algorithm", config.algorithm) == "planner":
        for name in (name for name in _SIZE if name in implied and name in settings):
            if settings.pop(name) != implied[name]:
                warn(f"{name} has no effect on a planner that starts from init")
        implied = {**network_class("planner").settings, **implied}
    elif policy in policy_names():
        implied = {**network_class(policy).settings, **implied}
    config = config.changed({k: v for k, v in implied.items() if k not in settings})
    return Request(_checked(config), user_code, pool, init)
