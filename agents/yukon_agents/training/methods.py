"""From the arguments of `train` to the runs of a sweep."""

import glob
import hashlib
import math
import operator
import re
import secrets
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, islice, product
from pathlib import Path
from typing import Any, TypeAlias

from yukon_agents.storage.files import as_path
from yukon_agents.storage.recipes import (
    as_recipe,
    read_recipe,
    read_settings,
    settings_in,
    without_format,
)
from yukon_agents.storage.settings import BUDGET, FIELDS, Settings, overridden
from yukon_agents.support.user_code import is_import_name
from yukon_agents.training.request import Recipe, Request, read_request
from yukon_agents.training.run import code_digests
from yukon_env.errors import InputError, quoted
from yukon_env.text import without_keys

Seeds: TypeAlias = str | Iterable[int]
Methods = dict[str, list[Request]]  # by name, a run for each seed

_MOST_SEEDS = _MOST_RUNS = 1000
_NOT_IN_A_NAME = r"[^\w.+-]+"
_SPAN = r"(?:0|[1-9][0-9]{0,9})(?::[0-9]{1,10})?"


def _span(text: str) -> range:
    first, _, stop = text.partition(":")
    return range(int(first), int(stop or int(first) + 1))


def _listed_seeds(seeds: Seeds) -> list[int]:
    refusal = InputError(f"seeds must be a range such as 0:5, or a list, not {quoted(seeds)}")
    if isinstance(seeds, str):
        # A bare number might mean that many seeds, or that one.
        texts = [text.strip() for text in seeds.split(",")]
        if seeds.strip().isdigit() or not all(re.fullmatch(_SPAN, t) and _span(t) for t in texts):
            raise refusal
        seeds = chain.from_iterable(map(_span, texts))
    try:
        listed = list(map(operator.index, islice(seeds, _MOST_SEEDS + 1)))
    except TypeError:
        raise refusal from None
    if not 1 <= len(listed) <= _MOST_SEEDS or len(set(listed)) < len(listed):
        raise InputError(f"seeds must be 1 to {_MOST_SEEDS:,} different numbers")
    return listed


def read_recipe_of(source: object) -> tuple[str, Recipe]:
    """A recipe, with the name of its file if it has one."""
    if source is None or isinstance(source, Mapping):
        return "", Recipe(without_format(source or {}))
    path = as_path("config", source)
    return path.stem, Recipe(read_recipe(path), path.parent)


def _points(grid: object) -> list[dict[str, Any]]:
    """Every combination of a grid's values."""
    grid = settings_in(grid, is_grid=True) if isinstance(grid, str) else grid
    if not isinstance(grid, Mapping):
        raise InputError(
            f'grid must be a mapping, such as {{"width": [32, 64]}}, not {quoted(grid)}'
        )
    lists = {}
    for key, values in grid.items():
        is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        lists[key] = list(islice(values, _MOST_RUNS + 1)) if is_list else []
        if not lists[key]:
            raise InputError(f"in a grid, {key} must have a list of values, not {quoted(values)}")
    if math.prod(map(len, lists.values())) > _MOST_RUNS:
        raise InputError(f"a grid may have at most {_MOST_RUNS:,} combinations")
    return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]


def _label(settings: Settings, keys: Iterable[str]) -> str:
    """Such as `-width=32`, and fit for a folder's name."""
    values = {key: without_keys(str(vars(settings).get(key))) for key in keys}
    short = {k: v.rpartition(":")[2] if is_import_name(v) else v for k, v in values.items()}
    return "".join(
        f"-{k}={re.sub(_NOT_IN_A_NAME, '_', v).strip('_')[:40]}" for k, v in short.items()
    )


def _require_sendable(request: Request) -> None:
    import cloudpickle

    for name, part in {**request.user_code.given, "on_validation": request.on_validation}.items():
        try:
            cloudpickle.dumps(part)
        except Exception as error:
            raise InputError(
                f"a sweep sends its parts to other processes, but {name} cannot be pickled "
                f"({error}); name it as module:name, or train one run at a time"
            ) from error


