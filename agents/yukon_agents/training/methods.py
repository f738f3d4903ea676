"""From the arguments of `train` to the runs of a sweep."""

import operator
import re
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import Any, TypeAlias

from yukon_agents.storage.files import as_path
from yukon_agents.training.request import Request, read_request
from yukon_env.errors import InputError, quoted

Seeds: TypeAlias = str | Iterable[int]
Methods = dict[str, list[Request]]  # by name, a run for each seed

_MOST_SEEDS = 1000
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


def _name(request: Request) -> str:
    config = request.config
    name = config.policy.rpartition(":")[2].rpartition(".")[2]
    return "planner" if config.algorithm == "planner" else name


def read_methods(
    recipes: object, seeds: Seeds | None, arguments: Mapping[str, Any], allow_import: bool
) -> Methods:
    """Every run's request, so that a bad one is refused before any training."""
    if seeds is not None and "seed" in arguments:
        raise InputError("give either seed or seeds")
    listed = None if seeds is None else _listed_seeds(seeds)
    methods: Methods = {}
    for recipe in recipes if isinstance(recipes, list | tuple) else [recipes]:
        path = None if recipe is None else as_path("config", recipe)
        request = read_request(path, arguments, None, allow_import)
        name = path.stem if path else _name(request)
        if name.lower() in ("random", "greedy", *map(str.lower, methods)):
            raise InputError(f"two rows of the table would be named {quoted(name)}; rename {path}")
        methods[name] = [
            request._replace(config=request.config.changed({"seed": seed}))
            for seed in listed or [request.config.seed]
        ]
    if not methods:
        raise InputError("the list of recipes is empty")
    return methods
