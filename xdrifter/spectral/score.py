"""Score a labelling, and place new rows in its clusters."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import FloatArray, IntArray
from xdrifter.spectral.factored import as_graph


def ncut(graph: Any, labels: IntArray) -> float:
    """Return the normalized cut of a labelling (Wichmann et al. 2020, Eq. 6).

    Parameters
    ----------
    graph : sparse array or Graph
        The counts G, or a graph.
    labels : array of int
        A cluster for each node. Nodes labelled -1 add no term, but links to them count as cut.
    """
    return float(np.nansum(1 - coherence(graph, labels)))


def coherence(graph: Any, labels: IntArray) -> FloatArray:
    """Return the share of each cluster's links that stay within it: assoc(S) / vol(S)."""
    graph, labels = as_graph(graph), np.asarray(labels)
    if labels.shape != (len(graph),) or labels.dtype.kind not in "iu":
        raise ValueError(f"labels must hold one integer for each of the {len(graph)} nodes.")
    volumes = np.bincount(labels[labels >= 0], graph.degrees[labels >= 0])
    return graph.associations(labels) / np.where(volumes > 0, volumes, np.nan)


def assign(counts: csr_array, sums: csr_array) -> tuple[IntArray, FloatArray]:
    """Return each row's cluster, and each cluster's share of the row's summed affinity.

    `sums` holds the `cluster_sums` of G, on the columns of `counts`, so an affinity is the sum of
    a row's entries of Q = GGᵀ over a cluster. A row with no affinity gets -1 and NaN shares.
    """
    affinity = counts @ sums.T.astype(np.float64).toarray(order="C")
    total = affinity.sum(axis=1)
    labels = np.where(total > 0, affinity.argmax(axis=1), -1).astype(np.int32)
    return labels, affinity / np.where(total > 0, total, np.nan)[:, None]
