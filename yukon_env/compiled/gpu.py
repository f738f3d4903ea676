"""An NVIDIA GPU as a device: row kernels are loaded and launched through its driver."""

import array
import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from yukon_env.compiled import ptx
from yukon_env.compiled.rows import WARP, Device, RowKernel
from yukon_env.compiled.signatures import Array
from yukon_env.errors import InputError, WorkError

_OLDEST_DRIVER = 12000
_NO_GPU = "there is no NVIDIA GPU to use"
_OLD_DRIVER = "the NVIDIA driver is too old; install one for CUDA 12 or later"
_CAUSES = {
    "CUDA_ERROR_NO_DEVICE": _NO_GPU,
    "CUDA_ERROR_STUB_LIBRARY": _NO_GPU,
    "CUDA_ERROR_INVALID_DEVICE": "there is no GPU of that number",
    "CUDA_ERROR_UNSUPPORTED_PTX_VERSION": _OLD_DRIVER,
    "CUDA_ERROR_NO_BINARY_FOR_GPU": "the GPU is too old; compute capability 7.5 is needed",
}


@dataclass(slots=True)
class GpuArray:
    """A C-contiguous array in a GPU's memory."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    memory: Any  # what owns it, and frees it when dropped


def _checked(function: Any, *arguments: object) -> Any:
    """Call the driver, which gives a status and then any result."""
    status, *results = function(*arguments)
    if not status:
        return results[0] if results else None
    if status.name == "CUDA_ERROR_OUT_OF_MEMORY":
        raise MemoryError("the GPU has too little free memory")
    if status.name in _CAUSES:
        raise InputError(f"{_CAUSES[status.name]} ({status.name})")
    raise WorkError(f"the NVIDIA driver failed in {function.__name__}, with {status.name}")


@functools.cache
def _driver() -> Any:
    try:
        from cuda.bindings import driver

        driver.cuDriverGetVersion()  # The first call loads the driver.
    except (ImportError, RuntimeError) as error:
        # A driver from before CUDA 12 lacks the function through which the others are found.
        is_old = "cuGetProcAddress" in str(error)
        raise InputError(_OLD_DRIVER if is_old else f"{_NO_GPU}: no driver was found") from error
    if _checked(driver.cuDriverGetVersion) < _OLDEST_DRIVER:
        raise InputError(_OLD_DRIVER)
    _checked(driver.cuInit, 0)
    return driver


@functools.cache
def _context(index: int) -> Any:
    """The GPU's primary context, which torch uses too."""
    return _checked(_driver().cuDevicePrimaryCtxRetain, _checked(_driver().cuDeviceGet, index))


def _within(index: int, function: Any, *arguments: object) -> Any:
    """The calling thread may have another GPU's context, or none."""
    _checked(_driver().cuCtxPushCurrent, _context(index))
    try:
        return _checked(function, *arguments)
    finally:
        _checked(_driver().cuCtxPopCurrent)


@functools.cache
def _function(index: int, kernel: RowKernel[...]) -> Any:
    module = _within(index, _driver().cuModuleLoadData, ptx.ptx_of(kernel) + b"\0")
    return _within(index, _driver().cuModuleGetFunction, module, ptx.ENTRY.encode())


def _add_words(arguments: tuple[Any, ...], words: list[int]) -> None:
    """Numba hands over an array as two unused pointers, its sizes, address, shape and strides."""
    for each in arguments:
        if isinstance(each, GpuArray):
            shape, itemsize = each.shape, each.dtype.itemsize
            size, strides = 1, []
            for length in reversed(shape):
                strides.append(size * itemsize)
                size *= length
            words += 0, 0, size, itemsize, each.address, *shape, *reversed(strides)
        elif isinstance(each, tuple):
            _add_words(each, words)
        else:
            words.append(each)


class Gpu(Device, ABC):
    """Nothing here waits for the GPU. Its memory and its stream are a tensor library's."""

    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index
        _context(index)

    @abstractmethod
    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> GpuArray: ...

    @abstractmethod
    def take(self, array: Array) -> GpuArray: ...

    @abstractmethod
    def stream(self) -> int:
        """The handle of the stream that work now goes to."""

    def load(self, *kernels: RowKernel[...]) -> None:
        """Ahead of their launches, which a CUDA graph may then capture."""
        for kernel in kernels:
            _function(self.index, kernel)

    def run(self, kernel: RowKernel[...], rows: int, *arguments: object) -> None:
        if not rows:
            return
        _add_words(arguments, words := [rows])
        values = array.array("q", words)
        first = values.buffer_info()[0]
        pointers = array.array("Q", range(first, first + 8 * len(words), 8))
        # Games take uneven times, so a block of them is kept as small as it can be.
        block = WARP if kernel.lanes == 1 else 8 * WARP
        sizes = -(-rows * kernel.lanes // block), 1, 1, block, 1, 1
        launch = _function(self.index, kernel), *sizes, 0, self.stream(), pointers.buffer_info()[0]
        _within(self.index, _driver().cuLaunchKernel, *launch, 0)
