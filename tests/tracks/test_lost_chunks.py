"""An absent chunk is refused, unless the store makes sense with the fill value in its place."""

import os
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from distributed import Client
from test_remote import FORMATS, ZARR_3, archive, assert_same_counts

import xdrifter

FILL = 9.969209968386869e36
pytestmark = pytest.mark.filterwarnings("ignore:.*(Zarr V3 specification|Consolidated metadata)")


def save(ds, path, zarr_format=2, chunks=None, **options):
    ds = ds.chunk(chunks or {"obs": 500})
    ds.to_zarr(path, zarr_format=zarr_format, write_empty_chunks=False, **options)
    return path


def lose(path, *names, index="3"):
    for name in names:
        in_format_3 = path / name / "c" / index.replace(".", "/")
        (in_format_3 if in_format_3.exists() else path / name / index).unlink()


def skip_unreadable_times(name):
    if name == "time" and not ZARR_3:
        pytest.skip("xarray decodes these as it opens the store, from zarr 2's unset memory")


def table(text=False):
    ds = archive().drop_vars(["id", "rowsize"])
    return ds.assign(ids=ds.ids.astype(str)) if text else ds


def indexed(length=200):
    ds = archive(6000 // length, length)
    index = ("obs", ds.ids.values - 1, {"instance_dimension": "traj"})
    return ds.drop_vars(["ids", "rowsize"]).assign(index=index)


def padded():
    names = ("lon", "lat", "time")
    return xr.Dataset({n: (("traj", "obs"), archive()[n].values.reshape(30, -1)) for n in names})


@pytest.mark.parametrize("zarr_format", FORMATS)
@pytest.mark.parametrize(
    ("make", "names"),
    [
        (archive, ["lon", "lat", "time"]),
        (table, ["lon", "lat", "time"]),
        (table, ["ids"]),
        (lambda: table(text=True), ["ids"]),
        (table, ["time"]),
        (lambda: table().sortby("time"), ["time"]),
        (lambda: table().sortby("time"), ["ids"]),
        (indexed, ["index"]),
        (lambda: indexed(3000), ["index"]),
        (indexed, ["time"]),
    ],
)
def test_lost_chunks_are_refused_in_every_layout(tmp_path, zarr_format, make, names):
    save(make(), tmp_path, zarr_format)
    assert_same_counts(xdrifter.open_dataset(tmp_path), make())
    lose(tmp_path, *names, index="8")
    with pytest.raises(ValueError, match=f"Chunk '({'|'.join(names)})(/c)?/8' .* is missing"):
        xdrifter.open_dataset(tmp_path).itinerary.counts()


@pytest.mark.parametrize("zarr_format", FORMATS)
@pytest.mark.parametrize("name", ["id", "trajectory", "time"])
def test_a_lost_chunk_of_an_index_or_of_the_rows_ids_is_refused(tmp_path, zarr_format, name):
    skip_unreadable_times(name)
    ds = padded().drop_vars("time").rename(traj="trajectory", obs="time")
    ds["time"] = archive().time.values[:200]
    ds["trajectory" if name == "time" else name] = "trajectory", np.arange(30) + 1
    ds.to_zarr(tmp_path, zarr_format=zarr_format, encoding={name: {"chunks": (5,)}})
    assert_same_counts(xr.open_zarr(tmp_path), ds)
    lose(tmp_path, name)
    with pytest.raises(ValueError, match=f"of '{name}' is missing"):
        xr.open_zarr(tmp_path).itinerary.counts()


@pytest.mark.parametrize("inline_array", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda ds: ds,
        lambda ds: ds.assign(lon=ds.lon % 360),
        lambda ds: ds.assign(lon=ds.lon.where(ds.drogue_status).fillna(5).astype("f4")),
        lambda ds: ds.isel(traj=slice(5, 20), obs=slice(1000, 4000)),
    ],
)
def test_the_check_survives_any_graph(tmp_path, inline_array, change):
    whole = archive()
    whole["drogue_status"][500:1000] = False
    save(whole, tmp_path)
    ds = change(xr.open_dataset(tmp_path, engine="zarr", chunks={}, inline_array=inline_array))
    assert_same_counts(ds, change(whole))
    lose(tmp_path, "lon")
    with pytest.raises(ValueError, match="'lon/3' of 'lon' is missing"):
        ds.itinerary.counts()


def test_the_check_survives_masks_made_from_the_same_array(tmp_path):
    ds = xr.open_zarr(save(archive(), tmp_path))
    ds = ds.assign(lon=ds.lon % 360, lat=ds.lat.where(ds.lon > -999))
    ds = ds.itinerary.select(where=ds.lon > 0)
    lose(tmp_path, "lon")
    with pytest.raises(ValueError, match="'lon/3' of 'lon' is missing"):
        ds.itinerary.counts()


