"""Two simulated layers that never meet, each with a wall at another place."""

import json
from collections import Counter

import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from made_up import DAY, UNITS
from sklearn.metrics import adjusted_rand_score

import xdrifter
from xdrifter.cli import main

EDGES = [0, 100, 1000]
OPTIONS = {"bins": 1, "depth_bins": EDGES}


def layered(seed=0, n=400, length=200):
    """Return padded tracks, and the truth: which layer and side of its wall each starts in."""
    rng = np.random.default_rng(seed)
    deep = np.arange(n) % 2
    wall = np.where(deep, 12.0, 7.0)
    x, y = np.empty((2, n, length))
    x[:, 0], y[:, 0] = rng.uniform(0, 20, n), rng.uniform(0, 10, n)
    for step in range(1, length):
        new = 20 - np.abs(20 - np.abs(x[:, step - 1] + rng.normal(0, 0.5, n)))
        blocked = ((new > wall) != (x[:, step - 1] > wall)) & (rng.random(n) > 0.002)
        x[:, step] = np.where(blocked, x[:, step - 1], new)
        y[:, step] = 10 - np.abs(10 - np.abs(y[:, step - 1] + rng.normal(0, 0.5, n)))
    depth = np.where(deep, 500, 50)[:, None] + rng.uniform(-40, 40, x.shape)
    dims = "trajectory", "time"
    variables = {"lon": (dims, x), "lat": (dims, y), "depth": (dims, depth, {"units": "m"})}
    ds = xr.Dataset(variables, {"time": ("time", DAY * np.arange(length), {"units": UNITS})})
    return ds, 2 * deep + (x[:, 0] > wall)


@pytest.fixture(scope="module")
def flow():
    return layered()


@pytest.fixture(scope="module")
def out(flow):
    return flow[0].itinerary.cluster(4, **OPTIONS)


def test_counts_equal_a_plain_tally(flow):
    ds = flow[0].isel(trajectory=slice(9)).copy(deep=True)
    ds.depth[0, :7], ds.depth[1, 5:8] = np.nan, 2000
    found = ds.itinerary.counts(**OPTIONS)
    layer = np.digitize(ds.depth, EDGES) - 1
    cells = zip(*(np.floor(v.values.ravel() + 2e-5) + 0.5 for v in (ds.lon, ds.lat)), strict=True)
    expected = Counter(
        (*cell, (50, 550)[own]) for cell, own in zip(cells, layer.ravel(), strict=True) if own < 2
    )
    bins = zip(found.bin_lon.values, found.bin_lat.values, found.bin_depth.values, strict=True)
    assert dict(zip(bins, found.data.sum(axis=0).todense(), strict=True)) == expected
    assert (found.dropped_invalid, found.dropped_outside) == (7, 3)


def test_layers_with_a_wall_each_give_four_regions(flow, out):
    ds, truth = flow
    sets = ds.itinerary.almost_invariant(4, lag="10D", **OPTIONS)
    new, new_truth = layered(seed=1)
    assert adjusted_rand_score(truth, out.cluster) > 0.95
    assert adjusted_rand_score(truth, sets.cluster) > 0.95
    assert adjusted_rand_score(new_truth, out.itinerary.predict(new).cluster) > 0.95
    assert adjusted_rand_score(truth, ds.itinerary.cluster(4, bins=1).cluster) < 0.6


@pytest.mark.parametrize(
    "spell",
    [
        lambda ds: ds.rename(depth="z"),
        lambda ds: ds.rename(depth="PRES").assign(bottom_depth=ds.depth + 999),
        lambda ds: ds.assign(z=-ds.depth).drop_vars("depth").assign_attrs(opendrift_class="Any"),
        lambda ds: ds.assign(height=(-ds.depth).assign_attrs(positive="up")).drop_vars("depth"),
        lambda ds: ds.assign(d=ds.depth.assign_attrs(standard_name="depth")).drop_vars("depth"),
        lambda ds: ds.assign(depth=ds.depth.mean("time")),
    ],
)
def test_depth_is_found_however_it_is_spelled(flow, out, spell):
    assert spell(flow[0]).itinerary.cluster(4, **OPTIONS).cluster.equals(out.cluster)


def test_a_missing_depth_and_bad_edges_are_explained(flow, out):
    ds = flow[0]
    with pytest.raises(ValueError, match="needs a depth or a pressure"):
        ds.drop_vars("depth").itinerary.counts(**OPTIONS)
    with pytest.raises(ValueError, match="two or more increasing"):
        ds.itinerary.counts(depth_bins=50)
    with pytest.raises(ValueError, match="'positive' decides"):
        ds.assign(depth=-ds.depth).itinerary.counts(**OPTIONS)
    with pytest.raises(ValueError, match="No sample lies in the layer of depth=5000"):
        out.itinerary.regions(depth=5000)


