"""Terminal output. Users' text is never read as markup or as control codes."""

import contextlib
import re
import shlex
import sys
import time
from collections.abc import Callable, Iterator

from rich.console import Console

_REDRAW_SECONDS = 0.2


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(text: str) -> None:
    """A line about the work, apart from its result."""
    print(printable(text), file=sys.stderr)


def shell_word(value: object) -> str:
    """Quoted, if need be, for a command that the user can paste."""
    text = str(value)
    if sys.platform != "win32":
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:/\\-]+", text) else f'"{text}"'


def plain_console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextlib.contextmanager
def progress_bar(
    label: str, start: float = 0, quiet: bool = False, log_seconds: float = 15
) -> Iterator[Callable[[float, str], None]]:
    """Gives `show(fraction, note)`. Off a terminal, it writes a line now and then instead."""
    from rich import progress

    console = plain_console(stderr=True)
    bar = progress.Progress(
        progress.TextColumn(label, markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=console,
        auto_refresh=False,  # A drawing thread would rule out forking workers.
        transient=True,
        redirect_stdout=False,
        disable=quiet or not console.is_terminal,
    )
    task, shown = bar.add_task("", total=1), time.monotonic()
    bar.reset(task, completed=start)  # type: ignore[arg-type]

    def show(fraction: float, note: str) -> None:
        nonlocal shown
        if time.monotonic() - shown >= (log_seconds if bar.disable else _REDRAW_SECONDS):
            shown = time.monotonic()
            bar.update(task, completed=fraction, description=note, refresh=True)
            if bar.disable and not quiet:
                console.print(f"{label}: {fraction:.0%}, {note}", soft_wrap=True)

    with contextlib.nullcontext() if bar.disable else bar:
        yield show
