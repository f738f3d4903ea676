"""A digest of all that a compiled function is made from, and of nothing else.

That is its bytecode and, in turn, each global that the bytecode reads. Comments, the text of
docstrings, line numbers and paths are left out. The objects in memory are read, not their files, so
an edit made after an import cannot be credited to the old code.
"""

import builtins
import dis
import functools
import hashlib
import inspect
import sys
from collections.abc import Iterator
from enum import Enum
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core import types
from numba.core.extending import _Intrinsic

from yukon_env.compiled.structs import StructType

# What these hold is fixed by their versions, which are part of every cache key.
_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}
_PLAIN = (int, float, str, bytes, slice, type(None), type(...))


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def _globals_read(code: CodeType, scope: dict[str, Any]) -> Iterator[object]:
    """Of one of our modules, only the attribute that is read counts."""
    steps = (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for step in steps:
        if step.opname == "LOAD_GLOBAL":
            value = scope[step.argval] if step.argval in scope else getattr(builtins, step.argval)
            while isinstance(value, ModuleType) and not _is_library(value.__name__):
                if (step := next(steps)).opname not in ("LOAD_ATTR", "LOAD_METHOD"):
                    raise TypeError(f"compiled code may only read attributes of {value.__name__}")
                value = getattr(value, step.argval)
            yield value
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_read(constant, scope)


def called(function: Any) -> list[Any]:
    """Each compiled function that this one calls, however indirectly."""
    found: dict[int, Any] = {}
    for caller in (callers := [function]):
        for value in _globals_read(caller.__code__, caller.__globals__):
            if hasattr(value, "py_func") and id(value) not in found:
                found[id(value)] = value
                callers.append(value.py_func)
    return list(found.values())


def _numba_type(kind: Any) -> object:
    """The name of a type leaves out the names of its fields."""
    if isinstance(kind, StructType):
        return list(kind.fields.items())
    return getattr(kind, "instance_class", None), getattr(kind, "types", None), str(kind)


def _parts(value: Any) -> object:
    """What a value is made from."""
    if hasattr(value, "fingerprint_parts"):
        return value.fingerprint_parts()
    if isinstance(value, CodeType):
        shape = value.co_argcount, value.co_exceptiontable
        return value.co_code, value.co_names, value.co_consts, shape
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, value.flags.c_contiguous, value.tobytes()
    if isinstance(value, np.dtype):
        return repr(value)
    if isinstance(value, types.Type):
        return _numba_type(value)
    if isinstance(value, _Intrinsic):
        return value._defn, list(value._ctor_kwargs.items())
    if isinstance(value, ModuleType):
        return value.__name__
    if callable(value) and hasattr(value, "__name__"):
        name = getattr(value, "__module__", "numpy"), value.__name__
        if _is_library(name[0]):
            return name
        if isinstance(value, FunctionType):
            return _function(value)
        if inspect.isclass(value) and issubclass(value, Enum):
            return name, [(member.name, member.value) for member in value]
        if inspect.isclass(value) and issubclass(value, tuple):
            return name, vars(value)["_fields"], list(vars(value)["_field_defaults"].items())
    raise TypeError(f"compiled code reads {value!r}, and the cache could not tell when it changes")


@functools.cache
def _function(function: FunctionType) -> str:
    code = function.__code__
    if function.__doc__ and code.co_consts[0] == function.__doc__:
        code = code.replace(co_consts=("", *code.co_consts[1:]))
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    read = list(_globals_read(code, function.__globals__))
    return fingerprint(code, function.__defaults__, enclosed, read)


def _text(value: object) -> str:
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, tuple | list):
        return f"{getattr(value, '_fields', '')}({','.join(map(_text, value))})"
    if isinstance(value, frozenset):
        return _text(sorted(map(_text, value)))
    return f"<{_text(_parts(value))}>"


def fingerprint(*values: object) -> str:
    return hashlib.sha256(_text(values).encode()).hexdigest()
