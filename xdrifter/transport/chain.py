"""The Markov chain: transitions between bins, made safe where few drifters were seen.

The textbook chain makes a trap of each bin in which a lone drifter lingered and died. Here a thin
bin borrows from the neighbours that drifters link it to, and a bin from which no water could reach
a well-observed one is unknown. Water that enters it is lost.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import block_array, coo_array, csr_array, diags_array
lazy from scipy.sparse.csgraph import breadth_first_order

from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.counts import Transitions
from xdrifter.jit import kernel
from xdrifter.spectral.rows import Rows

ENOUGH_DRIFTERS = 5
_STARTS_PER_EXIT = 4  # Those who stay say less about the ways out, but a true sink has no others.


@dataclass(frozen=True)
class Chain:
    """Row ``season * n + i`` of `counts` holds the pairs from bin i. Column n is beyond the bins.

    Row i of `borrowing` mixes the bins whose all-year transitions bin i follows, and is empty if i
    is unknown. `trust` is, on (season, bin), how far a season's own pairs replace that mixture.
    """

    counts: csr_array
    borrowing: csr_array
    trust: FloatArray

    @classmethod
    def of(cls, routes: Transitions, links: csr_array, n_seasons: int) -> Chain:
        """Fit routes that come drifter after drifter. `links` joins the bins that adjoin."""
        n = links.shape[0]
        counts = routes.matrix(n_seasons * n, n + 1)
        trust = observed_share(routes, n, n_seasons).reshape(n_seasons, n)
        all_year = trust[0]
        if n_seasons > 1:
            all_year = observed_share(routes._replace(origin=routes.origin % n), n)
        borrowing = _borrowing(_over_seasons(counts), links, all_year)
        return cls(counts, borrowing, trust * (np.diff(borrowing.indptr) > 0))

    @cached_property
    def known(self) -> BoolArray:
        return np.diff(self.borrowing.indptr) > 0

    def with_counts(self, data: FloatArray) -> Chain:
        """Return the chain with other counts on the same routes."""
        counts = self.counts
        return replace(self, counts=csr_array((data, counts.indices, counts.indptr), counts.shape))

    def forward(self, shares: FloatArray, season: int) -> FloatArray:
        """Move water on the bins, or rows of it, by one lag."""
        (own, mixture), rows = self._seasons[season], np.atleast_2d(shares)
        moved = self._all_year.spread(mixture.spread(rows))
        return (moved if own is None else moved + own.spread(rows)).reshape(shares.shape)

    def backward(self, values: FloatArray, season: int) -> FloatArray:
        """Return the value that the water in each bin expects after one lag. Lost water has 0."""
        own, mixture = self._seasons[season]
        expected = mixture.collect(self._all_year.collect(values[None]))
        return (expected if own is None else expected + own.collect(values[None]))[0]

    def matrix(self, season: int) -> csr_array:
        """Return the probabilities from row to column. What a row lacks of 1 is lost."""
        own, mixture = self._seasons[season]
        matrix = mixture.matrix @ self._all_year.matrix
        return csr_array(matrix if own is None else matrix + own.matrix)

    @cached_property
    def _all_year(self) -> Rows:
        return Rows.of(self._shares(_over_seasons(self.counts)))

    @cached_property
    def _seasons(self) -> list[tuple[Rows | None, Rows]]:
        """Each season's own probabilities, and its weights on the all-year ones."""
        if len(self.trust) == 1:
            return [(None, Rows.of(self.borrowing))]
        n = len(self.known)
        return [
            (
                Rows.of(_scaled(self._shares(self.counts[season * n : (season + 1) * n]), trust)),
                Rows.of(_scaled(self.borrowing, 1 - trust)),
            )
            for season, trust in enumerate(self.trust)
        ]

    def _shares(self, counts: csr_array) -> csr_array:
        """Divide rows by their sums, and only then drop what goes to no known bin."""
        n = len(self.known)
        data, indices = np.empty(counts.nnz), np.empty(counts.nnz, counts.indices.dtype)
        weights, stays = counts.data.astype(float, copy=False), np.append(self.known, False)
        _row_shares(counts.indptr, counts.indices, weights, stays, indices, data)
        return csr_array((data, indices, counts.indptr), (n, n))


