"""The `yukon` command. Each command parses, calls one public function, and prints.

The library is imported only when a command runs, so that help is instant.
"""

import io
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from importlib import metadata

from cyclopts import App, CycloptsError, Parameter

from yukon_agents.cli import compiling, inspecting, measuring
from yukon_agents.support.console import say
from yukon_agents.support.interrupts import STOP_SIGNALS

_FAILED = 2
_TRAIN = """Train an agent, then compare it with the solver and the quoted expert rate.

Example: yukon train --game alaska --minutes 3"""


def _version() -> str:
    return metadata.version("yukon-env")


def _app() -> App:
    app = App(
        name="yukon",
        help="Train, evaluate and solve Russian Solitaire, Alaska and Yukon.",
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        version=_version,
    )
    commands: tuple[Callable[..., int | None], ...] = (
        measuring.evaluate,
        measuring.verify,
        measuring.benchmark,
        measuring.solve,
        measuring.difficulty,
        inspecting.play,
        inspecting.show,
        inspecting.replay,
        inspecting.hint,
        measuring.export,
        measuring.plot,
        compiling.compile,
    )
    app.command("yukon_agents.cli.training:train", help=_TRAIN, sort_key=0, version=_version)
    for order, command in enumerate(commands, start=1):
        app.command(command, sort_key=order, version=_version)
    return app


def _cause(error: Exception) -> str | None:
    """The line that explains a failure, or None for a bug of ours."""
    is_unusable = isinstance(error, ImportError) and error.name == "yukon_env"
    if is_unusable or isinstance(error, CycloptsError):
        return str(error)
    from yukon_agents.support.user_code import blame_in
    from yukon_env import InputError, WorkError

    if isinstance(error, MemoryError):
        return f"out of memory: {error}".removesuffix(": ")
    if blame := blame_in(error):
        traceback.print_exception(error)
        return blame
    return str(error) if isinstance(error, InputError | WorkError | OSError) else None


def _run(arguments: Sequence[str] | None) -> int:
    try:
        status = _app()(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if (cause := _cause(error)) is None:
            raise
        say(f"yukon: error: {cause}")
        return _FAILED
    return int(status or 0)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    earlier = {stop: signal.signal(stop, signal.default_int_handler) for stop in STOP_SIGNALS}
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"yukon: warning: {message}")
            return _run(arguments)
    finally:
        for stop, handler in earlier.items():
            signal.signal(stop, handler)
