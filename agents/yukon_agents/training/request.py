"""From the arguments of `train` to the settings, code, deals and first weights of a run."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from yukon_agents.networks import CUSTOM, family_of, our_name, policy_names
from yukon_agents.storage.checkpoint import Checkpoint
from yukon_agents.storage.parts import PARTS, StoredRun, UserCode
from yukon_agents.storage.run_folder import RunFolder
from yukon_agents.storage.settings import (
    BUDGET,
    FIELDS,
    NETWORK_DEFAULTS,
    SIZE,
    Settings,
    overridden,
    own_settings,
    parsed,
    settings_of,
)
from yukon_agents.support.isolation import own_random_state, own_torch_threads
from yukon_agents.support.user_code import is_import_name, name_of
from yukon_agents.training.first_weights import first_weights, users_class
from yukon_agents.training.pools import POOLS, stored_deals
from yukon_env.deal_lists import Deals
from yukon_env.engine import rules_of
from yukon_env.errors import InputError, one_of, warn

_OWN_POLICY = ("policy_kwargs", "encoding")
_SHAPE = ("algorithm", "policy", *_OWN_POLICY, *SIZE)


class Recipe(NamedTuple):
    settings: Mapping[str, Any]
    folder: Path = Path()  # where the files that it names lie


class Request(NamedTuple):
    settings: Settings
    user_code: UserCode
    pools: Mapping[str, Deals]  # by setting
    init: Checkpoint | None
    files: Mapping[str, bytes]  # for the run's folder: what the settings name but was in memory
    extends: bool  # whether it names a budget
    on_validation: Callable[[int, float], object] | None = None


def _part_name(key: str, given: Mapping[str, Any]) -> object:
    """What a recipe would say for a part that is in memory."""
    part = given[key]
    if key in ("policy", "critic") and not inspect.isclass(part):
        raise InputError(f"{key} must be a name or a class, not a {type(part).__name__}")
    if key == "policy" and not any(map(given.get, _OWN_POLICY)):
        return our_name(part) or name_of(part)
    if key == "callback" and isinstance(part, list | tuple):
        return name_of(part[0]) if part else None
    return part if key == "policy_kwargs" else name_of(part)


def _like(init: Checkpoint, given: Mapping[str, Any], family: str | None) -> dict[str, Any]:
    """The settings that make a network like the checkpoint's, unless the caller chose another."""
    stored = init.about.get("config", {})
    shape = {key: stored[key] for key in _SHAPE if stored.get(key) is not None}
    size = {key: shape[key] for key in SIZE if key in shape}
    if given.get("algorithm", shape.get("algorithm")) == "planner":
        return {"algorithm": "planner", **size}
    if given.get("policy", shape.get("policy")) == shape.get("policy"):
        own = () if init.about["network"] == CUSTOM else _OWN_POLICY
        return {key: value for key, value in shape.items() if key not in own}
    is_resized = family and size.items() - NETWORK_DEFAULTS[family].items()
    return {"algorithm": shape.get("algorithm", "ppo"), **(size if is_resized else {})}


def _effective(given: Mapping[str, Any], is_sized: bool) -> dict[str, Any]:
    """Without the settings that this run would not use, each of which gets a warning."""
    policy, unused = given.get("policy", "moves"), set(given) - set(own_settings(given))
    if given.get("algorithm") == "planner":
        what = "the planner"
    elif is_import_name(policy):
        what = "a policy of your own, which takes policy_kwargs"
        unused.update(() if is_sized else SIZE)
    else:
        what = f"the {one_of('policy', policy, policy_names())} policy"
        unused.update(_OWN_POLICY)
    if given.get("critic"):
        unused.add("draws")
    for name in (name for name in given if name in unused and given[name] != FIELDS[name].default):
        if name in PARTS and given[name] not in ("flat", "win"):
            raise InputError(f"{name} cannot be used with {what}")
        no_luck = name == "draws" and given.get("critic")
        warn(f"{name} has no effect on {'a critic that sees every card' if no_luck else what}")
    return {name: value for name, value in given.items() if name not in unused}


