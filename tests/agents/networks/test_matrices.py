import numpy as np
import pytest

from yukon_agents.networks.matrices import tiled_product
from yukon_env.compiled import Matrix, kernel


@pytest.fixture(scope="module", params=[2, 4], ids="tiles of {} rows".format)
def multiply(request):
    """Processors with and without AVX-512 take different tiles, and both run on either."""
    add_product = tiled_product(request.param)

    @kernel
    def multiply(
        left: Matrix[np.float32], right: Matrix[np.float32], total: Matrix[np.float32]
    ) -> None:
        add_product(left, right, total)

    return multiply


@pytest.mark.parametrize("rows", [0, 1, 4, 7])
@pytest.mark.parametrize("columns", [1, 32, 43, 75])
def test_the_matrix_product_is_numpys(multiply, rows, columns):
    rng = np.random.default_rng(0)
    left, right, total = (
        rng.standard_normal(shape, np.float32)
        for shape in ((rows, 9), (9, columns), (rows + 1, columns))
    )
    expected = total + np.vstack([left @ right, np.zeros(columns)])
    multiply(left, right, total[:rows])
    assert total == pytest.approx(expected, abs=1e-5)
