"""Links, caches, Icechunk, obstore, and the manners of other clouds."""

# The results are imported fixtures.
# ruff: noqa: F401, F811

import os
import shutil
import uuid
from contextlib import nullcontext
from functools import partial

import fsspec
import pytest
import xarray as xr
import zarr
from distributed import Client
from fsspec.implementations.memory import MemoryFileSystem
from test_store import (
    ARCHIVE,
    FORMATS,
    assert_holds,
    files,
    first,
    reopen,
    save_archive,
    second,
    whole,
)

from xdrifter.result import result_names
from xdrifter.store import keys, lock, recover, remove, write_result

pytestmark = [
    pytest.mark.filterwarnings("ignore:Consolidated metadata is currently not part"),
    pytest.mark.filterwarnings("ignore:Object at .* is not recognized"),
]
needs_zarr_3 = pytest.mark.skipif(not keys.ZARR_3, reason="needs zarr-python 3")


def assert_archive_with(stored, result, archive=ARCHIVE):
    assert_holds(stored, result)
    xr.testing.assert_identical(stored.drop_vars(result_names(stored)), archive)


@pytest.mark.parametrize("leased", [False, True])
@pytest.mark.parametrize("linked", ["*", "*/*"])
@pytest.mark.parametrize("zarr_format", FORMATS)
def test_store_behind_links_is_untouched(
    tmp_path, monkeypatch, first, second, zarr_format, linked, leased
):
    if leased:
        monkeypatch.setattr(lock, "_lock_file", lambda *_: False)
    other = save_archive(tmp_path / "other", zarr_format)
    write_result(first, other)
    for folder in (keys.STAGING, "cluster"):
        (other / folder / "notes").mkdir(parents=True)
        (other / folder / "notes" / "keep").write_text("theirs")
    before = files(other)
    for name in ("overwritten", "removed"):
        for target in other.glob(linked):
            link = tmp_path / name / target.relative_to(other)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)
        for file in other.iterdir():
            if not (tmp_path / name / file.name).exists():
                shutil.copy(file, tmp_path / name)
    write_result(second, tmp_path / "overwritten", overwrite=True)
    remove(tmp_path / "removed")
    assert files(other) == before
    assert_archive_with(reopen(tmp_path / "overwritten", True), second)
    xr.testing.assert_identical(reopen(tmp_path / "removed"), ARCHIVE)


def check_cached_write(path, store, first, second, **options):
    write_result(first, path)
    assert_holds(reopen(store, True, **options).load(), first)
    extra = xr.Dataset({"depth": ARCHIVE.rowsize.variable * 2}, attrs=ARCHIVE.attrs)
    extra.to_zarr(path, mode="a")
    write_result(second, store, overwrite=True, **options)
    expected = ARCHIVE.assign(depth=extra.depth)
    assert_archive_with(reopen(path, True), second, expected)
    assert_archive_with(reopen(store, True, **options), second, expected)


@pytest.mark.parametrize("given", ["url", "mapper", "object"])
@pytest.mark.parametrize(
    ("cache", "zarr_format"),
    [("simplecache", FORMATS[-1]), ("filecache", 2), ("blockcache", 2)],
)
def test_stale_cache_hides_no_variable(tmp_path, first, second, cache, zarr_format, given):
    path = save_archive(tmp_path / "store", zarr_format)
    url, options = f"{cache}::file://{path}", {cache: {"cache_storage": str(tmp_path / "cache")}}
    if given == "url":
        check_cached_write(path, url, first, second, storage_options=options)
    elif given == "mapper":
        check_cached_write(path, fsspec.get_mapper(url, **options), first, second)
    elif keys.ZARR_3:
        check_cached_write(path, zarr.storage.FsspecStore.from_url(url, options), first, second)
    else:
        check_cached_write(path, zarr.storage.FSStore(url, **options), first, second)


def test_stale_cache_of_zarrs_own_hides_no_variable(tmp_path, first, second):
    if keys.ZARR_3:
        cache = pytest.importorskip("zarr.experimental.cache_store").CacheStore
        store = cache(zarr.storage.LocalStore(tmp_path), cache_store=zarr.storage.MemoryStore())
    else:
        store = zarr.LRUStoreCache(zarr.DirectoryStore(str(tmp_path)), None)
    check_cached_write(save_archive(tmp_path), store, first, second)


def test_stale_cache_of_a_bucket_hides_no_variable(tmp_path, s3, first):
    url = f"s3://drifters/{uuid.uuid4().hex}"
    options = {"s3": s3, "simplecache": {"cache_storage": str(tmp_path)}}
    save_archive(url, archive=ARCHIVE.assign_attrs(title="stale"), storage_options=s3)
    fsspec.get_mapper(f"simplecache::{url}", **options)[".zmetadata"]
    longer = ARCHIVE.assign(depth=1)
    save_archive(url, archive=longer, mode="w", storage_options=s3)
    write_result(first, f"simplecache::{url}", storage_options=options)
    assert_archive_with(reopen(url, True, storage_options=s3), first, longer)


@pytest.fixture(params=["threads", "cluster"])
def scheduler(request):
    """Makes a context in which the scheduler is active."""
    if request.param == "threads":
        return nullcontext
    return partial(Client, request.getfixturevalue("cluster"))


@pytest.fixture
def repository(tmp_path):
    icechunk = pytest.importorskip("icechunk")
    return icechunk.Repository.create(icechunk.local_filesystem_storage(str(tmp_path)))


