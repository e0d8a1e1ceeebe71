"""Find coherent structures, and the background around them (Hadjighasem et al. 2016)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import FloatArray, IntArray
from xdrifter.spectral.eigen import FOR_VALUES, Spectrum, check_size, leading_pairs, spectrum
from xdrifter.spectral.graph import ExplicitGraph, ranked, ranked_components
from xdrifter.spectral.partition import Partition, Status
from xdrifter.spectral.patches import Patches
from xdrifter.spectral.preconditioner import Preconditioner
from xdrifter.spectral.rounding import kmeans
from xdrifter.spectral.score import coherence
from xdrifter.threads import serial_blas

SEARCHED, _MOST = 20, 160
_LEVEL = 0.9
_NEAR_THE_ORIGIN = 0.75  # Of the distance from it to the nearest structure.


class Structures(NamedTuple):
    """A partition, with the evidence for it. `confidence` is its gap over the largest other."""

    partition: Partition
    eigenvalues: FloatArray
    confidence: float
    coherence: FloatArray

    def dissolved(self) -> Structures:
        """Return the same evidence with every node in the background."""
        labels = np.full_like(self.partition.labels, -1)
        status = np.full_like(self.partition.status, Status.BACKGROUND)
        partition = replace(self.partition, labels=labels, status=status, ncut=np.nan)
        return self._replace(partition=partition, coherence=np.empty(0))


def find_structures(
    weights: csr_array, offset: float, n_clusters: int | None, seed: int
) -> Structures:
    """Embed by the largest α of Wv = α(d + offset)v, and run k-means with one cluster to spare.

    The offset pulls loosely linked nodes to the origin, so the cluster there is the background.
    """
    graph = ExplicitGraph(weights, offset)
    count = max(SEARCHED, (n_clusters or 0) + 1)
    check_size(min(count, len(graph)), len(graph))
    with serial_blas():
        inverse = Preconditioner.of(graph, Patches.of(graph)) if offset else None
        values, vectors = _leading(graph, count, seed, inverse)
        # Eigenvalues that have not begun to fall mean more structures than were searched for.
        while not n_clusters and len(values) == count < _MOST and values[-1] > _LEVEL * values[0]:
            count *= 2
            values, vectors = _leading(graph, count, seed, inverse)
        gaps = np.round(values[:-1] - values[1:], 9).clip(0) + 0.0  # The sum turns -0.0 into 0.0.
        k = min(n_clusters or int(np.argmax(gaps)) + 1, len(gaps))
        if offset:
            values[:k], vectors = leading_pairs(graph, k, seed, inverse, guess=vectors)
        groups = _without_background(vectors[:k].T, seed)

    graph = ExplicitGraph(weights)
    background = (graph.degrees == 0) | (groups < 0)
    labels = np.full(len(graph), -1, np.int32)
    labels[~background] = ranked(groups[~background])
    status = np.where(background, Status.BACKGROUND, Status.CLUSTERED).astype(np.int8)
    shares = coherence(graph, labels)
    component = ranked_components(graph)
    embedding = Spectrum(values[:k], vectors[:k], component[np.abs(vectors[:k]).argmax(axis=1)])
    partition = Partition(
        labels, status, component, float(np.sum(1 - shares)), 1, spectrum=embedding
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        confidence = gaps[k - 1] / np.delete(gaps, k - 1).max(initial=0)
    return Structures(partition, values, float(confidence), shares)


def _leading(
    graph: ExplicitGraph, count: int, seed: int, inverse: Preconditioner | None
) -> tuple[FloatArray, FloatArray]:
    if graph.offset:
        return leading_pairs(graph, count, seed, inverse, FOR_VALUES)
    values, vectors, _ = spectrum(graph, count, random_state=seed)
    return np.append(values, 0)[:count], vectors  # The fall after the last positive one is a gap.


def _without_background(points: FloatArray, seed: int) -> IntArray:
    """Group points of k dimensions into k structures, with -1 for the background."""
    k = points.shape[1]
    groups = kmeans(points, k + 1, seed)
    found = np.unique(groups)
    reach = np.array([np.linalg.norm(points[groups == group].mean(axis=0)) for group in found])
    # Where every node is in a structure, the spare cluster is merely half of one.
    if len(found) <= k or reach.min() > _NEAR_THE_ORIGIN * np.sort(reach)[1]:
        return kmeans(points, k, seed)
    return np.where(groups == found[reach.argmin()], -1, groups)
