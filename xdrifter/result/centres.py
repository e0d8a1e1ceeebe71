"""Where groups of segments lie."""

import numpy as np

from xdrifter.common import FloatArray, IntArray
from xdrifter.counts import Counts


def centres(counts: Counts, segments: IntArray, groups: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return the mean position of each group's samples, through space on the sphere."""
    grid, rows = counts.grid, counts.matrix[segments]
    x, y = (counts.coords[f"bin_{axis}"].values for axis in grid.axes)

    def total(values: FloatArray) -> FloatArray:
        return np.bincount(groups, rows @ values)

    if not grid.sphere:
        samples = total(np.ones(len(x)))
        return total(x) / samples, total(y) / samples
    lon, lat = np.radians(x), np.radians(y)
    a, b, c = map(total, (np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)))
    return np.degrees(np.arctan2(b, a)), np.degrees(np.arctan2(c, np.hypot(a, b)))


def spell_position(x: float, y: float, sphere: bool) -> str:
    """Write a position as oceanographers do."""
    if np.isnan(x):
        return "-"
    if not sphere:
        return f"({x:.3g}, {y:.3g})"
    return f"{abs(y):.0f}{'SN'[bool(y >= 0)]} {abs(x):.0f}{'WE'[bool(x >= 0)]}"
