"""Weigh G, so that cuts follow the flow and not the places where drifters were released.

In Q = GGᵀ a bin weighs as the square of its samples. Balancing first weighs each row down by how
crowded its bins are, and then evens out the columns.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import FloatArray, IntArray
from xdrifter.options import Cut
from xdrifter.spectral.factored import FactoredGraph
from xdrifter.spectral.graph import checked_weights, cluster_sums
from xdrifter.spectral.kernels import arrays, heaviest
from xdrifter.spectral.rows import Rows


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
    return weighted_graph(counts, weights).counts


def weighted_graph(counts: Any, weights: str) -> FactoredGraph:
    """Return the graph of `weighted`, without forming that matrix."""
    rows, by_row = _weighted_rows(counts, weights)
    if weights == "counts":
        return FactoredGraph(rows)
    return FactoredGraph(rows, by_row, _inverse(rows.spread(by_row[None])[0]))


def voters(counts: Any, weights: str) -> csr_array:
    """Return the vote that each row has in each column."""
    rows, by_row = _weighted_rows(counts, weights)
    return rows.scaled(by_row)


def _weighted_rows(counts: Any, weights: str) -> tuple[Rows, FloatArray]:
    rows = Rows.of(checked_weights(counts, "counts"))
    if Cut(weights=weights).weights == "counts":
        return rows, np.ones(rows.n_rows)
    by_column = _inverse(rows.spread(np.ones((1, rows.n_rows))))
    return rows, rows.collect(by_column)[0] * _inverse(rows.collect(np.ones_like(by_column))[0])


def vote(votes: csr_array, labels: IntArray) -> IntArray:
    """Return the cluster of rows that has most `votes` in each column, or -1."""
    return _winners(Rows.of(csr_array(votes)), None, labels)


def weighted_vote(graph: FactoredGraph, labels: IntArray) -> IntArray:
    """Return the `vote` of a weighted graph's `voters`, without forming that matrix."""
    rows, by_row, _ = graph.terms()
    return _winners(rows, by_row, labels)


def _winners(rows: Rows, by_row: FloatArray | None, labels: IntArray) -> IntArray:
    return heaviest(*arrays(rows.sums(labels, max(int(labels.max()) + 1, 1), by_row).T.tocsr()))


def affinities(counts: Any, labels: IntArray, n_clusters: int, weights: str) -> csr_array:
    """Return what one sample in each column adds to a new row's links with each cluster."""
    votes = voters(counts, weights)
    sums = cluster_sums(votes, labels, n_clusters)
    return sums if weights == "counts" else csr_array(sums * _inverse(votes.sum(axis=0)))


def _inverse(sums: FloatArray) -> FloatArray:
    return 1 / np.where(sums > 0, sums, np.inf)
