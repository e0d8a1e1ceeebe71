import errno
import json
import sys
import uuid
from collections import UserDict
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import dask.array as da
import fsspec
import numpy as np
import pytest
import xarray as xr
import zarr
from distributed import Client
from fsspec.implementations.memory import MemoryFile, MemoryFileSystem

from xdrifter.locations import without_credentials
from xdrifter.result import LABELS, MARK, result_names
from xdrifter.store import encode, keys, recover, remove, write_result
from xdrifter.tracks.chunks import WRITE_ID

FORMATS = [2, 3] if keys.ZARR_3 else [2]
pytestmark = [
    pytest.mark.filterwarnings("ignore:Consolidated metadata is currently not part"),
    pytest.mark.filterwarnings("ignore:.*does not have a Zarr V3 specification"),
]


def make_archive(n=24, seed=0):
    """Simulated daily tracks that wander about three neighbouring centres."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(30, 50, n)
    row = np.repeat(np.arange(n), sizes)
    day = np.concatenate([np.arange(size) for size in sizes])
    phase = rng.uniform(0, 6, n)[row] + day / 3
    radius = rng.uniform(1, 2.6, n)[row]
    return xr.Dataset(
        {
            "rowsize": ("traj", sizes.astype("int32"), {"sample_dimension": "obs"}),
            "lon": ("obs", 4.0 * (row % 3) + radius * np.cos(phase), {"units": "degrees_east"}),
            "lat": ("obs", radius * np.sin(phase), {"units": "degrees_north"}),
        },
        coords={
            "id": ("traj", rng.permutation(n) + 300234060000000),
            "time": ("obs", np.datetime64("2020-01-01", "ns") + day * np.timedelta64(1, "D")),
        },
        attrs={"title": "Simulated drifters, 5°N", "missing": float("nan")},
    )


ARCHIVE = make_archive()


def stand_in(result):
    """Keep one variable of each kind, since a write takes time for each variable."""
    ends = ["segment_end_lon", "segment_end_lat", "segment_end_time"]
    coords = ["segment_trajectory", "segment_id", *ends]
    counts = ["counts_data", "counts_indices", "counts_indptr"]
    kept = {LABELS, "cluster", "obs_cluster", "ncut", "bin_lon", *coords, *counts}
    small = result.drop_vars(set(result_names(result)) - kept).copy()
    attrs = small.variables[LABELS].attrs
    attrs["parameters"] = json.dumps(json.loads(attrs["parameters"]) | {"coords": coords})
    return small


@pytest.fixture(scope="module")
def whole():
    return ARCHIVE.itinerary.cluster(3)


@pytest.fixture(scope="module")
def first(whole):
    return stand_in(whole)


@pytest.fixture(scope="module")
def second():
    """A result with more segments than the first."""
    return stand_in(ARCHIVE.itinerary.cluster(2, segment="20D"))


def save_archive(path, zarr_format=2, consolidated=True, archive=ARCHIVE, **options):
    # Zarr's own threads would trip over each other in fsspec's memory.
    if isinstance(path, str) and path.startswith("memory://"):
        with TemporaryDirectory() as folder:
            save_archive(Path(folder), zarr_format, consolidated, archive, **options)
            for file in filter(Path.is_file, Path(folder).rglob("*")):
                key = file.relative_to(folder).as_posix()
                fsspec.filesystem("memory").pipe_file(f"{path}/{key}", file.read_bytes())
        return path
    archive.to_zarr(path, zarr_format=zarr_format, consolidated=consolidated, **options)
    return path


def reopen(store, consolidated=False, **options):
    stored = xr.open_zarr(store, consolidated=consolidated, chunks=None, **options)
    for variable in stored.variables.values():
        variable.attrs.pop(WRITE_ID, None)  # xarray hides it in format 2 only.
    return stored


def files(path):
    return {str(f.relative_to(path)): f.read_bytes() for f in path.rglob("*") if f.is_file()}


def assert_holds(stored, result, obs=True):
    names = {name for name in result_names(result) if obs or name != "obs_cluster"}
    assert set(result_names(stored)) == names
    for name in names:
        xr.testing.assert_identical(stored.variables[name], result.variables[name])
        if result[name].dtype.kind in "iufbM":
            assert stored[name].dtype == result[name].dtype


def test_new_store_gets_the_result_ids_and_row_sizes_only(tmp_path, whole):
    whole.assign(itinerary_selected=whole.lon > 0).itinerary.to_zarr(tmp_path / "a" / "new.zarr")
    for consolidated in (True, False):
        stored = reopen(tmp_path / "a" / "new.zarr", consolidated)
        assert_holds(stored, whole, obs=False)
        users = stored.drop_vars(result_names(stored))
        xr.testing.assert_identical(users, ARCHIVE[["rowsize"]].drop_attrs(deep=False))
    assert not (tmp_path / "a" / "new.zarr" / keys.STAGING).exists()


@pytest.mark.parametrize("consolidated", [True, False])
@pytest.mark.parametrize("zarr_format", FORMATS)
def test_archive_gains_the_result_and_keeps_its_bytes(tmp_path, first, zarr_format, consolidated):
    before = files(save_archive(tmp_path, zarr_format, consolidated))
    write_result(first, tmp_path)
    after = files(tmp_path)
    index = {2: ".zmetadata", 3: "zarr.json"}[zarr_format]
    assert {key for key in before if before[key] != after[key]} == (
        {index} if consolidated else set()
    )
    assert {key.split("/")[0] for key in after.keys() - before.keys()} == set(result_names(first))
    for use_index in {consolidated, False}:
        stored = reopen(tmp_path, use_index)
        assert_holds(stored, first)
        xr.testing.assert_identical(stored.drop_vars(result_names(stored)), ARCHIVE)


def test_earlier_result_is_replaced_only_on_request_and_wholly(tmp_path, first, second):
    extra = first.ncut.assign_attrs({MARK: "extra"})
    write_result(first.assign(extra=extra), save_archive(tmp_path))
    before = files(tmp_path)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        write_result(second, tmp_path)
    assert files(tmp_path) == before
    write_result(second, tmp_path, overwrite=True, obs=False)
    assert first.sizes["segment"] != second.sizes["segment"]
    for consolidated in (True, False):
        assert_holds(reopen(tmp_path, consolidated), second, obs=False)
    assert not (tmp_path / "obs_cluster").exists()


@pytest.mark.parametrize("zarr_format", FORMATS)
def test_result_read_lazily_from_a_store_can_be_written_back(tmp_path, whole, zarr_format):
    write_result(whole, save_archive(tmp_path, zarr_format))
    xr.open_zarr(tmp_path).itinerary.cut(2).itinerary.to_zarr(tmp_path, overwrite=True)
    stored = reopen(tmp_path, True)
    direct = ARCHIVE.itinerary.cluster(2)
    for name in ("segment_cluster", "cluster", "obs_cluster"):
        np.testing.assert_array_equal(stored[name], direct[name])
    xr.testing.assert_identical(stored.drop_vars(result_names(stored)), ARCHIVE)


@pytest.mark.parametrize("zarr_format", FORMATS)
def test_irregular_dask_chunks_are_all_written_even_zeros(
    tmp_path, monkeypatch, first, zarr_format
):
    monkeypatch.setattr(encode, "CHUNK_BYTES", 256)
    labels = first.obs_cluster.values.copy()
    labels[:500] = 0
    lazy = da.from_array(labels, ((1, 300, 0, 7, labels.size - 308),))
    result = first.assign(obs_cluster=first.obs_cluster.copy(data=lazy))
    result["cluster"] = result.cluster.copy(data=np.zeros_like(result.cluster))
    write_result(result, save_archive(tmp_path, zarr_format))
    assert_holds(reopen(tmp_path), result)
    arrays = zarr.open_group(str(tmp_path), mode="r")
    assert arrays["obs_cluster"].nchunks > 2
    for name in ("obs_cluster", "cluster"):
        assert arrays[name].nchunks_initialized == arrays[name].nchunks


@pytest.mark.parametrize("zarr_format", FORMATS)
def test_empty_arrays_and_padded_labels_round_trip(tmp_path, monkeypatch, first, zarr_format):
    monkeypatch.setattr(encode, "CHUNK_BYTES", 256)
    padded = da.from_array(np.arange(24 * 31, dtype="int16").reshape(24, 31), (5, 9))
    result = first.assign(
        obs_cluster=(("traj", "step"), padded, {MARK: "obs_cluster"}),
        nothing=(("never", "pair"), np.zeros((0, 2)), {MARK: "nothing"}),
    )
    zarr.open_group(
        str(tmp_path), mode="w", **({"zarr_format": zarr_format} if keys.ZARR_3 else {})
    )
    write_result(result, tmp_path, obs=True)
    assert_holds(reopen(tmp_path), result)


@pytest.mark.parametrize("zarr_format", FORMATS)
@pytest.mark.parametrize("dtype", ["U", "S", "O"])
def test_text_ids_round_trip(tmp_path, zarr_format, dtype):
    archive = ARCHIVE.assign_coords(id=("traj", ARCHIVE.id.values.astype("U").astype(dtype)))
    result = stand_in(archive.itinerary.cluster(2))
    write_result(result, save_archive(tmp_path, zarr_format, archive=archive))
    assert reopen(tmp_path).segment_id.values.tolist() == result.segment_id.values.tolist()


def test_encodings_and_coordinate_links_of_another_store_are_left_behind(tmp_path, first):
    write_result(first, tmp_path / "side")
    result = xr.open_zarr(tmp_path / "side")
    result.variables["cluster"].attrs["coordinates"] = "rowsize"
    result.variables["segment_cluster"].encoding.update(coordinates="lon", _FillValue=0)
    write_result(result, save_archive(tmp_path / "archive", FORMATS[-1]))
    stored = reopen(tmp_path / "archive")
    assert_holds(stored, first, obs=False)
    assert set(stored.coords) == {"id", "time"}


def test_obs_labels_cannot_be_demanded_of_a_result_without_them(tmp_path, first):
    with pytest.raises(ValueError, match="attach"):
        write_result(first.drop_vars("obs_cluster"), tmp_path, obs=True)


@pytest.mark.parametrize(
    ("archive", "message"),
    [
        (make_archive(seed=1), None),
        (make_archive(n=23), None),
        (ARCHIVE.isel(obs=slice(1, None)), None),
        (ARCHIVE.assign(cluster=ARCHIVE.rowsize.variable * 2), "variable 'cluster'"),
        (ARCHIVE.assign(depth=("bin", [1, 2])), "dimension 'bin'"),
        (ARCHIVE.assign(segment=1), "variable 'segment'"),
    ],
)
def test_other_trajectories_and_taken_names_are_refused(tmp_path, first, archive, message):
    before = files(save_archive(tmp_path, archive=archive))
    with pytest.raises(ValueError, match=message):
        write_result(first, tmp_path, overwrite=True)
    assert files(tmp_path) == before


def test_variable_that_a_stale_index_hides_is_not_overwritten(tmp_path, first):
    save_archive(tmp_path)
    xr.Dataset({"ncut": 7}).to_zarr(tmp_path, mode="a", consolidated=False, zarr_format=2)
    with pytest.raises(ValueError, match="variable 'ncut'"):
        write_result(first, tmp_path, overwrite=True)


@pytest.mark.parametrize("target", ["", "thesis.tex", "archive/lon"])
def test_path_that_is_no_group_is_refused_untouched(tmp_path, first, target):
    (tmp_path / "thesis.tex").write_text("years of work")
    save_archive(tmp_path / "archive", FORMATS[-1])
    before = files(tmp_path)
    with pytest.raises(FileExistsError, match="not a Zarr group"):
        write_result(first, tmp_path / target, overwrite=True)
    assert files(tmp_path) == before


@pytest.mark.parametrize("zarr_format", FORMATS)
def test_groups_are_entered_in_the_roots_index(tmp_path, first, second, zarr_format):
    save_archive(tmp_path, zarr_format, group="gdp")
    write_result(first, tmp_path, group="gdp")
    write_result(first, tmp_path, group="runs/a")
    write_result(second, tmp_path, group="/gdp/", overwrite=True)
    assert_holds(reopen(tmp_path, True, group="gdp"), second)
    assert_holds(reopen(tmp_path, True, group="runs/a"), first, obs=False)


def test_new_store_may_start_with_a_group(tmp_path, first):
    write_result(first, tmp_path / "new", group="runs/a")
    assert_holds(reopen(tmp_path / "new", True, group="runs/a"), first, obs=False)


@pytest.mark.parametrize("kind", ["url", "mapper", "memory", "folder"])
def test_urls_and_store_objects_take_a_result(tmp_path, first, second, kind):
    url = f"memory://{uuid.uuid4().hex}"
    folder = zarr.storage.LocalStore if keys.ZARR_3 else zarr.storage.DirectoryStore
    store = {
        "url": url,
        "mapper": fsspec.get_mapper(url),
        "memory": zarr.storage.MemoryStore(),
        "folder": folder(str(tmp_path)),
    }[kind]
    save_archive(url if kind == "mapper" else store)
    write_result(first, store)
    write_result(second, store, overwrite=True)
    assert_holds(reopen(store, True), second)


def test_read_only_url_suggests_a_side_store_and_hides_credentials(first):
    with pytest.raises(PermissionError, match="side store") as error:
        write_result(first, "http://me:secret@127.0.0.1/a.zarr?token=secret")
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("s3://bucket/me@uni.edu/l.zarr", None),
        ("http://host:8080/me@uni.edu/l.zarr", None),
        ("http://[::1]:8080/me@uni.edu/l.zarr", None),
        ("zip://a.csv::s3://bucket/me@uni.edu/a.zip", None),
        ("s3://token@bucket/l.zarr", "s3://bucket/l.zarr"),
        ("s3://key:se/cr@et@bucket/l.zarr", "s3://bucket/l.zarr"),
        ("s3://key:/secret@bucket/l.zarr", "s3://bucket/l.zarr"),
        ("zip://a.csv::s3://key:se/cret@bucket/a.zip", "zip://a.csv::s3://bucket/a.zip"),
    ],
)
def test_only_credentials_are_taken_out_of_a_url(url, shown):
    assert without_credentials(url) == (shown or url)


def test_an_at_sign_in_a_path_leaves_errors_as_they_are(first):
    url = f"memory://a/me@uni.edu/{uuid.uuid4().hex}"
    write_result(first, url)
    with pytest.raises(FileExistsError, match=f"'{url}' already holds a result"):
        write_result(first, url)


def test_recovery_of_a_mistyped_path_creates_nothing(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"typo\.zarr"):
        recover(tmp_path / "typo.zarr")
    assert not list(tmp_path.iterdir())


def test_full_disk_while_staging_changes_nothing(tmp_path, monkeypatch, first, second):
    write_result(first, save_archive(tmp_path))
    before, put = files(tmp_path), keys.DiskKeys.put

    def put_until_full(self, key, value):
        if "obs_cluster" in key:
            raise OSError(errno.ENOSPC, "No space left on device")
        put(self, key, value)

    monkeypatch.setattr(keys.DiskKeys, "put", put_until_full)
    with pytest.raises(OSError, match="No space"):
        write_result(second, tmp_path, overwrite=True)
    assert files(tmp_path) == before


def test_journal_cannot_name_files_outside_the_store(tmp_path, first):
    staging = save_archive(tmp_path / "archive") / keys.STAGING
    staging.mkdir()
    journal = {"folder": "x", "chunks": [], "new": {"../notes": {}}, "earlier": []}
    (staging / "journal.json").write_text(json.dumps(journal))
    with pytest.raises(ValueError, match="damaged"):
        write_result(first, tmp_path / "archive")


@pytest.mark.parametrize("kind", ["url", "object"])
def test_threads_that_switch_often_can_write_to_memory(first, kind):
    url, usual = f"memory://{uuid.uuid4().hex}", sys.getswitchinterval()
    of_url = zarr.storage.FsspecStore.from_url if keys.ZARR_3 else zarr.storage.FSStore
    # A put looks through all files, so others give a thread time to interrupt it.
    others = dict.fromkeys((f"/{uuid.uuid4().hex}" for _ in range(2000)), MemoryFile())
    sys.setswitchinterval(1e-6)
    try:
        with patch.dict(MemoryFileSystem.store, others):
            write_result(first, url if kind == "url" else of_url(url))
            assert_holds(reopen(url, True), first, obs=False)
    finally:
        sys.setswitchinterval(usual)


def test_a_mapping_does_not_change_while_another_thread_lists_it():
    class Slow(UserDict):
        def __iter__(self):
            for key in self.data:
                wait([pool.submit(own.delete, "b/0")], 0.05)
                yield key

    own = keys.open_keys(Slow({"a/0": b"", "b/0": b""}))
    with ThreadPoolExecutor() as pool:
        assert own.below("a") == ["0"]


def test_workers_write_the_labels_or_the_write_is_refused(tmp_path, first, cluster):
    with Client(cluster):
        write_result(first, save_archive(tmp_path))
        with pytest.raises(OSError, match="worker must see the same store"):
            write_result(first, f"memory://{uuid.uuid4().hex}", obs=True)
    assert_holds(reopen(tmp_path, True), first)


@pytest.mark.parametrize("zarr_format", FORMATS)
def test_group_named_in_the_path_is_entered_in_the_roots_index(tmp_path, first, zarr_format):
    save_archive(tmp_path, zarr_format, group="gdp/hourly")
    write_result(first, tmp_path / "gdp" / "hourly")
    assert_holds(reopen(tmp_path, True, group="gdp/hourly"), first)


def test_read_only_disk_and_store_object_suggest_a_side_store(tmp_path, monkeypatch, first):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    before = files(save_archive(tmp_path))
    if keys.ZARR_3:
        store = zarr.storage.LocalStore(tmp_path, read_only=True)
    else:
        store = zarr.storage.FSStore(str(tmp_path), mode="r")
    with pytest.raises(PermissionError, match="side store"):
        write_result(first, store)
    with monkeypatch.context() as patch:
        patch.setattr("os.open", refuse)
        with pytest.raises(PermissionError, match="side store"):
            write_result(first, tmp_path)
    assert files(tmp_path) == before


def append_drifters(path):
    """Append drifters, as a new release does, and return the longer archive."""
    more = make_archive(n=6, seed=3)
    more["id"] = more.id + 1000
    encoded = zarr.open_group(save_archive(zarr.storage.MemoryStore(), archive=more), mode="r")
    for name in ARCHIVE.variables:
        zarr.open_array(str(path / name), mode="r+").append(encoded[name][:])
    zarr.consolidate_metadata(str(path))
    parts = [
        xr.concat([ARCHIVE.drop_dims(other), more.drop_dims(other)], dim)
        for dim, other in (("traj", "obs"), ("obs", "traj"))
    ]
    return xr.merge(parts, combine_attrs="override")


@pytest.mark.parametrize("zarr_format", FORMATS)
def test_result_of_a_shorter_archive_is_replaced_on_request(tmp_path, first, zarr_format):
    write_result(first, save_archive(tmp_path, zarr_format))
    longer = append_drifters(tmp_path)
    result = stand_in(longer.itinerary.cluster(2))
    with pytest.raises(FileExistsError, match="overwrite=True"):
        write_result(result, tmp_path)
    with pytest.raises(ValueError, match="24 trajectories"):
        write_result(first, tmp_path, overwrite=True)
    write_result(result, tmp_path, overwrite=True)
    stored = reopen(tmp_path, True)
    assert_holds(stored, result)
    xr.testing.assert_identical(stored.drop_vars(result_names(stored)), longer)


@pytest.mark.parametrize("zarr_format", FORMATS)
def test_result_of_a_shorter_archive_can_be_removed(tmp_path, first, zarr_format):
    write_result(first, save_archive(tmp_path, zarr_format))
    longer = append_drifters(tmp_path)
    remove(tmp_path)
    for consolidated in (True, False):
        xr.testing.assert_identical(reopen(tmp_path, consolidated), longer)


@pytest.mark.parametrize("zarr_format", FORMATS)
def test_removal_leaves_the_archive_as_it_was(tmp_path, whole, zarr_format):
    before = files(save_archive(tmp_path, zarr_format, group="gdp"))
    write_result(whole, tmp_path, group="gdp")
    with pytest.raises(FileNotFoundError, match="no result"):
        remove(tmp_path)
    remove(tmp_path, group="gdp")
    with pytest.raises(FileNotFoundError, match="no result to remove in the group 'gdp'"):
        remove(tmp_path, group="gdp")
    after, index = files(tmp_path), {2: ".zmetadata", 3: "zarr.json"}[zarr_format]
    assert after.pop(index).count(b"cluster") == before.pop(index).count(b"cluster") == 0
    assert after == before
    xr.testing.assert_identical(reopen(tmp_path, True, group="gdp"), ARCHIVE)


@pytest.mark.parametrize("wrong", [{"group": 1}, {"storage_options": "anon"}, {"store": 5}])
def test_argument_of_the_wrong_type_is_named(tmp_path, first, wrong):
    for call in (first.itinerary.to_zarr, recover, remove):
        with pytest.raises(TypeError, match=f"^{next(iter(wrong))} "):
            call(**{"store": tmp_path} | wrong)


@pytest.mark.parametrize("name", ["overwrite", "obs"])
def test_text_is_not_taken_for_true(tmp_path, first, name):
    with pytest.raises(ValueError, match=f"^{name} "):
        first.itinerary.to_zarr(tmp_path, **{name: "no"})
