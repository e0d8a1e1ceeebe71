"""Score a labelling, lower its normalized cut by moving single nodes, and place new rows in it."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import FloatArray, IntArray
from xdrifter.jit import kernel
from xdrifter.spectral.factored import FactoredGraph, as_graph
from xdrifter.spectral.graph import cluster_sums
from xdrifter.spectral.kernels import arrays
from xdrifter.spectral.partition import Partition

MAX_SUMS = 500_000_000
_WORTHWHILE = 1e-13
_BORDER_SHARE = 0.1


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


def refine(counts: Any, partition: Partition) -> Partition:
    """Move one node at a time to the cluster where NCut falls most, until no move lowers it.

    No cluster shrinks below the partition's `min_cluster_size`, and unlabelled nodes stay so.
    A move costs the non-zeros of its row times the number of clusters.

    Parameters
    ----------
    counts : sparse array
        The matrix G.
    partition : Partition
        Where to start.

    Returns
    -------
    Partition
        Without a tree, which the moves no longer follow.
    """
    graph = as_graph(counts)
    labels = partition.labels.astype(np.int32)
    if not isinstance(graph, FactoredGraph):
        raise TypeError("refine needs a matrix of counts, not a graph.")
    if partition.n_clusters * graph.counts.shape[1] > MAX_SUMS:
        raise ValueError(
            f"refine holds one sum for each cluster and bin, at most {MAX_SUMS:,}. "
            "Use fewer clusters or larger bins."
        )
    sums = np.ascontiguousarray(cluster_sums(graph.counts, labels).T.toarray())
    labelled = np.flatnonzero(labels >= 0)
    association = np.einsum("ij,ij->j", sums, sums)
    volume = np.bincount(labels[labelled], graph.degrees[labelled])
    size = np.bincount(labels[labelled])
    clusters = sums, association, volume, size, labels  # Each move updates these.
    state = *arrays(graph.counts), graph.degrees, *clusters, partition.min_cluster_size

    def settle(nodes: IntArray) -> FloatArray:
        """Make the moves on offer, best first so that row order cannot matter. Return the gains."""
        gains = _moves(*state, nodes, False)
        gaining = np.flatnonzero(gains > _WORTHWHILE)
        _moves(*state, nodes[gaining[np.argsort(-gains[gaining], kind="stable")]], True)
        return gains

    while (gains := settle(labelled)).max() > _WORTHWHILE:
        # Borders creep a few nodes at a time, so the nodes nearest to moving get many turns.
        relative = gains / graph.degrees[labelled] * volume[labels[labelled]]
        border = labelled[relative >= np.quantile(relative, 1 - _BORDER_SHARE, method="lower")]
        while settle(border).max() > _WORTHWHILE:
            pass
    return replace(partition, labels=labels, ncut=ncut(graph, labels), tree=None)


@kernel
def _moves(
    indptr: IntArray,
    indices: IntArray,
    data: FloatArray,
    degrees: FloatArray,
    sums: FloatArray,
    association: FloatArray,
    volume: FloatArray,
    size: IntArray,
    labels: IntArray,
    minimum: int,
    nodes: IntArray,
    make: bool,
) -> FloatArray:
    """Return how far each node's best move lowers NCut, and `make` the worthwhile ones in turn."""
    gains = np.empty(len(nodes))
    links = np.empty(len(size))
    for place in range(len(nodes)):
        gains[place] = -np.inf
        node = nodes[place]
        home, degree = labels[node], degrees[node]
        if size[home] <= minimum:
            continue
        links[:] = 0.0
        own = 0.0
        target = home
        for k in range(indptr[node], indptr[node + 1]):
            own += data[k] * data[k]
            for cluster in range(len(links)):
                links[cluster] += data[k] * sums[indices[k], cluster]
        left = association[home] - 2 * links[home] + own
        leaving = left / (volume[home] - degree) - association[home] / volume[home]
        for cluster in range(len(links)):
            # Without a link, a move would join seas that no drifter connects.
            if cluster != home and links[cluster] > 1e-12 * degree:
                joined = association[cluster] + 2 * links[cluster] + own
                gain = joined / (volume[cluster] + degree) - association[cluster] / volume[cluster]
                if leaving + gain > gains[place]:
                    gains[place] = leaving + gain
                    target = cluster
        if make and gains[place] > _WORTHWHILE:
            for k in range(indptr[node], indptr[node + 1]):
                sums[indices[k], home] -= data[k]
                sums[indices[k], target] += data[k]
            association[home] = left
            association[target] += 2 * links[target] + own
            volume[home] -= degree
            volume[target] += degree
            size[home] -= 1
            size[target] += 1
            labels[node] = target
    return gains
