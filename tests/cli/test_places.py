import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import fsspec
import numpy as np
import pytest
import xarray as xr
from made_up import ragged, walks

import xdrifter
from xdrifter.cli import main

ARCHIVE = ragged(walks(120))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    ARCHIVE.to_netcdf("in.nc")
    Path("sub").mkdir()


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def run(command):
    return main(command.format(here=Path.cwd()).split())


def test_no_output_harms_an_input_however_either_is_spelled(capsys):
    assert run("cluster in.nc -k2 -o k.zarr") == 0
    Path("soft.nc").symlink_to("in.nc")
    Path("soft.png").symlink_to("in.nc")
    Path("link").symlink_to("k.zarr")
    os.link("in.nc", "hard.nc")
    shutil.make_archive("in", "zip", base_dir="in.nc")
    os.link("in.zip", "zip.nc")
    before = contents()
    spellings = ["file://{here}/in.nc", "local://{here}/in.nc", "file://in.nc", "~/in.nc"]
    spellings += ["soft.nc", "hard.nc", "sub/../in.nc", "h*.nc", "**/in.nc", "~/i?.nc"]
    spellings += ["file://{here}/i*.nc", "simplecache::file://{here}/in.nc"]
    for command in [
        *(f"exchange k.zarr --lag 2D --archive {each} -o in.nc --overwrite" for each in spellings),
        "exchange k.zarr --lag 2D --archive zip://in.nc::in.zip -o zip.nc --overwrite",
        "sensitivity k.zarr --archive in.nc -o sub/../hard.nc --overwrite",
        "compare k.zarr file://{here}/k.zarr/ -o link/a.nc",
        "geojson link -o k.zarr/zarr.json --overwrite",
        "report ~/k.zarr -o k.zarr/cluster/a.html",
        "cluster in.nc --plot soft.png",
        "stability k.zarr --plot k.zarr/a.png",
        "convert k.zarr link/new.zarr",
    ]:
        assert run(command) == 1
        assert "is one of the inputs" in capsys.readouterr().err, command
    for store in ["k.zarr/", "link", "~/k.zarr", "file://{here}/k.zarr", "sub/../k.zarr"]:
        assert run(f"predict k.zarr in.nc -o {store} --overwrite") == 1
        assert run(f"predict {store} in.nc -o k.zarr --overwrite") == 1
        assert capsys.readouterr().err.count("the result that predicts") == 2
    for store in ["in.nc", "file://{here}/in.nc", "k.zarr/cluster"]:
        assert run(f"cluster in.nc -k2 -o {store} --overwrite") == 1
    assert contents() == before
    assert run("exchange k.zarr --lag 2D --archive i*.nc -o k.zarr/../sub/in.nc") == 0


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("g.zarr", "g.zarr/"),
        ("file://{here}/g.zarr", "~/sub/../g.zarr"),
        ("g*.zarr", "g.zarr"),
        ("s3://drifters/slash.zarr", "s3a://drifters/slash.zarr/"),
    ],
)
def test_the_inputs_own_store_gets_the_result_in_its_group(request, source, output):
    store, options, flags = "g.zarr", None, ""
    if source.startswith("s3"):
        store, options = source, request.getfixturevalue("s3")
        flags = " ".join(f"--storage-option {key}={value}" for key, value in options.items())
    ARCHIVE.to_zarr(store, group="y", zarr_format=2, storage_options=options)
    assert run(f"cluster {source} --group y -k2 -o {output} {flags}") == 0
    assert "cluster" in xdrifter.open_dataset(store, group="y", storage_options=options)
    assert not xr.open_zarr(store, storage_options=options).variables
    assert run(f"predict {store}/y {source} --group y -o {output} --overwrite {flags}") == 1


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("folders", [("a.zarr", "."), (".", "a.zarr")], ids=["root", "folder"])
@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_a_zipped_store_opens(folders, zarr_format, s3):
    if zarr_format > int(pytest.importorskip("zarr").__version__[0]):
        pytest.skip("zarr 2 cannot write format 3")
    ARCHIVE.to_zarr("a.zarr", zarr_format=zarr_format)
    ARCHIVE.isel(traj=[0]).to_zarr("a.zarr", group="y", zarr_format=zarr_format, mode="a")
    shutil.make_archive("a.zarr", "zip", *folders)
    shutil.rmtree("a.zarr")
    url = f"s3://drifters/{zarr_format}{len(folders[0])}.zarr.zip"
    fsspec.filesystem("s3", **s3).put_file("a.zarr.zip", url)
    expected = xdrifter.open_dataset("in.nc")
    for ds in (xdrifter.open_dataset("a.zarr.zip"), xdrifter.open_dataset(url, storage_options=s3)):
        assert ds.lon.chunks
        xr.testing.assert_equal(ds, expected)
        found, known = (each.itinerary.cluster(2).segment_cluster for each in (ds, expected))
        np.testing.assert_array_equal(found, known)
    assert xdrifter.open_dataset("a.zarr.zip", group="y").sizes["traj"] == 1
    os.truncate("a.zarr.zip", 500)
    with pytest.raises(ValueError, match="damaged"):
        xdrifter.open_dataset("a.zarr.zip")


def test_remove_takes_out_the_result_and_nothing_else(s3, capsys):
    flags = " ".join(f"--storage-option {key}={value}" for key, value in s3.items())
    for store, options in [("g.zarr", None), ("s3://drifters/removed.zarr", s3)]:
        ARCHIVE.to_zarr(store, group="y", zarr_format=2, storage_options=options)
        before = xr.open_zarr(store, group="y", storage_options=options).load()
        assert run(f"cluster {store} --group y -k2 -o {store} {flags}") == 0
        assert run(f"remove {store} --group y {flags}") == 0
        after = xr.open_zarr(store, group="y", storage_options=options)
        xr.testing.assert_identical(after, before)
    assert run("remove missing.zarr") == 1
    assert "missing.zarr" in capsys.readouterr().err


STALLED = """
import sys, xdrifter.files.converting as converting
def stall(*arguments):
    print(flush=True)
    sys.stdin.read()
converting._write = stall
converting.convert("in.nc", "sub/a[1].zarr")
"""


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_scratch_files_go_once_their_conversion_is_dead(how):
    target, users = Path("sub/a[1].zarr"), Path("sub/.a[1].zarr-original")
    users.mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", STALLED], **pipes) as process:
        process.stdout.readline()
        live = contents()
        assert any(path.name.startswith("bucket") for path in live)
        xdrifter.files.convert("in.nc", target)
        shutil.rmtree(target)
        assert contents() == live
        process.send_signal(how)
        process.wait()
    xdrifter.files.convert("in.nc", target)
    assert set(Path("sub").iterdir()) == {target, users}


@pytest.mark.parametrize(
    "wrong", [{"group": 1}, {"storage_options": "anon"}, {"rename": 5}, {"date_format": 3}]
)
def test_an_argument_of_the_wrong_type_is_named(wrong):
    message = f"^{next(iter(wrong))} cannot be of type"
    with pytest.raises(TypeError, match=message):
        xdrifter.open_dataset("in.nc", **wrong)
    with pytest.raises(TypeError, match=message):
        xdrifter.files.convert("in.nc", "out.zarr", **wrong)
