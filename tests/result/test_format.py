"""What a result looks like on disk: to later releases, and to readers that follow CF."""

import json
import re
import runpy
import shutil
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr

import xdrifter

DATA = Path(__file__).parents[1] / "data"
RECORD = json.loads((DATA / "format_1.json").read_text())
UNITS = re.compile(r"1|degree|degrees_(east|north)|\w+ since \d{4}-.+")


@pytest.fixture(scope="module", params=[xr.open_zarr, xdrifter.open_dataset])
def saved(request, tmp_path_factory):
    store = tmp_path_factory.mktemp("format") / "result.zarr"
    shutil.unpack_archive(DATA / "format_1.zip", store)
    return request.param(store)


def assert_is_level(result, n_clusters, record=RECORD):
    for name, values in record["levels"][str(n_clusters)].items():
        np.testing.assert_allclose(result[name], values, rtol=1e-9, err_msg=name)


def test_a_result_in_format_1_opens_whole(saved):
    result = saved.compute()
    assert result.segment_cluster.attrs["xdrifter_format"] == 1
    assert "drop_aground=0.5" in repr(result.itinerary)
    assert "drop_aground=0.5" in repr(result.itinerary.cut(2).itinerary)
    assert_is_level(result, 4)
    assert result.segment_id.values.tolist() == RECORD["segment_id"]
    assert result.segment_start_time.values.min() == np.datetime64(RECORD["first_start"])
    assert result.counts_data.sum() == RECORD["n_samples"]


@pytest.mark.parametrize("n_clusters", [2, 4])
def test_a_result_in_format_1_cuts_to_the_recorded_levels(saved, n_clusters):
    assert_is_level(saved.itinerary.cut(n_clusters), n_clusters)


@pytest.mark.parametrize("n_clusters", [None, 3])
def test_a_result_in_format_1_gives_the_findings_of_the_release_that_made_it(saved, n_clusters):
    recorded = json.loads((DATA / "format_1_findings.json").read_text())[str(n_clusters)]
    found = runpy.run_path(str(DATA / "record_findings.py"))["findings"](saved, n_clusters)
    assert found.keys() == recorded.keys()
    for name, values in recorded.items():
        np.testing.assert_allclose(found[name], values, atol=1e-7, err_msg=name)


def test_a_result_in_format_1_is_resampled_by_the_rules_that_made_it(saved):
    tracks = xdrifter.datasets.simulated_ocean(120, step="1D").itinerary
    options = {"bins": 5, "step": "1D", "segment": "365D", "min_cluster_size": 2}
    stored = saved.itinerary.stability(4)
    plain = tracks.cluster(4, weights="counts", **options).itinerary.stability(4)
    for name in ("segment_confidence", "bin_confidence", "cluster_stability"):
        np.testing.assert_allclose(stored[name], plain[name], err_msg=name)


def test_a_result_in_format_2_keeps_its_verdicts_its_weights_and_its_deeper_tree(tmp_path):
    record = json.loads((DATA / "format_2.json").read_text())
    shutil.unpack_archive(DATA / "format_2.zip", tmp_path / "result.zarr")
    result = xdrifter.open_dataset(tmp_path / "result.zarr")
    assert result.segment_cluster.attrs["xdrifter_format"] == 2
    assert result.cluster_size.attrs["chosen_by"] == "evidence"
    assert "drop_aground=True" in repr(result.itinerary)
    assert result.itinerary.boundaries().boundary_verdict.values.tolist() == ["barrier"]
    np.testing.assert_allclose(result.boundary_leak, record["boundary_leak"])
    assert_is_level(result, 2, record)
    assert_is_level(result.itinerary.cut(4), 4, record)


@pytest.mark.parametrize("method", ["hierarchical", "kway"])
@pytest.mark.parametrize("sphere", [True, False])
def test_the_variables_of_a_result_follow_cf(tmp_path, sphere, method):
    if sphere:
        tracks, bins = xdrifter.datasets.simulated_ocean(120, step="1D"), 5
    else:
        tracks, bins = xdrifter.datasets.double_gyre(12, 6, periods=2), 0.2
    result = tracks.itinerary.cluster(3, bins=bins, method=method)
    assert result.attrs == tracks.attrs
    result.to_netcdf(tmp_path / "result.nc")

    with netCDF4.Dataset(tmp_path / "result.nc") as file:
        for name in result.variables.keys() - tracks.variables.keys():
            variable, attrs = file[name], vars(file[name])
            for word in {name, *variable.dimensions, *attrs} - {"_FillValue"}:
                assert re.fullmatch(r"[A-Za-z]\w*", word), name
            assert attrs["long_name"], name
            assert UNITS.fullmatch(attrs.get("units", "1")), name
            if name.endswith("_lon"):
                assert variable.units == "degrees_east"
            if name.endswith("_lat"):
                assert variable.units == "degrees_north"
            if name.endswith("_time") and sphere:
                assert " since " in variable.units
                assert variable.calendar == "proleptic_gregorian"

        status = file["segment_status"]
        assert status.flag_values.dtype == status.dtype
        assert len(set(status.flag_values)) == len(status.flag_meanings.split())
        assert set(status[:]) <= set(status.flag_values)


def test_cf_xarray_still_finds_the_fixes_in_a_result(tmp_path):
    pytest.importorskip("cf_xarray")
    tracks = xdrifter.datasets.simulated_ocean(120, step="1D").compute()
    tracks.lon.attrs["standard_name"], tracks.lat.attrs["standard_name"] = "longitude", "latitude"
    tracks.to_zarr(tmp_path, zarr_format=2)
    result = tracks.itinerary.cluster(3, bins=5)
    result.itinerary.to_zarr(tmp_path)
    for found in (result, xr.open_zarr(tmp_path)):
        assert (found.cf["longitude"].name, found.cf["latitude"].name) == ("lon", "lat")
    assert result.itinerary.regions().cf["longitude"].name == "lon"
