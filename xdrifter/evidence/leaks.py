"""How much water crosses a boundary, as a share of what the motion around it would carry."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import Array, BoolArray, FloatArray, IntArray
from xdrifter.counts import Counts
from xdrifter.counts.variables import Variables, described
from xdrifter.evidence.contacts import Contacts
from xdrifter.evidence.journeys import Journeys
from xdrifter.spectral.graph import cluster_sums
from xdrifter.spectral.kernels import arrays, heaviest

FEWEST_DRIFTERS = 30
BARRIER = 0.8  # "Under 1" would flag a third of arbitrary lines in the real ocean.

FOLDS = 10
_Z_95 = 1.96


class Leaks(NamedTuple):
    """Observed over expected crossings, with the standard error by drifter."""

    leak: FloatArray
    error: FloatArray
    drifters: IntArray

    def lie_under(self, limit: float, standard_errors: float) -> BoolArray:
        enough = self.drifters >= FEWEST_DRIFTERS
        return enough & (self.leak + standard_errors * self.error < limit)


@dataclass(frozen=True)
class Crossings:
    """How often `drifter[i]` went, and was expected to go, from `origin[i]` to `destination[i]`.

    One drifter that crosses once is seen in about `passage` journeys.
    """

    drifter: IntArray
    origin: IntArray
    destination: IntArray
    observed: FloatArray
    expected: FloatArray
    passage: float

    @classmethod
    def of(
        cls, journeys: Journeys, counts: Counts, voters: csr_array, labels: IntArray
    ) -> Crossings:
        """Follow each drifter on a map that the others voted for, with their segments' `labels`."""
        drifter_of_row = drifters_of_rows(counts)
        maps = held_out_maps(voters, labels, drifter_of_row[counts.segments.rows])
        drifter = drifter_of_row[journeys.row]
        fold = drifter % FOLDS
        origin, end, borrowed = (
            maps[fold, bins] for bins in (journeys.start, journeys.end, journeys.borrowed)
        )
        # Real journeys neither end on land nor leap over it, so borrowed ones that do are void.
        draw, journey = np.nonzero((origin >= 0) & (borrowed >= 0) & (borrowed != origin))
        leaping = journeys.cross_land(draw, journey, counts)
        borrowed[draw[leaping], journey[leaping]] = -1
        n_afloat = np.sum(borrowed >= 0, axis=0)
        counted = (origin >= 0) & (end >= 0) & (n_afloat > 0)
        ends = np.vstack([end, borrowed])
        draw, journey = np.nonzero(counted & (ends >= 0) & (ends != origin))
        is_real = draw == 0
        return cls(
            drifter[journey],
            origin[journey],
            ends[draw, journey],
            observed=is_real.astype(float),
            expected=~is_real / n_afloat[journey],
            passage=max(1.0, journeys.lag / journeys.stride / 2),
        )

    def leaks(self, boundary: IntArray, n_boundaries: int) -> Leaks:
        """Sum the crossings by `boundary`, which numbers each of them, or is -1."""
        kept = boundary >= 0
        n_drifters = self.drifter.max(initial=0) + 1
        codes = boundary[kept].astype(np.int64) * n_drifters + self.drifter[kept]
        codes, group = np.unique(codes, return_inverse=True)
        owner = codes // n_drifters
        observed, expected = (np.bincount(group, v[kept]) for v in (self.observed, self.expected))

        def total(values: FloatArray) -> FloatArray:
            return np.bincount(owner, values, n_boundaries)

        scale = np.where(total(expected) > 0, total(expected), np.nan)
        leak = total(observed) / scale
        squares = total((observed - leak[owner] * expected) ** 2)
        # One more drifter might have crossed, which keeps a leak of 0 from looking exact.
        error = np.sqrt(squares + self.passage**2) / scale
        return Leaks(leak, error, np.bincount(owner, minlength=n_boundaries))


