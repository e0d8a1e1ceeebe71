"""What all grids have in common."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from xdrifter.common import FloatArray, IntArray
from xdrifter.jit import kernel

TOLERANCE = 2e-5  # Degrees. It lets float32 and 0-360 files give the same bins.

MAX_INDEX = 2**31 - 1
OUTSIDE = np.iinfo(np.int64).min

Bounds = tuple[FloatArray, FloatArray, FloatArray, FloatArray]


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


def wrap(lon: FloatArray) -> FloatArray:
    """Bring longitudes into [-180, 180), leaving those already there untouched."""
    return lon - 360 * np.floor((lon + 180) / 360)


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
