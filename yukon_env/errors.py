"""The errors and the warning that users see, and checks that raise them."""

import difflib
import warnings
from collections.abc import Collection
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray


class InputError(ValueError):
    """The caller's input is wrong. The message names the cause."""


class IllegalMoveError(InputError):
    """A move is well written, but the rules do not allow it in this position."""


class WorkError(RuntimeError):
    """The input was good, but the work failed: a full disk, a lost worker, diverged weights."""


class InputWarning(UserWarning):
    """The input was accepted, but part of it has no effect or may not mean what was intended."""


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=3)


def quoted(value: object) -> str:
    """A user's value, short and with control characters escaped, for a message."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def unknown(what: str, value: object, choices: Collection[str]) -> InputError:
    nearest = difflib.get_close_matches(str(value).lower(), choices, n=1)
    guess = f"did you mean {nearest[0]!r}? Choose" if nearest else "choose"
    return InputError(f"unknown {what} {quoted(value)}; {guess} from {', '.join(choices)}")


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


def as_array(what: str, value: object) -> NDArray[Any]:
    try:
        return np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        is_pair = isinstance(value, tuple) and any(isinstance(each, dict) for each in value)
        advice = (
            "reset() and step() give the observation first in a tuple"
            if is_pair
            else str(error).split(". ")[0]
        )
        raise InputError(
            f"{what} must be an array of numbers, with rows of one length; {advice}"
        ) from None
