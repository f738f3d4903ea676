"""Whole-vector arithmetic for kernels. Numba leaves short loops of fixed length scalar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from yukon_env.compiled import Array

_FLOATS = types.Array(types.float32, 1, "C")


def _broadcast(builder: Any, vector: Any, number: Any) -> Any:
    """A vector with `number` in every lane."""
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


def _nonzeros(_: Any, matrix: Any, row: Any, column: Any, count: Any) -> Any:
    if not isinstance(count, types.IntegerLiteral):
        return None
    vector = ir.VectorType(ir.FloatType(), count.literal_value)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array = context.make_array(matrix)(context, builder, arguments[0])
        place = cgutils.get_item_pointer(context, builder, matrix, array, arguments[1:3])
        numbers = builder.load(builder.bitcast(place, vector.as_pointer()), align=4, typ=vector)
        marks = builder.fcmp_unordered("!=", numbers, vector(None))
        return builder.zext(builder.bitcast(marks, ir.IntType(vector.count)), ir.IntType(64))

    return types.int64(matrix, types.intp, types.intp, count), generate


# Bit `n` of the result says whether `matrix[row, column + n]` is not zero, for each `n` below a
# constant count.
nonzeros: Callable[[Array, int, int, int], int] = intrinsic(prefer_literal=True)(_nonzeros)


@contextmanager
def _each_bit(builder: Any, bits: Any) -> Iterator[Any]:
    """A loop over the indexes of the set bits, from the lowest."""
    left = cgutils.alloca_once_value(builder, bits)
    test, body, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    now = builder.load(left)
    builder.cbranch(cgutils.is_not_null(builder, now), body, end)
    builder.position_at_end(body)
    builder.store(builder.and_(now, builder.sub(now, now.type(1))), left)
    yield builder.cttz(now, cgutils.true_bit)
    builder.branch(test)
    builder.position_at_end(end)


def _add_tile(
    _: Any, left: Any, right: Any, total: Any, at: Any, terms: Any, height: Any, lanes: Any
) -> Any:
    if not (isinstance(height, types.IntegerLiteral) and isinstance(lanes, types.IntegerLiteral)):
        return None
    vector = ir.VectorType(ir.FloatType(), lanes.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kinds = signature.args[:3]
        first_row, column, first_term = cgutils.unpack_tuple(builder, arguments[3])
        arrays = [
            context.make_array(kind)(context, builder, raw)
            for kind, raw in zip(kinds, arguments, strict=False)
        ]

        def pointer(which: int, *indexes: Any) -> Any:
            found = cgutils.get_item_pointer(context, builder, kinds[which], arrays[which], indexes)
            return builder.bitcast(found, vector.as_pointer()) if which else found

        length, _ = cgutils.unpack_tuple(builder, arrays[0].shape)
        # A tile that overhangs the matrix repeats its last row, which writes the same result twice.
        rows = [
            builder.add(first_row, first_row.type(offset)) for offset in range(height.literal_value)
        ]
        last = builder.sub(length, length.type(1))
        rows = [builder.select(builder.icmp_signed("<", at, last), at, last) for at in rows]
        targets = [pointer(2, at, column) for at in rows]
        sums = [
            cgutils.alloca_once_value(builder, builder.load(target, align=4, typ=vector))
            for target in targets
        ]
        with _each_bit(builder, arguments[4]) as bit:
            inner = builder.add(first_term, bit)
            factors = builder.load(pointer(1, inner, column), align=4, typ=vector)
            for at, running in zip(rows, sums, strict=True):
                spread = _broadcast(builder, vector, builder.load(pointer(0, at, inner)))
                term = builder.fmul(spread, factors, flags=["contract"])
                builder.store(
                    builder.fadd(builder.load(running), term, flags=["contract"]), running
                )
        for target, running in zip(targets, sums, strict=True):
            builder.store(builder.load(running), target, align=4)
        return context.get_dummy_value()

    place = types.containers.UniTuple(types.intp, 3)
    return types.none(left, right, total, place, types.int64, height, lanes), generate


# Some terms of `total += left @ right`, for one tile of `total`. With `at` as (row, column, first),
# the tile starts at that row and column, and bit `n` of `terms` takes column `first + n` of `left`.
# Its height and its width are constants, so that it can stay in registers.
add_tile: Callable[[Array, Array, Array, tuple[int, int, int], int, int, int], None] = intrinsic(
    prefer_literal=True
)(_add_tile)