@needs_zarr_3
def test_icechunk_shows_each_change_once_it_is_committed(repository, scheduler, first, second):
    def committed():
        return reopen(repository.readonly_session("main").store)

    session = repository.writable_session("main")
    archive = ARCHIVE.drop_attrs(deep=False)  # Icechunk takes no NaN.
    save_archive(session.store, 3, False, archive)
    with scheduler():
        write_result(first.chunk(obs=300), session.store)
        session.commit("first")
        session = repository.writable_session("main")
        with pytest.raises(FileExistsError, match="overwrite=True"):
            write_result(second, session.store)
        recover(session.store)
        assert not session.has_uncommitted_changes
        write_result(second, session.store, overwrite=True)
    assert_archive_with(committed(), first, archive)
    session.commit("second")
    assert_archive_with(committed(), second, archive)
    session = repository.writable_session("main")
    remove(session.store)
    session.commit("none")
    xr.testing.assert_identical(committed(), archive)
    with pytest.raises(PermissionError, match="side store"):
        write_result(first, repository.readonly_session("main").store)


@needs_zarr_3
@pytest.mark.parametrize("group", [None, "runs/a"])
def test_new_icechunk_repository_takes_a_result_and_its_rewrite(repository, whole, group):
    session = repository.writable_session("main")
    write_result(whole, session.store, obs=True, group=group)
    lazy = xr.open_zarr(session.store, group=group, consolidated=False)
    write_result(lazy, session.store, obs=True, group=group, overwrite=True)
    session.commit("labels")
    assert_holds(reopen(repository.readonly_session("main").store, group=group), whole)


@pytest.fixture(params=["local", "memory", "s3"])
def object_store(request, tmp_path):
    backends = pytest.importorskip("obstore.store")
    if request.param == "local":
        return zarr.storage.ObjectStore(backends.LocalStore(tmp_path))
    if request.param == "memory":
        return zarr.storage.ObjectStore(backends.MemoryStore())
    s3 = request.getfixturevalue("s3")
    bucket = backends.S3Store(
        "drifters",
        prefix=uuid.uuid4().hex,
        endpoint=s3["endpoint_url"],
        access_key_id=s3["key"],
        secret_access_key=s3["secret"],
        region="us-east-1",
        client_options={"allow_http": True},
    )
    return zarr.storage.ObjectStore(bucket)


@needs_zarr_3
def test_obstore_takes_replaces_and_gives_up_a_result(object_store, scheduler, first, second):
    save_archive(object_store, 3)
    with scheduler():
        write_result(first.chunk(obs=300), object_store)
        write_result(second, object_store, overwrite=True)
    assert_archive_with(reopen(object_store, True), second)
    remove(object_store)
    for consolidated in (True, False):
        xr.testing.assert_identical(reopen(object_store, consolidated), ARCHIVE)


@needs_zarr_3
def test_empty_obstore_takes_a_result_in_a_group(object_store, first):
    write_result(first, object_store, group="runs/a")
    assert_holds(reopen(object_store, True, group="runs/a"), first, obs=False)


class AzureError(Exception):
    status_code = 403


@pytest.mark.parametrize("refusal", [OSError("Forbidden: b/o"), AzureError(), PermissionError()])
@pytest.mark.parametrize("may_read", [False, True])
def test_refusal_stops_only_the_write_that_it_concerns(monkeypatch, first, refusal, may_read):
    def only_mine(operation):
        def run(self, path, *args, **options):
            if "/mine" not in path:
                raise refusal
            return operation(self, path, *args, **options)

        return run

    url = save_archive(f"memory://{uuid.uuid4().hex}")
    with monkeypatch.context() as patch:
        for name in ["pipe_file", "rm_file"] + ([] if may_read else ["cat_file", "ls"]):
            patch.setattr(MemoryFileSystem, name, only_mine(getattr(MemoryFileSystem, name)))
        write_result(first, f"{url}/mine")
        with pytest.raises(PermissionError, match="side store"):
            write_result(first, url)
    assert_holds(reopen(f"{url}/mine", True), first, obs=False)


def test_result_in_an_index_that_cannot_be_changed_is_kept(tmp_path, monkeypatch, first, second):
    def refuse(path, *args, open_file=os.open):
        if path == tmp_path / keys.LOCK:
            raise PermissionError
        return open_file(path, *args)

    write_result(first, tmp_path, group="mine")
    before = files(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(os, "access", lambda *_: False)
        patch.setattr(os, "open", refuse)
        with pytest.raises(PermissionError, match="side store"):
            write_result(second, tmp_path / "mine", overwrite=True)
    assert files(tmp_path) == before


def test_folders_that_outlive_their_files_are_nobodys_variables(first, second):
    url, fs = f"memory://{uuid.uuid4().hex}", fsspec.filesystem("memory")
    for folder in ("cluster/c", "ncut", "segment", f"{keys.STAGING}/old"):
        fs.makedirs(f"{url}/{folder}")
    write_result(first, url)
    remove(url)
    assert fs.isdir(f"{url}/cluster")
    write_result(second, url)
    assert_holds(reopen(url, True), second, obs=False)


def test_folder_markers_in_a_bucket_are_nobodys_variables(s3, first):
    name = uuid.uuid4().hex
    url = save_archive(f"s3://drifters/{name}", storage_options=s3)
    for folder in ("", "cluster/", "cluster/c/"):
        fs = fsspec.filesystem("s3", **s3)
        fs.call_s3("put_object", Bucket="drifters", Key=f"{name}/{folder}")
    write_result(first, url, storage_options=s3)
    assert_archive_with(reopen(url, True, storage_options=s3), first)
