"""Bins of equal area on the sphere."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from xdrifter.common import EARTH_RADIUS_KM, EDGE_TOLERANCE, FloatArray, IntArray
from xdrifter.counts.grids import Bounds, EdgeGrid, Grid, RegularGrid, check_raster, unpack
from xdrifter.jit import kernel

_FINEST_KM, _COARSEST_KM = 0.1, 10_000


class EqualArea(Grid):
    """Nearly square bins that all have the same area, for ``bins=``.

    Bins of one degree shrink to slivers near the poles. Here each band of latitude holds as many
    bins as fit around it.

    Parameters
    ----------
    km : float
        The side of a bin, from 0.1 to 10,000.

    Examples
    --------
    >>> EqualArea(100)
    EqualArea(100)
    """

    sphere = True

    def __init__(self, km: float) -> None:
        if not isinstance(km, int | float | np.number) or not _FINEST_KM <= km <= _COARSEST_KM:
            raise ValueError(f"km must be from {_FINEST_KM} to {_COARSEST_KM}, not {km!r}.")
        self.km = float(km)
        n_bands = round(np.pi * EARTH_RADIUS_KM / self.km)
        heights = np.diff(np.sin(np.linspace(-np.pi / 2, np.pi / 2, n_bands + 1)))
        self._columns = np.rint(2 * np.pi * heights * (EARTH_RADIUS_KM / self.km) ** 2).clip(1)
        # Whole numbers of bins leave the areas unequal, until the bands' edges are moved to suit.
        below = np.concatenate([[0], np.cumsum(self._columns)])
        self._edges = np.degrees(np.arcsin(2 * below / below[-1] - 1))

    def __repr__(self) -> str:
        return f"EqualArea({self.km:g})"

    @property
    def spec(self) -> Any:
        return {"equal_area_km": self.km}

    def keys(self, x: FloatArray, y: FloatArray) -> IntArray:
        keys = np.empty(len(x), np.int64)
        _fill_keys(x, y, self._edges, self._columns, keys)
        return keys

    def bounds(self, keys: IntArray) -> Bounds:
        column, row = unpack(keys)
        west, east = np.array([column, column + 1]) * 360 / self._columns[row] - 180
        return west, east, self._edges[row], self._edges[row + 1]

    def raster(self, keys: IntArray, max_cells: int) -> tuple[FloatArray, FloatArray]:
        """Bands differ in width, so cells are half as wide as the narrowest bin."""
        west, east, _, _ = self.bounds(keys)
        rows = np.arange(unpack(keys)[1].min(), unpack(keys)[1].max() + 1)
        width = 180 / self._columns[rows].max()
        first, stop = (
            int((west.min() + 180) / width),
            int(np.ceil((east.max() + 180) / width - 1e-6)),
        )
        check_raster(stop - first, len(rows), max_cells)
        return (np.arange(first, stop) + 0.5) * width - 180, (
            self._edges[rows] + self._edges[rows + 1]
        ) / 2


def make_grid(bins: Any, sphere: bool) -> Grid:
    """Return the grid that the user's `bins`, or a grid's own `spec`, describes."""
    if isinstance(bins, str) and (size := re.fullmatch(r"\s*(\d*\.?\d+)\s*km\s*", bins, re.I)):
        bins = EqualArea(float(size[1]))
    if isinstance(bins, Mapping) and set(bins) == {"equal_area_km"}:
        bins = EqualArea(bins["equal_area_km"])
    if isinstance(bins, EqualArea):
        if not sphere:
            raise ValueError("EqualArea is for the sphere. On the plane, any size is equal-area.")
        return bins
    return EdgeGrid(bins, sphere) if isinstance(bins, Mapping) else RegularGrid(bins, sphere)


@kernel
def _fill_keys(
    x: FloatArray, y: FloatArray, edges: FloatArray, columns: FloatArray, keys: IntArray
) -> None:
    top = len(columns) - 1
    for i in range(len(x)):
        north = y[i] + EDGE_TOLERANCE
        row = max(0, min(int((north + 90) / 180 * len(columns)), top))
        while row < top and north >= edges[row + 1]:
            row += 1
        while row > 0 and north < edges[row]:
            row -= 1
        turns = (x[i] + EDGE_TOLERANCE + 180) / 360
        column = min((turns - np.floor(turns)) * columns[row], columns[row] - 1)
        keys[i] = (row << 32) + np.int64(column) + 2**31
