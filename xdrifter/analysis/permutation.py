"""Test whether two results differ by more than the luck of which drifters each one got."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack
from scipy.spatial import cKDTree

from xdrifter.analysis.matching import partners
from xdrifter.analysis.resampling import cluster_again, cut_to_repeat, run_each
from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.counts.variables import Variables, described
from xdrifter.options import Cut
from xdrifter.result import Result
from xdrifter.spectral.graph import cluster_sums
from xdrifter.spectral.weights import vote, voters

_ROUNDING = 1e-12
_NEIGHBOURS = 16  # The most drifters that are dealt out among each other.
_LEVEL = 0.05


def permutation_test(
    results: tuple[Result, Result],
    columns: list[IntArray],
    changed: BoolArray,
    permutations: int,
    seed: int,
) -> Variables:
    """Return the p-values and their evidence. `columns` places each result's bins in one list."""
    pool = _Pool.of(results, columns, seed)
    observed = pool.difference(0)
    dealt = run_each("Permuting", _Pool.figures, pool, range(1, permutations + 1))
    mismatches, misfits, peaks = np.transpose(dealt)
    # Each bin is held against the highest of a whole map, which allows for their number.
    by_bin = np.where(changed, _p_value(observed.by_bin, peaks), 1.0)
    return {
        "mismatch": described(
            (), observed.mismatch, "share of the samples in another cluster", units="1"
        ),
        "permuted_mismatch": described("permutation", mismatches, "mismatch by chance", units="1"),
        "misfit": described(
            (), observed.misfit, "share of the samples that only their own map holds", units="1"
        ),
        "permuted_misfit": described("permutation", misfits, "misfit by chance", units="1"),
        "p_value": described(
            (),
            _p_value(observed.misfit, misfits),
            "chance of so large a misfit from sampling alone",
            random_state=seed,
        ),
        "bin_p_value": described(
            "bin", by_bin, "chance of so clear a misfit in any bin from sampling alone"
        ),
        "bin_change_supported": described(
            "bin", by_bin <= _LEVEL, f"whether bin_p_value is at most {_LEVEL}"
        ),
    }


def _p_value(observed: FloatArray | float, dealt: FloatArray) -> FloatArray:
    smaller = np.searchsorted(np.sort(dealt), observed - _ROUNDING)
    return np.asarray(1 + len(dealt) - smaller) / (1 + len(dealt))


class _Difference(NamedTuple):
    """How two sides' maps differ. `by_bin` is the misfit in units of its scatter among drifters."""

    mismatch: float
    misfit: float
    by_bin: FloatArray


@dataclass(frozen=True)
class _Pool:
    """Both results' segments. `neighbourhoods` lists drifters that are on one side only."""

    matrix: csr_array
    drifters: IntArray
    in_second: BoolArray
    neighbourhoods: list[IntArray]
    cuts: list[Cut]
    seed: int

    @classmethod
    def of(cls, results: tuple[Result, Result], columns: list[IntArray], seed: int) -> _Pool:
        call = "compare(permutations=...)"
        cuts = [cut_to_repeat(result, result.method.cut_of_counts(call)) for result in results]
        n_bins = max(own.max() for own in columns) + 1
        parts = [
            csr_array((matrix.data, own[matrix.indices], matrix.indptr), (matrix.shape[0], n_bins))
            for result, own in zip(results, columns, strict=True)
            for matrix in [result.counts.matrix]
        ]
        ids = np.concatenate([result.drifter_ids.astype(str) for result in results])
        in_second = np.arange(len(ids)) >= parts[0].shape[0]
        _, first_rows, drifters = np.unique(ids, return_index=True, return_inverse=True)
        single = np.setxor1d(drifters[~in_second], drifters[in_second])
        starts = np.hstack([result.segments.positions("start") for result in results]).T
        neighbourhoods = [single[each] for each in _neighbourhoods(starts[first_rows[single]])]
        return cls(vstack(parts, "csr"), drifters, in_second, neighbourhoods, cuts, seed)

    def figures(self, number: int) -> tuple[float, float, float]:
        """Return a deal's mismatch, its misfit, and the highest of its bins."""
        found = self.difference(number)
        return found.mismatch, found.misfit, float(found.by_bin.max())

    def difference(self, number: int) -> _Difference:
        """Cluster both sides of one deal. Deal 0 is the real one, so that all are treated alike."""
        in_second = self._deal(number) if number else self.in_second
        sides = ~in_second, in_second
        maps = [_Map.of(self.matrix[rows], cut) for rows, cut in zip(sides, self.cuts, strict=True)]
        both = (maps[0].bins >= 0) & (maps[1].bins >= 0)
        first, second = (_held(self.matrix, np.where(both, each.bins, -1)) for each in maps)
        gains = diags_array(np.where(in_second, -1.0, 1.0)) @ (first - second)
        by_drifter = cluster_sums(csr_array(gains), self.drifters)
        scatter = np.sqrt(by_drifter.power(2).sum(axis=0))
        return _Difference(
            _mismatch(maps[0].shares, maps[1].shares),
            float(gains.sum() / max(self.matrix.sum(axis=0)[both].sum(), 1)),
            by_drifter.sum(axis=0) / scatter.clip(1),
        )

    def _deal(self, number: int) -> BoolArray:
        """Shuffle the drifters of one side only; swap the parts of the others at random.

        A drifter on both sides makes them alike, so it has to stay on both. The others change
        places with those that started nearby, so that each side keeps its release sites.
        """
        rng, n = np.random.default_rng([self.seed, number]), self.drifters.max() + 1
        second = np.bincount(self.drifters[self.in_second], minlength=n) > 0
        crosses = rng.random(n) < 0.5
        for near in self.neighbourhoods:
            crosses[near] = rng.permutation(second[near]) != second[near]
        return self.in_second ^ crosses[self.drifters]


def _neighbourhoods(points: FloatArray) -> list[IntArray]:
    """Halve the points along their longer side, again and again, into small groups."""
    groups, nodes = [], [cKDTree(points, _NEIGHBOURS).tree] if len(points) else []
    while nodes:
        node = nodes.pop()
        if node.lesser is None:
            groups.append(np.sort(node.indices))
        else:
            nodes += [node.lesser, node.greater]
    return groups


class _Map(NamedTuple):
    """Each bin's cluster, and its labelled samples as shared among the clusters by their votes."""

    bins: IntArray
    shares: csr_array

    @classmethod
    def of(cls, matrix: csr_array, cut: Cut) -> _Map:
        labels, voting = cluster_again(matrix, cut), voters(matrix, cut.weights)
        votes = cluster_sums(voting, labels, int(cut.n_clusters))
        samples, totals = matrix.T @ (labels >= 0).astype(float), votes.sum(axis=0)
        shares = votes @ diags_array(samples / np.where(totals > 0, totals, np.inf))
        return cls(vote(voting, labels), shares)


def _held(matrix: csr_array, bin_labels: IntArray) -> csr_array:
    """Keep the samples that lie in their segment's main region."""
    main = vote(matrix.T.tocsr().astype(float), bin_labels.astype(np.int32))
    labels = bin_labels[matrix.indices]
    is_held = (labels >= 0) & (labels == np.repeat(main, np.diff(matrix.indptr)))
    return csr_array((matrix.data * is_held, matrix.indices, matrix.indptr), matrix.shape)


def _mismatch(first: csr_array, second: csr_array) -> float:
    """Return how far the matched clusters' shares of a bin differ, averaged over the samples."""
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
