"""Bins of one size, counted from the origin."""

import math
from typing import Any

import numpy as np

from xdrifter.bins.grid import MAX_INDEX, TOLERANCE, Bounds, Grid, nudged, unpack
from xdrifter.common import FloatArray, IntArray
from xdrifter.jit import kernel

_FINEST_DEGREES = 1e-4


class RegularGrid(Grid):
    """Rectangles of `size`, a number or a pair (x, y)."""

    def __init__(self, size: Any, sphere: bool) -> None:
        sizes = np.asarray(size)
        usable = sizes.dtype.kind in "iuf" and sizes.shape in ((), (2,))
        if not usable or not np.all((sizes > 0) & np.isfinite(sizes)):
            raise ValueError(
                "bins must be a positive size, a pair of sizes (x, y), a dict of edges or "
                f"xdrifter.EqualArea(km), not {size!r}."
            )
        if sphere and sizes.min() < _FINEST_DEGREES:
            raise ValueError(f"bins={size!r} is below the limit of {_FINEST_DEGREES}° (11 m).")
        self.width, self.height = np.broadcast_to(sizes.astype(float), 2).tolist()
        self.sphere = sphere

    @property
    def spec(self) -> Any:
        return self.width if self.width == self.height else [self.width, self.height]

    def keys(self, x: FloatArray, y: FloatArray) -> IntArray:
        keys = np.empty(len(x), np.int64)
        if not self.sphere:
            x, y = nudged(x, self.width), nudged(y, self.height)
        if not _fill_keys(x, y, self.width, self.height, self.sphere, keys):
            reach = max(np.abs(x).max(), np.abs(y).max())
            raise ValueError(
                f"A position lies {reach:g} from the origin, more than {MAX_INDEX} bins of "
                f"{self.spec}. Use larger bins, or mask it if it is a fill value."
            )
        return keys

    def bounds(self, keys: IntArray) -> Bounds:
        column, row = unpack(keys)
        x_limit, y_limit = (180, 90) if self.sphere else (np.inf, np.inf)
        west, east = np.clip(np.array([column, column + 1]) * self.width, -x_limit, x_limit)
        south, north = np.clip(np.array([row, row + 1]) * self.height, -y_limit, y_limit)
        return west, east, south, north


@kernel
def _fill_keys(
    x: FloatArray, y: FloatArray, width: float, height: float, sphere: bool, keys: IntArray
) -> bool:
    shift, period = (TOLERANCE, 360.0) if sphere else (0.0, 0.0)
    top = math.ceil(90 / height - 1e-9) - 1.0 if sphere else np.inf
    in_range = True
    for i in range(len(x)):
        east = x[i] + shift
        east -= period * np.floor((east + 180) * (1 / 360))
        column, row = np.floor(east / width), min(np.floor((y[i] + shift) / height), top)
        in_range &= (abs(column) < MAX_INDEX) & (abs(row) < MAX_INDEX)
        keys[i] = (np.int64(row) << 32) + np.int64(column) + 2**31
    return in_range
