"""The promise, checked on the store as it stands before each operation of a write.

The whole grid: pytest -m slow --dist worksteal tests/test_store_kill.py
"""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
import uuid
from functools import partial
from pathlib import Path

import fsspec
import numpy as np
import pytest
import xarray as xr
from test_store import ARCHIVE, FORMATS, assert_holds, make_archive, reopen, save_archive, stand_in

from xdrifter.result import LABELS, result_names
from xdrifter.store import keys, lock, recover, remove, write, write_result
from xdrifter.threads import each

pytestmark = [
    pytest.mark.filterwarnings("ignore:Consolidated metadata is currently not part"),
    pytest.mark.filterwarnings("ignore:Object at .* is not recognized"),
]
CASES = [("new", 2, True)] + [
    (scenario, zarr_format, consolidated)
    for scenario in ("add", "overwrite", "remove")
    for zarr_format in FORMATS
    for consolidated in (True, False)
]


@pytest.fixture(scope="module")
def results():
    wholes = ARCHIVE.itinerary.cluster(3), ARCHIVE.itinerary.cluster(2, segment="20D")
    return [stand_in(result).load() for result in wholes]


@pytest.fixture
def least(results, monkeypatch):
    """The labels alone, which meet every kind of operation in a quarter of the requests."""
    for check in ("check_result", "check_same_trajectories"):
        monkeypatch.setattr(write, check, lambda *_: None)
    labels = {LABELS, "cluster", "obs_cluster"}
    return [result.drop_vars(set(result_names(result)) - labels) for result in results]


def deaths(path, action):
    """Return what a kill would leave before each operation of `action`, and at its end."""
    states, in_turn = [], threading.RLock()

    def remember():
        # Values are replaced and never edited, so an inode and its change time name one.
        found = {}
        for folder, _, names in os.walk(path):
            found[folder] = None
            for name in names:
                file = f"{folder}/{name}"
                status = os.stat(file)  # noqa: PTH116
                version = (file, status.st_ino, status.st_ctime_ns, status.st_size)
                if version not in contents:
                    contents[version] = Path(file).read_bytes()
                found[file] = contents[version]
        if not states or found != states[-1]:
            states.append(found)

    def watched(operation):
        def run(*args):
            with in_turn:
                remember()
                return operation(*args)

        return run

    def clear_key_by_key(self, folder):
        keys.Keys.clear(self, folder)
        remove_folders(self, folder)

    contents, remove_folders = {}, watched(keys.DiskKeys.clear)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(keys.DiskKeys, "put", watched(keys.DiskKeys.put))
        patch.setattr(keys.DiskKeys, "delete", watched(keys.DiskKeys.delete))
        patch.setattr(keys.DiskKeys, "clear", clear_key_by_key)
        action()
    remember()
    return states


def restore(path, state):
    shutil.rmtree(path, ignore_errors=True)
    for name, content in state.items():
        if content is None:
            Path(name).mkdir(parents=True, exist_ok=True)
        else:
            Path(name).write_bytes(content)


def visible(path, consolidated, candidates, archive, **options):
    """Check the promise, and return the whole result that a reader sees, if any."""
    stored = reopen(path, consolidated, **options).load()
    names = result_names(stored)
    if archive:
        xr.testing.assert_identical(stored.drop_vars(names), ARCHIVE)
    sources = [
        r for r in candidates if all(stored.variables[n].identical(r.variables[n]) for n in names)
    ]
    assert sources, "a mix of two results, or a half-written variable"
    if LABELS not in names:
        return None
    assert_holds(stored, sources[0], obs=archive)
    return sources[0]


class Disk:
    def __init__(self, path):
        self.store, self.options = path, {}

    def deaths(self, action):
        return deaths(self.store, action)

    def restore(self, state):
        restore(self.store, state)

    def names(self):
        return {file.name for file in self.store.glob("*")}