def test_workers_refuse_and_warn_too(tmp_path, cluster):
    ds = xr.open_zarr(save(archive(), tmp_path))
    ds["lon"] = ds.lon % 360
    lose(tmp_path, "lon")
    with Client(cluster):
        with pytest.raises(ValueError, match="'lon/3' of 'lon' is missing"):
            ds.itinerary.counts()
        lose(tmp_path, "lat")
        with pytest.warns(xdrifter.XdrifterWarning, match="'lon/3', 'lat/3'"):
            ds.itinerary.counts()


@pytest.mark.skipif(not ZARR_3, reason="shards need zarr 3")
def test_an_empty_shard_is_refused(tmp_path):
    shards = {name: {"chunks": (100,), "shards": (500,)} for name in ("lon", "lat")}
    save(archive(), tmp_path, 3, encoding=shards)
    for name in shards:
        (tmp_path / name / "c/3").write_bytes(b"")
    with pytest.raises((ValueError, OSError), match=r"'l../c/3' of 'l..' is damaged"):
        xr.open_zarr(tmp_path).itinerary.counts()


@pytest.mark.skipif(not ZARR_3, reason="format 3 needs zarr 3")
@pytest.mark.parametrize("declared", [None, FILL])
def test_omitted_chunks_of_the_netcdf_fill_value_are_gaps(tmp_path, declared):
    encoding = {name: {"fill_value": FILL, "_FillValue": declared} for name in ("lon", "lat")}
    ds = padded()
    ds["lon"][:, 150:] = ds["lat"][:, 150:] = FILL
    path = save(ds, tmp_path / "padded", 3, {"obs": 50}, encoding=encoding)
    assert not (path / "lon/c/0/3").exists()
    assert_same_counts(xr.open_zarr(path), ds)

    ds = archive()
    ds["lon"][500:1000] = ds["lat"][500:1000] = FILL
    path = save(ds, tmp_path / "ragged", 3, encoding=encoding)
    with pytest.warns(xdrifter.XdrifterWarning, match="no chunks 'lon/c/1', 'lat/c/1'"):
        assert_same_counts(xr.open_zarr(path), ds)


def test_a_lost_first_column_of_times_is_refused(tmp_path):
    skip_unreadable_times("time")
    lose(save(padded().isel(obs=slice(20)), tmp_path, chunks={"obs": 1}), "time", index="0.0")
    with pytest.raises(ValueError, match=r"'time/0\.0' of 'time' is missing"):
        xr.open_zarr(tmp_path).itinerary.counts()


def test_absent_chunks_amid_padded_tracks_are_named(tmp_path):
    save(padded(), tmp_path, chunks={"traj": 10, "obs": 25})
    lose(tmp_path, "lon", "lat", index="1.3")
    lose(tmp_path, "lon", "lat", index="1.4")
    with pytest.warns(xdrifter.XdrifterWarning, match="'lon/1.3', 'lon/1.4', 'lat/1.3'"):
        xr.open_zarr(tmp_path).itinerary.counts()


def on_an_axis():
    ds = padded().rename(lon="x", lat="y")
    ds["y"][:10] = 0
    return ds


@pytest.mark.parametrize("zarr_format", FORMATS)
@pytest.mark.parametrize(
    ("make", "chunks", "name"),
    [
        (lambda: indexed(3000), {"obs": 500}, "index"),
        (lambda: indexed(1000), {"obs": 300}, "index"),
        (lambda: table().sortby("time").isel(obs=slice(600)), {"obs": 10}, "time"),
        (lambda: padded().isel(obs=slice(20)), {"obs": 1}, "time"),
        (on_an_axis, {"traj": 10, "obs": 50}, "y"),
    ],
)
def test_chunks_of_true_zeros_may_be_omitted(tmp_path, zarr_format, make, chunks, name):
    fill = {"_FillValue": None} | ({"fill_value": 0} if zarr_format == 3 else {})
    skip_unreadable_times(name)
    ds = make()
    if name == "time":
        fill |= {"units": "days since 2001-01-01", "dtype": "int64"}
    save(ds, tmp_path, zarr_format, chunks, encoding={name: fill})
    first = ("c/" * (zarr_format == 3)) + ("/" if zarr_format == 3 else ".").join(
        "0" * ds[name].ndim
    )
    (tmp_path / name / first).unlink(missing_ok=True)  # Not every writer omits it.
    assert_same_counts(xr.open_zarr(tmp_path), ds)


def test_query_planning_is_named():
    script = "import xdrifter; xdrifter.datasets.double_gyre(4, 2, periods=1).itinerary.counts()"
    environment = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert b"ValueError: Dask's setting 'array.query-planning'" in done.stderr
