"""Simulated drifters in the Global Drifter Program's ragged layout."""

from datetime import timedelta
from numbers import Real

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import DAY, Array, FloatArray, IntArray, one_of, whole_number
from xdrifter.datasets.basins import REGIONS
from xdrifter.datasets.drift import Lives, draw_lives, drift

Duration = str | timedelta | np.timedelta64

TIME_ENCODING = {"units": "seconds since 1970-01-01", "dtype": "float64"}


def simulated_ocean(
    n_drifters: int = 5270,
    *,
    region: str = "north_atlantic",
    step: Duration = "6h",
    mean_lifetime: Duration | None = None,
    aground: float = 0.03,
    random_state: int = 0,
) -> xr.Dataset:
    """Simulate surface drifters, laid out like the Global Drifter Program's archives.

    Steady wind-driven gyres (Stommel's model inside the real coastlines), Ekman drift and random
    eddies carry the drifters. They have uneven lifetimes and gaps, lose their drogues, and never
    cross land; narrow straits such as Gibraltar are closed. The tracks are for trying and timing
    methods, not for conclusions about the real ocean.

    Parameters
    ----------
    n_drifters : int
        The default is the number in Wichmann et al. (2020). With ``region="global"``, 28,000 is
        about the size of the 6-hourly archive (1.2 GB in memory), and 19,400 with ``step="1h"``
        that of the hourly one (5 GB).
    region : {"north_atlantic", "global"}
        Where drifters are released or, for those that run aground, where they end.
    step : str or timedelta
        Time between fixes, from a second to 30 days.
    mean_lifetime : str or timedelta, optional
        Mean time for which a drifter reports, up to 3,650 days. The default is 375 days in the
        North Atlantic and 410 globally.
    aground : float
        Share of the drifters that end stuck on a coast and report from there for three weeks to
        six months.
    random_state : int
        Seed. The result does not depend on the number of threads.

    Returns
    -------
    xarray.Dataset
        In memory: `lon`, `lat`, `time` and `drogue_status` along `obs`; `id`, `rowsize`,
        `deploy_lon`, `deploy_lat` and `drogue_lost_date` along `traj`. That date is missing if the
        drogue stayed on, and 1970-01-01 if its state is unknown.

    Examples
    --------
    >>> simulated_ocean(100, region="global").sizes["traj"]
    100
    """
    n_drifters = whole_number("n_drifters", n_drifters)
    one_of("region", region, *REGIONS)
    interval = _seconds("step", step, max_days=30)
    if mean_lifetime is None:
        mean_lifetime = REGIONS[region].mean_lifetime
    lifetime = _seconds("mean_lifetime", mean_lifetime, max_days=3650)
    if isinstance(aground, bool) or not isinstance(aground, Real) or not 0 <= float(aground) <= 1:
        raise ValueError(f"aground must be a share from 0 to 1, such as 0.03, not {aground!r}.")
    rng = np.random.default_rng(whole_number("random_state", random_state, minimum=0))

    lives = draw_lives(n_drifters, REGIONS[region], interval, lifetime, aground, rng)
    ds = _gdp_layout(_random_ids(n_drifters, rng), lives, *drift(lives, interval, rng))
    return ds.assign_attrs(
        title="Simulated drifters (not observations)",
        source=(
            f"xdrifter.datasets.simulated_ocean({n_drifters}, region={region!r}, "
            f"step='{interval}s', mean_lifetime='{lifetime}s', aground={aground}, "
            f"random_state={random_state})"
        ),
    )


def _seconds(name: str, value: Duration, max_days: int) -> int:
    try:
        seconds = pd.Timedelta(value).total_seconds()
    except ValueError, TypeError, OverflowError:
        seconds = np.nan
    # Pandas would read a bare number as nanoseconds.
    if not isinstance(value, Duration) or not 1 <= seconds <= max_days * DAY or seconds % 1:
        raise ValueError(
            f"{name} must be a duration in whole seconds, from '1s' to '{max_days}D', "
            f"not {value!r}. Give it with a unit, as in '6h' or '20D'."
        )
    return int(seconds)


def _random_ids(n: int, rng: np.random.Generator) -> IntArray:
    """Draw distinct ids: short like Argos numbers, or of 15 digits like Iridium ones."""
    serial = 1000 + rng.choice(100 * n, n, replace=False)
    return serial + 300_234_060_000_000 * rng.integers(2, size=n)


def _gdp_layout(
    ids: IntArray, lives: Lives, lon: FloatArray, lat: FloatArray, time: Array
) -> xr.Dataset:
    first = np.cumsum(lives.n_fixes) - lives.n_fixes
    runs = np.column_stack([lives.n_drogued, lives.n_fixes - lives.n_drogued])
    drogued = np.repeat(np.tile([True, False], ids.size), runs.ravel())
    lost = time.take(first + lives.n_drogued, mode="clip")
    lost[lives.n_drogued == lives.n_fixes] = np.datetime64("NaT", "ns")
    lost[lives.n_drogued == 0] = np.datetime64("1970-01-01")

    east, north = {"units": "degrees_east"}, {"units": "degrees_north"}
    return xr.Dataset(
        {
            "rowsize": ("traj", lives.n_fixes.astype(np.int32), {"sample_dimension": "obs"}),
            "deploy_lon": ("traj", lon[first], {"long_name": "Deployment longitude", **east}),
            "deploy_lat": ("traj", lat[first], {"long_name": "Deployment latitude", **north}),
            "drogue_lost_date": ("traj", lost, {"long_name": "Drogue loss"}, TIME_ENCODING),
            "lon": ("obs", lon, {"long_name": "Longitude", **east}),
            "lat": ("obs", lat, {"long_name": "Latitude", **north}),
            "drogue_status": ("obs", drogued, {"long_name": "Drogue known to be attached"}),
        },
        coords={
            "id": ("traj", ids, {"long_name": "Simulated drifter's id"}),
            "time": ("obs", time, {"long_name": "Time"}, TIME_ENCODING),
        },
    )
