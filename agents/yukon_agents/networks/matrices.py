"""Float32 matrix arithmetic for kernels, which can call no BLAS.

Unlike with BLAS, a row's result never depends on the other rows, so a game is played alike in any
batch. Widths that are multiples of 32 are the fastest, and from 64 on a product skips the zeros
of its left factor, which after a ReLU are most of it.
"""

import math
from collections.abc import Callable

import numpy as np

from yukon_agents.networks.simd import add_tile, add_vectors, nonzeros
from yukon_env.compiled import HOST, Array, helper, inline, stack_array

_LANES, _WIDE = 32, 64
_BLOCK = 64  # terms of a product that one word has bits for
_NARROW_ROWS = 8  # in a tile of one or two columns, or each sum would wait for its last term
_CACHE_LINE = 64


def aligned_zeros(*shape: int) -> Array:
    """A vector that straddles two cache lines takes twice as long to load."""
    spare = np.zeros(math.prod(shape) + _CACHE_LINE // 4, np.float32)
    start = -spare.ctypes.data % _CACHE_LINE // 4
    return spare[start : start + math.prod(shape)].reshape(shape)


def tiled_product(rows: int) -> Callable[[Array, Array, Array], None]:
    """`total += left @ right` with every term, in tiles of this many rows."""

    @helper
    def add_dense_product(left: Array, right: Array, total: Array) -> None:
        depth, width = left.shape[1], total.shape[1]
        for first in range(0, depth, _BLOCK):
            terms = -1 if first + _BLOCK <= depth else (1 << (depth - first)) - 1
            for row in range(0, len(total), rows):
                column = 0
                while column + _LANES <= width:
                    add_tile(left, right, total, (row, column, first), terms, rows, _LANES)
                    column += _LANES
                while column + 8 <= width:
                    add_tile(left, right, total, (row, column, first), terms, rows, 8)
                    column += 8
            for row in range(0, len(total) if width % 8 else 0, _NARROW_ROWS):
                column = width - width % 8
                while column + 2 <= width:
                    add_tile(left, right, total, (row, column, first), terms, _NARROW_ROWS, 2)
                    column += 2
                if column < width:
                    add_tile(left, right, total, (row, column, first), terms, _NARROW_ROWS, 1)

    return add_dense_product


# A tile that overflows the vector registers takes twice as long.
_add_dense_product = tiled_product(4 if HOST.has_avx512 else 2)


@inline
def _is_wide(total: Array) -> bool:
    """Whether one row keeps the processor busy, so that it pays to skip that row's zero terms."""
    width: int = total.shape[1]
    return width >= _WIDE and width % _LANES == 0


@inline
def _add_to_row(left: Array, right: Array, total: Array, row: int, first: int, terms: int) -> None:
    width = total.shape[1]
    column = 0 if terms else width
    while column + _WIDE <= width:
        add_tile(left, right, total, (row, column, first), terms, 1, _WIDE)
        column += _WIDE
    if column < width:
        add_tile(left, right, total, (row, column, first), terms, 1, _LANES)


@inline
def _mark_row(matrix: Array, row: int, first: int) -> int:
    """A bit for each number that is not zero, among up to `_BLOCK` from column `first` on."""
    count, bits, done = min(matrix.shape[1] - first, _BLOCK), 0, 0
    while done + 16 <= count:
        bits |= nonzeros(matrix, row, first + done, 16) << done
        done += 16
    while done < count:
        bits |= (matrix[row, first + done] != 0) << done
        done += 1
    return bits


@inline
def _mark_columns(rows: Array, start: int, marks: Array) -> None:
    """For up to `_BLOCK` columns from `start` on, a bit for each row that has no zero there."""
    for column in range(_BLOCK):
        marks[column] = 0
    for row in range(len(rows)):
        numbers = rows[row, start : start + _BLOCK]
        for column in range(len(numbers)):
            marks[column] |= np.int64(numbers[column] != 0) << row


@helper
def add_product(left: Array, right: Array, total: Array) -> None:
    """`total += left @ right`, for matrices with contiguous rows."""
    if not _is_wide(total):
        _add_dense_product(left, right, total)
        return
    for first in range(0, left.shape[1], _BLOCK):
        for row in range(len(total)):
            _add_to_row(left, right, total, row, first, _mark_row(left, row, first))


@helper
def add_transposed_product(left: Array, right: Array, total: Array) -> None:
    """`total += left.T @ right`, for matrices with contiguous rows."""
    if not _is_wide(total):
        _add_dense_product(left.T, right, total)
        return
    marks = stack_array(_BLOCK, np.int64)
    for first in range(0, len(left), _BLOCK):
        for start in range(0, len(total), _BLOCK):
            _mark_columns(left[first : first + _BLOCK], start, marks)
            for row in range(start, min(len(total), start + _BLOCK)):
                _add_to_row(left.T, right, total, row, first, marks[row - start])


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


@inline
def _if_positive(number: float, test: float) -> float:
    """Or else zero. A choice would compile to masked stores, which are slow on AMD's processors."""
    return number * np.float32(test > 0)  # type: ignore[return-value]


@helper
def relu(matrix: Array) -> None:
    numbers = matrix.flat
    for index in range(matrix.size):
        numbers[index] = _if_positive(numbers[index], numbers[index])


@helper
def relu_backward(grad_outputs: Array, outputs: Array, grad_inputs: Array) -> None:
    """Carry a gradient back through `relu`, which gave `outputs`."""
    given, active, passed = grad_outputs.flat, outputs.flat, grad_inputs.flat
    for index in range(outputs.size):
        passed[index] = _if_positive(given[index], active[index])
