"""How well the clusters survive the loss of half of the drifters."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xdrifter.analysis.matching import overlap, partners, renumbered
from xdrifter.analysis.resampling import MAX_REPLICATES, cluster_again, cut_to_repeat, run_each
from xdrifter.common import Array, FloatArray, IntArray, whole_number
from xdrifter.counts.variables import described
from xdrifter.options import Cut
from xdrifter.result import Result
from xdrifter.result.assemble import extended
from xdrifter.spectral.weights import vote, voters


def stability(dataset: xr.Dataset, n: int, random_state: int) -> xr.Dataset:
    """Return the result with the confidence of its bins, segments and clusters."""
    n, seed = (
        whole_number("n", n, limit=MAX_REPLICATES),
        whole_number("random_state", random_state, 0),
    )
    result = Result.of(dataset)
    result.refuse_reselection()
    cut = cut_to_repeat(result, "stability")
    ids, drifters = np.unique(result.drifter_ids, return_inverse=True)
    if len(ids) < 2:
        raise ValueError("stability halves the drifters, but this result has one. Use more.")
    halves = _Halves(
        result.counts.matrix, drifters, result.labels, result["bin_cluster"], cut, seed
    )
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
        half, own = self.matrix[drawn], self.labels[drawn]
        found = cluster_again(half, self.cut)

        k = int(self.cut.n_clusters)
        own_sizes, sizes = (np.bincount(each + 1, minlength=k + 1)[1:] for each in (own, found))
        shared = overlap(own, found, (k, k))
        jaccard = shared / (own_sizes[:, None] + sizes - shared).clip(1)
        numbers = partners(jaccard)
        paired = np.flatnonzero(numbers >= 0)
        scores = np.where(own_sizes > 0, 0.0, np.nan)
        scores[numbers[paired]] = jaccard[numbers[paired], paired]

        by_segment = np.full(len(drawn), -1)
        by_segment[drawn] = renumbered(found, numbers)
        by_bin = renumbered(vote(voters(half, self.cut.weights), found), numbers)
        return (
            _verdicts(drawn, by_segment, self.labels),
            _verdicts(half.sum(axis=0) > 0, by_bin, self.bin_labels),
            scores,
        )


def _verdicts(drawn: Array, found: IntArray, own: IntArray) -> Array:
    """Return two rows of bits: what was drawn, and what kept its cluster."""
    return np.packbits([drawn, (found == own) & (own >= 0)], axis=1)


def _share_kept(verdicts: tuple[Array, ...], size: int) -> FloatArray:
    totals = np.zeros((2, size), np.int64)
    for bits in verdicts:
        totals += np.unpackbits(bits, axis=1, count=size)
    drawn, kept = totals
    return kept / drawn.clip(1)