def drifter_numbers(ids: Array, rows: IntArray) -> IntArray:
    """Number the drifters that have these ids, and lie in these rows of the archive."""
    # Tracks without an id are not thereby the same drifter.
    missing = ids == (-1 if ids.dtype.kind == "i" else "")
    numbers = np.unique(ids, return_inverse=True)[1]
    return np.where(missing, numbers.max() + 1 + rows, numbers)


def drifters_of_rows(counts: Counts) -> IntArray:
    """Number the drifter of each trajectory that has a segment."""
    rows, ids = counts.segments.rows, counts.segments.variables["segment_id"].values
    drifters = np.zeros(counts.source.n_trajectories, np.int64)
    drifters[rows] = drifter_numbers(ids, rows)
    return drifters


def held_out_maps(voters: csr_array, labels: IntArray, drifter: IntArray) -> IntArray:
    """Return, for each fold, the bins' vote without it. A last column of -1 is off the map.

    Each row of `voters` has a label and a drifter, whose fold is ``drifter % FOLDS``.
    """
    n_labels, fold = int(labels.max()) + 1, drifter % FOLDS
    groups = np.where(labels < 0, -1, labels * FOLDS + fold)
    by_bin = cluster_sums(voters, groups, FOLDS * n_labels).T.tocsr()
    maps = np.full((FOLDS, voters.shape[1] + 1), -1, np.int32)
    # One entry for each label that a bin has votes for, and a row of them for each fold.
    label, voted_in = np.divmod(by_bin.indices, FOLDS)
    is_new = np.append(np.diff(label, prepend=-1) != 0, True)
    is_new[by_bin.indptr] = True
    entry = np.cumsum(is_new) - 1
    by_fold = np.zeros((FOLDS, entry[-1]))
    by_fold[voted_in, entry[:-1]] = by_bin.data
    places = label[is_new[:-1]], entry[by_bin.indptr].astype(by_bin.indptr.dtype)
    indptr, indices, _ = arrays(csr_array((by_fold[0], *places), (voters.shape[1], n_labels)))
    for own in range(FOLDS):
        maps[own, :-1] = heaviest(indptr, indices, np.delete(by_fold, own, axis=0).sum(axis=0))
    return maps


def boundary_variables(contacts: Contacts, crossings: Crossings, lag: int) -> Variables:
    """Judge each pair of regions that touch."""
    low, high = np.sort([crossings.origin, crossings.destination], axis=0).astype(np.int64)
    pairs, wanted = (contacts.first << 32) + contacts.second, (low << 32) + high
    boundary = np.where(np.isin(wanted, pairs), np.searchsorted(pairs, wanted), -1)
    leaks = crossings.leaks(boundary, len(pairs))
    margin, dim = _Z_95 * leaks.error, "boundary"
    # Where the interval holds both a wall and open water, "open" would claim too much.
    is_sharp = (margin < BARRIER / 2) | (leaks.leak - margin > BARRIER)
    telling = (leaks.drifters >= FEWEST_DRIFTERS) & is_sharp
    verdict = np.select(
        [contacts.tracks_end, leaks.lie_under(BARRIER, _Z_95), telling],
        ["tracks_end", "barrier", "open"],
        "too_few",
    )
    meaning = "crossings observed, over those that the motion nearby would give"
    return {
        "boundary_first": described(dim, contacts.first.astype(np.int32), "region on one side"),
        "boundary_second": described(dim, contacts.second.astype(np.int32), "region on the other"),
        "boundary_leak": described(dim, leaks.leak, meaning, units="1", lag_in_samples=lag),
        "boundary_leak_low": described(
            dim, (leaks.leak - margin).clip(0), "lower end of the leak's 95% interval", units="1"
        ),
        "boundary_leak_high": described(
            dim, leaks.leak + margin, "upper end of the leak's 95% interval", units="1"
        ),
        "boundary_drifters": described(dim, leaks.drifters, "drifters that crossed, or might have"),
        "boundary_verdict": described(dim, verdict, "barrier, open, tracks_end or too_few"),
    }
