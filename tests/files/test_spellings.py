"""One set of simulated tracks, written in random mixtures of spellings, gives the same counts."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

import xdrifter
from tests.files.test_text_forms import SPELLINGS, spelled
from tests.files.test_times import spellings
from xdrifter.cli import main

IDS = ("id", "ID", "buoy_id", "Drifter ID", "platform_id", "trajectory")
TIMES = ("time", "datetime", "Date Time", "timestamp", "time (UTC)")
DATES = (
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%d %H:%M:%S.000+00:00",
    "%Y/%m/%d %H:%M:%S",
    "%d/%m/%Y %H:%M:%S",
    "%d.%m.%Y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%d-%b-%Y %H:%M:%S",
    "%B %d, %Y %H:%M:%S",
    "%Y%m%d%H%M%S",
    "%Y%m%d_%H%M%S",
    "%Y-%m-%dt%H:%M:%Sz",
    "%Y:%m:%d %H:%M:%S",
    "%d%b%Y %H:%M:%S",
    "%a %b %d %H:%M:%S %Y",
    "%H:%M:%S %d-%b-%Y",
)
TITLES = ([], ["Cruise 12"], ["# Simulated tracks, 3 buoys", ""], ["Drifters", "Saved 2024-05-01"])
# These headings mean something only in their own order and letter case.
IN_ORDER = ("letters", "initials")


def pick(rng, options):
    return list(options)[rng.integers(len(options))]


def tracks():
    """Three tracks on whole seconds of arc that cross a new year, and one the equator too."""
    rng = np.random.default_rng(0)
    starts = np.array([[-2, -2], [-140, 35], [100, -50]])[:, None] * 3600
    arcs = starts + rng.integers(300, 900, (3, 24, 2)).cumsum(axis=1)
    lon, lat = (arcs + (arcs % 3600 == 0)).reshape(-1, 2).T / 3600
    seconds = rng.integers(15000, 30000, (3, 24)).cumsum(axis=1).ravel()
    time = pd.Timestamp(2019, 12, 28) + pd.to_timedelta(seconds, unit="s")
    return pd.DataFrame({"id": np.repeat([7, 8, 9], 24), "time": time, "lon": lon, "lat": lat})


def random_table(rng, frame):
    way, times = pick(rng, spellings(frame.time)[0].items())
    if rng.random() < 0.4:
        way, times = "text", {pick(rng, TIMES): frame.time.dt.strftime(pick(rng, DATES))}
    plain = {"{n}": "{sign}{size:.7f}"}
    positions = spelled(frame, plain if rng.random() < 0.3 else pick(rng, SPELLINGS.values()))
    positions = positions.drop(columns=["id", "time"])
    if rng.random() < 0.5:
        positions.columns = positions.columns.str.replace("lat", "latitude")
        positions.columns = positions.columns.str.replace("lon", "longitude")
    groups = [frame.id.rename(pick(rng, IDS)), pd.DataFrame(times), positions]
    groups.append(pd.Series(rng.normal(15, 3, len(frame)).round(2), name="sst"))
    table = pd.concat([groups[n] for n in rng.permutation(len(groups))], axis=1)
    if way in IN_ORDER:
        return table
    if rng.random() < 0.5:
        table = table[rng.permutation(table.columns)]
    return table.rename(columns=pick(rng, (str, str.upper, str.lower, str.title)))


def write_randomly(rng, table, folder):
    delimiter, ending = pick(rng, ",;\t|"), pick(rng, ("\n", "\r\n"))
    title, empty = pick(rng, TITLES), pick(rng, ("", delimiter * (table.shape[1] - 1)))
    quoting = pick(rng, (csv.QUOTE_MINIMAL, csv.QUOTE_ALL))
    encoding = pick(rng, ("utf-8", "utf-8-sig", "latin-1"))
    table = table.astype(str)
    if delimiter == ";":
        table = table.replace(r"^(-?\d+)\.(\d+)$", r"\1,\2", regex=True)
    if rng.random() < 0.5:
        table = table.iloc[rng.permutation(len(table))]
    paths = []
    for rows in np.array_split(np.arange(len(table)), pick(rng, (1, 1, 2, 3))):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(
            [table.columns, *table.to_numpy()[rows]]
        )
        lines = text.getvalue().splitlines()
        for _ in range(rng.integers(3)):
            lines.insert(rng.integers(1, len(lines) + 1), empty)
        paths.append(folder / f"part{len(paths)}.csv")
        paths[-1].write_bytes(ending.join([*title, *lines, ""]).encode(encoding))
    return paths


def assert_same_counts(dataset, frame):
    """Compare with a tally of the fixes by track and by cell of one degree."""
    counts = dataset.itinerary.counts(bins=1, step=None, segment=None)
    expected = pd.crosstab(frame.id, np.floor(frame.lat) * 360 + np.floor(frame.lon))
    order = np.argsort(counts.segment_start_time.values)
    by_track = frame.groupby("id").agg({"time": ["min", "max"], "lon": "first", "lat": "first"})
    by_track = by_track.sort_values(("time", "min"))
    for name, values in zip(
        ("start_time", "end_time", "start_lon", "start_lat"), by_track, strict=True
    ):
        found, wanted = counts[f"segment_{name}"].values[order], by_track[values].to_numpy()
        if "time" in name:
            np.testing.assert_array_equal(found, wanted)
        else:
            np.testing.assert_allclose(found, wanted, atol=1e-4)
    for found, id in zip(counts.data.todense()[order], by_track.index, strict=True):
        assert sorted(filter(None, found)) == sorted(filter(None, expected.loc[id]))


@pytest.mark.parametrize("seed", range(30))
def test_any_mixture_of_spellings_gives_the_same_counts(seed, tmp_path):
    rng, frame = np.random.default_rng(seed), tracks()
    paths = write_randomly(rng, random_table(rng, frame), tmp_path)
    assert_same_counts(xdrifter.open_dataset(paths), frame)


@pytest.mark.parametrize(
    "columns",
    [
        *({"time": spelling} for spelling in DATES),
        {"Y": "%Y", "M": "%m", "D": "%d", "h": "%H", "m": "%M", "s": "%S"},
        {"h": "%H", "m": "%M", "s": "%S", "date": "%Y-%m-%d"},
        {"hh": "%H", "ss": "%S", "MM": "%m", "mm": "%M", "DD": "%d", "YYYY": "%Y"},
        {"Jahr": "%Y", "Monat": "%m", "Tag": "%d", "Stunde": "%H", "Min": "%M", "Sekunde": "%S"},
        {"date": "%Y-%m-%d 00:00:00", "time": "1899-12-30 %H:%M:%S"},
    ],
    ids=lambda columns: " ".join(columns.values()),
)
def test_times_are_read_whole(columns, tmp_path):
    frame = tracks()
    written = {name: frame.time.dt.strftime(spelling) for name, spelling in columns.items()}
    frame.drop(columns="time").assign(**written).to_csv(tmp_path / "a.csv", index=False)
    np.testing.assert_array_equal(xdrifter.open_dataset(tmp_path / "a.csv").time, frame.time)


def test_a_no_break_space_does_not_split_a_track(tmp_path):
    frame = tracks()
    ids = [f"Buoy{space}{id}" for id, space in zip(frame.id, " \xa0" * 36, strict=True)]
    frame.assign(id=ids).to_csv(tmp_path / "a.csv", index=False)
    assert_same_counts(xdrifter.open_dataset(tmp_path / "a.csv"), frame)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_arguments_reach_every_one_of_many_files(suffix, tmp_path):
    frame = tracks()
    table = frame.assign(time=(frame.time - pd.Timestamp(1899, 12, 30)) / pd.Timedelta(1, "D"))
    text = {"encoding": "utf-16"} if suffix == "csv" else {}
    for n in range(9):
        getattr(table[n::9], f"to_{suffix}")(tmp_path / f"{n}.{suffix}", index=False, **text)
    pattern, out = str(tmp_path / f"*.{suffix}"), str(tmp_path / "out.zarr")
    assert_same_counts(xdrifter.open_dataset(pattern, time_units="excel", **text), frame)
    flags = [f"--{name}={value}" for name, value in text.items()]
    assert not main(["convert", pattern, out, "--time-units", "excel", *flags])
    assert_same_counts(xdrifter.open_dataset(out), frame)
