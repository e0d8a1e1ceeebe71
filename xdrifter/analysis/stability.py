"""How well the clusters survive the loss of half of the drifters."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xdrifter.analysis.matching import overlap, partners, renumbered
from xdrifter.analysis.resampling import MAX_REPLICATES, cluster_again, cut_to_repeat, run_each
from xdrifter.common import Array, BoolArray, FloatArray, IntArray, whole_number
from xdrifter.counts import Transitions
from xdrifter.counts.summing import count_routes
from xdrifter.counts.variables import described
from xdrifter.methods import AlmostInvariant
from xdrifter.options import Cut
from xdrifter.result import Result
from xdrifter.result.archive import own_fixes
from xdrifter.result.assemble import extended
from xdrifter.spectral import ExplicitGraph, Graph
from xdrifter.spectral.weights import vote, voters, weighted_graph

_FEWEST = 2  # Nodes that can show a link.
_LEEWAY = 0.75  # A replicate may find this share of a cluster's drawn nodes, and still keep them.


def stability(dataset: xr.Dataset, n: int, random_state: int) -> xr.Dataset:
    """Return the result with the confidence of its bins, segments and clusters."""
    n, seed = (
        whole_number("n", n, limit=MAX_REPLICATES),
        whole_number("random_state", random_state, 0),
    )
    result = Result.of(dataset)
    result.refuse_reselection()
    halves = _halves(result, seed)
    segments, bins, jaccard = zip(
        *run_each("Resampling", _Halves.replicate, halves, range(n)), strict=True
    )
    n_segments, n_bins = halves.matrix.shape
    kept = "share of the replicates with the {} that keep its cluster"
    scores = {
        "segment_confidence": (
            "segment",
            _share_kept(segments, n_segments),
            kept.format("segment"),
        ),
        "bin_confidence": ("bin", _share_kept(bins, n_bins), kept.format("bin")),
        "cluster_stability": (
            "cluster_number",
            np.nansum(jaccard, axis=0) / np.isfinite(jaccard).sum(axis=0).clip(1),
            "mean Jaccard index with the matching cluster of a replicate",
        ),
    }
    variables = {
        name: described(*score, units="1", replicates=n, random_state=seed)
        for name, score in scores.items()
    }
    return extended(result, variables)


@dataclass(frozen=True)
class _Halves:
    """Replicates of a clustering of the segments. `drifters` numbers each segment's drifter."""

    matrix: csr_array
    drifters: IntArray
    labels: IntArray
    bin_labels: IntArray
    cut: Cut
    seed: int

    def replicate(self, number: int) -> tuple[Array, Array, FloatArray]:
        """Return the verdicts on the segments and on the bins, and each cluster's Jaccard index."""
        # Replicates pair up as the two halves of one deal, so all drifters are drawn equally often.
        deal = np.random.default_rng([self.seed, number // 2]).permutation(self.drifters.max() + 1)
        drawn = deal[self.drifters] % 2 == number % 2
        half, by_segment = self.matrix[drawn], np.full(len(drawn), -1)
        by_segment[drawn], by_bin, scores = self.cluster(drawn, half)
        judged = np.append(np.isfinite(scores), True)
        return (
            _verdicts(drawn & judged[self.labels], by_segment, self.labels),
            _verdicts((half.sum(axis=0) > 0) & judged[self.bin_labels], by_bin, self.bin_labels),
            scores,
        )

    def cluster(self, drawn: BoolArray, half: csr_array) -> tuple[IntArray, IntArray, FloatArray]:
        """Label the drawn segments and the bins with the result's numbers, and score those."""
        graph = weighted_graph(half, self.cut.weights)
        found, numbers, scores = _find_again(graph, self.labels[drawn], self.cut)
        by_bin = vote(voters(half, self.cut.weights), found)
        return renumbered(found, numbers), renumbered(by_bin, numbers), scores


@dataclass(frozen=True)
class _HalvesOfRoutes(_Halves):
    """Replicates of a clustering of the bins. The rows of `routes` are segments."""

    routes: Transitions

    def cluster(self, drawn: BoolArray, half: csr_array) -> tuple[IntArray, IntArray, FloatArray]:
        routes = Transitions(*(each[drawn[self.routes.row]] for each in self.routes))
        graph = ExplicitGraph.of(routes.matrix(half.shape[1]))
        own = np.where(graph.degrees > 0, self.bin_labels, -1)
        found, numbers, scores = _find_again(graph, own, self.cut)
        by_segment = vote(half.T.tocsr(), found)
        return renumbered(by_segment, numbers), renumbered(found, numbers), scores


def _find_again(graph: Graph, own: IntArray, cut: Cut) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the nodes' new labels, each one's number among `own`, and the Jaccard indices.

    Clusters that halving took under the minimum are sought in a run of their own. A lower minimum
    for all would let strays take the places of large clusters.
    """
    k, minimum = int(cut.n_clusters), int(cut.min_cluster_size)
    sizes = _sizes(own, k)
    judged, n_large = sizes >= min(_FEWEST, minimum), int(np.sum(sizes >= minimum))
    small = judged & (sizes < minimum)
    finer = np.full(len(own), -1)
    if small.any():
        graph.known_splits = {}  # The two runs make mostly the same splits.
        lower = max(_FEWEST, int(_LEEWAY * sizes[small].min()))
        finer = cluster_again(graph, replace(cut, min_cluster_size=lower))
        finer = renumbered(finer, partners(_jaccard(own, finer, k)))
    found = cluster_again(graph, replace(cut, n_clusters=max(1, n_large)))
    found = np.where(np.append(small, False)[finer], k + finer, found).astype(np.int32)
    jaccard = _jaccard(own, found, k)
    numbers = partners(jaccard)
    paired, scores = np.flatnonzero(numbers >= 0), np.zeros(k)
    scores[numbers[paired]] = jaccard[numbers[paired], paired]
    return found, numbers, np.where(judged, scores, np.nan)


def _jaccard(own: IntArray, found: IntArray, k: int) -> FloatArray:
    n = max(k, int(found.max()) + 1)
    shared = overlap(own, found, (k, n))
    return shared / (_sizes(own, k)[:, None] + _sizes(found, n) - shared).clip(1)


def _sizes(labels: IntArray, n_clusters: int) -> IntArray:
    return np.bincount(labels + 1, minlength=n_clusters + 1)[1:]


def _halves(result: Result, seed: int) -> _Halves:
    method = result.method
    cut = cut_to_repeat(result, method.cut_options("stability"))
    ids, drifters = np.unique(result.drifter_ids, return_inverse=True)
    if len(ids) < 2:
        raise ValueError("stability halves the drifters, but this result has one. Use more.")
    shared = result.counts.matrix, drifters, result.labels, result["bin_cluster"], cut, seed
    if not isinstance(method, AlmostInvariant):
        return _Halves(*shared)
    routes = count_routes(own_fixes(result), result.counts, method.lag)
    return _HalvesOfRoutes(*shared, routes._replace(row=np.searchsorted(result.rows, routes.row)))


def _verdicts(drawn: Array, found: IntArray, own: IntArray) -> Array:
    """Return two rows of bits: what was drawn, and what kept its cluster."""
    return np.packbits([drawn, (found == own) & (own >= 0)], axis=1)


def _share_kept(verdicts: tuple[Array, ...], size: int) -> FloatArray:
    totals = np.zeros((2, size), np.int64)
    for bits in verdicts:
        totals += np.unpackbits(bits, axis=1, count=size)
    drawn, kept = totals
    return kept / drawn.clip(1)
