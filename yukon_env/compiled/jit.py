"""Decorators for compiled code.

Kernels release the GIL and run without Numba's reference counting, which would cost more than the
rules do. So they cannot allocate: callers pass in buffers, and small ones live on the stack.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

from yukon_env.compiled.kernel_cache import KernelCache

if numba.config.DISABLE_JIT:
    raise ImportError(
        "yukon-env cannot run with NUMBA_DISABLE_JIT set, as its kernels exist only compiled",
        name="yukon_env",
    )

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INTERNAL = {**_OPTIONS, "no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It trusts its arguments."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def specialised(function: Function, *arguments: object) -> Function:
    """A kernel for arguments of exactly these types, which it then no longer looks at."""
    dispatcher: Any = function
    return cast(Function, dispatcher.compile(tuple(map(numba.typeof, arguments))))


def helper(function: Function) -> Function:
    """Compile a function that only other compiled code may call."""
    return cast(Function, numba.njit(**_INTERNAL)(function))


def inline(function: Function) -> Function:
    """A helper that is small or hot enough to be pasted into every caller."""
    return cast(Function, numba.njit(forceinline=True, **_INTERNAL)(function))
