import numpy as np
from scipy.sparse import csr_array

from xdrifter.transport.chain import Chain


def test_a_bin_that_loses_water_still_sends_the_first_bin_its_share():
    # The last column is beyond the bins, and the third bin is unknown.
    counts = csr_array([[4, 3, 2, 1], [1, 2, 3, 4], [0, 0, 0, 0]])
    chain = Chain(counts, csr_array(np.diag([1.0, 1, 0])), np.ones((1, 3)))
    np.testing.assert_allclose(chain.forward(np.array([1.0, 0, 0]), 0), [0.4, 0.3, 0])
    np.testing.assert_allclose(chain.forward(np.eye(3), 0)[:2], [[0.4, 0.3, 0], [0.1, 0.2, 0]])
