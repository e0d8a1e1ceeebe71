import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from tracks import ragged, walks

from xdrifter.cli import main


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ds = ragged(walks(120))
    ds.to_netcdf("drifters.nc")
    return ds


def test_cluster_prints_saves_and_draws_what_the_accessor_finds(archive, tmp_path, capsys):
    command = "cluster drifters.nc -o labels.zarr --n-clusters 4 --bins 2 --plot map.png"
    assert main(command.split()) == 0
    expected = archive.itinerary.cluster(4, bins=2).segment_cluster.values
    np.testing.assert_array_equal(xr.open_zarr("labels.zarr").segment_cluster, expected)
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:5]]
    assert [int(row[1]) for row in rows] == np.bincount(expected[expected >= 0]).tolist()
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_info_shows_the_layout(archive, capsys):
    assert main(["info", "drifters.nc"]) == 0
    assert capsys.readouterr().out.strip() == repr(archive.itinerary)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("info missing.nc", "missing.nc"),
        ("info text.nc", "text.nc"),
        ("cluster drifters.nc -k 0", "n_clusters"),
        ("cluster drifters.nc --step often", "duration"),
        ("cluster drifters.nc --plot map.doc", "picture format"),
    ],
)
def test_an_error_is_one_line_and_a_failing_status(archive, tmp_path, capsys, command, message):
    (tmp_path / "text.nc").write_text("not netCDF")
    assert main(command.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("xdrifter: error:")
    assert message in line


def test_the_demo_runs_in_a_fresh_process(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "xdrifter", "demo"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "undrogued" in done.stdout
    assert xr.open_zarr(tmp_path / "demo.zarr").segment_cluster.max().compute() == 11
    assert (tmp_path / "demo.png").exists()


def test_importing_loads_no_heavy_library():
    heavy = ["numba", "sklearn", "matplotlib", "cartopy", "networkx", "sparse", "shapely"]
    code = f"import sys, xdrifter; print([m for m in {heavy} if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
