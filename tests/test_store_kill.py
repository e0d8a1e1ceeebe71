"""The promise, checked on the store as it stands before each operation of a write."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from test_store import ARCHIVE, FORMATS, assert_holds, make_archive, reopen, save_archive

from xdrifter.result import LABELS, result_names
from xdrifter.store import keys, recover, write_result

pytestmark = [
    pytest.mark.filterwarnings("ignore:Consolidated metadata is currently not part"),
    pytest.mark.filterwarnings("ignore:Object at .* is not recognized"),
]
CASES = [("new", 2, True)] + [
    (scenario, zarr_format, consolidated)
    for scenario in ("add", "overwrite")
    for zarr_format in FORMATS
    for consolidated in (True, False)
]


@pytest.fixture(scope="module")
def results():
    return ARCHIVE.itinerary.cluster(3).load(), ARCHIVE.itinerary.cluster(2, segment="20D").load()


def deaths(path, action):
    """Return what a kill would leave before each operation of `action`, and at its end."""
    states, lock = [], threading.RLock()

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
            with lock:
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


def visible(path, consolidated, candidates, archive):
    """Check the promise, and return the whole result that a reader sees, if any."""
    stored = reopen(path, consolidated).load()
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


def check_deaths(path, results, case, choose):
    scenario, zarr_format, consolidated = case
    old, new = results
    archive = scenario != "new"
    if archive:
        save_archive(path, zarr_format, consolidated)
    if scenario == "overwrite":
        write_result(old, path)
    states = deaths(path, lambda: write_result(new, path, overwrite=True))
    assert len(states) > 3 * len(result_names(new))
    for state in choose(states):
        restore(path, state)
        seen = None
        if archive or (path / ".zgroup").exists():
            seen = visible(path, False, results, archive)
        if consolidated and (archive or (path / ".zmetadata").exists()):
            visible(path, True, results, archive)
        if scenario == "overwrite":
            recover(path)
            recovered = visible(path, consolidated, results, archive)
            assert recovered is not None
            assert recovered is new or seen is not new
        else:
            write_result(old, path, overwrite=seen is not None)
            assert visible(path, consolidated, results, archive) is old
        assert not (path / keys.STAGING).exists()


@pytest.mark.parametrize("case", CASES, ids=str)
def test_promise_holds_after_some_deaths(tmp_path, results, case):
    rng = np.random.default_rng(CASES.index(case))

    def choose(states):
        return [states[rng.choice(part)] for part in np.array_split(range(len(states)), 2)]

    check_deaths(tmp_path / "store", results, case, choose)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=str)
def test_promise_holds_after_every_death(tmp_path, results, case):
    check_deaths(tmp_path / "store", results, case, list)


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
