"""Stores that others use too: S3, and two writers at once."""

# The results are imported fixtures.
# ruff: noqa: F401, F811

import threading
import time
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor

import fsspec
import pytest
import xarray as xr
import zarr
from distributed import Client
from test_store import ARCHIVE, FORMATS, assert_holds, first, reopen, save_archive, second, whole

from xdrifter.result import result_names
from xdrifter.store import keys, lock, write_result
from xdrifter.threads import each

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata is currently not part")


@pytest.fixture
def url():
    return f"s3://drifters/{uuid.uuid4().hex}"


def s3_store(url, s3):
    if keys.ZARR_3:
        return zarr.storage.FsspecStore.from_url(url, storage_options=s3)
    return zarr.storage.FSStore(url, **s3)


@pytest.mark.parametrize(
    ("kind", "zarr_format"),
    [
        pytest.param("url", 2, marks=pytest.mark.slow),
        ("object", FORMATS[-1]),
        pytest.param("object", 2, marks=pytest.mark.slow),
        pytest.param("url", FORMATS[-1], marks=pytest.mark.slow),
    ],
)
def test_cluster_writes_to_a_group_on_s3_despite_cached_listings(
    s3, cluster, url, first, kind, zarr_format
):
    store, options = (url, {"storage_options": s3}) if kind == "url" else (s3_store(url, s3), {})
    options["group"] = "gdp"
    save_archive(store, zarr_format, **options)
    assert not result_names(reopen(store, **options))
    with Client(cluster):
        write_result(first.chunk(obs=300), store, **options)
    assert set(result_names(reopen(store, **options))) == set(result_names(first))
    stored = reopen(store, True, **options).load()
    assert_holds(stored, first)
    xr.testing.assert_identical(stored.drop_vars(result_names(stored)), ARCHIVE)


def test_bucket_that_answers_403_suggests_a_side_store(s3, first):
    fs = fsspec.filesystem("s3", **s3)
    fs.mkdir("published")
    fs.pipe_file("published/gdp/.zgroup", b'{"zarr_format": 2}')
    policy = """{"Version": "2012-10-17", "Statement": [{"Effect": "Deny", "Principal": "*",
        "Action": "s3:PutObject", "Resource": "arn:aws:s3:::published/*"}]}"""
    fs.call_s3("put_bucket_policy", Bucket="published", Policy=policy)
    with pytest.raises(PermissionError, match="side store"):
        write_result(first, "s3://published/gdp", storage_options=s3)


def test_credentials_in_an_s3_url_reach_no_traceback(s3, first):
    url = "s3://me:hunter2@drifters/a.zarr"
    with pytest.raises(OSError, match="Cannot write") as error:
        write_result(first, url, storage_options=s3)
    assert "hunter2" not in "".join(traceback.format_exception(error.value))


@pytest.fixture(params=["disk", "disk without locks", "s3"])
def shared(request, tmp_path, monkeypatch, url):
    """A store and its storage options."""

    def unsupported(*_):
        raise OSError(524, "Unknown error 524")

    monkeypatch.setattr(lock, "RENEW_EVERY", 0.2)
    if request.param == "disk without locks":
        monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", unsupported)
    return (url, request.getfixturevalue("s3")) if request.param == "s3" else (tmp_path, None)


def test_second_writer_is_refused_whatever_its_group(shared, first):
    store, options = shared
    held = keys.open_keys(store, options)
    with lock.sole_writer(held, "it"), pytest.raises(BlockingIOError, match="Another process"):
        write_result(first, store, group="other", storage_options=options)
    assert not held.children("")


def test_racing_writers_never_hold_the_lock_together(shared):
    inside, company, start = [], [], threading.Barrier(4)

    def enter(_):
        start.wait()
        try:
            with lock.sole_writer(keys.open_keys(*shared), "it"):
                inside.append(None)
                time.sleep(0.1)
                company.append(len(inside))
                inside.pop()
        except BlockingIOError:
            pass

    each(enter, range(4))
    assert set(company) == {1}


@pytest.mark.parametrize("shared", ["disk", "disk without locks"], indirect=True)
def test_racing_writes_leave_one_whole_result(shared, first, second):
    path, results = save_archive(shared[0]), (first, second)
    with ThreadPoolExecutor() as pool:
        errors = [w.exception() for w in [pool.submit(write_result, r, path) for r in results]]
    winner = errors.index(None)
    assert isinstance(errors[1 - winner], BlockingIOError | FileExistsError)
    assert_holds(reopen(path, True), results[winner])


def test_stalled_writer_is_replaced_and_then_changes_nothing(monkeypatch, first, second):
    store, put = save_archive(f"memory://{uuid.uuid4().hex}"), keys.MemoryKeys.put
    monkeypatch.setattr(lock, "RENEW_EVERY", 1000)
    monkeypatch.setattr(lock, "ABANDONED_AFTER", 0)

    def stall_after_the_journal(self, key, value):
        put(self, key, value)
        if key.endswith("journal.json"):
            monkeypatch.setattr(keys.MemoryKeys, "put", put)
            write_result(second, store, overwrite=True)
            monkeypatch.setattr(lock, "TRUSTED_FOR", 0)

    monkeypatch.setattr(keys.MemoryKeys, "put", stall_after_the_journal)
    with pytest.raises(TimeoutError, match="renewed"):
        write_result(first, store)
    assert_holds(reopen(store, True), second)