def _new_settings(given: dict[str, Any], init: Checkpoint | None, code: UserCode) -> Settings:
    policy = given.get("policy", "")
    is_own = is_import_name(policy) and given.get("algorithm") != "planner"
    family = family_of(code.part("policy", policy)) if is_own else None
    implied = _like(init, given, family) if init else {}
    if implied.get("algorithm") == "planner":
        for name in (name for name in SIZE if name in implied and name in given):
            if given.pop(name) != implied[name]:
                warn(f"{name} has no effect on a planner that starts from init")
    settings = _effective(implied | given, bool(family) or not implied.keys().isdisjoint(SIZE))
    # A subclass of one of our networks learns as that does. It is told its size only if asked.
    usual = NETWORK_DEFAULTS[family] if family else {}
    is_sized = any(map(settings.get, SIZE))
    return settings_of({k: v for k, v in usual.items() if is_sized or k not in SIZE} | settings)


def _resumed_settings(given: dict[str, Any], stored: Settings) -> Settings:
    """The call that began the run must be able to resume it, with all that had no effect."""
    is_sized = stored.width and not (stored.algorithm == "planner" and stored.init)
    kept = {
        key: vars(stored)[key] for key in ("algorithm", "policy", "critic") if key in vars(stored)
    }
    if stored.algorithm == "planner" and not is_sized:
        given = {name: value for name, value in given.items() if name not in SIZE}
    settings = stored.changed(_effective(kept | given, bool(is_sized)))
    if names := [name for name in stored.differences(settings) if name not in BUDGET]:
        raise InputError(
            f"a run resumes with its own settings, but these differ: {', '.join(names)}"
        )
    return settings


def _read(
    recipe: Recipe,
    arguments: Mapping[str, Any],
    resumed: RunFolder | None,
    allow_import: bool,
    class_size: Mapping[str, int],
) -> Request:
    given = overridden(recipe.settings, arguments)
    stored, source = resumed.settings() if resumed else None, given.get("init")
    if kind := users_class(source):
        given.setdefault("policy", kind)
    parts = {key: given[key] for key in PARTS if not isinstance(given.get(key) or "", str)}
    # To name code in a call, or in a recipe that one passes, is to agree to import it.
    code = UserCode(parts, frozenset(PARTS).intersection(given)) | UserCode.allowing(allow_import)
    if isinstance(source, StoredRun) and "policy" not in given:
        own = {k: v for k, v in source.user_code.given.items() if k in _SHAPE and k not in given}
        code |= UserCode(own, source.user_code.trusted.intersection(_SHAPE))
    given |= {key: _part_name(key, given) for key in PARTS if key in parts}

    def named(key: str) -> tuple[Any, Path | None]:
        """A setting that may name a file, and the folder in which that then lies."""
        if resumed and key not in given:
            return vars(stored)[key], resumed.path
        return given.get(key), None if key in arguments else recipe.folder

    lists = {key: found for key in POOLS if (found := stored_deals(key, *named(key)))}
    chosen = {
        key: given.get(key, getattr(stored or Settings, key)) for key in ("game", "empty_column")
    }
    rules = rules_of(**parsed(chosen))
    asked = vars(stored) if stored else given
    size = parsed({key: n for key in SIZE if (n := asked.get(key) or class_size.get(key))})
    init = first_weights(*named("init"), rules, size, not (resumed and resumed.latest.exists()))
    inputs: dict[str, Any] = {**lists, **({"init": init} if init else {})}
    given = parsed(given | {key: each.name for key, each in inputs.items()})
    weights = init and init.checkpoint
    settings = _resumed_settings(given, stored) if stored else _new_settings(given, weights, code)
    return Request(
        settings,
        code,
        {key: each.deals.played_as(settings.rules) for key, each in lists.items()},
        weights,
        {each.name: each.content for each in inputs.values() if each.content},
        extends=not given.keys().isdisjoint(BUDGET),
    )


def _is_too_large(request: Request) -> bool:
    """Whether the user's class was written for a smaller `init` than this shipped one."""
    settings, init = request.settings, request.init
    if not (init and "recipe" in init.about and is_import_name(settings.network)):
        return False
    from yukon_agents.training.ppo import PPOLearner

    alone: Any = settings.changed({"callback": None, "critic": None})
    try:
        with own_random_state(), own_torch_threads():
            PPOLearner(alone, request.user_code, None).start_from(init)
    except Exception:  # With any other cause it fails again, and is reported then.
        return True
    return False


def read_request(
    recipe: Recipe, arguments: Mapping[str, Any], resumed: RunFolder | None, allow_import: bool
) -> Request:
    """Arguments override the recipe."""
    read = partial(_read, recipe, arguments, resumed, allow_import)
    request = read({})
    return read(NETWORK_DEFAULTS["hybrid"]) if _is_too_large(request) else request
