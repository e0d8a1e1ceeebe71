"""Positions in many spellings, files without a header, encodings and many small files."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import xdrifter
from tests.cases import CASES, assert_standard
from xdrifter.cli import main
from xdrifter.files import opening, tables


def walks(seed, n_tracks=4, n_fixes=12):
    """Tracks on whole seconds of arc. The first crosses the equator and the prime meridian."""
    rng = np.random.default_rng(seed)
    starts = rng.integers([-170, -70], [170, 70], (n_tracks, 1, 2)) * 3600
    starts[0] = -5000
    arcs = starts + rng.integers(300, 1500, (n_tracks, n_fixes, 2)).cumsum(axis=1)
    lon, lat = (arcs + (arcs % 3600 == 0)).reshape(-1, 2).T / 3600  # Off the edges of bins.
    times = np.tile(pd.date_range("2021-03-13", periods=n_fixes, freq="D"), n_tracks)
    ids = np.repeat(101 + np.arange(n_tracks), n_fixes)
    return pd.DataFrame({"id": ids, "time": times, "lon": lon, "lat": lat})


SPELLINGS = {
    "letter after": {"{n}": "{size:.7f} {h}"},
    "letter before": {"{n}": "{h}{size:.7f}"},
    "degrees and minutes": {"{n}": "{d}°{minutes:.5f}'{h}"},
    "with seconds": {"{n}": "{d}° {m}' {s}\" {h}"},
    "signed with colons": {"{n}": "{sign}{d}:{m:02}:{s:02}"},
    "hemisphere column": {"{n}": "{size:.7f}", "{sides}": "{h}"},
    "named hemisphere column": {"{n}": "{size:.7f}", "{n}_dir": "{h}"},
    "minutes column": {"{n}_deg": "{sign}{d}", "{n}_min": "{minutes:.5f}"},
    "four columns": {"{n} deg": "{d}", "{n} min": "{m}", "{n} sec": "{s}", "{n} hem": "{h}"},
    "scaled minutes": {"{n}(deg)": "{sign}{d}", "{n}(min*1e5)": "{sign}{scaled}"},
    "nmea": {"{n}": "{d:02}{minutes:08.5f}", "{sides}": "{h}"},
    "nmea by heading": {"{n} (ddmm.mm)": "{sign}{d:02}{minutes:08.5f}"},
    "reversed": {"{n} ({sides[1]} positive)": "{reversed:.7f}"},
    "negative side named": {"{n} ({sides[1]} negative)": "{sign}{size:.7f}"},
}


def spelled(frame, spelling):
    written = frame[["id", "time"]].copy()
    for name, sides in (("lat", "NS"), ("lon", "EW")):
        fields = []
        for value in frame[name]:
            d, rest = divmod(round(abs(value) * 3600), 3600)
            parts = {"d": d, "m": rest // 60, "s": rest % 60, "minutes": rest / 60}
            parts |= {"size": abs(value), "reversed": -value, "scaled": round(rest / 60 * 1e5)}
            fields.append(parts | {"h": sides[value < 0], "sign": "-" * (value < 0)})
        for heading, cell in spelling.items():
            written[heading.format(n=name, sides=sides)] = [cell.format(**f) for f in fields]
    return written


def counted(dataset):
    return dataset.itinerary.counts(bins=1, step="1D", segment=None)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("way", SPELLINGS)
def test_every_spelling_of_positions_gives_the_same_counts(tmp_path, way, seed):
    frame, path = walks(seed), tmp_path / "tracks.csv"
    spelled(frame, SPELLINGS[way]).to_csv(path, index=False, encoding=["utf-8", "latin-1"][seed])
    found, expected = counted(xdrifter.open_dataset(path)), counted(xdrifter.open_dataset(frame))
    np.testing.assert_array_equal(found.data.todense(), expected.data.todense())
    for name in ("segment_start_lon", "segment_start_lat"):
        np.testing.assert_allclose(found[name], expected[name], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "rename", "lat"),
    [
        ("hemisphere_columns.csv", None, -38.25),
        ("hemisphere_columns.csv", {"Latitude": "lat", "NS": "other"}, -38.25),
        ("deg_and_min_columns.csv", None, 38.25),
        ("deg_and_min_columns.csv", {"lat_deg": "lat", "lon_deg": "lon"}, 38.25),
        ("degrees_minutes.csv", None, 38.25),
        ("lon_w_heading.csv", None, 38.25),
        ("lon_w_heading.csv", {"Lon_W": "lon", "Lat_N": "lat"}, 38.25),
    ],
)
def test_hemispheres_and_minutes_are_heeded(name, rename, lat):
    assert_standard(xdrifter.open_dataset(CASES / name, rename=rename), (-31.25, lat))


def test_scaled_minutes_are_read():
    ds = tables.read("csv", CASES / "spotter_sd_loc.csv")
    np.testing.assert_allclose(ds["long(deg)"][:2], [-31.25, -30.88])
    np.testing.assert_allclose(ds["lat(deg)"][:2], [38.25, 38.36])


def test_nmea_near_the_equator_is_known_by_its_longitudes():
    frame = pd.DataFrame({"lat": [45.0, 48.0], "NS": "S", "lon": [3115.0, 3130.0], "EW": "W"})
    ds = xdrifter.open_dataset(frame)
    np.testing.assert_allclose([ds.lat, ds.lon], [[-0.75, -0.8], [-31.25, -31.5]])


def test_negative_degrees_west_are_refused_with_both_readings():
    frame = pd.DataFrame({"Lon_W": [-31.25, 2.0], "lat": [1.5, 2.5]})
    with pytest.raises(ValueError, match="in doubt") as refusal:
        xdrifter.open_dataset(frame)
    renames = map(ast.literal_eval, re.findall(r"\{.*?\}", str(refusal.value)))
    read = [xdrifter.open_dataset(frame, rename=r)[r["Lon_W"]].values[0] for r in renames]
    assert read == [-31.25, 31.25]


def suggested_columns(name):
    with pytest.raises(ValueError, match="no header") as refusal:
        xdrifter.open_dataset(CASES / name)
    return ast.literal_eval(re.search(r", columns=(\[.*?\])", str(refusal.value))[1])


def test_suggested_columns_heed_a_legend(tmp_path):
    path = CASES / "legend_west_positive.csv"
    columns = suggested_columns(path.name)
    assert_standard(xdrifter.open_dataset(path, columns=columns))
    out = str(tmp_path / "out.zarr")
    assert not main(["convert", str(path), out, "--columns", ",".join(columns)])
    assert_standard(xdrifter.open_dataset(out))


def test_suggested_columns_join_date_and_clock():
    path = CASES / "carthe_no_header.dat"
    ds = xdrifter.open_dataset(path, columns=suggested_columns(path.name))
    assert ds.time[0] == np.datetime64("2021-03-13T06:00:00.004321")
    assert_standard(ds.assign(time=ds.time.dt.floor("s")))


def test_suggested_columns_of_a_model_run_are_planar():
    path = CASES / "tracmass_run.csv"
    ds = xdrifter.open_dataset(path, columns=suggested_columns(path.name))
    assert (ds.x[0], ds.y[0]) == (168.75, 238.25)
    assert (counted(ds).sizes["segment"], counted(ds).data.sum()) == (3, 12)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("wkt_geometry.csv", {}, "geometries in column 'geometry'"),
        ("points.geojson", {}, "GeoJSON"),
        ("matlab_tracks.mat", {}, "MATLAB"),
        ("hysplit_tdump.txt", {}, "HYSPLIT"),
        ("nul_byte.csv", {}, "line 5 holds a NUL byte"),
        ("tracmass_run.csv", {"columns": ["id", "x", "y"]}, "3 names, but the rows have 6"),
    ],
)
def test_refusals_give_the_true_cause(name, options, cause):
    with pytest.raises(ValueError, match=cause):
        xdrifter.open_dataset(CASES / name, **options)


def test_other_encodings_keep_ids_apart_and_can_be_named(tmp_path):
    frame, path = walks(0, 2), tmp_path / "a.csv"
    frame["id"] = frame.id.map({101: "Bouée", 102: "Bouèe"})
    frame.to_csv(path, index=False, encoding="latin-1")
    assert set(xdrifter.open_dataset(path).id.values) == {r"Bou\xe9e", r"Bou\xe8e"}
    for encoding in ("latin-1", "utf-16"):
        frame.to_csv(path, index=False, encoding=encoding)
        assert set(xdrifter.open_dataset(path, encoding=encoding).id.values) == {"Bouée", "Bouèe"}


def test_an_id_with_a_decimal_point_is_the_same_track():
    files = [CASES / "split_ids_a.csv", CASES / "split_ids_b.csv"]
    ds = xdrifter.open_dataset(files)
    assert (ds.id.values.tolist(), ds.rowsize.values.tolist()) == ([101], [4])


def small_files(folder, suffix, drop=()):
    paths = []
    for id, track in walks(0, 20).groupby("id"):
        paths.append(folder / f"buoy{id}.{suffix}")
        getattr(track.drop(columns=list(drop)), f"to_{suffix}")(paths[-1], index=False)
    return paths


@pytest.mark.parametrize("drop", [(), ("id",)])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_small_files_are_one_batch_and_read_as_they_do_apart(tmp_path, monkeypatch, suffix, drop):
    paths = small_files(tmp_path, suffix, drop)
    assert len(list(opening.batches(opening.find_sources(paths, None), None))) == 1
    together = xdrifter.open_dataset(paths)
    monkeypatch.setattr(opening, "_SMALL_BYTES", 0)
    xr.testing.assert_identical(together, xdrifter.open_dataset(paths))


def test_an_odd_small_file_is_read_by_its_own_header_and_a_bad_one_is_named(tmp_path):
    paths = small_files(tmp_path, "csv")
    expected = xdrifter.open_dataset(paths)
    pd.read_csv(paths[7])[["id", "time", "lat", "lon"]].to_csv(paths[7], index=False)
    xr.testing.assert_allclose(xdrifter.open_dataset(paths), expected)
    paths[12].write_text(paths[12].read_text()[:-30])
    with pytest.raises(ValueError, match=r"buoy113\.csv.*truncated"):
        xdrifter.open_dataset(paths)
