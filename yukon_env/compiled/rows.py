"""Kernels that are written for one row of their arrays, and the CPU as a device that runs them."""

import os
from collections.abc import Callable
from concurrent import futures
from typing import Any, Concatenate, Generic, ParamSpec

import numpy as np
from numpy.typing import DTypeLike

from yukon_env.compiled.jit import KERNELS, Kernel, inline
from yukon_env.compiled.signatures import Array

Arguments = ParamSpec("Arguments")
WARP = 32


class RowKernel(Generic[Arguments]):
    """A CPU runs its function in a loop over the rows, and a GPU gives each row `lanes` threads."""

    def __init__(self, function: Callable[..., bool | None], lanes: int) -> None:
        self.py_func, self.lanes = function, lanes
        one, place = inline(function), () if lanes == 1 else (0, 1)

        def loop(start: int, stop: int, arguments: Any) -> int:
            for row in range(start, stop):
                if one(row, *place, *arguments) is True:
                    return row
            return -1

        *annotations, _ = function.__annotations__.values()
        loop.__annotations__["arguments"] = tuple[*annotations[1 + len(place) :]]  # type: ignore[misc]
        loop.__module__, loop.__name__ = function.__module__, function.__name__
        loop.__qualname__ = function.__qualname__
        self.kernel = Kernel(loop)
        self.name = self.kernel.name
        KERNELS[self.name] = self.kernel

    @property
    def arguments(self) -> tuple[Any, ...]:
        """Numba's types for the function's arguments, after its row and lanes."""
        return tuple(self.kernel.declared[0].args[-1])

    def __call__(self, rows: int, /, *arguments: Arguments.args, **_: Arguments.kwargs) -> int:
        """Run it in this thread. Returns the row at which the function returned True, or -1."""
        for each in arguments:  # Whether an array has gaps can depend on its data.
            if type(each) is np.ndarray and not each.flags.c_contiguous:
                raise TypeError(f"{self.name} takes no array with gaps")
        return int(self.kernel.direct(0, rows, arguments))


def per_row(function: Callable[Concatenate[int, Arguments], bool | None]) -> RowKernel[Arguments]:
    """Compile `function(row, ...)`, which fills that row of its caller's arrays."""
    return RowKernel(function, 1)


def per_lane(
    function: Callable[Concatenate[int, int, int, Arguments], None],
) -> RowKernel[Arguments]:
    """Compile `function(row, lane, lanes, ...)`, which fills every `lanes`th entry from `lane` on.

    A CPU has one lane. On a GPU, neighbouring threads then write neighbouring bytes, which for a
    long row is several times as fast.
    """
    return RowKernel(function, WARP)


class Device:
    """Where arrays lie and row kernels run. This one is the CPU; `gpu.py` has the other."""

    def __init__(self, threads: int = 1) -> None:
        self._threads = threads
        self._helpers: tuple[int, futures.ThreadPoolExecutor] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self._threads,)

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
        return np.zeros(shape, dtype)

    def take(self, array: Array) -> Any:
        """The array on this device, for kernels to read."""
        return array

    def run(self, kernel: RowKernel[...], rows: int, *arguments: object) -> None:
        threads, loop = min(self._threads, rows), kernel.kernel.direct
        if threads <= 1:
            loop(0, rows, arguments)
            return
        # A forked child inherits the executor but not its threads.
        if self._helpers is None or self._helpers[0] != os.getpid():
            self._helpers = os.getpid(), futures.ThreadPoolExecutor(self._threads - 1)
        cuts = [rows * part // threads for part in range(threads + 1)]
        others = [
            self._helpers[1].submit(loop, cuts[part], cuts[part + 1], arguments)
            for part in range(1, threads)
        ]
        loop(0, cuts[1], arguments)
        for other in others:
            other.result()

    def close(self) -> None:
        if self._helpers and self._helpers[0] == os.getpid():
            self._helpers[1].shutdown()
        self._helpers = None


CPU = Device()
