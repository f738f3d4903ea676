"""Telling the user that kernels are compiling, and keeping that time out of measurements."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator

_SECONDS_A_LINE = 4


class _Progress:
    """Only the thread that holds the compiler's lock writes to this."""

    kernel: str | None = None
    done = 0
    seconds = 0.0  # spent on the kernels that are done
    began = said = 0.0
    listener: Callable[[int], object] | None = None


class _Clock(threading.local):
    seconds = 0.0


_progress, _thread = _Progress(), _Clock()


def _say(text: str) -> None:
    _progress.said = time.monotonic()
    print(f"yukon-env: {text}", file=sys.stderr, flush=True)


def report_compiling(listener: Callable[[int], object]) -> None:
    """As each kernel begins to compile, tell the listener its number, from 1."""
    _progress.listener = listener


def tick(doing: str = "compiling") -> None:
    """Write a line of progress, if one is due."""
    now = time.monotonic()
    if _progress.kernel and now - _progress.said >= _SECONDS_A_LINE:
        seconds = _progress.seconds + now - _progress.began
        _say(f"{_progress.done} done in {seconds:.0f} s; {doing} {_progress.kernel}")


@contextlib.contextmanager
def announced(kernel: str) -> Iterator[None]:
    """Around the compiling of one kernel."""
    if not _progress.said:
        _say("compiling kernels. This happens once; `yukon compile` builds them all ahead.")
    _progress.kernel, _progress.began = kernel, time.monotonic()
    if _progress.listener:
        _progress.listener(_progress.done + 1)
    try:
        yield
        _progress.done += 1
    finally:
        _progress.kernel = None
        _progress.seconds += time.monotonic() - _progress.began


@contextlib.contextmanager
def off_the_clock() -> Iterator[None]:
    """Around the compiling or loading of kernels."""
    before = working_time()
    try:
        yield
    finally:
        _thread.seconds = time.thread_time() - before


def working_time() -> float:
    """Processor seconds of this thread, less those that went on compiling and loading kernels."""
    return time.thread_time() - _thread.seconds


def compiling_time() -> float:
    """Seconds in which a thread of this process was compiling, or waiting for another process."""
    return _progress.seconds
