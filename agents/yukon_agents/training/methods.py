"""From the arguments of `train` to the runs of a sweep."""

import hashlib
import operator
import re
import secrets
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

from yukon_agents.players.outside import module_digest
from yukon_agents.storage.files import as_path
from yukon_agents.support.user_code import is_import_name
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


def _fingerprint(request: Request) -> str:
    """The same with another seed or budget, but not after an edit to a module that it names."""
    if request.user_code.given:  # Nothing tells whether an object in memory is the same as before.
        return secrets.token_hex()
    config = request.config.changed({"seed": 0, "steps": 1, "threads": 1, "device": "cpu"})
    named = (
        name
        for name in (config.policy, config.reward, config.callback or "")
        if is_import_name(name)
    )
    digests = [module_digest(name) for name in named]
    return repr((config.to_yaml(), digests, request.init and request.init.identity()))


def usual_path(methods: Methods) -> Path:
    """The folder of a sweep that is given none, so that the same call finds it again."""
    text = repr({name: _fingerprint(requests[0]) for name, requests in methods.items()})
    return Path("runs", f"sweep-{hashlib.sha256(text.encode()).hexdigest()[:8]}")
