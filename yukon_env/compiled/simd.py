"""Whole-vector arithmetic for kernels. Numba leaves short loops of fixed length scalar."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from yukon_env.compiled.signatures import Array

_FLOATS = types.Array(types.float32, 1, "C")


def broadcast(builder: Any, vector: Any, number: Any) -> Any:
    """For intrinsics: a vector with `number` in every lane."""
    first = builder.insert_element(vector(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def _add_vectors(_: Any, target: Any, source: Any, width: Any) -> Any:
    if not isinstance(width, types.IntegerLiteral) or not target == source == _FLOATS:
        return None
    vector = ir.VectorType(ir.FloatType(), width.literal_value)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        arrays = [context.make_array(_FLOATS)(context, builder, raw) for raw in arguments[:2]]
        pointers = [builder.bitcast(array.data, vector.as_pointer()) for array in arrays]
        total, values = (builder.load(pointer, align=4, typ=vector) for pointer in pointers)
        builder.store(builder.fadd(total, values), pointers[0], align=4)
        return context.get_dummy_value()

    return types.none(target, source, width), generate


# target[:width] += source[:width], with a constant width
add_vectors: Callable[[Array, Array, int], None] = intrinsic(prefer_literal=True)(_add_vectors)


def _meeting(_: Any, sets: Any, bits: Any, count: Any) -> Any:
    if not isinstance(count, types.IntegerLiteral) or not sets.is_contig:
        return None
    word = ir.IntType(64)
    vector = ir.VectorType(word, 8)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        data = context.make_array(sets)(context, builder, arguments[0]).data
        result, wanted = word(0), broadcast(builder, vector, arguments[1])
        for first in range(0, count.literal_value, vector.count):
            place = builder.bitcast(builder.gep(data, [word(first)]), vector.as_pointer())
            shared = builder.and_(builder.load(place, align=8, typ=vector), wanted)
            marks = builder.icmp_unsigned("!=", shared, vector(None))
            byte = builder.zext(builder.bitcast(marks, ir.IntType(vector.count)), word)
            result = builder.or_(result, builder.shl(byte, word(first)))
        return result

    return types.int64(sets, types.int64, count), generate


# Bit `n` of the result says whether `sets[n] & bits` is not zero, for each `n` below a constant
# multiple of eight.
meeting: Callable[[Array, int, int], int] = intrinsic(prefer_literal=True)(_meeting)
