"""The `yukon` command. Commands import what they need when they run, so that help is instant."""

import os
import signal
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from yukon_agents.cli import inspecting, measuring, training
from yukon_agents.support.console import printable

_BAD_INPUT = 2


def _app() -> App:
    app = App(
        name="yukon",
        help="Train, evaluate and solve Russian Solitaire, Alaska and Yukon.",
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    commands: tuple[Callable[..., None], ...] = (
        training.train,
        measuring.evaluate,
        measuring.benchmark,
        measuring.solve,
        inspecting.show,
        inspecting.replay,
        inspecting.hint,
        measuring.export,
        training.plot,
    )
    for order, command in enumerate(commands):
        app.command(command, sort_key=order)
    return app


def _fail(message: object) -> int:
    print(f"yukon: error: {printable(str(message))}", file=sys.stderr)
    return _BAD_INPUT


def main(arguments: Sequence[str] | None = None) -> int:
    stops = (signal.SIGINT, signal.SIGTERM)
    earlier = {stop: signal.signal(stop, signal.default_int_handler) for stop in stops}
    try:
        _app()(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        return _fail(error)
    except ValueError as error:
        from yukon_env.errors import InputError

        if not isinstance(error, InputError):
            raise
        return _fail(error)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        return _fail(error)
    finally:
        for stop, handler in earlier.items():
            signal.signal(stop, handler)
    return 0
