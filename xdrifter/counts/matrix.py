"""The matrix G, with all that describes its rows, its columns and its origin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xdrifter.common import FloatArray, IntArray
from xdrifter.counts.bins import Bins
from xdrifter.counts.sampling import Dropped
from xdrifter.counts.variables import Variables
from xdrifter.options import Counting
from xdrifter.spectral import FactoredGraph
from xdrifter.spectral.weights import weighted_graph
from xdrifter.tracks import Clock, Fixes, find_layout
from xdrifter.tracks.selection import Selection

_LOPSIDED = 0.5  # Samples that are spread evenly over 217° of longitude pull this much to one side.


@dataclass(frozen=True)
class Source:
    """Which trajectories were counted. `origin` is the start of the first window of time."""

    fingerprint: str
    n_trajectories: int
    trajectory_dim: str
    id: str | None
    id_per_trajectory: bool
    rowsize: str | None
    time: str
    calendar: str
    detected_geometry: str
    origin: float | None

    @classmethod
    def of(cls, fixes: Fixes, origin: float | None) -> Source:
        layout = fixes.layout
        return cls(
            fingerprint=fixes.fingerprint,
            n_trajectories=len(fixes.ids),
            trajectory_dim=layout.trajectory_dim,
            id=layout.id,
            id_per_trajectory=layout.kind != "table",
            rowsize=layout.rowsize,
            time=layout.clock.kind,
            calendar=layout.clock.calendar,
            detected_geometry=detected_geometry(fixes.dataset),
            origin=origin,
        )

    @property
    def clock(self) -> Clock:
        """The kind of time that the fixes had, on the common scale."""
        return Clock(self.time, self.calendar)  # type: ignore[arg-type]


def detected_geometry(dataset: xr.Dataset) -> str:
    """Return the geometry that a readable Dataset has when ``geometry=`` is left out."""
    try:
        return find_layout(dataset).geometry
    except ValueError:  # Its longitudes are unusable, and it was read by its x and y.
        return "plane"


@dataclass(frozen=True)
class Segments:
    """The rows of G: whose they are, and where and when they ``"start"`` and ``"end"``."""

    variables: Variables

    @property
    def rows(self) -> IntArray:
        """Each segment's trajectory."""
        return self.variables["segment_trajectory"].values

    def times(self, which: str) -> FloatArray:
        """Return times on the clock's common scale."""
        times = self.variables[f"segment_{which}_time"]
        return Clock.of(times).seconds(times.values)

    def positions(self, which: str) -> tuple[FloatArray, FloatArray]:
        x, y = ("lon", "lat") if f"segment_{which}_lon" in self.variables else ("x", "y")
        variables = self.variables
        return variables[f"segment_{which}_{x}"].values, variables[f"segment_{which}_{y}"].values


@dataclass(frozen=True)
class Counts:
    """The segment-by-bin matrix G (Wichmann et al. 2020, Eq. 2).

    `transitions` is the bin-by-bin matrix C of Appendix A, if a lag was given.
    """

    matrix: csr_array
    segments: Segments
    bins: Bins
    dropped: Dropped
    counting: Counting
    selection: Selection
    source: Source
    transitions: csr_array | None = None

    @cached_property
    def coords(self) -> Variables:
        """Describe the segments, the bins and the dropped fixes."""
        dropped = self.dropped.variables()
        return self.segments.variables | self.bins.variables(self.source.clock) | dropped

    @cached_property
    def samples_by_segment(self) -> IntArray:
        """The sums of the rows. SciPy's own sum would copy G in wider numbers."""
        return (self.matrix @ np.ones(self.matrix.shape[1], np.int32)).astype(np.int64)

    @cached_property
    def samples_by_bin(self) -> IntArray:
        """The sums of the columns."""
        kind = np.int32 if self.matrix.data.sum() < 2**31 else np.int64
        return (np.ones(self.matrix.shape[0], kind) @ self.matrix).astype(np.int64)

    @cached_property
    def ends_by_bin(self) -> FloatArray:
        """The number of trajectories whose last fix lies in each bin."""
        bins, n_layers = self.bins, self.bins.binning.n_layers
        last = np.flatnonzero(np.diff(self.segments.rows, append=-1))
        x, y = self.segments.positions("end")
        layers = np.zeros(len(last), np.int64)
        if n_layers > 1:  # The layer of most of the segment's samples.
            in_layer = np.ones(len(bins)), (np.arange(len(bins)), bins.layers)
            by_layer = self.matrix[last] @ csr_array(in_layer, (len(bins), n_layers))
            layers = by_layer.toarray().argmax(axis=1)
        found = bins.find(Bins(bins.binning, bins.grid.keys(x[last], y[last]), layers))
        return np.bincount(found[found >= 0], minlength=len(bins)).astype(float)

    @cached_property
    def _graphs(self) -> dict[str, FactoredGraph]:
        return {}

    def graph(self, weights: str) -> FactoredGraph:
        """Return the graph of the segments. It is kept, since the bins' vote needs it again."""
        if weights not in self._graphs:
            self._graphs[weights] = weighted_graph(self.matrix, weights)
        return self._graphs[weights]

    def describe(self) -> tuple[object, ...]:
        """Work out, and keep, what a result needs whatever its labels."""
        sums = self.samples_by_segment, self.samples_by_bin
        return self.coords, *sums, self.bins.neighbours, self.bins.points

    def means(self, values: FloatArray, segments: IntArray, groups: IntArray) -> FloatArray:
        """Average values on the bins, given as rows, over the samples of groups of segments."""
        rows = self.matrix[segments]
        samples = np.bincount(groups, rows.sum(axis=1))
        return np.array([np.bincount(groups, each) / samples for each in (rows @ values.T).T])

    def centres(self, segments: IntArray, groups: IntArray) -> tuple[FloatArray, FloatArray]:
        """Return the mean position of each group's samples, through space on the sphere.

        A ring round the globe has no longitude, and its mean through space would be the pole.
        """
        if not self.bins.grid.sphere:
            x, y = self.means(np.array(self.bins.centres), segments, groups)
            return x, y
        points = self.bins.points
        values = np.vstack([points, np.hypot(*points[:2]), self.bins.centres[1]])
        a, b, c, radius, mean_lat = self.means(values, segments, groups)
        lon, lat = np.degrees([np.arctan2(b, a), np.arctan2(c, np.hypot(a, b))])
        is_ring = np.hypot(a, b) < _LOPSIDED * radius
        return np.where(is_ring, np.nan, lon), np.where(is_ring, mean_lat, lat)
