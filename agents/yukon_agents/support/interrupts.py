"""Ctrl-C during a long call of compiled code, which Python cannot interrupt."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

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
