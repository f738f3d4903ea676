"""The annotations of a kernel, which say what it is compiled for.

An array is a C-contiguous `Vector[element]`, `Matrix[element]`, `Array3[element]` or
`Array4[element]`. An element is a NumPy scalar type, or a record: `Annotated[Any, dtype]`. A union,
or a record with several dtypes, asks for one version of the kernel for each.
"""

import inspect
from collections.abc import Callable, Iterable
from enum import IntEnum
from itertools import product
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, get_args, get_origin

import numba
import numpy as np
from numba.core import types
from numba.core.types.containers import BaseTuple
from numpy.typing import NDArray
from typing_extensions import TypeAliasType

Array = NDArray[Any]
Element = TypeVar("Element")
Vector = TypeAliasType("Vector", Array, type_params=(Element,))
Matrix = TypeAliasType("Matrix", Array, type_params=(Element,))
Array3 = TypeAliasType("Array3", Array, type_params=(Element,))
Array4 = TypeAliasType("Array4", Array, type_params=(Element,))

_DIMENSIONS: dict[object, int] = {Vector: 1, Matrix: 2, Array3: 3, Array4: 4}
_SCALARS = {
    int: types.int64,
    float: types.float64,
    bool: types.boolean,
    None: types.none,
    NoneType: types.none,
}


def _combinations(annotations: Iterable[Any]) -> list[tuple[Any, ...]]:
    return list(product(*map(numba_types, annotations)))


def numba_types(annotation: Any) -> list[Any]:
    """Each of the Numba types that an annotation allows."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin in _DIMENSIONS:
        return [types.Array(each, _DIMENSIONS[origin], "C") for each in numba_types(parts[0])]
    if origin is Annotated:
        return [numba.from_dtype(dtype) for dtype in parts[1:]]
    if origin is UnionType:
        return [each for part in parts for each in numba_types(part)]
    if origin is tuple:
        return [BaseTuple.from_types(each) for each in _combinations(parts)]
    if annotation in _SCALARS:
        return [_SCALARS[annotation]]
    if origin is None and inspect.isclass(annotation):
        if issubclass(annotation, np.generic):
            return [numba.from_dtype(annotation)]
        if issubclass(annotation, IntEnum):
            return [types.IntEnumMember(annotation, types.int64)]
        if issubclass(annotation, tuple):
            fields = _combinations(annotation.__annotations__.values())
            return [BaseTuple.from_types(each, annotation) for each in fields]
        if hasattr(annotation, "_numba_type_"):
            return [annotation._numba_type_]
    raise TypeError(f"the annotation {annotation} does not say what to compile for")


def declared_signatures(function: Callable[..., Any]) -> list[Any]:
    annotations = dict(function.__annotations__)
    [result] = numba_types(annotations.pop("return"))
    return [result(*arguments) for arguments in _combinations(annotations.values())]
