"""Signals to stop, also during a long call of compiled code, which Python cannot interrupt."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import TypeVar

# Cluster schedulers send SIGUSR1 some time before they end a job. Windows does not have it.
STOP_SIGNALS = [
    signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)
]
# Up to this effort, one plan takes well under a second.
_BRIEF_EFFORT = 10_000

Result = TypeVar("Result")


@contextlib.contextmanager
def ctrl_c_held_back() -> Iterator[None]:
    """A process that is started meanwhile never hears Ctrl-C, not even while it imports."""
    if sys.platform == "win32":
        yield
        return
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


def interruptibly(effort: int, work: Callable[[], Result]) -> Result:
    """Do long work in a thread of its own, which an interruption leaves to finish unheeded."""
    if effort <= _BRIEF_EFFORT:
        return work()
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result()
