"""Weigh G, so that cuts follow the flow and not the places where drifters were released.

In Q = GGᵀ a bin weighs as the square of its samples. Balancing first weighs each row down by how
crowded its bins are, and then evens out the columns.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import FloatArray, IntArray
from xdrifter.options import Cut
from xdrifter.spectral.graph import checked_weights, cluster_sums
from xdrifter.spectral.kernels import Rows, arrays, heaviest, scale


def weighted(counts: Any, weights: str = Cut.weights) -> csr_array:
    """Return the matrix H whose graph HHᵀ is cut.

    Parameters
    ----------
    counts : array or sparse array
        The matrix G.
    weights : {"balanced", "counts"}
        ``"counts"`` gives G itself. ``"balanced"`` multiplies each row by the mean, over its
        samples, of one over the column's sum, and divides each new column by the root of
        its sum.
    """
    votes = voters(counts, weights)
    if weights == "balanced":
        by_column = np.sqrt(_inverse(Rows(votes).spread(np.ones((1, votes.shape[0])))[0]))
        scale(*arrays(votes), np.ones(votes.shape[0]), by_column)
    return votes


def voters(counts: Any, weights: str) -> csr_array:
    """Return the vote that each row has in each column."""
    matrix = checked_weights(counts, "counts")
    if Cut(weights=weights).weights == "counts":
        return matrix
    rows = Rows(matrix)
    by_column = _inverse(rows.spread(np.ones((1, matrix.shape[0]))))
    by_row = rows.collect(by_column)[0] * _inverse(rows.collect(np.ones_like(by_column))[0])
    data = np.repeat(by_row, np.diff(matrix.indptr))
    data *= matrix.data
    return csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def vote(votes: csr_array, labels: IntArray) -> IntArray:
    """Return the cluster of rows that has most `votes` in each column, or -1."""
    return heaviest(*arrays(cluster_sums(votes, labels, max(labels.max() + 1, 1)).T.tocsr()))


def affinities(counts: Any, labels: IntArray, n_clusters: int, weights: str) -> csr_array:
    """Return what one sample in each column adds to a new row's links with each cluster."""
    votes = voters(counts, weights)
    sums = cluster_sums(votes, labels, n_clusters)
    return sums if weights == "counts" else csr_array(sums * _inverse(votes.sum(axis=0)))


def _inverse(sums: FloatArray) -> FloatArray:
    return 1 / np.where(sums > 0, sums, np.inf)
