import json
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from made_up import ragged, walks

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


@pytest.fixture
def saved(archive):
    out = archive.itinerary.cluster(3, bins=2)
    out.itinerary.to_zarr("labels.zarr")
    return out


def run(command):
    return main(command.split())


def printed_rows(capsys, n):
    return [line.split() for line in capsys.readouterr().out.splitlines()[1 : n + 1]]


def test_stability_is_printed_and_saved_with_the_result(saved, capsys):
    assert run("stability labels.zarr -n 6 -o labels.zarr --overwrite --plot s.png") == 0
    expected = saved.itinerary.stability(6).cluster_stability.values
    np.testing.assert_allclose(xr.open_zarr("labels.zarr").cluster_stability, expected)
    assert [row[1] for row in printed_rows(capsys, 3)] == [f"{each:.2f}" for each in expected]


@pytest.mark.parametrize(
    ("command", "call"),
    [
        ("sensitivity labels.zarr -k 2-4", lambda on: on.sensitivity(n_clusters=[2, 3, 4])),
        (
            "sensitivity labels.zarr --archive drifters.nc --bins 2,300km -k 2,5",
            lambda on: on.sensitivity(bins=[2, "300km"], n_clusters=[2, 5]),
        ),
        ("exchange labels.zarr --archive drifters.nc --lag 5D", lambda on: on.exchange("5D")),
        (
            "compare labels.zarr labels.zarr --permutations 3",
            lambda on: on.compare(xr.open_zarr("labels.zarr"), permutations=3),
        ),
    ],
)
def test_an_analysis_saves_and_draws_what_the_accessor_finds(saved, tmp_path, command, call):
    assert main([*command.split(), "-o", "found.nc", "--plot", "found.png"]) == 0
    xr.testing.assert_allclose(xr.load_dataset("found.nc"), call(saved.itinerary))
    assert (tmp_path / "found.png").read_bytes().startswith(b"\x89PNG")


def test_sensitivity_prints_a_row_for_each_radius(archive, capsys):
    run("cluster drifters.nc -k 2 --radius 900 --time 2008-06/2008-06 -o near.zarr")
    capsys.readouterr()
    assert run("sensitivity near.zarr --archive drifters.nc --radius 900,1200") == 0
    assert [row[0] for row in printed_rows(capsys, 3)[1:]] == ["900", "1200"]


def test_predict_saves_labels_for_new_trajectories(saved):
    new = ragged(walks(15, seed=1))
    new.to_netcdf("new.nc")
    assert run("predict labels.zarr new.nc -o new.zarr --plot new.png") == 0
    expected = saved.itinerary.predict(new).segment_cluster
    np.testing.assert_array_equal(xr.open_zarr("new.zarr").segment_cluster, expected)


def test_geojson_replaces_a_file_only_on_request(saved, tmp_path):
    (path := tmp_path / "regions.geojson").write_text("mine")
    assert run("geojson labels.zarr -o regions.geojson") == 1
    assert path.read_text() == "mine"
    assert run("geojson labels.zarr -o regions.geojson --overwrite") == 0
    assert json.loads(path.read_text()) == saved.itinerary.to_geojson()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("stability drifters.nc", "holds no result"),
        ("stability labels.zarr -n 2 -o labels.zarr", "--overwrite"),
        ("exchange labels.zarr --lag 5D", "--archive"),
        (
            "exchange labels.zarr --lag 5D --archive drifters.nc -o ./drifters.nc --overwrite",
            "inputs",
        ),
        ("exchange labels.zarr --lag 5D --archive dr*.nc -o drifters.nc --overwrite", "inputs"),
        ("sensitivity labels.zarr -o drifters.nc", "exists"),
        ("report drifters.nc -o labels.zarr --overwrite", ".html"),
        ("report drifters.nc -o page.html --exchange-lag soon", "duration"),
    ],
)
def test_an_analysis_refuses_with_the_remedy(saved, capsys, command, message):
    assert main(command.split()) == 1
    assert message in capsys.readouterr().err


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
    saved = xr.open_zarr(tmp_path / "demo.zarr")
    assert (
        f"{saved.segment_cluster.values.max() + 1} clusters, chosen by the evidence" in done.stdout
    )
    assert "barrier" in saved.boundary_verdict.values
    assert (tmp_path / "demo.png").exists()


def test_importing_loads_no_heavy_library():
    heavy = ["numba", "sklearn", "matplotlib", "cartopy", "networkx", "sparse", "shapely"]
    code = f"import sys, xdrifter; print([m for m in {heavy} if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_printing_a_result_loads_no_plotting_library():
    code = (
        "import sys, xdrifter; ds = xdrifter.datasets.random_flights(50); "
        "repr(ds.itinerary.cluster(2).itinerary.exchange('5D').itinerary); "
        "print([m for m in ('bokeh', 'matplotlib', 'cartopy') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_misplaced_secret_is_not_echoed(capsys):
    with pytest.raises(SystemExit):
        main(["info", "s3://a/b", "--storage-option", "key=A", "secret=HIDDEN"])
    assert "HIDDEN" not in capsys.readouterr().err


def test_an_output_url_takes_its_own_storage_options(archive, s3):
    flags = [word for pair in s3.items() for word in ("--output-option", "=".join(pair))]
    url = "s3://drifters/from-the-command.zarr"
    assert (
        main(["cluster", "drifters.nc", "-k2", "-o", url, "--storage-option", "anon=true", *flags])
        == 0
    )
    saved = xr.open_zarr(url, storage_options=s3)
    np.testing.assert_array_equal(saved.cluster, archive.itinerary.cluster(2).cluster)