class Bucket:
    def __init__(self, s3):
        self.root = f"drifters/{uuid.uuid4().hex}"
        self.store, self.options = f"s3://{self.root}", {"storage_options": s3}
        self.fs = fsspec.filesystem("s3", use_listings_cache=False, **s3)

    def objects(self):
        found = self.fs.find(self.root)
        return self.fs.cat(found) if found else {}

    def deaths(self, action):
        states, in_turn = [self.objects()], threading.Lock()

        def watched(operation):
            def run(store, key, *value):
                with in_turn:
                    operation(store, key, *value)
                    state = states[-1] | {store.path(key): value[0] if value else None}
                    states.append({k: v for k, v in state.items() if v is not None})

            return run

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(keys.FileKeys, "put", watched(keys.FileKeys.put))
            patch.setattr(keys.FileKeys, "delete", watched(keys.FileKeys.delete))
            action()
        assert states[-1] == self.objects(), "an operation went unwatched"
        return states

    def restore(self, state):
        now = self.objects()
        each(self.fs.rm_file, now.keys() - state.keys())
        each(lambda item: self.fs.pipe_file(*item), state.items() - now.items())
        keys.open_keys(self.store, **self.options).forget_listings()

    def names(self):
        return {key.split("/")[2] for key in self.fs.find(self.root)}


@pytest.fixture
def place(request, tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "ABANDONED_AFTER", 0)
    if request.param == "s3":
        return Bucket(request.getfixturevalue("s3"))
    return Disk(tmp_path / "store")


def prepare(place, results, case):
    scenario, zarr_format, consolidated = case
    if scenario != "new":
        save_archive(place.store, zarr_format, consolidated, **place.options)
    if scenario in ("overwrite", "remove"):
        write_result(results[0], place.store, **place.options)


def change(place, results, case):
    if case[0] == "remove":
        remove(place.store, **place.options)
    else:
        write_result(results[1], place.store, overwrite=True, **place.options)


def check_promise(place, results, case):
    """Check what an interrupted `change` left, and then its recovery."""
    scenario, _, consolidated = case
    old, new = results
    archive, names = scenario != "new", place.names()

    def read(use_index):
        return visible(place.store, use_index, results, archive, **place.options)

    seen = read(False) if archive or ".zgroup" in names else None
    if consolidated and (archive or ".zmetadata" in names):
        read(True)
    if scenario == "overwrite":
        recover(place.store, **place.options)
        recovered = read(consolidated)
        assert recovered is not None
        assert recovered is new or seen is not new
    elif scenario == "remove":
        recover(place.store, **place.options)
        recovered = read(consolidated)
        assert recovered is None or recovered is seen is old
        if recovered is None:
            assert not place.names() & set(result_names(old))
            assert not result_names(reopen(place.store, consolidated, **place.options))
    else:
        write_result(old, place.store, overwrite=seen is not None, **place.options)
        assert read(consolidated) is old
    assert not any(name.startswith(".xdrifter") for name in place.names())


def check_deaths(place, results, case, choose):
    prepare(place, results, case)
    states = place.deaths(lambda: change(place, results, case))
    assert len(states) > (2 if case[0] == "remove" else 3) * len(result_names(results[1]))
    for state in choose(states):
        place.restore(state)
        check_promise(place, results, case)


@pytest.mark.parametrize(
    ("place", "case"),
    [*(("disk", case) for case in CASES), ("s3", ("overwrite", FORMATS[-1], True))],
    indirect=["place"],
    ids=str,
)
def test_promise_holds_after_a_seeded_death(place, results, case):
    rng = np.random.default_rng(CASES.index(case))
    check_deaths(place, results, case, lambda states: [states[rng.integers(len(states))]])


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.parametrize("place", ["disk", "s3"], indirect=True)
def test_promise_holds_after_every_death(request, place, case):
    results = request.getfixturevalue("results" if isinstance(place, Disk) else "least")
    check_deaths(place, results, case, list)


