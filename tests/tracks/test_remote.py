import signal
import subprocess
import sys
import time
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from threading import Event, Thread

import dask
import fsspec
import numcodecs
import numpy as np
import psutil
import pytest
import xarray as xr
import zarr

import xdrifter
from xdrifter.tracks.sources import stored

ZARR_3 = int(zarr.__version__[0]) >= 3
FORMATS = [2, 3] if ZARR_3 else [2]
CHUNKS = {"lon": 500, "lat": 700, "time": 900, "ids": 300, "sst": 400, "drogue_status": 1100}
OPENERS = {
    "xdrifter": xdrifter.open_dataset,
    "dask": xr.open_zarr,
    "lazy": partial(xr.open_zarr, chunks=None),
}


class Files(SimpleHTTPRequestHandler):
    def send_head(self):
        if "list-type" in self.path:  # Enough of S3 for a consolidated store.
            self.send_response(200)
            self.end_headers()
            return BytesIO(b"<ListBucketResult/>")
        key = self.path.partition(".zarr/")[2]
        self.server.requests[key] += 1
        if key == self.server.stalls:
            self.server.stalled.set()
            self.server.released.wait(60)
            return None
        if key in self.server.failures:
            return self.send_error(self.server.failures[key])
        return super().send_head()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256


@pytest.fixture
def server(tmp_path):
    with Server(("127.0.0.1", 0), partial(Files, directory=tmp_path)) as own:
        own.requests, own.failures = Counter(), {}
        own.stalls, own.stalled, own.released = None, Event(), Event()
        own.url = f"http://127.0.0.1:{own.server_port}/a.zarr"
        Thread(target=own.serve_forever, args=(0.01,), daemon=True).start()
        yield own
        own.released.set()
        own.shutdown()


@pytest.fixture(autouse=True)
def several_tasks():
    with dask.config.set({"array.chunk-size": 64 * 2000}):
        yield


def archive(n=30, length=200):
    rng = np.random.default_rng(0)
    lon, lat = rng.normal(10, 1, (2, n, 1)) + rng.normal(0, 0.2, (2, n, length)).cumsum(-1)
    time = np.datetime64("2001-01-01", "ns") + np.arange(length) * np.timedelta64(1, "D")
    per_fix = {
        "lon": lon.ravel(),
        "lat": lat.ravel(),
        "time": np.tile(time, n),
        "ids": np.repeat(np.arange(n) + 1, length),
        "sst": rng.random(n * length),
        "drogue_status": np.tile(np.arange(length) < 150, n),
    }
    rows = {"id": ("traj", np.arange(n) + 1), "rowsize": ("traj", np.full(n, length))}
    return xr.Dataset({name: ("obs", values) for name, values in per_fix.items()} | rows)


def write(ds, path, zarr_format=2, group=None, **extra):
    encoding = {name: {"chunks": (size,), **extra.get(name, {})} for name, size in CHUNKS.items()}
    ds.to_zarr(
        path, group=group, encoding=encoding, zarr_format=zarr_format, consolidated=zarr_format == 2
    )
    return path


def assert_same_counts(ds, expected):
    found, wanted = ds.itinerary.counts(), expected.itinerary.counts()
    assert wanted.data.nnz
    np.testing.assert_array_equal(found.data.todense(), wanted.data.todense())


def per_fix_requests(server):
    return {key: n for key, n in server.requests.items() if key.partition("/")[0] in CHUNKS}


@pytest.mark.parametrize("opener", OPENERS)
@pytest.mark.parametrize("group", [None, "runs/a"])
def test_s3_and_http_give_the_counts_of_the_data_in_memory(tmp_path, s3, server, opener, group):
    path = write(archive(), tmp_path / "a.zarr", group=group)
    url = f"s3://drifters/{tmp_path.name}.zarr"
    fsspec.filesystem("s3", **s3).put(str(path), url, recursive=True)
    assert_same_counts(OPENERS[opener](url, group=group, storage_options=s3), archive())
    assert_same_counts(OPENERS[opener](server.url, group=group), archive())


@pytest.mark.parametrize("opener", OPENERS)
@pytest.mark.parametrize("zarr_format", FORMATS)
def test_a_store_object_gives_the_same_counts(opener, zarr_format):
    store = write(archive(), zarr.storage.MemoryStore(), zarr_format)
    assert_same_counts(OPENERS[opener](store, consolidated=False), archive())


