"""Operations for compiled code that Numba lacks: memory on the stack, and counting bits."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

from yukon_env.compiled.signatures import Array

Record = TypeVar("Record")


def _stack_array(_: Any, size: Any, dtype: Any) -> Any:
    if not isinstance(size, types.IntegerLiteral):
        return None
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        element = context.get_data_type(dtype.dtype)
        itemsize = context.get_constant(types.intp, context.get_abi_sizeof(element))
        array = context.make_array(array_type)(context, builder)
        context.populate_array(
            array,
            data=cgutils.alloca_once(builder, element, size=size.literal_value),
            shape=[context.get_constant(types.intp, size.literal_value)],
            strides=[itemsize],
            itemsize=itemsize,
            meminfo=None,
        )
        return array._getvalue()

    return array_type(size, dtype), generate


def _stack_copy(_: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        copy = cgutils.alloca_once(builder, context.get_data_type(record))
        copy.align = 16
        size = context.get_constant(types.intp, record.size)
        cgutils.raw_memcpy(builder, copy, arguments[0], size, 1)
        return copy

    return record(record), generate


def _overwrite(_: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        cgutils.raw_memcpy(builder, *arguments, context.get_constant(types.intp, target.size), 1)
        return context.get_dummy_value()

    return (types.none(target, source), generate) if target == source else None


def _lowest_bit(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate


def _bit_count(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


# Both live until the calling function returns, and a loop reuses the same memory.
stack_array: Callable[[int, type[np.generic]], Array] = intrinsic(prefer_literal=True)(_stack_array)
stack_copy: Callable[[Record], Record] = intrinsic(_stack_copy)
overwrite: Callable[[Record, Record], None] = intrinsic(_overwrite)
lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
bit_count: Callable[[int], int] = intrinsic(_bit_count)
