import itertools

import numpy as np
import pytest

from yukon_agents.networks.matrices import add_product, add_transposed_product, tiled_product
from yukon_env.compiled import Matrix, kernel

PRODUCTS = {
    "plain": add_product,
    "transposed": add_transposed_product,
    # Processors with and without AVX-512 take different tiles, and both run on either.
    "tiles of 2 rows": tiled_product(2),
    "tiles of 4 rows": tiled_product(4),
}


@pytest.fixture(scope="module", params=PRODUCTS)
def multiply(request):
    product = PRODUCTS[request.param]

    @kernel
    def multiply(
        left: Matrix[np.float32], right: Matrix[np.float32], total: Matrix[np.float32]
    ) -> None:
        product(left, right, total)

    if request.param == "transposed":
        return lambda left, right, total: multiply(left.T.copy(), right, total)
    return multiply


@pytest.mark.parametrize("columns", [1, 32, 43, 64, 75, 160])
def test_the_matrix_products_are_numpys(multiply, columns):
    rng = np.random.default_rng(0)
    for rows, depth, density in itertools.product([0, 1, 4, 7, 70], [0, 9, 64, 149], [0, 0.1, 1]):
        left, right, total = (
            rng.standard_normal(shape, np.float32)
            for shape in ((rows, depth), (depth, columns), (rows + 1, columns))
        )
        left *= rng.random(left.shape) < density
        expected = total + np.vstack([left @ right, np.zeros(columns)])
        multiply(left, right, total[:rows])
        # Rounding grows with the number of terms.
        np.testing.assert_allclose(total, expected, rtol=0, atol=1e-5 if depth <= 9 else 1e-4)


@pytest.mark.parametrize("columns", [32, 64])
def test_a_rows_product_is_the_same_beside_any_other_rows(multiply, columns):
    rng = np.random.default_rng(0)
    left = np.maximum(rng.standard_normal((9, 100), np.float32), 0)
    right = rng.standard_normal((100, columns), np.float32)
    together, alone = np.zeros((2, 9, columns), np.float32)
    multiply(left, right, together)
    for row in range(9):
        multiply(left[row : row + 1], right, alone[row : row + 1])
    assert together.any() and np.array_equal(together, alone)
