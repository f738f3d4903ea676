"""A run's parts that are the user's code. Files hold only their names, and no pickle."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from yukon_agents.support.user_code import import_named, is_import_name, name_of
from yukon_env.errors import InputError, quoted

PARTS = ("policy", "policy_kwargs", "critic", "reward", "callback")
_IMPORT, _OBJECT = "import", "object"


def _named(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    return {_IMPORT if hasattr(value, "__qualname__") else _OBJECT: name_of(value)}


def kwargs_text(kwargs: Mapping[str, object]) -> str:
    """JSON, in which a class or function is `{"import": "module:name"}`."""
    try:
        return json.dumps(dict(kwargs), default=_named, sort_keys=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"policy_kwargs cannot be written down: {error}") from error


@dataclass(frozen=True)
class UserCode:
    """What the caller has handed over, or has agreed may be imported."""

    given: Mapping[str, Any] = field(default_factory=dict)  # by setting
    trusted: frozenset[str] = frozenset()  # settings whose names may be imported

    @classmethod
    def allowing(cls, everything: bool) -> "UserCode":
        return cls(trusted=frozenset(PARTS if everything else ()))

    def __or__(self, other: "UserCode") -> "UserCode":
        return UserCode({**self.given, **other.given}, self.trusted | other.trusted)

    def _import(self, setting: str, name: object) -> Any:
        if not isinstance(name, str) or not is_import_name(name):
            raise InputError(f"{setting} must name code as module:name, not {quoted(name)}")
        if setting not in self.trusted:
            raise InputError(
                f"the run's {setting} is {name}, and importing it can run any code; if you trust "
                f"the run, add --allow-import (in Python, allow_import=True)"
            )
        return import_named(name)

    def part(self, setting: str, name: str) -> Any:
        return self.given[setting] if setting in self.given else self._import(setting, name)

    def policy_kwargs(self, text: str | None) -> dict[str, Any]:
        def decoded(value: dict[str, Any]) -> Any:
            if value.keys() == {_OBJECT}:
                raise InputError(f"policy_kwargs held a {value[_OBJECT]}; pass them in again")
            is_code = value.keys() == {_IMPORT}
            return self._import("policy_kwargs", value[_IMPORT]) if is_code else value

        given = self.given.get("policy_kwargs")
        return dict(given) if given else json.loads(text or "{}", object_hook=decoded)


@dataclass(frozen=True)
class StoredRun:
    """A run's folder, with the code that its caller has vouched for."""

    path: Path
    user_code: UserCode = field(repr=False)

    def __fspath__(self) -> str:
        return os.fspath(self.path)
