"""Grids that turn positions into bins."""

from typing import Any

from xdrifter.bins.grid import Grid, wrap
from xdrifter.bins.regular import RegularGrid

__all__ = ["Grid", "RegularGrid", "make_grid", "wrap"]


def make_grid(bins: Any, sphere: bool) -> Grid:
    """Return the grid that the user's `bins`, or a grid's own `spec`, describes."""
    return RegularGrid(bins, sphere)