def with_room_for(operations, action):
    """Fill the disk after some operations that need room, and return how many were tried."""
    tried = itertools.count()

    def limited(operation):
        def run(target, *args, **options):
            if next(tried) < operations or (operation is mkdir and target.exists()):
                return operation(target, *args, **options)
            if operation is write_bytes:
                write_bytes(target, args[0][: len(args[0]) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")

        return run

    mkdir, write_bytes = Path.mkdir, Path.write_bytes
    with pytest.MonkeyPatch.context() as patch:
        for name in ("mkdir", "write_bytes", "replace"):
            patch.setattr(Path, name, limited(getattr(Path, name)))
        action()
    return next(tried)


def check_full_disks(path, results, case, choose):
    disk = Disk(path)
    prepare(disk, results, case)
    start = disk.deaths(lambda: None)[0]
    action = partial(change, disk, results, case)
    # Threads that race to make a folder add a few operations that another run may not have.
    needed = with_room_for(np.inf, action)
    failures = 0
    for operations in choose(needed):
        disk.restore(start)
        try:
            with_room_for(operations, action)
        except OSError as error:
            failures += 1
            message = str(error)
        else:
            continue
        assert "Free some space" in message
        check_promise(disk, results, case)
    assert failures


def test_promise_holds_on_some_full_disks(tmp_path, results):
    case = ("overwrite", FORMATS[-1], True)
    check_full_disks(tmp_path / "store", results, case, lambda n: [n // 5, n // 2, n * 9 // 10])


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=str)
def test_promise_holds_wherever_the_disk_fills(tmp_path, least, case):
    check_full_disks(tmp_path / "store", least, case, range)


def die_before_labels(path, result):
    states = deaths(path, lambda: write_result(result, path, overwrite=True))
    restore(path, [state for state in states if f"{path}/{LABELS}/.zarray" not in state][-1])


def test_killed_new_store_accepts_other_trajectories(tmp_path, results):
    die_before_labels(tmp_path / "store", results[0])
    assert "id" in reopen(tmp_path / "store").coords
    other = make_archive(n=18, seed=5).itinerary.cluster(2)
    write_result(other, tmp_path / "store")
    assert_holds(reopen(tmp_path / "store", True), other, obs=False)


def test_recovery_spares_a_variable_added_since(tmp_path, results):
    path = save_archive(tmp_path / "store")
    write_result(results[0], path)
    die_before_labels(path, results[1])
    shutil.rmtree(path / "ncut")
    xr.Dataset({"ncut": 7}).to_zarr(path, mode="a", consolidated=False, zarr_format=2)
    with pytest.raises(ValueError, match="'ncut'"):
        recover(path)
    assert reopen(path).ncut == 7


def test_killed_removal_is_finished_by_the_next(tmp_path, results):
    path = save_archive(tmp_path / "store")
    write_result(results[0], path)
    states = deaths(path, lambda: remove(path))
    restore(path, next(state for state in states if f"{path}/{LABELS}/.zarray" not in state))
    remove(path)
    xr.testing.assert_identical(reopen(path), ARCHIVE)


KILLED_WRITER = """
import os, signal, sys, xarray
from xdrifter.store import keys, write_result

def put_or_die(self, key, value, put=keys.DiskKeys.put):
    if key == "cluster/.zarray":
        os.kill(os.getpid(), signal.SIGKILL)
    put(self, key, value)

keys.DiskKeys.put = put_or_die
write_result(xarray.open_zarr(sys.argv[1]), sys.argv[2], overwrite=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_next_write_completes_that_of_a_killed_process(tmp_path, results):
    old, new = results
    source, path = tmp_path / "source", save_archive(tmp_path / "store")
    write_result(new, source, obs=True)
    write_result(old, path)
    writer = subprocess.run([sys.executable, "-c", KILLED_WRITER, source, path])
    assert writer.returncode == -signal.SIGKILL
    for consolidated in (True, False):
        assert visible(path, consolidated, results, archive=True) is None
    with pytest.raises(FileExistsError, match="overwrite=True"):
        write_result(old, path)
    assert visible(path, True, results, archive=True) is new
