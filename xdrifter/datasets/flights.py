"""Random flights: flows whose barriers, or lack of them, are known."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from xdrifter.common import FloatArray, IntArray, one_of, whole_number
from xdrifter.counts import Sampler, count
from xdrifter.options import Counting
from xdrifter.tracks import read_fixes

WIDTH, HEIGHT = 40.0, 20.0

_INSET = 1e-4  # Degrees. A fix on the far edge would lie in a bin outside the box.
_MEMORY_DAYS = 2.0
_EDDY_SPEED = _GYRE_SPEED = 0.3  # Degrees a day.
_WALL_LEAK = 0.1
_PATCHES = np.array([[5.0, 5.0], [13.0, 15.0], [27.0, 6.0], [35.0, 14.0]])
_PATCH_SIDE = 3.0
_DAYS_TO_DIE = 30


def random_flights(
    n_drifters: int = 1000,
    *,
    days: int = 365,
    walls: Sequence[float] = (),
    gyres: float | None = None,
    releases: str = "even",
    eddies: str = "even",
    deaths: tuple[float, float] | None = None,
    cut_at: float | None = None,
    random_state: int = 0,
) -> xr.Dataset:
    """Simulate daily drifters in a box from 0° to 40°E and from 10°S to 10°N.

    Eddies move them by about 0.3° a day along each axis, with a memory of two days. Only `walls`
    and `gyres` make barriers. The other options make things that are easily taken for one.

    Parameters
    ----------
    n_drifters, days : int
        How many tracks, and how many fixes each has.
    walls : sequence of float
        The longitudes of walls that let one attempt in ten through.
    gyres : float, optional
        The longitude at which two steady gyres meet. Their top speed is 0.3° a day.
    releases : {"even", "west", "patches"}
        Everywhere alike, ten times denser west of the first barrier (or of the middle), or a
        hundred times denser in four patches.
    eddies : {"even", "growing", "zonal"}
        Everywhere alike, seven times stronger in the east than in the west, or three times
        stronger along the parallels than across them.
    deaths : (float, float), optional
        The longitudes of a band in which drifters die within 30 days.
    cut_at : float, optional
        A longitude at which tracks end, and go on under a new id.
    random_state : int
        The same seed gives the same tracks.

    Returns
    -------
    xarray.Dataset
        A ragged Dataset. Its attribute ``barriers`` lists the longitudes of the true barriers.

    Examples
    --------
    >>> random_flights(10, days=30, walls=[15]).sizes["obs"]
    300
    """
    n_drifters, days = whole_number("n_drifters", n_drifters), whole_number("days", days)
    one_of("releases", releases, "even", "west", "patches")
    one_of("eddies", eddies, "even", "growing", "zonal")
    barriers = sorted(map(float, [*walls, *([] if gyres is None else [gyres])]))
    if not all(0 < lon < WIDTH for lon in barriers):
        raise ValueError(f"walls and gyres must lie between 0 and {WIDTH:g}°E, not at {barriers}.")
    rng = np.random.default_rng(whole_number("random_state", random_state, 0))
    start = _release(rng, n_drifters, releases, barriers[0] if barriers else WIDTH / 2)
    x, y = _fly(rng, start, days, walls, gyres, eddies)

    alive, begins = np.ones(x.shape, bool), np.zeros(x.shape, bool)
    begins[:, 0] = True
    if deaths is not None:
        exposure = np.cumsum((x > deaths[0]) & (x < deaths[1]), axis=1)
        alive = exposure <= rng.integers(1, _DAYS_TO_DIE + 1, (n_drifters, 1))
    if cut_at is not None:
        begins[:, 1:] = np.diff(x > cut_at, axis=1)
    sizes = np.diff(np.flatnonzero(np.append(begins[alive], True)))
    day = np.broadcast_to(np.arange(days), x.shape)[alive]
    x, y = x.clip(max=WIDTH - _INSET), y.clip(max=HEIGHT - _INSET)
    return _ragged(sizes, day, x[alive], y[alive] - HEIGHT / 2).assign_attrs(barriers=barriers)


def without_currents(drifters: xr.Dataset, *, random_state: int = 0) -> xr.Dataset:
    """Simulate daily random flights with the releases, lifetimes and coasts of real drifters.

    Whatever a method finds in them comes from the sampling and the coastline, not from the flow.
    The sea is the bins of 1° that the drifters visited.

    Parameters
    ----------
    drifters : xarray.Dataset
        Trajectories on the sphere, with real times.
    random_state : int
        The same seed gives the same tracks.
    """
    rng = np.random.default_rng(whole_number("random_state", random_state, 0))
    fixes = read_fixes(drifters)
    if not (fixes.layout.sphere and fixes.layout.clock.has_unit):
        raise ValueError("without_currents needs longitudes, latitudes and times that have a unit.")
    counts = count(fixes, Sampler.of(fixes, Counting(bins=1, step="1D", segment=None)))
    sea, sizes = counts.bins, counts.matrix.sum(axis=1)
    ends = np.cumsum(sizes)
    path = np.empty((2, ends[-1]))
    here = np.array(counts.segments.positions("start"))
    velocity = rng.standard_normal(here.shape)
    for day in range(sizes.max()):
        alive = sizes > day
        path[:, (ends - sizes + day)[alive]] = here[:, alive]
        velocity = _eddies(rng, velocity)
        there = here + _EDDY_SPEED * velocity
        afloat = sea.find(sea.binning.at(there)) >= 0
        here, velocity = np.where(afloat, there, here), np.where(afloat, velocity, -velocity)
    return _ragged(sizes, np.arange(ends[-1]) - np.repeat(ends - sizes, sizes), *path)


def _eddies(rng: np.random.Generator, velocity: FloatArray) -> FloatArray:
    """Return the next day's velocity, with a variance of 1."""
    memory = np.exp(-1 / _MEMORY_DAYS)
    return memory * velocity + np.sqrt(1 - memory**2) * rng.standard_normal(velocity.shape)


