"""Float32 matrix arithmetic for kernels, which can call no BLAS.

Unlike with BLAS, a row's result never depends on the other rows, so a game is played alike in any
batch. Widths that are multiples of 32 are the fastest.
"""

import math
from collections.abc import Callable

import numpy as np

from yukon_env.compiled import HOST, Array, add_tile, add_vectors, helper, inline

_LANES = 32
_CACHE_LINE = 64


def aligned_zeros(*shape: int) -> Array:
    """A vector that straddles two cache lines takes twice as long to load."""
    spare = np.zeros(math.prod(shape) + _CACHE_LINE // 4, np.float32)
    start = -spare.ctypes.data % _CACHE_LINE // 4
    return spare[start : start + math.prod(shape)].reshape(shape)


def tiled_product(rows: int) -> Callable[[Array, Array, Array], None]:
    """`total += left @ right`, in tiles of this many rows, which changes no result.

    The rows of `right` and `total` must be contiguous.
    """

    @helper
    def add_product(left: Array, right: Array, total: Array) -> None:
        for row in range(0, len(total), rows):
            column, width = 0, total.shape[1]
            while column + _LANES <= width:
                add_tile(left, right, total, row, column, rows, _LANES)
                column += _LANES
            while column + 8 <= width:
                add_tile(left, right, total, row, column, rows, 8)
                column += 8
            while column + 2 <= width:
                add_tile(left, right, total, row, column, rows, 2)
                column += 2
            if column < width:
                add_tile(left, right, total, row, column, rows, 1)

    return add_product


# A tile that overflows the vector registers takes twice as long.
add_product = tiled_product(4 if HOST.has_avx512 else 2)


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
