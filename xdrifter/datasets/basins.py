"""The simulated ocean's land, and steady wind-driven currents inside it."""

from functools import cache
from typing import NamedTuple

import numpy as np
lazy import shapely
lazy from scipy import ndimage, sparse
lazy from scipy.sparse.linalg import splu

from xdrifter import land
from xdrifter.common import DAY, EARTH_RADIUS_KM, BoolArray, FloatArray, IntArray

CELL = 0.25  # degrees
LON = np.arange(-180 + CELL / 2, 180, CELL)
LAT = np.arange(-90 + CELL / 2, 90, CELL)
ICE_EDGE = 81.0  # A wall in the Arctic keeps tracks off the pole.

# Eastward wind stress by latitude, in units of about 0.1 N/m²: trades, westerlies, polar winds.
WIND = {-90: 0, -72: -0.3, -52: 0.9, -16: -0.7, 3: -0.25, 16: -0.8, 47: 1.0, 76: -1.2, 90: 0}

BOUNDARY_LAYER = 0.7  # Width of western boundary currents, in degrees at the equator.
LAND_FRICTION = 1e5  # Relative to the sea's.
SOUTHERN_FRICTION = 3.0  # Stands in for the ridges that brake the circumpolar current.

# Speeds in m/s, set so that tracks visit about as many 1° bins as real drifters do.
GYRE_SPEED = 0.42
EKMAN_SPEED = 0.014
WIND_SLIP = 0.02
EDDY_SPEED = 0.15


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


@cache
def flow() -> FloatArray:
    """Return speeds in degrees of arc a day, on (lat, lon, component).

    The components are the eastward and northward current, the eddies' r.m.s. speed, and the
    eastward slip of a drifter that has lost its drogue.
    """
    psi = ndimage.zoom(_stream_function(), 1 / CELL, order=1, mode="grid-wrap", grid_mode=True)
    sin, cos = np.sin(np.radians(LAT))[:, None], np.cos(np.radians(LAT))[:, None]
    wind = _wind_stress(LAT)[:, None]
    east = -GYRE_SPEED * np.gradient(psi, CELL, axis=0)
    north = GYRE_SPEED * np.gradient(psi, CELL, axis=1) / cos
    # Eddies feed on strong currents.
    eddies = EDDY_SPEED * (0.6 + 0.4 * cos**2) + 0.25 * np.hypot(east, north)
    # Ekman drift goes as 1/f, tapered at the equator. It gathers drifters in the subtropics.
    north -= EKMAN_SPEED * wind * sin / (sin**2 + 0.02)

    speeds = np.stack(np.broadcast_arrays(east, north, eddies, WIND_SLIP * wind), axis=-1)
    return (speeds * np.degrees(DAY / (1000 * EARTH_RADIUS_KM))).astype(np.float32)


def _wind_stress(lat: FloatArray) -> FloatArray:
    """Join the extremes in `WIND` with half cosines."""
    stress = np.array(list(WIND.values()))
    share, knot = np.modf(np.interp(lat, list(WIND), np.arange(stress.size)))
    return np.interp(knot + np.sin(share * np.pi / 2) ** 2, np.arange(stress.size), stress)


def _stream_function() -> FloatArray:
    """Solve Stommel's balance, ∇·(r∇ψ) + β ∂ψ/∂x = curl τ, on a 1° sphere.

    Land is water with enormous friction r. That needs no boundary conditions, and gives the
    flow round each island, Antarctica's circumpolar current included.
    """
    is_land = land_mask().reshape(180, LAT.size // 180, 360, LON.size // 360).any(axis=(1, 3))
    edges = np.arange(-90.0, 91.0)
    sea_friction = np.interp(edges[1:], [-50, -35], [SOUTHERN_FRICTION, 1.0])[:, None]
    friction = BOUNDARY_LAYER * np.where(is_land, LAND_FRICTION, sea_friction)
    cos_edge, cos_centre = np.cos(np.radians(edges)), np.cos(np.radians(edges[1:] - 0.5))
    east_face = np.minimum(friction, np.roll(friction, -1, axis=1)) / cos_centre[:, None]
    north_face = np.minimum(friction[:-1], friction[1:]) * cos_edge[1:-1, None]

    cell = np.arange(is_land.size).reshape(is_land.shape)
    here = sparse.eye_array(cell.size, format="csr")
    east = here[np.roll(cell, -1, axis=1).ravel()]
    d_dx, d_dy = east - here, here[cell[1:].ravel()] - here[cell[:-1].ravel()]
    balance = (
        (east - east.T) / 2
        - d_dx.T @ sparse.diags_array(east_face.ravel()) @ d_dx
        - d_dy.T @ sparse.diags_array(north_face.ravel()) @ d_dy
    )
    curl = np.repeat(-np.diff(_wind_stress(edges) * cos_edge), 360)

    # ψ is defined up to a constant, so the first cell is held at 0.
    solver = splu(balance.tocsc()[1:, 1:], permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
    return np.append(0.0, solver.solve(curl[1:])).reshape(is_land.shape)
