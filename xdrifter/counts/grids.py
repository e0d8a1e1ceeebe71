"""Grids that turn positions into bins: rectangles of one size, or between listed edges."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from xdrifter.common import EDGE_TOLERANCE, FloatArray, IntArray
from xdrifter.jit import kernel

MAX_INDEX = 2**31 - 1
OUTSIDE = np.iinfo(np.int64).min

Bounds = tuple[FloatArray, FloatArray, FloatArray, FloatArray]

_FINEST_DEGREES = 1e-4


class Grid(ABC):
    """A partition into half-open bins.

    A bin is named by an int64 key that sorts by (y, x), so only visited bins need exist.
    """

    sphere: bool

    @property
    @abstractmethod
    def spec(self) -> Any:
        """The value of `bins` that gives this grid, in a form that JSON can hold."""

    @abstractmethod
    def keys(self, x: FloatArray, y: FloatArray) -> IntArray:
        """Return the key of each position's bin, or `OUTSIDE`."""

    @abstractmethod
    def bounds(self, keys: IntArray) -> Bounds:
        """Return the west, east, south and north edges of bins."""

    @property
    def axes(self) -> tuple[str, str]:
        """The names of the two coordinates."""
        return ("lon", "lat") if self.sphere else ("x", "y")

    def centres(self, keys: IntArray) -> tuple[FloatArray, FloatArray]:
        """Return the centres of bins."""
        west, east, south, north = self.bounds(keys)
        return (west + east) / 2, (south + north) / 2

    def raster(self, keys: IntArray, max_cells: int) -> tuple[FloatArray, FloatArray]:
        """Return the cell centres along x and y of the smallest rectangle around these bins."""
        column, row = unpack(keys)
        check_raster(int(np.ptp(column)) + 1, int(np.ptp(row)) + 1, max_cells)
        columns = np.arange(column.min(), column.max() + 1)
        rows = np.arange(row.min(), row.max() + 1)
        return self.centres(pack(columns, rows[0]))[0], self.centres(pack(columns[0], rows))[1]


def check_raster(width: int, height: int, max_cells: int) -> None:
    """Refuse a dense grid that would not fit in memory."""
    if width * height > max_cells:
        raise ValueError(
            f"These bins need a grid of {width:,} by {height:,} cells, over the limit of "
            f"{max_cells:,}. Use 'bin_cluster', which holds the visited bins alone, or larger bins."
        )


def pack(column: Any, row: Any) -> IntArray:
    """Join a bin's two indices into its key."""
    return np.asarray((row << 32) + column + 2**31)


def unpack(keys: IntArray) -> tuple[IntArray, IntArray]:
    """Split keys into columns and rows."""
    return (keys & (2**32 - 1)) - 2**31, keys >> 32


@kernel
def nudged(values: FloatArray, size: float) -> FloatArray:
    """Lift values that rounding may have put just below the edge of a bin of this size.

    The plane has no natural scale, so a value that float32 can hold rises by one float32 step,
    at most 0.1% of a bin, and any other by 1e-9 of a bin.
    """
    lifted = np.empty(len(values))
    for i in range(len(values)):
        step = abs(values[i]) * 2.0**-23 * (np.float32(values[i]) == values[i])
        lifted[i] = values[i] + min(max(step, 1e-9 * size), 1e-3 * size)
    return lifted


class RegularGrid(Grid):
    """Rectangles of `size`, a number or a pair (x, y)."""

    def __init__(self, size: Any, sphere: bool) -> None:
        is_nested = isinstance(size, tuple | list) and any(map(np.ndim, size))
        sizes = np.asarray(None if is_nested else size)  # NumPy would refuse uneven edges itself.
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
    shift, period = (EDGE_TOLERANCE, 360.0) if sphere else (0.0, 0.0)
    top = math.ceil(90 / height - 1e-9) - 1.0 if sphere else np.inf
    n_beyond = 0
    for i in range(len(x)):
        east = x[i] + shift
        east -= period * np.floor((east + 180) * (1 / 360))
        column, row = np.floor(east / width), min(np.floor((y[i] + shift) / height), top)
        n_beyond += not ((abs(column) < MAX_INDEX) & (abs(row) < MAX_INDEX))
        # By way of 32 bits, which processors can convert four at a time.
        keys[i] = (np.int64(np.int32(row)) << 32) + np.int64(np.int32(column)) + 2**31
    return n_beyond == 0


class EdgeGrid(Grid):
    """Rectangles between increasing edges. Longitudes may run past 180°, over at most 360°."""

    def __init__(self, edges: Mapping[str, Any], sphere: bool) -> None:
        self.sphere = sphere
        names = next(
            (pair for pair in (("lon", "lat"), ("x", "y")) if set(pair) == set(edges)), None
        )
        if names is None:
            raise ValueError(f"Edges need the two keys {self.axes}, not {tuple(edges)}.")
        self.x, self.y = (checked_edges(name, edges[name]) for name in names)
        if sphere and max(np.ptp(self.x) - 360, np.abs(self.y).max() - 90) > EDGE_TOLERANCE:
            raise ValueError("Edges may span at most 360° of longitude, and latitudes of ±90°.")

    @property
    def spec(self) -> Any:
        return dict(zip(self.axes, (self.x.tolist(), self.y.tolist()), strict=True))

    def keys(self, x: FloatArray, y: FloatArray) -> IntArray:
        if self.sphere:
            x, y = x + EDGE_TOLERANCE, np.minimum(y + EDGE_TOLERANCE, np.nextafter(90, 0))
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


def checked_edges(name: str, values: Any) -> FloatArray:
    edges = np.asarray(values)
    usable = edges.dtype.kind in "iuf" and edges.ndim == 1 and len(edges) > 1
    if not usable or not np.isfinite(edges).all() or np.any(np.diff(edges.astype(float)) <= 0):
        raise ValueError(
            f"The edges of {name!r} must be two or more increasing numbers. Across the date line, "
            "go on counting: 170, 180, 190."
            if name == "lon"
            else f"The edges of {name!r} must be two or more increasing numbers, like [0, 10, 50]."
        )
    return edges.astype(float)