@pytest.mark.parametrize("opener", OPENERS)
@pytest.mark.parametrize(
    "selection", [{}, {"drogue": "drogued"}, {"time": slice("2001-02", "2001-05")}]
)
def test_cluster_fetches_each_needed_chunk_once(tmp_path, server, opener, selection):
    write(archive(), tmp_path / "a.zarr")
    ds = OPENERS[opener](server.url)
    server.requests.clear()
    ds = ds.itinerary.select(**selection) if selection else ds
    assert not per_fix_requests(server)

    server.requests.clear()
    ds.itinerary.cluster(2)
    assert [key for key, n in server.requests.items() if n > 1] == []
    used = ["lon", "lat", "time"] + ["drogue_status"] * ("drogue" in selection)
    needed = [f"{name}/{i}" for name in used for i in range(-(-6000 // CHUNKS[name]))]
    assert per_fix_requests(server) == dict.fromkeys([*needed, "ids/0", "ids/19"], 1)


@pytest.mark.parametrize("status", [403, 500])
@pytest.mark.parametrize("key", ["lon/3", "time/2", "drogue_status/1"])
def test_a_failed_request_names_its_chunk(tmp_path, server, status, key):
    write(archive(), tmp_path / "a.zarr")
    server.failures[key] = status
    with pytest.raises(OSError, match=f"chunk '{key}'.*{status}.*try again"):
        xr.open_zarr(server.url).itinerary.select(drogue="drogued").itinerary.counts()


@pytest.mark.parametrize("opener", OPENERS)
def test_a_chunk_that_s3_refuses_is_not_a_gap(tmp_path, server, opener):
    write(archive(), tmp_path / "a.zarr")
    server.failures["lat/2"] = 403
    options = {"endpoint_url": server.url.removesuffix("/a.zarr"), "anon": True}
    ds = OPENERS[opener]("s3://a.zarr", storage_options=options, consolidated=True)
    with pytest.raises(PermissionError, match="chunk 'lat/2'"):
        ds.itinerary.counts()


@pytest.mark.parametrize("zarr_format", FORMATS)
@pytest.mark.parametrize("fill", [{}, {"_FillValue": None}])
@pytest.mark.parametrize("name", ["lon", "lat", "time"])
def test_a_deleted_chunk_is_refused(tmp_path, zarr_format, fill, name):
    path = write(archive(), tmp_path / "a.zarr", zarr_format, **{name: fill})
    key = f"{name}/3" if zarr_format == 2 else f"{name}/c/3"
    (path / key).unlink()
    with pytest.raises(ValueError, match=f"Chunk '{key}' of '{name}' is missing"):
        xdrifter.open_dataset(path).itinerary.counts()


@pytest.mark.parametrize("opener", OPENERS)
def test_rechunking_keeps_the_check(tmp_path, opener):
    path = write(archive(), tmp_path / "a.zarr")
    ds = OPENERS[opener](path).chunk(obs=1234).chunk(obs=777)
    assert_same_counts(ds, archive())
    assert_same_counts(ds.assign(lat=-ds.lat).chunk(obs=900), archive().assign(lat=-archive().lat))
    (path / "lon/3").unlink()
    with pytest.raises(ValueError, match="'lon/3'"):
        ds.itinerary.counts()


@pytest.mark.parametrize("dropped", [[], ["id", "rowsize"]], ids=["ragged", "table"])
def test_absent_chunks_of_both_positions_are_named_in_a_warning(tmp_path, dropped):
    ds = archive().drop_vars(dropped)
    ds["lon"][500:1000] = ds["lat"][500:1000] = np.nan
    ds.chunk(obs=500).to_zarr(tmp_path, zarr_format=2, write_empty_chunks=True)
    assert_same_counts(xr.open_zarr(tmp_path), ds)
    for name in ("lon", "lat"):
        (tmp_path / name / "1").unlink()
    with pytest.warns(xdrifter.XdrifterWarning, match="no chunks 'lon/1', 'lat/1', so"):
        assert_same_counts(xr.open_zarr(tmp_path), ds)


@pytest.mark.parametrize("key", ["ids/0", "ids/19"])
def test_a_lost_chunk_of_ids_is_not_taken_for_reordered_rows(tmp_path, key):
    (write(archive(), tmp_path) / key).unlink()
    with pytest.raises(ValueError, match=f"Chunk '{key}' of 'ids' is missing"):
        xr.open_zarr(tmp_path).itinerary.counts()


@pytest.mark.skipif(not ZARR_3, reason="shards need zarr 3")
def test_shards_are_read_and_a_deleted_one_is_refused(tmp_path):
    path = write(archive(), tmp_path / "a.zarr", 3, lon={"shards": (1000,)})
    assert_same_counts(xdrifter.open_dataset(path), archive())
    (path / "lon/c/2").unlink()
    with pytest.raises(ValueError, match="'lon/c/2'"):
        xdrifter.open_dataset(path).itinerary.counts()


def test_a_truncated_chunk_is_refused(tmp_path):
    chunk = write(archive(), tmp_path / "a.zarr") / "lon/3"
    chunk.write_bytes(chunk.read_bytes()[:-50])
    with pytest.raises(ValueError, match="Chunk 'lon/3' of 'lon' is damaged"):
        xr.open_zarr(tmp_path / "a.zarr").itinerary.counts()


@pytest.mark.parametrize("dims", [("traj", "obs"), ("obs", "traj")])
def test_omitted_padding_is_a_gap_but_a_lost_chunk_is_not(tmp_path, dims):
    names = ("lon", "lat", "time")
    ds = xr.Dataset({n: (("traj", "obs"), archive()[n].values.reshape(30, -1)) for n in names})
    ds["lon"][:, 150:] = ds["lat"][:, 150:] = np.nan
    ds, path = ds.transpose(*dims), tmp_path / "a.zarr"
    ds.chunk(traj=30, obs=25).to_zarr(path, zarr_format=2, write_empty_chunks=False)
    padding, lost = ("0.7", "0.2") if dims[0] == "traj" else ("7.0", "2.0")
    assert not (path / "lon" / padding).exists()
    assert_same_counts(xr.open_zarr(path), ds)
    (path / "lat" / lost).unlink()
    with pytest.raises(ValueError, match=f"'lat/{lost}'"):
        xr.open_zarr(path).itinerary.counts()


def test_a_stored_chunk_without_longitudes_is_a_gap(tmp_path):
    ds = archive()
    ds["lon"][500:1000] = np.nan
    ds.chunk(obs=500).to_zarr(tmp_path / "a.zarr", zarr_format=2, write_empty_chunks=True)
    assert_same_counts(xr.open_zarr(tmp_path / "a.zarr"), ds)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<i4", ">i4"])
@pytest.mark.parametrize("filtered", [False, True])
def test_slices_equal_those_of_numpy(tmp_path, order, dtype, filtered):
    values = np.random.default_rng(0).integers(1, 99, (23, 17)).astype(dtype)
    group = zarr.open_group(tmp_path, mode="w", **({"zarr_format": 2} if ZARR_3 else {}))
    filters = [numcodecs.Delta(dtype)] if filtered else None
    options = {"shape": values.shape, "chunks": (5, 4), "dtype": dtype, "order": order}
    array = (group.create_array if ZARR_3 else group.create)("v", filters=filters, **options)
    array[:], array.attrs["_ARRAY_DIMENSIONS"] = values, ["a", "b"]
    variable = stored(xr.open_zarr(tmp_path, consolidated=False).variables["v"])
    backward = np.s_[2::7, ::-3]
    for key in np.s_[:, 3:9], backward, np.s_[-1, 4], np.s_[[9, 2], 5], np.s_[4:4]:
        np.testing.assert_array_equal(variable[key].values, values[key])


@pytest.mark.filterwarnings("ignore:.*(Zarr V3 specification|Consolidated metadata)")
@pytest.mark.parametrize("zarr_format", FORMATS)
@pytest.mark.parametrize("dtype", [str, object])
def test_a_failed_request_for_text_ids_names_its_chunk(tmp_path, server, zarr_format, dtype):
    ds = archive().drop_vars(["id", "rowsize"])
    ds["ids"] = "obs", ds.ids.values.astype(str).astype(dtype)
    encoding = {"ids": {"chunks": (500,)}}
    ds.to_zarr(tmp_path / "a.zarr", zarr_format=zarr_format, consolidated=True, encoding=encoding)
    assert_same_counts(xdrifter.open_dataset(server.url), ds)
    key = "ids/3" if zarr_format == 2 else "ids/c/3"
    server.failures[key] = 500
    with pytest.raises(OSError, match=f"chunk '{key}'.*500.*try again"):
        xdrifter.open_dataset(server.url).itinerary.counts()


def wait_until_asleep(process):
    """Python overlooks a signal that comes just as its main thread is about to wait for a lock."""
    for _ in range(500):
        if psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING:
            return
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("call", "key"),
    [
        ("xdrifter.open_dataset(URL).itinerary.counts()", "lon/3"),
        ("xdrifter.open_dataset(URL).itinerary.counts()", "ids/0"),
        ("sys.exit(xdrifter.cli.main(['cluster', URL, '-k', '2', '-o', 'out.zarr']))", "lon/3"),
        ("sys.exit(xdrifter.cli.main(['convert', URL, 'out.zarr']))", "lon/3"),
    ],
)
def test_ctrl_c_ends_the_process_while_a_read_is_stalled(tmp_path, server, call, key):
    write(archive(), tmp_path / "a.zarr")
    server.stalls = key
    script = (
        "import signal, sys, xdrifter.cli\n"
        f"signal.signal(signal.SIGINT, signal.default_int_handler)\nURL = {server.url!r}\n{call}"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as process:
        try:
            assert server.stalled.wait(30)
            wait_until_asleep(process)
            process.send_signal(signal.SIGINT)
            assert process.wait(5) in (130, -signal.SIGINT)
        finally:
            process.kill()
