"""Columns that change the meaning of a time or a position, and tables that lack an id."""

import numpy as np
import pandas as pd
import pytest

import xdrifter

TRACK, STEP = np.divmod(np.arange(24), 8)
UTC = pd.Series(pd.Timestamp("2021-03-13 06:30") + pd.to_timedelta(12 * STEP, "h"))
FIXES = pd.DataFrame({"id": TRACK, "lat": 38 + TRACK + STEP / 20, "lon": 31 + 3 * TRACK + STEP / 9})


def clock(hours=0, spelling="%Y-%m-%d %H:%M:%S"):
    return (UTC + pd.Timedelta(hours=hours)).dt.strftime(spelling)


def saved(frame, folder):
    frame.to_csv(folder / "a.csv", index=False)
    return folder / "a.csv"


@pytest.mark.parametrize(
    "columns",
    [
        {"time": clock(2), "utc_offset": 2},
        {"time": clock(-3.5), "timezone": "GMT-03:30"},
        {"time": clock(2), "timezone": "Europe/Athens", "utc_offset": "+02:00"},
        {"time": clock(), "timezone": "UTC"},
        {"time": clock(2) + "+02:00", "utc_offset": 2},
        {"time": clock() + "Z", "timezone": "EST"},
        {"time_utc": clock(), "utc_offset": 2},
        {"time (UTC+2)": clock(2)},
        {"date": clock(9, "%Y-%m-%d"), "time": clock(9, "%H:%M"), "tz": 9},
        {"epoch": (UTC - pd.Timestamp(0)).dt.total_seconds(), "utc_offset": 2},
        {"time": clock(0, "%Y-%m-%d %H:00"), "minute": 30},
        {"time": clock(), "minute": 30},
        {"time": clock(5.5) + "+05:30", "minute": 0},
        {"date": clock(0, "%Y-%m-%d"), "time": clock(0, "%H:00"), "min": 30},
    ],
)
def test_zones_and_minutes_are_applied_once(columns, tmp_path):
    for source in (FIXES.assign(**columns), saved(FIXES.assign(**columns), tmp_path)):
        ds = xdrifter.open_dataset(source)
        (times,) = (v for v in ds.variables.values() if v.dtype.kind == "M")
        np.testing.assert_array_equal(times, UTC)


def test_aware_times_are_not_shifted_again(tmp_path):
    frame = FIXES.assign(time=UTC.dt.tz_localize("UTC"), utc_offset=2)
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (frame, tmp_path / "a.parquet"):
        np.testing.assert_array_equal(xdrifter.open_dataset(source).time, UTC)


@pytest.mark.parametrize("columns", [{"time": clock(-5), "tz": "EST"}, {"time (EST)": clock(-5)}])
def test_a_named_zone_is_refused_with_its_offset(columns, tmp_path):
    path = saved(FIXES.assign(**columns), tmp_path)
    with pytest.raises(ValueError, match="time_units='UTC-5'"):
        xdrifter.open_dataset(path)
    np.testing.assert_array_equal(xdrifter.open_dataset(path, time_units="UTC-5").time, UTC)


def test_an_empty_hemisphere_is_not_east(tmp_path):
    path = saved(FIXES.assign(time=UTC, EW=None), tmp_path)
    with pytest.raises(ValueError, match=r"(?s)'EW' is empty.*'lon': 'lon_west'"):
        xdrifter.open_dataset(path)
    west = xdrifter.open_dataset(path, rename={"lon": "lon_west"})
    np.testing.assert_allclose(west.lon_west, -FIXES.lon)


@pytest.mark.parametrize("stagger", [0, 60])
@pytest.mark.parametrize("order", ["id", "time"])
def test_several_tracks_without_an_id_are_refused(stagger, order, tmp_path):
    frame = FIXES.assign(time=UTC + pd.to_timedelta(stagger * TRACK, "min"))
    path = saved(frame.sort_values(order, kind="stable").drop(columns="id"), tmp_path)
    message = repr(xdrifter.open_dataset(path).itinerary)
    assert f"xdrifter.open_dataset({str(path)!r}, id=False)" in message
    assert "No choice" not in message
    assert "single trajectory" in repr(xdrifter.open_dataset(path, id=False).itinerary)


@pytest.mark.parametrize("jump", [0, 30])
def test_a_restart_is_refused_only_with_a_jump(jump):
    hours = np.roll(np.arange(80), 40)
    time = pd.Timestamp("2021") + pd.to_timedelta(hours, "h")
    frame = pd.DataFrame({"time": time, "lon": hours / 100 + jump * (hours < 40), "lat": 10.0})
    assert ("id=False" in repr(xdrifter.open_dataset(frame).itinerary)) == bool(jump)


def test_minutes_are_not_added_again_where_only_some_offsets_have_a_half_hour(tmp_path):
    rows = ["1,2021-03-13T01:00+00:00,0,70.0,10.0", "1,2021-03-13T12:30+05:30,30,70.1,10.1"]
    (tmp_path / "a.csv").write_text("\n".join(["id,time,minute,lon,lat", *rows]))
    expected = np.array(["2021-03-13T01:00", "2021-03-13T07:00"], "M8[ns]")
    np.testing.assert_array_equal(xdrifter.open_dataset(tmp_path / "a.csv").time, expected)
