"""Float32 matrix arithmetic for kernels, which can call no BLAS.

Unlike with BLAS, a row's result never depends on the other rows, so a game is played alike in any
batch. Widths that are multiples of 32 are the fastest.
"""

import math
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from yukon_env.compiled import Array, add_vectors, broadcast, helper, inline

# A tile that overflows the vector registers takes twice as long. Its size changes no result.
_ROWS = 4 if binding.get_host_cpu_features().get("avx512f") else 2
_LANES = 32
_CACHE_LINE = 64


def aligned_zeros(*shape: int) -> Array:
    """A vector that straddles two cache lines takes twice as long to load."""
    spare = np.zeros(math.prod(shape) + _CACHE_LINE // 4, np.float32)
    start = -spare.ctypes.data % _CACHE_LINE // 4
    return spare[start : start + math.prod(shape)].reshape(shape)


def _tile(_: Any, left: Any, right: Any, total: Any, row: Any, column: Any, lanes: Any) -> Any:
    """`add_product` for `_ROWS` rows and `lanes` columns of `total`, which stay in registers."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = ir.VectorType(ir.FloatType(), lanes.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kinds, (first_row, first_column) = signature.args[:3], arguments[3:5]
        arrays = [
            context.make_array(kind)(context, builder, raw)
            for kind, raw in zip(kinds, arguments, strict=False)
        ]

        def pointer(which: int, *indexes: Any) -> Any:
            found = cgutils.get_item_pointer(context, builder, kinds[which], arrays[which], indexes)
            return builder.bitcast(found, vector.as_pointer()) if which else found

        height, depth = cgutils.unpack_tuple(builder, arrays[0].shape)
        # A tile that overhangs the matrix repeats its last row, which writes the same result twice.
        rows = [builder.add(first_row, first_row.type(offset)) for offset in range(_ROWS)]
        last = builder.sub(height, height.type(1))
        rows = [builder.select(builder.icmp_signed("<", at, last), at, last) for at in rows]
        targets = [pointer(2, at, first_column) for at in rows]
        sums = [
            cgutils.alloca_once_value(builder, builder.load(target, align=4, typ=vector))
            for target in targets
        ]
        with cgutils.for_range(builder, depth) as loop:
            factors = builder.load(pointer(1, loop.index, first_column), align=4, typ=vector)
            for at, running in zip(rows, sums, strict=True):
                spread = broadcast(builder, vector, builder.load(pointer(0, at, loop.index)))
                term = builder.fmul(spread, factors, flags=["contract"])
                builder.store(
                    builder.fadd(builder.load(running), term, flags=["contract"]), running
                )
        for target, running in zip(targets, sums, strict=True):
            builder.store(builder.load(running), target, align=4)
        return context.get_dummy_value()

    return types.none(left, right, total, types.intp, types.intp, lanes), generate


_add_tile = intrinsic(prefer_literal=True)(_tile)


@helper
def add_product(left: Array, right: Array, total: Array) -> None:
    """`total += left @ right`. The rows of `right` and `total` must be contiguous."""
    for row in range(0, len(total), _ROWS):
        column, width = 0, total.shape[1]
        while column + _LANES <= width:
            _add_tile(left, right, total, row, column, _LANES)
            column += _LANES
        while column + 8 <= width:
            _add_tile(left, right, total, row, column, 8)
            column += 8
        while column + 2 <= width:
            _add_tile(left, right, total, row, column, 2)
            column += 2
        if column < width:
            _add_tile(left, right, total, row, column, 1)


@inline
def add_vector(total: Array, vector: Array, width: int) -> None:
    """`total[:width] += vector[:width]`"""
    done = 0
    while done + _LANES <= width:
        add_vectors(total[done:], vector[done:], _LANES)
        done += _LANES
    while done < width:
        total[done] += vector[done]
        done += 1


@helper
def fill_with_zeros(matrix: Array) -> None:
    numbers = matrix.flat
    for index in range(matrix.size):
        numbers[index] = 0


@helper
def scale(matrix: Array, factor: float) -> None:
    numbers = matrix.flat
    for index in range(matrix.size):
        numbers[index] *= np.float32(factor)


@helper
def add_matrices(left: Array, right: Array, total: Array) -> None:
    first, second, numbers = left.flat, right.flat, total.flat
    for index in range(total.size):
        numbers[index] = first[index] + second[index]


@helper
def add_to_rows(matrix: Array, vector: Array) -> None:
    for row in range(len(matrix)):
        add_vector(matrix[row], vector, len(vector))


@helper
def add_rows(total: Array, matrix: Array) -> None:
    """`total += matrix.sum(axis=0)`"""
    for row in range(len(matrix)):
        add_vector(total, matrix[row], len(total))


@helper
def relu(matrix: Array) -> None:
    numbers, zero = matrix.flat, np.float32(0)
    for index in range(matrix.size):
        numbers[index] = numbers[index] if numbers[index] > zero else zero


@helper
def relu_backward(grad_outputs: Array, outputs: Array, grad_inputs: Array) -> None:
    """Carry a gradient back through `relu`, which gave `outputs`."""
    given, active, passed, zero = grad_outputs.flat, outputs.flat, grad_inputs.flat, np.float32(0)
    for index in range(outputs.size):
        gradient = given[index]
        passed[index] = gradient if active[index] > zero else zero
