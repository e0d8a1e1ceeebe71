"""Verdicts, and a result of one region, wherever people see them."""

import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import xdrifter
from xdrifter.cli import main
from xdrifter.datasets import random_flights

pytestmark = pytest.mark.filterwarnings("ignore:Many tracks end", "ignore:No boundary was found")


@pytest.fixture(scope="module")
def walled():
    return random_flights(400, days=200, walls=[15], cut_at=30)


@pytest.fixture(scope="module")
def judged(walled):
    return walled.itinerary.cluster(4, bins=1).itinerary.boundaries()


@pytest.fixture(scope="module")
def noise():
    return random_flights(300, days=200)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, capsys):
    assert main(command.split()) == 0
    return capsys.readouterr().out


def test_the_summary_lists_the_neighbours_behind_the_wall_and_the_cut(judged):
    table = judged.itinerary.summary()
    west, *middle, east = table.lon.sort_values().index
    assert table.barrier[west] == table.tracks_end[east] == sorted(middle)
    assert [table.open[each] for each in middle] == [[middle[1]], [middle[0]]]
    assert [table.barrier[each] for each in middle] == [[west], [west]]
    assert table.too_few.tolist() == [[]] * 4


def test_a_variable_of_the_users_is_no_verdict(walled):
    out = walled.assign(boundary_verdict=1).itinerary.cluster(2)
    assert "barrier" not in out.itinerary.summary()
    assert "boundaries" not in out.itinerary.to_geojson()["features"][0]["properties"]


def test_geojson_gives_each_boundary_to_both_of_its_regions(judged):
    judged.itinerary.to_geojson("regions.json")
    features = json.loads(Path("regions.json").read_text())["features"]
    assert [each["geometry"]["type"] for each in features] == ["MultiPolygon"] * 4
    found = {
        (each["properties"]["cluster"], side.pop("neighbour")): side
        for each in features
        for side in each["properties"]["boundaries"]
    }
    assert len(found) == 2 * judged.sizes["boundary"]
    for i in range(judged.sizes["boundary"]):
        one = judged.isel(boundary=i)
        pair = int(one.boundary_first), int(one.boundary_second)
        names = "verdict", "leak", "leak_low", "leak_high", "drifters"
        assert found[pair] == found[pair[::-1]] == {n: one[f"boundary_{n}"].item() for n in names}


def test_a_leak_that_is_unknown_is_null_in_geojson(judged):
    unknown = judged.assign(boundary_leak=judged.boundary_leak.where(False))
    feature = unknown.itinerary.to_geojson("regions.json")["features"][0]
    assert {side["leak"] for side in feature["properties"]["boundaries"]} == {None}


def test_the_subcommand_adds_the_verdicts_to_a_side_store(walled, judged, capsys):
    walled.to_netcdf("in.nc")
    printed = run("cluster in.nc -k 4 --bins 1 -o out.zarr", capsys)
    assert "4 clusters, as asked for" in printed
    assert "verdict" not in printed
    assert main(["boundaries", "out.zarr"]) == 1
    assert "--archive" in capsys.readouterr().err

    printed = run(
        "boundaries out.zarr --archive in.nc -o out.zarr --overwrite --plot b.png", capsys
    )
    rows = [line.split() for line in printed.splitlines() if " | " in line]
    assert [row[3] for row in rows] == ["barrier"] * 2 + ["open"] + ["tracks_end"] * 2
    assert sorted(row[4] for row in rows) == sorted(f"{x:.2f}" for x in judged.boundary_leak.values)
    np.testing.assert_allclose(xr.open_zarr("out.zarr").boundary_leak, judged.boundary_leak)
    assert Path("b.png").read_bytes().startswith(b"\x89PNG")
    assert "2 barrier, 1 open, 2 tracks_end" in run("boundaries out.zarr", capsys)


def test_the_command_says_what_chose_the_number_and_the_scales(capsys):
    ds = random_flights(400, days=200, walls=[15])
    ds.to_netcdf("in.nc")
    printed = run("cluster in.nc", capsys)
    assert "2 clusters, chosen by the evidence" in printed
    assert "Boundaries: 1 barrier." in printed
    printed = run("cluster in.nc -k 2 --bins 200km --step 2D --segment 100D", capsys)
    assert "bins=200km, step=2D, segment=100D" in printed

    printed = run("cluster in.nc --weights counts --max-ncut 0.5 -o out.zarr", capsys)
    assert "chosen by max_ncut" in printed
    saved, expected = xr.open_zarr("out.zarr"), ds.itinerary.cluster(weights="counts", max_ncut=0.5)
    np.testing.assert_array_equal(saved.segment_cluster, expected.segment_cluster)
    assert float(saved.ncut) <= 0.5
    assert float(saved.ncut) != float(ds.itinerary.cluster(max_ncut=0.5).ncut)


def test_one_region_is_said_plainly_and_reported(noise, capsys):
    noise.to_netcdf("in.nc")
    plainly = "1 cluster: no boundary was found that holds water back"
    assert plainly in run("cluster in.nc -o out.zarr --plot map.png", capsys)
    assert plainly in run("info out.zarr", capsys)
    assert "no two regions touch" in run("boundaries out.zarr", capsys)
    assert "Wrote 1 feature" in run("geojson out.zarr -o out.json", capsys)
    run("report out.zarr --archive in.nc --replicates 2 -o page.html", capsys)
    page = Path("page.html").read_text(encoding="utf-8")
    assert plainly in page
    assert "Left out" not in page


@pytest.mark.parametrize("name", ["out.zarr", "out.nc"])
@pytest.mark.parametrize("n_regions", [1, 4])
def test_a_reopened_result_shows_the_same(noise, judged, name, n_regions):
    out = noise.itinerary.cluster() if n_regions == 1 else judged
    out.to_netcdf(name) if name.endswith(".nc") else out.itinerary.to_zarr(name)
    reopened = xdrifter.open_dataset(name).itinerary
    assert len(reopened.summary()) == n_regions
    assert reopened.summary().equals(out.itinerary.summary())
    assert reopened.to_geojson() == out.itinerary.to_geojson()
    assert repr(reopened).splitlines()[-5:] == repr(out.itinerary).splitlines()[-5:]
