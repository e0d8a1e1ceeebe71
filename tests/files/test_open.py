import functools
import http.server
import threading

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from made_up import DAY, UNITS, as_counters, plain_counts, ragged, walks

import xdrifter
from xdrifter.tracks import read_fixes

TRACKS = walks(6, 30)


def assert_counts(dataset, tracks=TRACKS):
    expected = [(row, cells) for (row, _), cells in plain_counts(tracks).items()]
    assert as_counters(dataset.itinerary.counts(step="1D", segment="365D")) == expected


def table(tracks=TRACKS):
    frames = [
        pd.DataFrame({"id": row, "time": pd.to_datetime(t, unit="s"), "lon": lon, "lat": lat})
        for row, (t, lon, lat) in enumerate(tracks)
    ]
    return pd.concat(frames, ignore_index=True)


def padded(tracks=TRACKS, fill=np.nan):
    values = np.full((3, len(tracks), max(len(track[0]) for track in tracks)), fill)
    for row, track in enumerate(tracks):
        values[:, row, : len(track[0])] = track
    dims = ("trajectory", "obs")
    variables = {"lon": (dims, values[1]), "lat": (dims, values[2])}
    return xr.Dataset(variables | {"time": (dims, values[0], {"units": UNITS})})


def write_drifter(path, track, id=None, epoch=0, lost=None):
    """Write a look-alike of GDP's file for one drifter, ending in an undeclared fill."""
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("traj", 1)
        file.createDimension("obs", len(track[0]) + 1)
        file.createDimension("letters", 15)
        columns = {"time": track[0] - epoch * DAY, "longitude": track[1], "latitude": track[2]}
        for name, values in (columns | {"lon360": track[1] % 360}).items():
            file.createVariable(name, "f8", ("traj", "obs"))[:] = np.append(values, -1e34)
        start = np.datetime64(epoch, "D")
        file["time"].setncatts({"units": f"seconds since {start}", "valid_range": [-90.0, 90.0]})
        file.createVariable("rowsize", "i4", ("traj",))[:] = len(track[0]) + 1
        if id is not None:
            letters = np.frombuffer(str(id).encode().ljust(15, b"\0"), "S1")
            file.createVariable("ID", "S1", ("traj", "letters"))[:] = letters
        if lost is not None:
            file.createVariable("drogue_lost_date", "f8", ("traj",))[:] = lost
            file["drogue_lost_date"].units = UNITS


