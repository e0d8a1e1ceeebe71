"""Grids that turn positions into bins."""

from collections.abc import Mapping
from typing import Any

from xdrifter.bins.edges import EdgeGrid
from xdrifter.bins.equal_area import EqualArea
from xdrifter.bins.grid import Grid, wrap
from xdrifter.bins.regular import RegularGrid

__all__ = ["EqualArea", "Grid", "RegularGrid", "make_grid", "wrap"]


def make_grid(bins: Any, sphere: bool) -> Grid:
    """Return the grid that the user's `bins`, or a grid's own `spec`, describes."""
    if isinstance(bins, Mapping) and set(bins) == {"equal_area_km"}:
        bins = EqualArea(bins["equal_area_km"])
    if isinstance(bins, EqualArea):
        if not sphere:
            raise ValueError("EqualArea is for the sphere. On the plane, any size is equal-area.")
        return bins
    return EdgeGrid(bins, sphere) if isinstance(bins, Mapping) else RegularGrid(bins, sphere)
