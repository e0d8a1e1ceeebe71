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


def label_columns(matrix: csr_array, labels: IntArray) -> IntArray:
    """Return the label, other than -1, whose rows hold most of each column."""
    return heaviest(*arrays(cluster_sums(matrix, labels).T.tocsr()))


def purity(matrix: csr_array, labels: IntArray, column_labels: IntArray) -> FloatArray:
    """Return the share of each column that lies in rows with the column's own label."""
    own = np.repeat(labels, np.diff(matrix.indptr)) == column_labels[matrix.indices]
    held = np.bincount(matrix.indices, matrix.data * own, matrix.shape[1])
    return np.divide(
        held, matrix.sum(axis=0), out=np.zeros(len(held)), where=(column_labels >= 0) & (held > 0)
    )


def segments_from_bins(matrix: csr_array, bins: Partition) -> Partition:
    """Give each segment the cluster of most of its samples."""
    transposed = matrix.T.tocsr()
    labels, status, component = (
        label_columns(transposed, values.astype(np.int32))
        for values in (bins.labels, bins.status, bins.component)
    )
    status = np.where(labels >= 0, Status.CLUSTERED, status).astype(np.int8)
    return replace(bins, labels=labels, status=status, component=component)
