"""A time is read whole, however it is spelled, or refused with arguments that read it."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import xdrifter
from tests.cases import CASES, assert_standard
from xdrifter.files import tables
from xdrifter.tracks import find_layout


def suggestions(source):
    """Return the arguments and the flags of each remedy in a refusal."""
    with pytest.raises(ValueError, match="\nIf ") as refusal:
        xdrifter.open_dataset(source)
    calls = re.findall(r"open_dataset\(.*?, (.*)\)\n?(?: +xdrifter info (.*))?", str(refusal.value))
    return [(eval(f"dict({arguments})"), shlex.split(words)[1:]) for arguments, words in calls]


@pytest.mark.parametrize(
    "name",
    [
        "iabp_year_doy",
        "yr_mon_day",
        "time_called_epoch",
        "unix_seconds",
        "year_month_day_hr",
        "date_and_gmt",
        "two_digit_year_parts",
    ],
)
def test_users_files_need_no_argument(name):
    assert_standard(xdrifter.open_dataset(CASES / f"{name}.csv"))


@pytest.mark.parametrize("name", ["spotter_epoch_time", "spotter_sd_loc"])
def test_spotter_epochs_are_dates(name):
    frame = pd.read_csv(CASES / f"{name}.csv").filter(like="Epoch")
    time = tables.from_dataframe(frame).time.values
    np.testing.assert_array_equal(np.sort(time), pd.date_range("2021-03-13 06:00", None, 8, "12h"))


def test_spreadsheet_days_are_read_as_suggested():
    path = CASES / "excel_serial_time.csv"
    arguments, flags = suggestions(path)[0]
    assert flags == ["--time-units", "excel"]
    assert_standard(xdrifter.open_dataset(path, **arguments))


def test_days_without_a_year_become_durations_as_suggested():
    path = CASES / "nefsc_mth_day.csv"
    ds = xdrifter.open_dataset(path, **suggestions(path)[0][0])
    assert ds.itinerary.counts(bins=1, step="1D", segment=None).data.sum() == 12


def spellings(time):
    """Return the spellings that settle themselves, and those that need an argument."""
    at, text = time.dt, time.dt.strftime
    unix = (time - pd.Timestamp(0)) // pd.Timedelta(1, "s")
    days, day = unix / 86400, text("%Y-%m-%d")
    hms = {"hr": at.hour, "min": at.minute, "sec": at.second}
    ymd = {"Year": at.year, "Month": at.month, "Day": at.day}
    clear = {
        "parts": ymd | hms,
        "letters": {"YY": at.year % 100, "MM": at.month, "DD": at.day, "hh": at.hour}
        | {"mm": at.minute, "ss": at.second},
        "month names": ymd | {"Month": text("%b")} | hms,
        "decimal hours": ymd | {"hour": days % 1 * 24},
        "decimal days": ymd | {"Day": at.day + days % 1},
        "parts and clock": ymd | {"Time": text("%H:%M:%S")},
        "day of year": {"yr": at.year, "jday": at.day_of_year} | hms,
        "decimal day of year": {"year": at.year, "DOY": at.day_of_year + days % 1, "hour": at.hour},
        "date and UTC": {"Date": day, "UTC": text("%H:%M:%S"), "Local time": "01:00"},
        "date and parts": {"date": text("%Y%m%d")} | hms,
        "named pair": {"Fix Date": text("%d %b %Y"), "Fix Time": text("%I:%M:%S %p")},
        "packed clock": {"date": day, "hhmmss": text("%H%M%S")},
        "half days": {"date": day, "time": text("%I:%M:%S"), "half": text("%p")},
        "initials": ymd | {"H": at.hour, "M": at.minute, "S": at.second},
        "date and epoch": {"date": day, "epoch": unix},
        "date and decimal day": {"date": day, "yearday": at.day_of_year + days % 1},
        "epoch": {"unix_time": unix},
        "milliseconds": {"timestamp": unix * 1000},
        "datenum": {"datenum": days + 719529},
        "julian": {"JD": days + 2440587.5},
    }
    doubtful = {
        "seconds": {"time": unix},
        "excel": {"Date": days + 25569},
        "matlab": {"time": days + 719529},
        "unnamed count": {"when": unix},
        "unnamed text": {"Datum": text("%d %b %Y %H:%M:%S")},
        "bare clock": {"date": day, "time": text("%H%M%S").astype(int)},
        "unnamed clock": {"date": day, "klokke": text("%H:%M:%S")},
        "from zero": {"year": at.year, "yearday": at.day_of_year - 1 + days % 1},
        "short years": {"time": text("%d/%m/%y %H:%M:%S")},
        "packed date": {"date": text("%d%m%y").astype(int), "time": text("%H:%M:%S")},
    }
    return clear, doubtful


def tracks(seed):
    """Three simulated tracks that cross a new year."""
    rng = np.random.default_rng(seed)
    start = pd.Timestamp(int(rng.integers(2005, 2025)), 12, 29)
    seconds = rng.integers(3600, 30000, (3, 30)).cumsum(axis=1).ravel()
    lon, lat = rng.normal(0, 0.1, (2, 3, 30)).cumsum(axis=2).reshape(2, -1) + 30
    frame = pd.DataFrame({"id": np.repeat([1, 2, 3], 30), "lon": lon, "lat": lat})
    return frame, pd.Series(start + pd.to_timedelta(seconds, unit="s"))


def counted(dataset):
    return dataset.itinerary.counts(bins=0.2, step="1D", segment=None).data.todense()


@pytest.mark.parametrize("seed", range(3))
def test_every_spelling_gives_the_same_times_and_counts(seed, tmp_path):
    frame, time = tracks(seed)
    expected = counted(xdrifter.open_dataset(frame.assign(time=time)))
    clear, doubtful = spellings(time)
    for way, columns in (clear | doubtful).items():
        source = table = frame.assign(**columns)
        if seed == 0:
            table.to_csv(source := tmp_path / "a.csv", index=False)
        elif seed == 1:
            table.to_parquet(source := tmp_path / "a.parquet")
        remedies = [{}] if way in clear else [found for found, _ in suggestions(source)]
        opened = [xdrifter.open_dataset(source, **arguments) for arguments in remedies]
        right = [ds for ds in opened if np.array_equal(ds.get(find_layout(ds).time), time)]
        assert len(right) == 1, way
        np.testing.assert_array_equal(counted(right[0]), expected, way)


@pytest.mark.parametrize("way", ["parts", "epoch", "day of year"])
def test_netcdf_times_are_read_whole_too(way, tmp_path):
    frame, time = tracks(0)
    table = frame.assign(**spellings(time)[0][way])
    for n, rows in table.groupby("id"):
        variables = {name: ("obs", rows[name].to_numpy()) for name in rows if name != "id"}
        xr.Dataset(variables | {"id": n}).to_netcdf(tmp_path / f"{n}.nc")
    np.testing.assert_array_equal(xdrifter.open_dataset(tmp_path / "1.nc").time, time[:30])
    np.testing.assert_array_equal(xdrifter.open_dataset(tmp_path / "*.nc").time, time)


def test_no_time_and_a_models_numbers_stay_legal():
    frame, _ = tracks(0)
    assert "time" not in xdrifter.open_dataset(frame.assign(tags=[[1, 2]] * len(frame)))
    steps = np.tile(np.arange(30) * 1800.0, 3)
    np.testing.assert_array_equal(xdrifter.open_dataset(frame.assign(time=steps)).time, steps)


def test_a_day_that_the_month_lacks_is_refused():
    with pytest.raises(ValueError, match="'day' holds 30"):
        xdrifter.open_dataset(tracks(0)[0].assign(year=2021, month=2, day=30))


def n_drogued(dataset):
    chosen = dataset.itinerary.select(drogue="drogued")
    return chosen.itinerary.counts(bins=1, step=None, segment=None).data.sum()


def test_a_drogue_lost_on_the_last_midnight_was_kept():
    time = pd.date_range("2021-03-13", periods=8, freq="6h")
    frame = pd.DataFrame({"id": 1, "time": time, "lon": 1.0, "lat": 2.0, "end_date": time[-1]})
    for lost, expected in (time[4], 8), (time[2], 2), (np.nan, 8), (None, 8):
        assert n_drogued(xdrifter.open_dataset(frame.assign(drogue_lost_date=lost))) == expected


def test_dirfl_codes_for_a_drogue_that_stayed_on(tmp_path):
    row = " {} 3 1.250 1988 -1.320 274.5 25.473 999.999 1.0 2.0 0.25D-04 0.33D-04 0.1E+04\n"
    line = "{} 32520 129 SVP 1988/03/01 00:00 -1.3 274.8 1988/09/13 23:55 8.9 280.5 {}\n"
    losses = ["1988/09/13 00:00 1", "0000/00/00 00:00 0", "1979/01/01 00:00 0"]
    (tmp_path / "dirfl_1.dat").write_text("".join(line.format(*p) for p in enumerate(losses)))
    (tmp_path / "buoydata_1.dat").write_text("".join(map(row.format, range(3))))
    lost = xdrifter.open_dataset(tmp_path / "buoydata_1.dat").drogue_lost_date
    np.testing.assert_array_equal(lost, np.array(["NaT", "NaT", "1970"], "datetime64[s]"))
