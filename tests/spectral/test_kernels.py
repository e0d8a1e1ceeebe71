import numpy as np
import pytest
from scipy.sparse import csr_array

from xdrifter.spectral.kernels import Rows


@pytest.mark.parametrize("density", [0.002, 0.6], ids=["one strip", "two strips"])
@pytest.mark.parametrize("n_vectors", [0, 1, 2, 4, 5])
def test_products_equal_scipys_for_any_number_of_vectors(n_vectors, density):
    rng = np.random.default_rng(0)
    mask = rng.random((900, 800)) < density
    matrix = csr_array(np.where(mask, rng.random(mask.shape), 0))
    on_rows, on_columns = rng.random((n_vectors, 900)), rng.random((n_vectors, 800))
    rows = Rows(matrix)
    np.testing.assert_allclose(rows.collect(on_columns), on_columns @ matrix.T, rtol=1e-12)
    np.testing.assert_allclose(rows.spread(on_rows), on_rows @ matrix, rtol=1e-12)
    np.testing.assert_allclose(rows.gram(on_rows), on_rows @ matrix @ matrix.T, rtol=1e-12)
