"""Operations for compiled code that Numba lacks: memory on the stack, and counting bits."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite.ir import ArgumentAttributes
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
        data = cgutils.alloca_once(builder, element, size=size.literal_value)
        data.align = 8  # Bytes may be viewed as a record, and a GPU traps on a misaligned access.
        context.populate_array(
            array,
            data=data,
            shape=[context.get_constant(types.intp, size.literal_value)],
            strides=[itemsize],
            itemsize=itemsize,
            meminfo=None,
        )
        return array._getvalue()

    return array_type(size, dtype), generate


def _copy(builder: Any, record: Any, target: Any, source: Any) -> None:
    """Unless it is told the alignment, a GPU copies byte by byte."""
    cgutils.raw_memcpy(builder, target, source, cgutils.intp_t(record.size), 1)
    call = builder.block.instructions[-1]
    for index in range(2):
        call.arg_attributes[index] = ArgumentAttributes()
        call.arg_attributes[index].align = record.dtype.alignment


def _stack_copy(_: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        copy = cgutils.alloca_once(builder, context.get_data_type(record))
        copy.align = 16
        _copy(builder, record, copy, arguments[0])
        return copy

    return record(record), generate


def _overwrite(_: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        _copy(builder, target, *arguments)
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
