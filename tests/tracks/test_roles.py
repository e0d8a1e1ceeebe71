"""Ids are checked against the fixes, and a refusal shows a call that works."""

import shlex

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import xdrifter
from tests.cases import CASES, assert_standard
from xdrifter.cli import main
from xdrifter.tracks import find_layout, read_fixes


def standard():
    return pd.read_csv(CASES / "sole_candidate.csv").rename(columns={"floe_id": "id"})


def saved(frame, folder):
    frame.to_csv(path := folder / "some tracks.csv", index=False)
    return path


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("ais_dma", "MMSI"),
        ("movebank", "individual-local-identifier"),
        ("id_is_row_number", "esn"),
        ("sole_candidate", "floe_id"),
    ],
)
def test_the_id_is_the_column_that_makes_tracks(name, column, tmp_path):
    ds = xdrifter.open_dataset(CASES / f"{name}.csv")
    assert_standard(ds)
    ds.to_netcdf(tmp_path / "a.nc")
    for form in (ds, ds.itinerary.select(months=[3]), xdrifter.open_dataset(tmp_path / "a.nc")):
        assert find_layout(form).id == column


@pytest.mark.parametrize(
    "counter", [{}, {"id": range(8)}, {"n": range(8)}, {"v": [4] * 4 + [3] * 4}]
)
def test_one_track_needs_no_id(counter):
    frame = pd.read_csv(CASES / "logger_with_counter.csv").assign(**counter)
    assert read_fixes(xdrifter.open_dataset(frame)).offsets.tolist() == [0, 8]


def test_one_fix_for_each_id_is_kept():
    frame = standard().assign(id=range(24), time="2021-03-13 06:00", kind=1)
    assert len(read_fixes(xdrifter.open_dataset(frame)).ids) == 24


@pytest.mark.parametrize("seed", range(24))
def test_any_spelling_of_the_id_gives_the_same_tracks(seed):
    random = np.random.default_rng(seed)
    n, length = random.integers(2, 9), 6000 if seed % 8 == 0 else random.integers(10, 60)
    row = np.repeat(np.arange(n), length)
    hours = np.tile(np.arange(length), n) * 6 + row * random.choice([0, 0.25])
    walk = random.uniform(-20, 20, (2, n, 1)) + random.normal(0.002, 0.05, (2, n, length)).cumsum(2)
    name = str(random.choice(["ID", "Buoy", "floe_id", "Unit", "Kennung", "animalName", "MMSI"]))
    spell = [int, float, str, "T-{:03}".format][random.integers(4)]
    frame = pd.DataFrame(
        {
            "id": np.arange(len(row)),
            "sats_used": random.integers(4, 12, len(row)),
            "battery": random.integers(11, 14, len(row)),
            name: [spell(101 + each) for each in row],
            "time": pd.Timestamp("2020") + pd.to_timedelta(hours, "h"),
            "lon": walk[0].ravel(),
            "lat": walk[1].ravel(),
        }
    )
    if name == "ID" or random.random() < 0.5:
        frame = frame.drop(columns="id")
    frame = [frame, frame.sort_values("time"), frame.sample(frac=1, random_state=seed)][seed % 3]
    fixes = read_fixes(xdrifter.open_dataset(frame))
    assert (fixes.layout.id, np.diff(fixes.offsets).tolist()) == (name, [length] * n)


def several_doubts(folder):
    frame = standard().rename(columns={"lon": "lon_fix", "lat": "lat_fix"})
    frame = frame.assign(lon_0=-31.0, lat_0=38.0, id=frame.id + "_" + frame.index.astype(str))
    return saved(frame.rename(columns={"id": "key"}), folder)


def nameless_dimensions(folder):
    frame = standard()
    columns = {"lon": frame.lon, "lat": frame.lat, "time": pd.to_datetime(frame.time)}
    ds = xr.Dataset({k: (("a", "b"), v.to_numpy().reshape(3, 8).T) for k, v in columns.items()})
    ds.to_netcdf(folder / "a.nc")
    return folder / "a.nc"


@pytest.mark.parametrize(
    ("make", "doubts"),
    [
        (lambda folder: CASES / "argo_index.txt", ["a part of 'file'"]),
        (several_doubts, ["longitude", "latitude", "trajectory id"]),
        (nameless_dimensions, ["dimensions"]),
    ],
)
def test_one_refusal_shows_calls_that_work(make, doubts, tmp_path):
    with pytest.raises(ValueError, match="Cannot tell") as error:
        xdrifter.open_dataset(make(tmp_path)).itinerary.counts()
    assert all(doubt in str(error.value) for doubt in doubts)
    python, command = (line for line in str(error.value).splitlines() if line.startswith("    "))
    assert_standard(eval(python, {"xdrifter": xdrifter}))
    _, *words = shlex.split(command)
    assert main(words) == 0
    assert main(["convert", words[1], str(tmp_path / "out.zarr"), *words[2:]]) == 0
    assert_standard(xdrifter.open_dataset(tmp_path / "out.zarr"))


def test_a_named_role_displaces_its_rival_and_keeps_its_heading(tmp_path):
    frame = standard()
    frame = frame.assign(**{"Unit": frame.id, "id": 1, "Pos (W)": -frame.lon, "lon": 0.0})
    ds = xdrifter.open_dataset(saved(frame, tmp_path), id="Unit", lon="Pos (W)")
    assert_standard(ds)
    assert {"other_id", "other_lon"} <= set(ds.variables)


def test_files_of_one_track_stay_apart(tmp_path):
    for name, track in standard().groupby("id"):
        track.assign(id=7).to_csv(tmp_path / f"{name}.csv", index=False)
    assert_standard(xdrifter.open_dataset(str(tmp_path / "*.csv"), id=False))
