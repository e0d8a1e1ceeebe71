"""The same results on a real cluster of processes."""

import os
import pickle
from pathlib import Path

import cloudpickle
import dask
import nbclient
import nbformat
import numpy as np
import pytest
import xarray as xr
from distributed import Client
from made_up import DAY, LAYOUTS, walks

import xdrifter
from xdrifter.cli import main

SMALL_TASKS = {"array.chunk-size": 64 * 4000}


def stored(tmp_path, layout, n=300):
    ds = LAYOUTS[layout](walks(n, 200, step=DAY / 2))
    ds.chunk(obs=1000).to_zarr(tmp_path / "a", zarr_format=2)
    return xr.open_zarr(tmp_path / "a")


def run(ds):
    selected = ds.itinerary.select(released_in=(-50, -30, 0, 90), months=range(2, 12))
    return selected.itinerary.cluster(5).compute()


@pytest.mark.parametrize("layout", ["ragged", "table", "padded"])
def test_labels_are_identical_on_threads_and_on_a_cluster(cluster, tmp_path, layout):
    ds = stored(tmp_path, layout)
    expected = run(ds)
    with Client(cluster), dask.config.set(SMALL_TASKS):
        found = run(ds)
    xr.testing.assert_equal(found, expected)


@pytest.mark.filterwarnings("ignore::xdrifter.XdrifterWarning")
@pytest.mark.parametrize(
    "call",
    [
        lambda it: it.almost_invariant(3, lag="2D"),
        lambda it: it.cluster(3, time_bins="100D", bins=3),
        lambda it: it.cluster_by_distance(400, n_clusters=3, min_overlap=0.05),
    ],
)
def test_every_method_gives_the_same_labels_on_a_cluster(cluster, tmp_path, call):
    ds = stored(tmp_path, "ragged")
    expected = call(ds.itinerary)
    with Client(cluster), dask.config.set(SMALL_TASKS):
        np.testing.assert_array_equal(call(ds.itinerary).segment_cluster, expected.segment_cluster)


def test_labels_are_identical_when_a_worker_dies(cluster, tmp_path):
    ds = stored(tmp_path, "ragged")
    expected, flag = run(ds), tmp_path / "died"

    def fatal(chunk, block_id=None):
        if block_id == (25,) and not flag.exists():
            flag.write_text(str(os.getpid()))
            os._exit(1)
        return chunk

    doomed = ds.assign(lon=ds.lon.copy(data=ds.lon.data.map_blocks(fatal, meta=np.empty(0))))
    with Client(cluster) as client, dask.config.set(SMALL_TASKS):
        found = run(doomed)
        client.wait_for_workers(2, timeout=20)
    assert int(flag.read_text()) != os.getpid()
    xr.testing.assert_equal(found, expected)


def test_the_graph_and_what_comes_back_are_far_smaller_than_the_fixes(tmp_path):
    xdrifter.datasets.simulated_ocean(600, step="1h").to_zarr(tmp_path / "a", zarr_format=2)
    ds, sent, returned = xr.open_zarr(tmp_path / "a"), [], []

    def weighing(graph, keys, **options):
        sent.append(len(cloudpickle.dumps(graph)))
        results = dask.get(graph, keys)
        returned.append(len(pickle.dumps(results)))
        return results

    with dask.config.set(scheduler=weighing):
        ds.itinerary.select(drogue="drogued").itinerary.cluster(4).itinerary.to_zarr(tmp_path / "a")
    assert len(sent) >= 2
    assert max(sent + returned) < ds.lon.nbytes / 50


def test_the_command_runs_its_passes_on_the_given_scheduler(cluster, tmp_path):
    expected = stored(tmp_path, "ragged").itinerary.cluster(3)
    before = cluster.scheduler.n_tasks
    command = ["cluster", str(tmp_path / "a"), "-k3", "-o", str(tmp_path / "a")]
    assert main([*command, "--scheduler", cluster.scheduler_address]) == 0
    assert cluster.scheduler.n_tasks > before
    np.testing.assert_array_equal(xr.open_zarr(tmp_path / "a").obs_cluster, expected.obs_cluster)


def test_the_notebook_runs_on_a_small_archive_in_s3(s3, tmp_path, monkeypatch):
    ocean = xdrifter.datasets.simulated_ocean(1500, step="1D")
    ocean.to_zarr("s3://drifters/notebook.zarr", storage_options=s3, zarr_format=2)
    for name, value in s3.items():
        monkeypatch.setenv(f"FSSPEC_S3_{name.upper()}", value)
    monkeypatch.setenv("XDRIFTER_ARCHIVE", "s3://drifters/notebook.zarr")
    monkeypatch.setenv("XDRIFTER_LABELS", str(tmp_path / "labels.zarr"))
    notebook = nbformat.read(Path(__file__).parents[2] / "examples" / "pangeo.ipynb", 4)
    nbclient.execute(notebook)

    shown = {cell.source.splitlines()[-1]: cell.get("outputs") for cell in notebook.cells}
    expected = ocean.itinerary.select(released_in="north_atlantic").itinerary.cluster()
    assert "barrier" in expected.boundary_verdict.values
    saved = ocean.itinerary.attach(xdrifter.open_dataset(tmp_path / "labels.zarr"))
    np.testing.assert_array_equal(saved.obs_cluster, expected.obs_cluster)
    flows = shown["flows.itinerary"][-1].data
    assert flows["text/plain"] == repr(expected.itinerary.exchange("30D").itinerary)
    assert "<table>" in flows["text/html"]
    assert "<iframe" in shown["explorer"][-1].data["text/html"]