def test_each_layer_has_its_own_wall_and_no_exchange_with_the_other(out):
    regions = out.itinerary.regions()
    assert regions.dims == ("depth", "lat", "lon")
    for depth, wall in ((10, 7), (900, 12)):
        layer = out.itinerary.regions(depth=depth).sel(lat=slice(0, 10), lon=slice(0, 20))
        west, east = layer.sel(lon=slice(wall)), layer.sel(lon=slice(wall, None))
        assert len(np.unique(west)) == len(np.unique(east)) == 1
        assert west[0, 0] != east[0, 0]
    deep = out.itinerary.summary().layer_depth.to_numpy() > 100
    passages = out.itinerary.exchange("10D").transitions.values
    assert deep.sum() == 2
    assert not passages[deep][:, ~deep].any()


def test_windows_of_time_and_layers_combine(flow):
    out = flow[0].itinerary.cluster(4, time_bins="100D", **OPTIONS)
    regions = out.itinerary.regions()
    assert regions.shape[:2] == (2, 2)
    assert regions[1, 0].equals(out.itinerary.regions("1970-05-01", depth=1))


def test_maps_show_the_layer_that_is_asked_for(out):
    found = out.itinerary
    for draw in (
        found.plot.regions,
        found.stability(2).itinerary.plot.stability,
        found.exchange("10D").itinerary.plot.exchange,
        lambda **layer: found.compare(out).itinerary.plot.comparison(**layer)[0],
    ):
        assert "Depth 0 to 100 m" in draw().get_title()
        assert "Depth 100 to 1000 m" in draw(depth=300).get_title()
        plt.close("all")


def test_the_command_saves_layers_and_exports_one(flow, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flow[0].to_netcdf("in.nc")
    assert main(["cluster", "in.nc", "-k4", "--bins=1", "--depth-bins=0,100,1000", "-oo.zarr"]) == 0
    assert xdrifter.open_dataset("o.zarr").itinerary.regions().equals(out.itinerary.regions())
    assert main(["geojson", "o.zarr", "--depth", "300", "-o", "o.json"]) == 0
    features = json.loads((tmp_path / "o.json").read_text())["features"]
    assert [feature["properties"]["depth_top"] for feature in features] == [100, 100]


def test_depths_in_other_units_are_refused(flow, out):
    ds = flow[0]
    in_feet = ds.assign(depth=ds.depth.assign_attrs(units="ft"))
    with pytest.raises(ValueError, match="are in 'm', but the other depths are in 'ft'"):
        out.itinerary.predict(in_feet)
    with pytest.raises(ValueError, match="are in 'm', but the other depths are in 'ft'"):
        out.itinerary.compare(in_feet.itinerary.cluster(4, **OPTIONS))
    spelled_out = ds.assign(depth=ds.depth.assign_attrs(units="Metres"))
    assert adjusted_rand_score(flow[1], out.itinerary.predict(spelled_out).cluster) > 0.95


@pytest.mark.parametrize("per_track", [False, True])
def test_a_lost_chunk_of_depth_is_refused(flow, tmp_path, per_track):
    ds = flow[0].assign(depth=flow[0].depth.mean("time")) if per_track else flow[0]
    ds.chunk(trajectory=100).to_zarr(tmp_path / "in.zarr", zarr_format=2)
    (tmp_path / "in.zarr/depth" / ("1" if per_track else "1.0")).unlink()
    damaged = xdrifter.open_dataset(tmp_path / "in.zarr")
    with pytest.raises(ValueError, match=r"depth/1.* have no"):
        damaged.itinerary.counts(**OPTIONS)
    assert damaged.itinerary.counts(bins=1).data.sum() == flow[0].lon.size


def test_files_that_count_depth_in_opposite_directions_are_joined(flow, out, tmp_path):
    ds = flow[0].assign_coords(trajectory=np.arange(400))
    down = ds.assign(depth=ds.depth.assign_attrs(positive="down"))
    up = ds.assign(depth=(-ds.depth).assign_attrs(positive="up", units="m"))
    up.isel(trajectory=slice(200)).to_netcdf(tmp_path / "a.nc")
    down.isel(trajectory=slice(200, None)).to_netcdf(tmp_path / "b.nc")
    joined = xdrifter.open_dataset(str(tmp_path / "*.nc"))
    assert adjusted_rand_score(out.cluster, joined.itinerary.cluster(4, **OPTIONS).cluster) == 1


def test_the_report_maps_each_layer(flow, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flow[0].to_netcdf("in.nc")
    flags = ["-k4", "--bins=1", "--depth-bins=0,100,1000", "--replicates=0", "-oo.html"]
    assert main(["report", "in.nc", *flags]) == 0
    assert (tmp_path / "o.html").read_text().count('alt="Map of the regions"') == 2
