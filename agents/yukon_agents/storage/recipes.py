"""Recipes: settings in a YAML file."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from yukon_agents.storage import parsers
from yukon_agents.storage.settings import Settings, from_format_2, parsed, settings_of
from yukon_env.errors import InputError, quoted
from yukon_env.text import read_text, require_format

FORMAT = 3
_LARGEST_FILE = 2**16


class _KwargsLoader(yaml.SafeLoader):
    """Reads `3e-4` as a number, as YAML 1.2 does."""


_KwargsLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[0-9.]+[eE][-+]?[0-9]+$"), list("-+0123456789.")
)


def settings_in(text: str, is_grid: bool = False) -> dict[str, object]:
    """Values stay text until their own parser reads them: YAML 1.1 would misread `3e-4`."""
    try:
        return _mapping(yaml.compose(text, _KwargsLoader), is_grid)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"not valid YAML: {' '.join(str(error).split())[:200]}") from error


def _value(name: str, node: yaml.Node, line: str) -> object:
    if name == "policy_kwargs" and isinstance(node, yaml.MappingNode):
        return _KwargsLoader("").construct_mapping(node, True)
    if name == "grid" and isinstance(node, yaml.MappingNode):
        return _mapping(node, is_grid=True)
    if not isinstance(node, yaml.ScalarNode):
        raise InputError(f"{line}: {quoted(name)} must have a single value; lists go under `grid`")
    return node.value


def _mapping(root: yaml.Node | None, is_grid: bool) -> dict[str, object]:
    if not isinstance(root, yaml.MappingNode):
        example = "{width: [32, 64]}" if is_grid else "game: alaska"
        raise InputError(f"it holds no settings; write one a line, such as `{example}`")
    settings: dict[str, object] = {}
    for key, node in root.value:
        line = f"line {key.start_mark.line + 1}"
        if not isinstance(key, yaml.ScalarNode):
            raise InputError(f"{line}: a setting's name must be plain text")
        name = key.value.lower().replace("-", "_")
        if name in settings:
            raise InputError(f"{line}: duplicate key {quoted(key.value)}")
        if is_grid and isinstance(node, yaml.SequenceNode):
            settings[name] = [_value(name, each, line) for each in node.value]
        else:
            settings[name] = _value(name, node, line)
    return settings


def without_format(recipe: Mapping[str, object]) -> dict[str, Any]:
    settings = dict(recipe)
    version = parsers.whole(1, 10**9)("format", settings.pop("format", FORMAT))
    require_format("it", version, FORMAT)
    return from_format_2(settings) if version < FORMAT else settings


def read_recipe(path: Path) -> dict[str, Any]:
    """The settings that a recipe gives, and its `grid` if it has one."""
    text = read_text(path, _LARGEST_FILE)
    try:
        settings = without_format(settings_in(text))
        grid = {"grid": settings.pop("grid")} if "grid" in settings else {}
        if not grid:
            settings_of(settings)
        return parsed(settings) | grid
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_settings(path: Path) -> Settings:
    return settings_of(read_recipe(path))


def as_recipe(settings: Settings) -> str:
    return yaml.safe_dump({"format": FORMAT, **dataclasses.asdict(settings)}, sort_keys=False)
