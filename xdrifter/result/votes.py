"""Carry labels between segments, bins and trajectories, by majority of the samples."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array, csr_array

from xdrifter.common import Array, FloatArray, IntArray
from xdrifter.spectral import Partition, Status
from xdrifter.spectral.factored import cluster_sums
from xdrifter.spectral.kernels import arrays, heaviest


def majority(groups: IntArray, labels: IntArray, weights: Array, n_groups: int) -> IntArray:
    """Return each group's heaviest label other than -1. Ties go to the lowest."""
    voting = labels >= 0
    shape = n_groups, int(labels.max(initial=0)) + 1
    votes = coo_array((weights[voting].astype(float), (groups[voting], labels[voting])), shape)
    return heaviest(*arrays(votes.tocsr()))


def winners(sums: csr_array) -> IntArray:
    """Return the cluster with most samples in each column of its `cluster_sums`, or -1."""
    return heaviest(*arrays(sums.T.tocsr()))


def purity(matrix: csr_array, sums: csr_array, column_labels: IntArray) -> FloatArray:
    """Return the share of each column that the column's own cluster holds."""
    own = np.repeat(np.arange(sums.shape[0]), np.diff(sums.indptr)) == column_labels[sums.indices]
    held = np.bincount(sums.indices, sums.data * own, matrix.shape[1]).astype(float)
    return np.divide(held, matrix.sum(axis=0), out=held, where=held > 0)


def segments_from_bins(matrix: csr_array, bins: Partition) -> Partition:
    """Give each segment the cluster of most of its samples."""
    transposed = matrix.T.tocsr()
    labels, status, component = (
        winners(cluster_sums(transposed, values.astype(np.int32)))
        for values in (bins.labels, bins.status, bins.component)
    )
    status = np.where(labels >= 0, Status.CLUSTERED, status).astype(np.int8)
    return replace(bins, labels=labels, status=status, component=component)