def read_methods(
    recipes: list[tuple[str, Recipe]],
    seeds: Seeds | None,
    grid: object,
    arguments: Mapping[str, Any],
    allow_import: bool,
    listener: Callable[[int, float], object] | None = None,
) -> Methods:
    """Every run's request, so that a bad one is refused before any training."""
    if not recipes:
        raise InputError("the list of recipes is empty")
    listed, points = (
        None if seeds is None else _listed_seeds(seeds),
        _points({} if grid is None else grid),
    )
    if twice := [key for key in points[0] if key in arguments]:
        raise InputError(f"{twice[0]} is given both by itself and in the grid")
    unnamed = [recipe.settings for name, recipe in recipes if not name]
    varied = [k for k in FIELDS if k != "seed" and len({repr(each.get(k)) for each in unnamed}) > 1]
    methods: Methods = {}
    for stem, (settings, folder) in recipes:
        settings = dict(settings)
        own = _points(settings.pop("grid", {}))
        for first, second in product(_without(own, {*arguments, *points[0]}), points):
            if seeds is not None and "seed" in {**first, **second, **arguments}:
                raise InputError("give either seed or seeds")
            recipe = Recipe(overridden(settings, first), folder)
            request = read_request(recipe, overridden(arguments, second), None, allow_import)
            _require_sendable(request := request._replace(on_validation=listener))
            keys = [key for key in [*(() if stem else varied), *first, *second] if key != "seed"]
            network = request.settings.network.rpartition(":")[2].rpartition(".")[2]
            name = (stem or network) + _label(request.settings, dict.fromkeys(keys))
            _add(methods, name, request, listed, "seed" in {**first, **second})
    return methods


def _without(points: list[dict[str, Any]], keys: set[str]) -> list[dict[str, Any]]:
    """A recipe's grid, less the settings that the call overrides."""
    kept = ({key: value for key, value in point.items() if key not in keys} for point in points)
    return list({repr(point): point for point in kept}.values())


def _add(
    methods: Methods, name: str, request: Request, seeds: list[int] | None, joins: bool
) -> None:
    """Runs that a grid tells apart only by their seed join one method."""
    runs = [
        request._replace(settings=request.settings.changed({"seed": seed}))
        for seed in seeds or [request.settings.seed]
    ]
    earlier = methods.get(name, []) if joins else []
    is_alike = earlier and all(
        run.settings.differences(request.settings) == ["seed"] for run in earlier
    )
    if not is_alike and name in methods and "=" in name and request.user_code.given:
        name = f"{name}-{len(methods) + 1}"  # Functions in a grid may all be called `lambda`.
    if not is_alike and name.lower() in ("random", "greedy", *map(str.lower, methods)):
        raise InputError(
            f"two rows of the table would be named {quoted(name)}; rename a recipe or a part"
        )
    methods[name] = earlier + runs if is_alike else runs


def _fingerprint(request: Request) -> str:
    """The same with another seed or budget, but not after an edit to the user's code."""
    if request.user_code.given:  # Nothing tells whether an object in memory is the same as before.
        return secrets.token_hex()
    settings = request.settings.changed({"seed": 0, "steps": 1, "threads": 1, "device": "cpu"})
    return repr(
        (as_recipe(settings), code_digests(request), request.init and request.init.identity())
    )


def usual_path(methods: Methods) -> Path:
    """The folder of a sweep that is given none, so that the same call finds it again."""
    text = repr({name: _fingerprint(requests[0]) for name, requests in methods.items()})
    path = Path("runs", f"sweep-{hashlib.sha256(text.encode()).hexdigest()[:8]}")
    earlier = (each for each in sorted(path.parent.glob("sweep-*")) if _began_in_0_2(each, methods))
    return path if path.exists() else next(earlier, path)


def _began_in_0_2(path: Path, methods: Methods) -> bool:
    """That release named the folder by another digest, and stored none of the user's code."""
    for name, (request, *_) in methods.items():
        file = next(path.glob(f"{glob.escape(name)}-seed-*/config.yaml"), None)
        if not file or not file.read_bytes().startswith(b"format: 2") or code_digests(request):
            return False
        if set(read_settings(file).differences(request.settings)) - {"seed", *BUDGET}:
            return False
    return True
