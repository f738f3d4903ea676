"""Users' own code: naming it, importing it by name, and saying so when it fails."""

import contextlib
import importlib
import operator
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from yukon_env.errors import InputError, quoted

_BLAME = "yukon-env: "


def is_import_name(text: str) -> bool:
    """Whether text has the form `module:name`."""
    return bool(re.fullmatch(r"[^\W\d][\w.]*:[\w.<>]+", text))


def name_of(code: Any) -> str:
    """The `module:name` of a class or function, or of an object's class."""
    named = code if hasattr(code, "__qualname__") else type(code)
    return f"{named.__module__}:{named.__qualname__}"


def blame(error: BaseException, who: str) -> None:
    """Add a note to an error of the user's code, which otherwise travels on unchanged."""
    error.add_note(f"{_BLAME}{who} raised {type(error).__name__}: {error}")


def blame_in(error: BaseException) -> str | None:
    notes: list[str] = getattr(error, "__notes__", [])
    return next((note.removeprefix(_BLAME) for note in notes if note.startswith(_BLAME)), None)


@contextlib.contextmanager
def blaming(who: str) -> Iterator[None]:
    try:
        try:
            yield
        except SystemExit as error:
            raise RuntimeError(f"it called exit({error.code!r})") from error
    except Exception as error:
        blame(error, who)
        raise


def import_from_here() -> None:
    """An installed command, unlike a script, does not look for modules in the current folder."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    importlib.invalidate_caches()


def import_named(name: str) -> Any:
    module_name, _, attribute = name.partition(":")
    import_from_here()
    try:
        with blaming(f"importing {module_name}"):
            module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise
        raise InputError(f"cannot load {quoted(name)}: {error}") from None
    try:
        return operator.attrgetter(attribute)(module)
    except AttributeError as error:
        raise InputError(f"cannot load {quoted(name)}: {error}") from None