def observed_share(routes: Transitions, n_bins: int, n_seasons: int = 1) -> FloatArray:
    """Return, for each origin, how much of `ENOUGH_DRIFTERS` was seen, from 0 to 1."""
    starters, leavers = drifters_by_origin(routes, n_bins, n_seasons)
    return np.minimum(np.maximum(leavers, starters / _STARTS_PER_EXIT) / ENOUGH_DRIFTERS, 1)


def drifters_by_origin(routes: Transitions, n_bins: int, n_seasons: int = 1) -> IntArray:
    """Count the distinct drifters that start in each origin, and those of them that leave."""
    found, latest = (
        np.zeros((2, n_seasons * n_bins), np.int32),
        np.full((2, n_seasons * n_bins), -1),
    )
    _distinct(*routes[:3], np.tile(np.arange(n_bins), n_seasons), latest, found)
    return found


def _borrowing(counts: csr_array, links: csr_array, observed: FloatArray) -> csr_array:
    n, is_solid = len(observed), observed == 1
    if not is_solid.any():
        raise ValueError(
            f"No bin is left by {ENOUGH_DRIFTERS} drifters, so these tracks cannot say where water "
            "goes. Use larger bins, a wider selection or more drifters."
        )
    # Water passes from a thin bin to the rows that it may follow, and on to their ends. All solid
    # bins count as one, so the search is small.
    thin = np.flatnonzero(~is_solid)
    lenders = links[thin] + _picking(thin, n)
    rows = np.unique(lenders.indices)
    ends = counts[rows][:, :n]
    steps = block_array(
        [
            [None, lenders[:, rows], None],
            [ends[:, thin], None, csr_array((ends @ is_solid)[:, None] > 0)],
            [None, None, csr_array((1, 1))],
        ]
    )
    reaches = np.zeros(steps.shape[0], bool)
    reaches[breadth_first_order(csr_array(steps.T), len(reaches) - 1)[0]] = True
    known, lends = is_solid.copy(), np.zeros(n, bool)
    known[thin], lends[rows] = reaches[: len(thin)], reaches[len(thin) : -1]

    offers = _scaled(links, ~is_solid) @ diags_array(observed * lends)
    offered = offers.sum(axis=1)
    own = np.where(offered > 0, observed, 1) * known
    borrowing = csr_array(_scaled(offers, (known - own) / offered.clip(1e-300)) + diags_array(own))
    borrowing.eliminate_zeros()
    borrowing.sort_indices()
    return borrowing


def _picking(columns: IntArray, n_columns: int) -> csr_array:
    rows = np.arange(len(columns))
    return csr_array(coo_array((np.ones(len(rows)), (rows, columns)), (len(rows), n_columns)))


def _over_seasons(counts: csr_array) -> csr_array:
    n = counts.shape[1] - 1
    if counts.shape[0] == n:
        return counts
    return csr_array(_picking(np.arange(counts.shape[0]) % n, n).T @ counts)


def _scaled(matrix: csr_array, by_row: FloatArray) -> csr_array:
    data = matrix.data * np.repeat(by_row, np.diff(matrix.indptr))
    return csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


@kernel
def _row_shares(
    indptr: IntArray,
    indices: IntArray,
    counts: FloatArray,
    stays: BoolArray,
    new_indices: IntArray,
    shares: FloatArray,
) -> None:
    for row in range(len(indptr) - 1):
        total = 0.0
        for k in range(indptr[row], indptr[row + 1]):
            total += counts[k]
        for k in range(indptr[row], indptr[row + 1]):
            is_kept = stays[indices[k]]
            new_indices[k], shares[k] = indices[k] * is_kept, counts[k] * is_kept / total


@kernel
def _distinct(
    drifter: IntArray,
    origin: IntArray,
    destination: IntArray,
    bin_of: IntArray,
    latest: IntArray,
    found: IntArray,
) -> None:
    for k in range(len(origin)):
        i = origin[k]
        found[0, i] += latest[0, i] != drifter[k]
        latest[0, i] = drifter[k]
        if destination[k] != bin_of[i]:
            found[1, i] += latest[1, i] != drifter[k]
            latest[1, i] = drifter[k]
