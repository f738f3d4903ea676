"""The three kinds of compiled function: kernels, helpers and inline helpers.

Kernels release the GIL and run without Numba's reference counting, which would cost more than the
rules do. So they cannot allocate: callers pass in buffers, and small ones live on the stack.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.types.misc import unliteral

from yukon_env.compiled import backend, kernel_cache, notice, structs
from yukon_env.compiled.fingerprints import fingerprint
from yukon_env.compiled.signatures import declared_signatures
from yukon_env.compiled.targets import HOST, PORTABLE, Target

if numba.config.DISABLE_JIT:
    raise ImportError(
        "yukon-env cannot run with NUMBA_DISABLE_JIT set, as its kernels exist only compiled",
        name="yukon_env",
    )

Function = TypeVar("Function", bound=Callable[..., Any])

KERNELS: dict[str, "Kernel"] = {}  # all that have been imported, by name
# The files that decide what machine code a function becomes.
_COMPILER = [
    spec.loader.get_code(spec.name)  # type: ignore[union-attr]
    for spec in (__spec__, backend.__spec__, structs.__spec__)
]


@functools.cache
def compiler_fingerprint() -> str:
    return fingerprint(backend.toolchain(), _COMPILER)


class Helper:
    """Translated once for each set of argument types, and linked into each kernel that calls it."""

    def __init__(self, function: Callable[..., Any], is_inline: bool) -> None:
        self.py_func, self._is_inline = function, is_inline
        self._signatures: dict[tuple[Any, ...], Any] = {}

    def fingerprint_parts(self) -> object:
        return self.py_func, self._is_inline

    @functools.cached_property
    def _numba_type_(self) -> Any:
        return backend.function_type(self.py_func, self._signature_for)

    def _signature_for(self, given: tuple[Any, ...]) -> Any:
        # One version serves constants and every size of signed integer.
        plain = map(unliteral, given)
        arguments = tuple(types.int64 if kind in types.signed_domain else kind for kind in plain)
        if arguments not in self._signatures:
            notice.tick()
            lowered = backend.lower(
                self.py_func, arguments, forceinline=self._is_inline, no_cpython_wrapper=True
            )
            backend.call_by_linking(self.py_func, lowered)
            self._signatures[arguments] = lowered.signature
        return self._signatures[arguments]


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """Compiled and cached by itself. Numba's dispatcher checks the types of Python's calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, targetoptions={"nopython": True})
        self.name = f"{function.__module__}.{function.__qualname__}"
        self._loaded: dict[Any, backend.Loaded] = {}
        self._met: set[tuple[Any, ...]] = set()

    @functools.cached_property
    def declared(self) -> list[Any]:
        """The signatures that its annotations give."""
        return declared_signatures(self.py_func)

    def fingerprint_parts(self) -> object:
        """A caller holds none of this kernel's code, so it depends only on how to call it."""
        return self.name, [(each.return_type, each.args) for each in self.declared]

    @functools.cached_property
    def _numba_type_(self) -> Any:
        def signature_for(given: tuple[Any, ...]) -> Any:
            [signature] = self.declared
            if self._fitting(given) is signature:
                backend.call_by_name(self.py_func, self.name, signature)
                return signature
            return None

        return backend.function_type(self.py_func, functools.cache(signature_for))

    def file_name(self, signature: Any, target: Target) -> str:
        kinds = signature.return_type, signature.args
        digest = fingerprint(self.py_func, kinds, target, compiler_fingerprint())
        return f"{self.py_func.__name__}-{digest[:24]}.kernel"

    def cached(self, signature: Any) -> backend.MachineCode | None:
        """The code for this machine, from a cache or else from the wheel."""
        return kernel_cache.read(
            self.file_name(signature, HOST), kernel_cache.cache_folders()
        ) or kernel_cache.read(self.file_name(signature, PORTABLE), [kernel_cache.CARRIED])

    def build(self, signature: Any, target: Target, folders: list[Path]) -> backend.MachineCode:
        build = functools.partial(backend.build, self.py_func, signature, target)
        with global_compiler_lock:
            return kernel_cache.build_once(self.file_name(signature, target), folders, build)

    def loaded(self, signature: Any) -> backend.Loaded:
        with global_compiler_lock, notice.off_the_clock():
            if signature not in self._loaded:
                if not (code := self.cached(signature)):
                    with notice.announced(self.name):
                        code = self.build(signature, HOST, list(kernel_cache.cache_folders()))
                callees = [KERNELS[name] for name in code.callees]
                addresses = {each.name: each.loaded(*each.declared).address for each in callees}
                self._loaded[signature] = backend.load(self.py_func, code.object_file, addresses)
            return self._loaded[signature]

    @functools.cached_property
    def direct(self) -> Callable[..., Any]:
        """A call that takes the types on trust, as telling them costs as much as 25 steps."""
        return self.loaded(*self.declared).call

    def _fitting(self, given: tuple[Any, ...]) -> Any:
        """The declared signature that takes these types, or else one made for them.

        An array that is read-only or has gaps needs a version of its own.
        """
        for signature in self.declared:
            if len(given) == len(signature.args) and all(map(_takes, signature.args, given)):
                return signature
        return self.declared[0].return_type(*given)

    def compile(self, given: tuple[Any, ...]) -> Callable[..., Any]:
        """The dispatcher calls this when it meets new argument types."""
        with global_compiler_lock:
            call, codes = self.loaded(self._fitting(given)).call, [kind._code for kind in given]
            if given not in self._met:
                self._met.add(given)
                self._insert(codes, call, False)
            return call


def _takes(declared: Any, given: Any) -> bool:
    if declared == types.int64:
        return isinstance(given, types.Integer)
    return bool(declared == unliteral(given))


def kernel(function: Function) -> Function:
    """Compile a function that Python or another kernel calls. It trusts its arguments.

    Its annotations give its exact types, as `signatures.py` describes.
    """
    made = Kernel(function)
    KERNELS[made.name] = made
    return cast(Function, made)


def specialised(function: Function, *arguments: object) -> Function:
    """A kernel for arguments of exactly these types, which it then no longer looks at."""
    return cast(Function, cast(Kernel, function).compile(tuple(map(numba.typeof, arguments))))


def helper(function: Function) -> Function:
    """Compile a function that only compiled code may call, as part of each kernel that does."""
    return cast(Function, Helper(function, is_inline=False))


def inline(function: Function) -> Function:
    """A helper that is small or hot enough to be pasted into every caller."""
    return cast(Function, Helper(function, is_inline=True))
