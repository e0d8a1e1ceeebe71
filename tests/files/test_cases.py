"""Each imitation of a user's file is read right, at once or by the calls of one refusal."""

import shlex

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import xdrifter
from tests.cases import CASES, assert_standard
from xdrifter.cli import main
from xdrifter.tracks import read_fixes


def tracks(n, fixes, start="2021-03-13T06:00"):
    def check(ds):
        counts = ds.itinerary.counts(bins=1, step=None, segment=None)
        assert (counts.sizes["segment"], counts.data.sum()) == (n, fixes)
        if start:
            assert counts.segment_start_time.min() == np.datetime64(start)

    return check


def spotter(ds):
    tracks(1, 8)(ds)
    first = ds.itinerary.counts(bins=1, step="1D", segment=None)
    np.testing.assert_allclose(first.segment_start_lon, -31.25)
    np.testing.assert_allclose(first.segment_start_lat, 38.25)


def without_dates(ds):
    counts = ds.itinerary.counts(bins=1, step="1D", segment=None)
    assert (counts.sizes["segment"], counts.data.sum()) == (3, 12)


# Files that are not listed hold the standard tracks, and need no argument.
RIGHT = {
    "ariane_qualitative.nc": tracks(3, 21, None),
    "carthe_no_header.dat": lambda ds: assert_standard(ds.assign(time=ds.time.dt.floor("s"))),
    "copernicus_three_dims.nc": tracks(1, 8),
    "eddy_plain.zarr": tracks(3, 24, None),
    "hemisphere_columns.csv": lambda ds: assert_standard(ds, (-31.25, -38.25)),
    "logger_with_counter.csv": tracks(1, 8),
    "nefsc_mth_day.csv": without_dates,
    "split_ids_a.csv": tracks(1, 4, None),
    "spotter_epoch_time.csv": spotter,
    "spotter_sd_loc.csv": spotter,
    "tracmass_run.csv": without_dates,
}
REFUSED = {
    "argo_index.txt": "a part of 'file'",
    "carthe_no_header.dat": "no header",
    "excel_serial_time.csv": "bare numbers",
    "legend_west_positive.csv": "no header",
    "nefsc_mth_day.csv": "only a part of a time",
    "tracmass_run.csv": "no header",
}
# The refusals that need no remedy are in test_text_forms.py.
UNREADABLE = "wkt_geometry.csv points.geojson matlab_tracks.mat hysplit_tdump.txt nul_byte.csv"
BAD_FIXES = "null_island.csv argo_position_qc4.nc clock_1970.csv advice_finer_bins.csv"
LEFT_OUT = {"README.md", "split_ids_b.csv", *UNREADABLE.split(), *BAD_FIXES.split()}


def remedies(source, doubts, folder):
    """Yield what each suggested call reads, in Python and on the command line."""
    with pytest.raises(ValueError, match="open_dataset") as refusal:
        xdrifter.open_dataset(source).itinerary.counts()
    message = str(refusal.value)
    assert [doubt for doubt in doubts if doubt not in message] == []
    calls = [line for line in message.splitlines() if line.startswith("    ")]
    for number, (python, command) in enumerate(zip(calls[::2], calls[1::2], strict=True)):
        _, _, path, *flags = shlex.split(command)
        out = str(folder / f"{number}.zarr")
        assert main(["convert", path, out, *flags]) == 0
        both = eval(python, {"xdrifter": xdrifter}), xdrifter.open_dataset(out)
        assert len({len(read_fixes(ds).ids) for ds in both}) == 1
        yield both


@pytest.mark.parametrize("name", sorted({path.name for path in CASES.iterdir()} - LEFT_OUT))
def test_users_files_are_read_right(name, tmp_path):
    source = str(CASES / name.replace("_a.csv", "_?.csv"))
    if name in REFUSED:
        readings, *_ = remedies(source, [REFUSED[name]], tmp_path)
    else:
        readings = [xdrifter.open_dataset(source)]
    for ds in readings:
        RIGHT.get(name, assert_standard)(ds)


def standard():
    frame = pd.read_csv(CASES / "sole_candidate.csv").rename(columns={"floe_id": "id"})
    return frame.assign(time=pd.to_datetime(frame.time).dt.tz_localize(None))


SPELLINGS = {
    "order of day": lambda time: {"time": time.dt.strftime("%d/%m/%y %H:%M")},
    "bare numbers": lambda time: {"time": (time - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D")},
    "holds the time": lambda time: {
        "DateTime": time.dt.strftime("%d/%m/%y %H:%M"),
        "Timestamp": (time + pd.Timedelta("1h")).astype(str),
    },
}


@pytest.mark.parametrize("n_files", [1, 2])
@pytest.mark.parametrize("doubt", SPELLINGS)
def test_one_refusal_has_the_doubts_of_time_id_and_position(doubt, n_files, tmp_path):
    frame = standard()
    frame = pd.DataFrame(
        {"key": frame.id + "_" + frame.index.astype(str), "lon_fix": frame.lon, "lon_0": -31.0}
        | {"lat": frame.lat, **SPELLINGS[doubt](frame.time)}
    )
    for number in range(n_files):
        frame[number::n_files].to_csv(tmp_path / f"part {number}.csv", index=False)
    doubts = doubt, "longitude", "trajectory id"
    likeliest, *others = remedies(str(tmp_path / "*.csv"), doubts, tmp_path)
    assert others
    for ds in likeliest:
        assert_standard(ds)


def test_many_small_files_heed_the_part_of_an_id(tmp_path):
    frame = standard()
    frame["id"] += "_" + frame.index.astype(str)
    for number in range(8):
        frame[number::8].to_csv(tmp_path / f"{number}.csv", index=False)
    assert_standard(xdrifter.open_dataset(str(tmp_path / "*.csv"), id="id", id_pattern="^[^_]+"))


def test_arrays_share_the_refusal(tmp_path):
    frame = standard().rename(columns={"lon": "lon_fix"})
    days = SPELLINGS["bare numbers"](frame.pop("time"))["time"]
    columns = {name: ("obs", values.to_numpy()) for name, values in frame.assign(date=days).items()}
    xr.Dataset(columns).to_netcdf(tmp_path / "a.nc")
    for ds in next(remedies(tmp_path / "a.nc", ["bare numbers", "longitude"], tmp_path)):
        assert_standard(ds)
