"""Place new rows of counts in existing clusters."""

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import FloatArray, IntArray


def assign(counts: csr_array, sums: csr_array) -> tuple[IntArray, FloatArray]:
    """Return each row's cluster, and each cluster's share of the row's summed affinity.

    `sums` holds the `cluster_sums` of G, on the columns of `counts`, so an affinity is the sum of
    a row's entries of Q = GGᵀ over a cluster. A row with no affinity gets -1 and NaN shares.
    """
    affinity = counts @ sums.T.astype(np.float64).toarray(order="C")
    total = affinity.sum(axis=1)
    labels = np.where(total > 0, affinity.argmax(axis=1), -1).astype(np.int32)
    return labels, affinity / np.where(total > 0, total, np.nan)[:, None]
