"""Groups of arrays that kernels take as one pointer.

Numba passes a tuple by value, as seven or more numbers for each array in it, and checks each array
at every call from Python. A network has about fifty arrays, which made it slow to compile.
"""

import dataclasses
import inspect
from typing import Any, ClassVar, dataclass_transform, get_args

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)
from numba.np.numpy_support import as_dtype

from yukon_env.compiled.signatures import numba_types

_WORD = ir.IntType(64)


class StructType(types.Type):
    """A pointer to words. An array takes its address and shape, and a struct its own pointer."""

    def __init__(self, name: str, fields: dict[str, tuple[int, Any]]) -> None:
        super().__init__(name)
        self.fields = fields  # each one's first word, and its type

    @property
    def key(self) -> object:
        """Numba takes two types with one key for the same."""
        return self.name, tuple(self.fields.items())


@dataclass_transform(frozen_default=True)
class Struct:
    """A frozen dataclass of arrays and other structs, annotated as a kernel's arguments are.

    A field may also be a `tuple[SomeStruct, ...]` of any length, which kernels see as an array.
    It costs a microsecond or two for each array to make, so it suits what is used for many calls.
    """

    _numba_type_: ClassVar[StructType]
    _dtypes: ClassVar[dict[str, Any]]
    _address: ClassVar[int]

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False)(cls)
        cls._dtypes, fields, word = {}, {}, 0
        for name, annotation in inspect.get_annotations(cls).items():
            if get_args(annotation)[1:] == (...,):
                kind = types.Array(get_args(annotation)[0]._numba_type_, 1, "C")
            else:
                [kind] = numba_types(annotation)
                cls._dtypes[name] = as_dtype(kind.dtype) if isinstance(kind, types.Array) else None
            fields[name] = word, kind
            word += 1 + getattr(kind, "ndim", 0)
        cls._numba_type_ = StructType(f"{cls.__module__}.{cls.__qualname__}", fields)

    def __post_init__(self) -> None:
        words, tables = [], []
        for name, (_, kind) in self._numba_type_.fields.items():
            value = getattr(self, name)
            if isinstance(value, Struct) and value._numba_type_ is kind:
                words.append(value._address)
                continue
            if name not in self._dtypes:
                tables.append(value := np.array([each._address for each in value], np.uint64))
            elif (value.dtype, value.ndim, value.flags.carray) != (
                self._dtypes[name],
                kind.ndim,
                1,
            ):
                raise TypeError(f"{type(self).__name__}.{name} must be an {kind}")
            words += value.ctypes.data, *value.shape
        memory = np.array(words, np.uint64)
        vars(self).update(_memory=(memory, tables), _address=memory.ctypes.data)

    def __reduce__(self) -> tuple[type["Struct"], tuple[Any, ...]]:
        """A copy must point to its own arrays."""
        return type(self), tuple(getattr(self, name) for name in self._numba_type_.fields)


class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        return struct.fields[name][1] if name in struct.fields else None


def _unbox(kind: StructType, struct: Any, unboxer: Any) -> Any:
    api = unboxer.pyapi
    address = api.object_getattr_string(struct, "_address")
    pointer = api.long_as_voidptr(address)
    api.decref(address)
    return NativeValue(pointer)


def _field(context: Any, builder: Any, struct: StructType, pointer: Any, name: str) -> Any:
    first, kind = struct.fields[name]

    def word(index: int, as_type: Any = _WORD) -> Any:
        place = builder.gep(pointer, [_WORD(8 * (first + index))])
        value = builder.load(builder.bitcast(place, as_type.as_pointer()))
        # A struct never changes, so LLVM may keep its words in registers.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if isinstance(kind, StructType):
        return word(0, pointer.type)
    array, shape = context.make_array(kind)(context, builder), [*map(word, range(1, 1 + kind.ndim))]
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for size in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], size))
    data = word(0, array.data.type)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return array._getvalue()


register_model(StructType)(models.OpaqueModel)
infer_getattr(_Fields)
unbox(StructType)(_unbox)
lower_getattr_generic(StructType)(_field)
