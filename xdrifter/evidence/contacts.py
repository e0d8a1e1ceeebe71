"""Which regions touch, and whether tracks merely end where they do. This needs G alone."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import BoolArray, IntArray
from xdrifter.counts import Bins, Counts

_ZONE_DEPTHS = (1, 3)  # In bins: one for a cut along a line, and one for a band.
_EXCESS = 3  # How many times faster than elsewhere tracks must end.
_EXCUSED = 2  # How far the rate in the two regions may raise that of "elsewhere".
_STANDARD_ERRORS = 2.5


@dataclass(frozen=True)
class Contacts:
    """The pairs of regions that touch, with ``first < second``.

    `ends` holds, for each pair and bin, the tracks that end there if too many do near that pair.
    """

    first: IntArray
    second: IntArray
    ends: csr_array

    @classmethod
    def of(cls, counts: Counts, labels: IntArray) -> Contacts:
        """Examine the map that gives each bin one of these labels."""
        n_bins, n_labels = len(labels), int(labels.max()) + 1
        pairs = counts.bins.neighbours
        sides = labels.take(pairs).astype(np.int64)
        low, high = np.minimum(*sides), np.maximum(*sides)
        across = (low >= 0) & (low != high)
        codes, boundary = np.unique((low * n_labels + high)[across], return_inverse=True)
        first, second = np.divmod(codes, max(n_labels, 1))

        zone = _ones(np.tile(boundary, 2), pairs[:, across].ravel(), (len(codes), n_bins))
        # Only the bins that a zone can reach need their steps.
        reached = np.zeros(n_bins, bool)
        reached[zone.indices] = True
        for _ in range(_ZONE_DEPTHS[-1] - 1):
            is_step = (low == high) & (reached[pairs[0]] | reached[pairs[1]])
            inside = pairs.compress(is_step, axis=1)
            reached[inside] = True
        own = np.flatnonzero(reached)
        steps = _ones(
            np.concatenate([*inside, own]), np.concatenate([*inside[::-1], own]), (n_bins, n_bins)
        )
        ends, samples = counts.ends_by_bin, counts.samples_by_bin
        totals = [np.bincount(labels + 1, values)[1:] for values in (ends, samples)]
        both_ends, both_samples = (total[first] + total[second] for total in totals)

        overall, excess = ends.sum() / samples.sum(), np.zeros(len(codes), bool)
        for depth in range(1, _ZONE_DEPTHS[-1] + 1):
            zone = zone if depth == 1 else (zone @ steps).sign()
            if depth in _ZONE_DEPTHS:
                near_ends, near_samples = zone @ ends, zone @ samples
                # Drifters in a small sea die young everywhere, which excuses a little.
                around = (both_ends - near_ends) / (both_samples - near_samples).clip(1)
                usual = around.clip(overall, _EXCUSED * overall)
                fewest = (np.sqrt(near_ends) - _STANDARD_ERRORS / 2).clip(0) ** 2
                excess |= fewest > np.maximum(_EXCESS * usual * near_samples, _EXCESS)
        return cls(first, second, csr_array(zone * ends * excess[:, None]))

    @property
    def tracks_end(self) -> BoolArray:
        return self.ends.sum(axis=1) > 0

    def place(self, boundary: int, bins: Bins) -> tuple[float, float]:
        """Return the centre of the bin that lies amid the ends near a boundary."""
        ends = self.ends[[boundary]].tocoo()
        points = bins[ends.col].points
        middle = np.average(points, axis=1, weights=ends.data)
        distances = np.linalg.norm(points.T - middle, axis=1)
        nearest = ends.col[np.where(ends.data > 0, distances, np.inf).argmin()]
        return float(bins.centres[0][nearest]), float(bins.centres[1][nearest])


def _ones(rows: IntArray, columns: IntArray, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows)), (rows, columns)), shape).sign()
