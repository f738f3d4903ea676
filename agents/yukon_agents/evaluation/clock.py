"""A clock for time per game, which stops while kernels are compiled or loaded."""

import threading
import time

from numba.core import event


class _Compiling(event.Listener, threading.local):  # type: ignore[misc]
    depth = 0
    seconds = 0.0

    def on_start(self, _: object) -> None:
        if self.depth == 0:
            self.seconds -= time.thread_time()
        self.depth += 1

    def on_end(self, _: object) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.seconds += time.thread_time()


_COMPILING = _Compiling()
event.register("numba:compiler_lock", _COMPILING)


def working_time() -> float:
    """Processor seconds of this thread."""
    return time.thread_time() - _COMPILING.seconds
