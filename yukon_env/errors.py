"""The error for bad input, and checks that raise it."""

import difflib
from collections.abc import Collection
from numbers import Integral


class InputError(ValueError):
    """The caller's input is wrong. The message names the cause."""


def quoted(value: object) -> str:
    """A user's value, short and with control characters escaped, for a message."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def unknown(what: str, value: object, choices: Collection[str]) -> InputError:
    nearest = difflib.get_close_matches(str(value).lower(), choices, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"
    return InputError(f"unknown {what} {quoted(value)}; {hint}")


def one_of(what: str, value: object, choices: Collection[str]) -> str:
    """`value` as one of `choices`, in any letter case."""
    if isinstance(value, str) and value.strip().lower() in choices:
        return value.strip().lower()
    raise unknown(what, value, choices)


def whole_number(what: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(
            f"{what} must be a whole number from {low:,} to {high:,}, not {quoted(value)}"
        )
    return int(value)
