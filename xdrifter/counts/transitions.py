"""Pair each sample with the one that follows it after a lag."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from xdrifter.common import FloatArray, IntArray
from xdrifter.counts.sampling import Samples
from xdrifter.jit import kernel

LAG_TOLERANCE = 1e-4  # Of the lag. Model times are sums of rounded steps, often in float32.


class Transitions(NamedTuple):
    """Trajectory ``row[i]`` went ``times[i]`` times from ``origin[i]`` to ``destination[i]``.

    The places are bins or regions. Routes come in order of time, so one may be listed again.
    `start` is when it was first taken, in lags since the trajectory began.
    """

    row: IntArray
    origin: IntArray
    destination: IntArray
    times: IntArray
    start: FloatArray

    @classmethod
    def of(
        cls,
        samples: Samples,
        places: IntArray,
        lag: float,
        origins: IntArray | None = None,
    ) -> Transitions:
        """Count the pairs of samples that lie `lag` apart. A place of -1 means none.

        `origins` numbers the samples as the starts of pairs, if not by their `places`.
        """
        offsets, clock, step = samples.track_offsets, samples.ticks, samples.step
        length = lag / (step or 1)
        later = _partners(offsets, clock, length, LAG_TOLERANCE * lag if step is None else 0.5)
        routes = np.empty((5, len(later)), np.int32)
        ends = (
            each.astype(np.int32, copy=False)
            for each in (places if origins is None else origins, places)
        )
        n_routes = _routes(samples.block.first_row, offsets, later, *ends, routes)
        row, origin, destination, times = routes[:4, :n_routes].copy()
        start = (clock.take(routes[4, :n_routes]) / length).astype(np.float32)
        return cls(row, origin, destination, times, start)

    @classmethod
    def joined(cls, parts: Sequence[Transitions]) -> Transitions:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def renumbered(self, numbers: IntArray, as_ends: IntArray | None = None) -> Transitions:
        """Replace place i with ``numbers[i]`` or, as a destination, with ``as_ends[i]``."""
        destination = (numbers if as_ends is None else as_ends).take(self.destination)
        return self._replace(origin=numbers.take(self.origin), destination=destination)

    def merged(self) -> Transitions:
        """Join the successive routes of a trajectory that have become equal."""
        is_new = np.diff(self.start, prepend=np.inf) <= 0
        for each in self[:3]:
            is_new[1:] |= each[1:] != each[:-1]
        firsts = np.flatnonzero(is_new)
        times = np.add.reduceat(self.times, firsts, dtype=self.times.dtype)
        return Transitions(*(each[firsts] for each in self))._replace(times=times)

    def matrix(self, n_places: int, n_destinations: int | None = None) -> csr_array:
        """Return C, the sum over all trajectories, from row to column."""
        entries = (
            self.times.astype(np.promote_types(self.times.dtype, np.int64)),
            (self.origin, self.destination),
        )
        return coo_array(entries, (n_places, n_destinations or n_places)).tocsr()


@kernel
def _routes(
    first_row: int,
    offsets: IntArray,
    later: IntArray,
    starts: IntArray,
    ends: IntArray,
    routes: IntArray,
) -> int:
    """Fill the rows of `routes` with each run of equal pairs, the last with its first sample."""
    n = 0
    for row in range(len(offsets) - 1):
        origin = destination = -1
        for i in range(offsets[row], offsets[row + 1]):
            if later[i] < 0 or starts[i] < 0 or ends[later[i]] < 0:
                continue
            if starts[i] != origin or ends[later[i]] != destination:
                origin, destination = starts[i], ends[later[i]]
                routes[0, n], routes[1, n], routes[2, n] = first_row + row, origin, destination
                routes[3, n], routes[4, n] = 0, i
                n += 1
            routes[3, n - 1] += 1
    return n


@kernel
def _partners(offsets: IntArray, t: FloatArray, lag: float, tolerance: float) -> IntArray:
    found = np.empty(len(t), np.int64)
    for row in range(len(offsets) - 1):
        later, stop = offsets[row], offsets[row + 1]
        for i in range(offsets[row], stop):
            while later < stop and t[later] < t[i] + lag - tolerance:
                later += 1
            while later + 1 < stop and t[later + 1] + t[later] < 2 * (t[i] + lag):
                later += 1  # The next one is nearer.
            found[i] = later if later < stop and t[later] <= t[i] + lag + tolerance else -1
    return found
