"""A store gives the same answer, or the same refusal, by whichever route it is read."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import xdrifter
from xdrifter.files import convert

N_TRACKS, N_FIXES = 12, 40


def padded():
    walks = np.random.default_rng(0).normal(0, 0.5, (2, N_TRACKS, N_FIXES)).cumsum(axis=-1)
    times = np.tile(pd.date_range("2000", periods=N_FIXES), (N_TRACKS, 1))
    dims = "traj", "obs"
    return xr.Dataset(
        {"lon": (dims, walks[0] - 40), "lat": (dims, walks[1] + 30), "time": (dims, times)},
        {"id": ("traj", np.arange(N_TRACKS) + 1)},
    )


def table():
    return xr.Dataset({n: ("obs", v.values.ravel()) for n, v in padded().data_vars.items()}).assign(
        id=("obs", np.repeat(np.arange(N_TRACKS) + 1, N_FIXES))
    )


@pytest.mark.parametrize("name", ["lon", "time"])
@pytest.mark.parametrize(("make", "width", "chunk"), [(table, 100, "2"), (padded, 10, "0.2")])
def test_converting_or_joining_refuses_a_lost_chunk(tmp_path, make, width, chunk, name):
    whole, damaged = tmp_path / "whole.zarr", tmp_path / "damaged.zarr"
    for path in (whole, damaged):
        make().chunk(obs=width).to_zarr(path, zarr_format=2)
    (damaged / name / chunk).unlink()
    with pytest.raises(ValueError, match=f"'{name}/{chunk}'.* is missing"):
        convert(damaged, tmp_path / "converted.zarr")
    with pytest.raises(ValueError, match=f"'{name}/{chunk}'.* is missing"):
        xdrifter.open_dataset([whole, damaged])


@pytest.mark.parametrize("calendar", ["noleap", None])
def test_rounding_on_the_way_through_a_store_is_no_change_of_the_times(tmp_path, calendar):
    ds = table()
    days = np.tile(np.arange(N_FIXES), N_TRACKS) + np.random.default_rng(1).random(ds.sizes["obs"])
    if calendar:
        attrs = {"units": "days since 0001-01-01", "calendar": calendar}
        ds = xr.decode_cf(ds.assign(time=("obs", days, attrs)))
    else:
        ds["time"] = "obs", (days * 86400e9).astype("timedelta64[ns]")
    path = tmp_path / "run.zarr"
    ds.to_zarr(path, zarr_format=2)
    out = ds.itinerary.cluster(2, bins=3, segment="10D")
    out.itinerary.to_zarr(path)
    again = xdrifter.open_dataset(path).itinerary.cut(2)
    np.testing.assert_array_equal(again.obs_cluster, out.obs_cluster)
