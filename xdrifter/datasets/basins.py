"""The simulation's grid: which cells are land, and where drifters may be put."""

from functools import cache
from typing import NamedTuple

import numpy as np

from xdrifter import land
from xdrifter.common import BoolArray, FloatArray, IntArray

CELL = 0.25  # degrees
LON = np.arange(-180 + CELL / 2, 180, CELL)
LAT = np.arange(-90 + CELL / 2, 90, CELL)
ICE_EDGE = 81.0  # A wall in the Arctic keeps tracks off the pole.


class Region(NamedTuple):
    """The water inside a box that is connected to one of the (lon, lat) points in `seas`."""

    lon: tuple[float, float]
    lat: tuple[float, float]
    seas: tuple[tuple[float, float], ...]
    mean_lifetime: str


ATLANTIC, MEDITERRANEAN = (-45.0, 30.0), (18.0, 35.0)
REGIONS = {
    "north_atlantic": Region((-100, 20), (0, 74), (ATLANTIC,), "375D"),
    "global": Region((-180, 180), (-65, 74), (ATLANTIC, MEDITERRANEAN), "410D"),
}


@cache
def land_mask() -> BoolArray:
    """Mark every (lat, lon) cell that touches land, so that no isthmus has a hole."""
    import shapely
    from scipy import ndimage

    continents = shapely.MultiPolygon(land.polygons())
    shore = shapely.get_coordinates(shapely.segmentize(continents, CELL / 25))
    on_shore = np.zeros((LAT.size, LON.size), bool)
    on_shore[_cell_of(*shore.T)] = True

    # The shore cuts the grid into patches that are all land or all sea: test one cell of each.
    patch, _ = ndimage.label(~on_shore)
    row, column = np.divmod(np.unique(patch, return_index=True)[1], LON.size)
    is_land = shapely.intersects_xy(continents, LON[column], LAT[row])
    return on_shore | is_land[patch] | (LAT[:, None] > ICE_EDGE)


def random_positions(
    region: Region, on_coast: BoolArray, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Draw longitudes and latitudes evenly over a region's water, or its coast where asked."""
    from scipy import ndimage

    in_lon = np.clip(LON, *region.lon) == LON
    in_lat = np.clip(LAT, *region.lat) == LAT
    sea, _ = ndimage.label(~land_mask() & in_lon & in_lat[:, None])
    water = np.isin(sea, sea[_cell_of(*np.transpose(region.seas))])
    coast = water & ndimage.binary_dilation(land_mask())

    position = np.empty((2, on_coast.size))
    for drifters, cells in ((~on_coast, water), (on_coast, coast)):
        row, column = np.nonzero(cells)
        area = np.cos(np.radians(LAT))[row]
        chosen = rng.choice(row.size, drifters.sum(), p=area / area.sum())
        position[:, drifters] = LON[column[chosen]], LAT[row[chosen]]
    lon, lat = position + CELL * rng.uniform(-0.45, 0.45, position.shape)
    return lon, lat


def _cell_of(lon: FloatArray, lat: FloatArray) -> tuple[IntArray, IntArray]:
    return ((lat + 90) / CELL).astype(int), ((lon + 180) / CELL).astype(int) % LON.size
