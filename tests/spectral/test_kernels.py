import numpy as np
import pytest
from scipy.sparse import csr_array

from xdrifter.spectral.rows import Rows


@pytest.mark.parametrize("density", [0.002, 0.8], ids=["one strip", "two strips"])
@pytest.mark.parametrize("n_vectors", [0, 1, 2, 4, 5])
def test_products_equal_scipys_for_any_number_of_vectors(n_vectors, density):
    rng = np.random.default_rng(0)
    mask = rng.random((900, 800)) < density
    matrix = csr_array(np.where(mask, rng.random(mask.shape), 0))
    on_rows, on_columns = rng.random((n_vectors, 900)), rng.random((n_vectors, 800))
    rows = Rows.of(matrix)
    np.testing.assert_allclose(rows.collect(on_columns), on_columns @ matrix.T, rtol=1e-12)
    np.testing.assert_allclose(rows.spread(on_rows), on_rows @ matrix, rtol=1e-12)
    weights = rng.random(800)
    expected = on_rows @ matrix * weights @ matrix.T
    np.testing.assert_allclose(rows.gram(on_rows, weights), expected, rtol=1e-12)


@pytest.mark.parametrize("largest", [9, 2**16, 2.5], ids=["short", "long", "fractions"])
@pytest.mark.parametrize("n_columns", [50, 2**16, 2**16 + 1])
def test_every_width_of_counts_and_columns_equals_scipy(largest, n_columns):
    rng = np.random.default_rng(0)
    places = rng.integers(40, size=300), np.append(rng.integers(n_columns, size=299), n_columns - 1)
    matrix = csr_array((np.ones(300, type(largest)), places), (40, n_columns))
    matrix.data[-1] = largest
    rows, labels, factors = Rows.of(matrix), rng.integers(-1, 3, 40), rng.random(40)
    members = (labels == np.arange(4)[:, None]) * factors
    np.testing.assert_allclose(rows.sums(labels, 4, factors).toarray(), members @ matrix)
    chosen = rng.permutation(40)[:35]
    taken, used = rows.take(chosen)
    np.testing.assert_array_equal(used, matrix[chosen].sum(axis=0) > 0)
    np.testing.assert_array_equal(taken.matrix.toarray(), matrix[chosen][:, used].toarray())
