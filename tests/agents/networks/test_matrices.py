import numpy as np
import pytest

from yukon_agents.networks.matrices import add_product
from yukon_env.compiled import Matrix, kernel


@kernel
def multiply(
    left: Matrix[np.float32], right: Matrix[np.float32], total: Matrix[np.float32]
) -> None:
    add_product(left, right, total)


@pytest.mark.parametrize("rows", [0, 1, 4, 7])
@pytest.mark.parametrize("columns", [1, 32, 43, 75])
def test_the_matrix_product_is_numpys(rows, columns):
    rng = np.random.default_rng(0)
    left, right, total = (
        rng.standard_normal(shape, np.float32)
        for shape in ((rows, 9), (9, columns), (rows + 1, columns))
    )
    expected = total + np.vstack([left @ right, np.zeros(columns)])
    multiply(left, right, total[:rows])
    assert total == pytest.approx(expected, abs=1e-5)