def _release(rng: np.random.Generator, n: int, releases: str, divide: float) -> FloatArray:
    points = rng.uniform(0, [WIDTH, HEIGHT], (50 * n, 2))
    density = np.ones(len(points))
    if releases == "west":
        density[points[:, 0] < divide] = 10
    elif releases == "patches":
        offsets = np.abs(points[:, None] - _PATCHES).max(axis=2)
        density[offsets.min(axis=1) < _PATCH_SIDE / 2] = 100
    return points[rng.choice(len(points), n, p=density / density.sum())].T


def _fly(
    rng: np.random.Generator,
    start: FloatArray,
    days: int,
    walls: Sequence[float],
    gyres: float | None,
    eddies: str,
) -> FloatArray:
    """Return x and y on (drifter, day)."""
    path = np.empty((days, *start.shape))
    path[0], velocity = start, rng.standard_normal(start.shape)
    box = np.array([[WIDTH], [HEIGHT]])
    for day in range(1, days):
        here = path[day - 1]
        velocity = _eddies(rng, velocity)
        there = here + _EDDY_SPEED * _strength(here[0], eddies) * velocity
        if gyres is not None:  # At the midpoint, or the tracks would spiral outward.
            there += _currents(here + _currents(here, gyres) / 2, gyres)
        for wall in walls:
            blocked = (here[0] > wall) != (there[0] > wall)
            blocked &= rng.random(len(blocked)) >= _WALL_LEAK
            there[0, blocked] = 2 * wall - there[0, blocked]
            velocity[0, blocked] *= -1
        velocity[(there < 0) | (there > box)] *= -1
        path[day] = box - np.abs(box - np.abs(there))
    return path.transpose(1, 2, 0)


def _strength(x: FloatArray, eddies: str) -> FloatArray | float:
    if eddies == "growing":
        return 0.25 + 1.5 * x / WIDTH
    return np.array([[3**0.5], [3**-0.5]]) if eddies == "zonal" else 1.0


def _currents(position: FloatArray, divide: float) -> FloatArray:
    """Each gyre has a stream function sin(πx/width) sin(πy/height). Both flow alike at `divide`."""
    x, y = position
    width = np.where(x < divide, divide, WIDTH - divide)
    across, along = np.pi * (x - divide) / width, np.pi * y / HEIGHT
    u, v = -np.sin(across) * np.cos(along) / HEIGHT, np.cos(across) * np.sin(along) / width
    return _GYRE_SPEED * np.minimum(width, HEIGHT) * np.array([u, v])


def _ragged(sizes: IntArray, day: IntArray, lon: FloatArray, lat: FloatArray) -> xr.Dataset:
    time = np.datetime64("2020-01-01", "ns") + day * np.timedelta64(1, "D")
    return xr.Dataset(
        {
            "rowsize": ("traj", sizes, {"sample_dimension": "obs"}),
            "lon": ("obs", lon, {"units": "degrees_east"}),
            "lat": ("obs", lat, {"units": "degrees_north"}),
        },
        {"id": ("traj", np.arange(len(sizes))), "time": ("obs", time)},
        {"title": "Simulated random flights"},
    )
