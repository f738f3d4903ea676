"""Optional dependencies."""

import importlib.util

from yukon_env.errors import InputError


def require_extra(module: str, extra: str, feature: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"{feature} needs the `{extra}` extra; in the project's folder, run: "
            f'pip install ".[{extra}]"'
        )
