"""Steady wind-driven currents inside the real coastlines."""

from functools import cache

import numpy as np

from xdrifter.common import DAY, EARTH_RADIUS_KM, FloatArray
from xdrifter.datasets.basins import CELL, LAT, LON, land_mask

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


@cache
def flow() -> FloatArray:
    """Return speeds in degrees of arc a day, on (lat, lon, component).

    The components are the eastward and northward current, the eddies' r.m.s. speed, and the
    eastward slip of a drifter that has lost its drogue.
    """
    from scipy import ndimage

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
    from scipy import sparse
    from scipy.sparse.linalg import splu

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