@pytest.fixture
def server(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::xarray.SerializationWarning")
def test_format_comes_from_content_and_arrays_are_lazy(tmp_path):
    ragged(TRACKS).to_netcdf(tmp_path / "a")
    ragged(TRACKS).to_zarr(tmp_path / "b", zarr_format=2, consolidated=False)
    table().to_parquet(tmp_path / "c")
    table().to_csv(tmp_path / "d", index=False)
    for name in "abcd":
        dataset = xdrifter.open_dataset(tmp_path / name)
        assert_counts(dataset)
        assert name in "cd" or (dataset.time.chunks and dataset.lon.chunks)
    assert_counts(xdrifter.open_dataset(table()))


def test_a_store_object_opens_with_group_and_rename():
    store = pytest.importorskip("zarr").storage.MemoryStore()
    ragged(TRACKS).rename(lon="a").to_zarr(store, group="run", zarr_format=2)
    assert_counts(xdrifter.open_dataset(store, group="run", rename={"a": "lon"}))
    with pytest.raises(ValueError, match="no 'b' to rename"):
        xdrifter.open_dataset(store, group="run", rename={"b": "lon"})


@pytest.mark.parametrize("fill", [9.969209968386869e36, -1e34])
def test_undeclared_fills_become_missing_dates(tmp_path, fill):
    padded(fill=fill).to_netcdf(tmp_path / "a.nc")
    dataset = xdrifter.open_dataset(tmp_path / "a.nc")
    assert dataset.time.chunks
    assert (~np.isnat(dataset.time.values)).sum() == len(table())
    assert_counts(dataset)


@pytest.mark.parametrize("name", ["a.nc?id,time&time%3E=2000", "a.csv?id,time", "a.zarr", "b"])
def test_urls_open(tmp_path, server, name):
    ragged(TRACKS).to_netcdf(tmp_path / "a.nc")
    ragged(TRACKS).to_netcdf(tmp_path / "b")
    ragged(TRACKS).to_zarr(tmp_path / "a.zarr", zarr_format=2)
    table().to_csv(tmp_path / "a.csv", index=False)
    assert_counts(xdrifter.open_dataset(f"http://{server}/{name}"))


@pytest.mark.parametrize("name", ["a.nc?key=hush", "a.csv?key=hush", "a.zarr", "a.parquet", "a"])
def test_errors_show_no_credentials(server, name):
    with pytest.raises((OSError, ValueError), match=server) as caught:
        xdrifter.open_dataset(f"http://me:hush@{server}/{name}")
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize("epoch_step", [0, 100])
def test_files_of_one_drifter_each_combine(tmp_path, epoch_step):
    for row, track in enumerate(TRACKS):
        for half, part in enumerate(np.array_split(np.array(track), 2, axis=1)):
            path = tmp_path / f"{1 - half}_{row}.nc"
            write_drifter(path, part, f"00{row}", epoch_step * row)
    dataset = xdrifter.open_dataset(tmp_path / "*.nc")
    assert list(dataset.id.values) == [f"00{row}" for row in range(6)]
    assert "lon360" in dataset
    assert_counts(dataset)


def test_files_without_ids_lend_their_names(tmp_path):
    for name, track in zip("abcdef", TRACKS, strict=True):
        write_drifter(tmp_path / f"{name}.nc", track)
    dataset = xdrifter.open_dataset(str(tmp_path / "*.nc"))
    assert list(dataset.id.values) == list("abcdef")
    assert_counts(dataset)


def test_a_file_without_drogue_dates_has_unknown_drogues(tmp_path):
    for row, lost in enumerate([1.3e9, -1e34, None]):
        write_drifter(tmp_path / f"{row}.nc", TRACKS[row], row, lost=lost)
    dates = xdrifter.open_dataset(tmp_path / "*.nc").drogue_lost_date.values
    np.testing.assert_array_equal(dates, np.array([1_300_000_000, "NaT", 0], "datetime64[s]"))


def test_layouts_formats_and_time_units_combine(tmp_path):
    in_days = [(t / DAY - 1, lon, lat) for t, lon, lat in TRACKS[:2]]
    ragged(in_days, [0, 1], "days since 1970-01-02").to_netcdf(tmp_path / "a.nc")
    padded(TRACKS[2:4]).assign_coords(trajectory=[2, 3]).to_zarr(tmp_path / "b", zarr_format=2)
    rest = table().query("id > 3").sample(frac=1, random_state=0).sort_values("id")
    rest[::2].to_csv(tmp_path / "c.csv", index=False)
    rest[1::2].to_parquet(tmp_path / "d.parquet")
    assert_counts(xdrifter.open_dataset(sorted(tmp_path.iterdir())))


def test_dates_do_not_combine_with_elapsed_times(tmp_path):
    ragged(TRACKS).to_netcdf(tmp_path / "a.nc")
    ragged(TRACKS, units="seconds").to_netcdf(tmp_path / "b.nc")
    with pytest.raises(ValueError, match=r"b\.nc.*elapsed times.*a\.nc.*dates"):
        xdrifter.open_dataset(tmp_path / "*.nc")


@pytest.mark.parametrize("unlimited", [[], ["obs"]])
@pytest.mark.parametrize(
    "format", ["NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF3_64BIT_DATA", "NETCDF4"]
)
def test_truncated_netcdf_is_refused(tmp_path, format, unlimited):
    path = tmp_path / "whole.nc"
    dataset = ragged(TRACKS, np.arange(6))
    dataset.to_netcdf(path, format=format, engine="netcdf4", unlimited_dims=unlimited)
    assert_counts(xdrifter.open_dataset(path))
    for length in (20, path.stat().st_size // 2, -1):
        (tmp_path / "cut.nc").write_bytes(path.read_bytes()[:length])
        for source in (tmp_path / "cut.nc", [path, tmp_path / "cut.nc"]):
            with pytest.raises(ValueError, match=r"cut\.nc.*truncated"):
                xdrifter.open_dataset(source)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.nc", b"", "empty"),
        ("a.csv", b"", "empty"),
        ("a.nc", b"<!DOCTYPE html>", "web page"),
        ("a.parquet", b"id,lon,lat", "not that of a .parquet"),
        ("a.png", b"\x89PNG\0\0", "not Zarr, netCDF"),
    ],
)
def test_bad_files_are_named_with_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        xdrifter.open_dataset(tmp_path / name)


@pytest.mark.parametrize("name", ["gone.nc", "gone*.nc"])
def test_missing_files_are_named(tmp_path, name):
    with pytest.raises(FileNotFoundError, match="gone"):
        xdrifter.open_dataset(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "n_tracks", "n_fixes"),
    [
        ("buoydata_1_5000_test.dat", 3, 4182),
        ("melodi_l2_ds.zarr", 39, 42244),
        ("data_drift_waves_Barents_2021_02.nc", 6, 6 * 410),
        ("cf_contiguous.nc", 6, 163),
        ("cf_indexed.nc", 10, 213),
        ("cf_padded.nc", 4, 200),
        ("cf_single.nc", 1, 100),
    ],
)
def test_samples_open_with_their_sizes(data, name, n_tracks, n_fixes):
    fixes = read_fixes(xdrifter.open_dataset(data / "layouts" / name))
    assert (len(fixes.ids), fixes.x.size) == (n_tracks, n_fixes)
