"""Bins between edges that the user lists."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from xdrifter.bins.grid import OUTSIDE, TOLERANCE, Bounds, Grid, nudged, pack, unpack
from xdrifter.common import FloatArray, IntArray


class EdgeGrid(Grid):
    """Rectangles between increasing edges. Longitudes may run past 180°, over at most 360°."""

    def __init__(self, edges: Mapping[str, Any], sphere: bool) -> None:
        self.sphere = sphere
        names = next(
            (pair for pair in (("lon", "lat"), ("x", "y")) if set(pair) == set(edges)), None
        )
        if names is None:
            raise ValueError(f"Edges need the two keys {self.axes}, not {tuple(edges)}.")
        self.x, self.y = (_checked(name, edges[name]) for name in names)
        if sphere and max(np.ptp(self.x) - 360, np.abs(self.y).max() - 90) > TOLERANCE:
            raise ValueError("Edges may span at most 360° of longitude, and latitudes of ±90°.")

    @property
    def spec(self) -> Any:
        return dict(zip(self.axes, (self.x.tolist(), self.y.tolist()), strict=True))

    def keys(self, x: FloatArray, y: FloatArray) -> IntArray:
        if self.sphere:
            x, y = x + TOLERANCE, np.minimum(y + TOLERANCE, np.nextafter(90, 0))
            x -= 360 * np.floor((x - self.x[0]) / 360)
        else:
            x, y = nudged(x, np.diff(self.x).min()), nudged(y, np.diff(self.y).min())
        column, row = (
            np.searchsorted(self.x, x, "right") - 1,
            np.searchsorted(self.y, y, "right") - 1,
        )
        inside = (column >= 0) & (column < len(self.x) - 1) & (row >= 0) & (row < len(self.y) - 1)
        return np.where(inside, pack(column, row), OUTSIDE)

    def bounds(self, keys: IntArray) -> Bounds:
        column, row = unpack(keys)
        return self.x[column], self.x[column + 1], self.y[row], self.y[row + 1]


def _checked(name: str, values: Any) -> FloatArray:
    edges = np.asarray(values)
    usable = edges.dtype.kind in "iuf" and edges.ndim == 1 and len(edges) > 1
    if not usable or not np.isfinite(edges).all() or np.any(np.diff(edges.astype(float)) <= 0):
        raise ValueError(
            f"The edges of {name!r} must be two or more increasing numbers. Across the date line, "
            "go on counting: 170, 180, 190."
        )
    return edges.astype(float)
