"""Reading one setting's value, which may come as text from a recipe or a flag."""

import contextlib
import json
import math
import re
from collections.abc import Callable, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

from yukon_agents.storage.parts import kwargs_text
from yukon_agents.support.threads import all_cores
from yukon_agents.support.user_code import is_import_name
from yukon_env.errors import InputError, one_of, quoted, whole_number

_MOST_THREADS = 256
_DEVICES = ("cpu", "cuda", "cuda:0", "cuda:1")

Parser = Callable[[str, object], Any]


def _decimal(key: str, value: object) -> Decimal:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        number = Decimal("nan")
    if not number.is_finite() or not math.isfinite(float(number)):
        raise InputError(f"{key} must be a finite number, not {quoted(value)}")
    return number


def whole(low: int, high: int) -> Parser:
    def parse(key: str, value: object) -> int:
        number = _decimal(key, value)
        return whole_number(key, int(number) if number == int(number) else value, low, high)

    return parse


def real(low: float, high: float) -> Parser:
    def parse(key: str, value: object) -> float:
        number = float(_decimal(key, value))
        if not low <= number <= high:
            raise InputError(f"{key} must be from {low:g} to {high:g}, not {quoted(value)}")
        return number

    return parse


def choice(*choices: str) -> Parser:
    return lambda key, value: one_of(key, value, choices)


def optional(parse: Parser) -> Parser:
    nothing = ("", "~", "null", "none")
    return lambda key, value: None if str(value).lower() in nothing else parse(key, value)


def device(key: str, value: object) -> str:
    name = str(value).lower()
    return name if re.fullmatch(r"cuda:[1-9]?[0-9]", name) else one_of(key, value, _DEVICES)


def threads(key: str, value: object) -> object:
    is_all = str(value).lower() == "all"
    return whole(1, _MOST_THREADS)(key, min(all_cores(), _MOST_THREADS) if is_all else value)


def flag(key: str, value: object) -> bool:
    return one_of(key, str(value), ("true", "false", "yes", "no")) in ("true", "yes")


def text(key: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"{key} must be text, not {quoted(value)}")
    return value.strip()


def code_or(parse: Parser) -> Parser:
    return lambda key, value: value if is_import_name(str(value)) else parse(key, value)


def no_name(key: str, value: object) -> str:
    raise InputError(f"{key} must name code as module:name, not {quoted(value)}")


def closing(key: str, value: object) -> str:
    absent = value is None or value is False
    return "none" if absent else one_of(key, value, ("test", "validation", "none"))


def kwargs(key: str, value: object) -> str | None:
    with contextlib.suppress(ValueError, RecursionError):
        value = json.loads(value) if isinstance(value, str) else value
    if not isinstance(value, Mapping):
        raise InputError(f'{key} must be a mapping, such as {{"width": 32}}, not {quoted(value)}')
    return kwargs_text(value) if value else None


def policy(key: str, value: object) -> str:
    return text(key, value).lower()


def count_or_deals(key: str, value: object) -> int | str:
    """Text that is not a number names deals, or their file."""
    if isinstance(value, str) and not re.fullmatch(r"[-+0-9_.e ]+|\d{1,3}(,\d{3})+|nan|inf", value):
        return value.strip()
    count: int = whole(1, 10**6)(key, value)
    return count
