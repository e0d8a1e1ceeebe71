"""Test whether two results differ by more than the luck of which drifters each one got."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from xdrifter.analysis.matching import partners
from xdrifter.analysis.resampling import cluster_again, cut_to_repeat, run_each
from xdrifter.common import BoolArray, IntArray
from xdrifter.counts.variables import Variables, described
from xdrifter.options import Cut
from xdrifter.result import Result
from xdrifter.spectral.graph import cluster_sums
from xdrifter.spectral.weights import voters

_ROUNDING = 1e-12


def permutation_test(
    results: tuple[Result, Result], columns: list[IntArray], permutations: int, seed: int
) -> Variables:
    """Return the p-value and its evidence. `columns` places each result's bins in one list."""
    cuts = [cut_to_repeat(result, "compare(permutations=...)") for result in results]
    n_bins = max(own.max() for own in columns) + 1
    parts = [
        csr_array((matrix.data, own[matrix.indices], matrix.indptr), (matrix.shape[0], n_bins))
        for result, own in zip(results, columns, strict=True)
        for matrix in [result.counts.matrix]
    ]
    ids = np.concatenate([result.drifter_ids.astype(str) for result in results])
    in_second = np.arange(len(ids)) >= parts[0].shape[0]
    drifters = np.unique(ids, return_inverse=True)[1]
    pool = _Pool(vstack(parts, "csr"), drifters, in_second, cuts, seed)
    observed, *dealt = run_each("Permuting", _Pool.mismatch, pool, range(permutations + 1))
    as_large = np.sum(np.array(dealt) >= observed - _ROUNDING)
    return {
        "mismatch": described((), observed, "share of the samples in another cluster", units="1"),
        "permuted_mismatch": described("permutation", dealt, "mismatch by chance", units="1"),
        "p_value": described(
            (),
            (1 + as_large) / (1 + permutations),
            "chance of so large a mismatch from sampling alone",
            random_state=seed,
        ),
    }


@dataclass(frozen=True)
class _Pool:
    matrix: csr_array
    drifters: IntArray
    in_second: BoolArray
    cuts: list[Cut]
    seed: int

    def mismatch(self, number: int) -> float:
        """Cluster both sides of one deal. Deal 0 is the real one, so that all are treated alike."""
        in_second = self._deal(number) if number else self.in_second
        sides = zip((~in_second, in_second), self.cuts, strict=True)
        return _mismatch(*(_shared_out(self.matrix[rows], cut) for rows, cut in sides))

    def _deal(self, number: int) -> BoolArray:
        """Shuffle the drifters of one side only; swap the parts of the others at random.

        A drifter on both sides makes them alike, so it has to stay on both.
        """
        rng, n = np.random.default_rng([self.seed, number]), self.drifters.max() + 1
        first, second = (
            np.bincount(self.drifters[rows], minlength=n) > 0
            for rows in (~self.in_second, self.in_second)
        )
        crosses, single = rng.random(n) < 0.5, first != second
        crosses[single] = rng.permutation(second[single]) != second[single]
        return self.in_second ^ crosses[self.drifters]


def _shared_out(matrix: csr_array, cut: Cut) -> csr_array:
    """Cluster the rows, and share each bin's labelled samples among the clusters by their votes."""
    labels, n = cluster_again(matrix, cut), int(cut.n_clusters)
    votes = cluster_sums(voters(matrix, cut.weights), labels, n)
    samples, totals = matrix.T @ (labels >= 0).astype(float), votes.sum(axis=0)
    return votes @ diags_array(samples / np.where(totals > 0, totals, np.inf))


def _mismatch(first: csr_array, second: csr_array) -> float:
    """Return how far the matched clusters' shares of a bin differ, averaged over the samples.

    The bins' labels would not do. Between an old and a new barrier, pooled drifters tie, so labels
    there flip by chance almost as much as they did in truth. The shares stay near a half.
    """
    totals = first.sum(axis=0), second.sum(axis=0)
    weights = np.minimum(*totals)
    if not weights.any():
        return 1.0
    first, second = (
        sums @ diags_array(weights / total.clip(1))
        for sums, total in zip((first, second), totals, strict=True)
    )
    numbers = partners((first @ diags_array(1 / weights.clip(1)) @ second.T).toarray())
    matched = cluster_sums(second, numbers, first.shape[0])
    return max(0.0, float(1 - first.minimum(matched).sum() / weights.sum()))
