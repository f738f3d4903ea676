"""Signals to stop, also during a long call of compiled code, which Python cannot interrupt."""

import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

# Cluster schedulers send SIGUSR1 some time before they end a job. Windows does not have it.
STOP_SIGNALS = [
    signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)
]
# Up to this effort, one plan takes well under a second.
_BRIEF_EFFORT = 10_000

Result = TypeVar("Result")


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
