import json
import shutil
import subprocess

import numpy as np
import pytest
import shapely
from made_up import DAY, START, ragged, walks
from shapely.geometry import shape

from xdrifter import EqualArea

EARTH = 4 * np.pi * 6371.0**2
GRIDS = {
    "degrees": 2,
    "sizes that do not divide the globe": (7, 0.7),
    "equal area": EqualArea(300),
    "past 180": {"lon": np.arange(100.1, 260, 3.3), "lat": np.arange(-30, 91, 2)},
    "whole turn": {"lon": np.linspace(20.1, 380.1, 51), "lat": np.arange(-90, 91, 3)},
    "one column": {"lon": [-350, 10], "lat": np.arange(-90, 91, 3)},
}


@pytest.fixture(scope="module")
def drifters():
    """Walks across the date line, and tracks that circle the North Pole."""
    rng, days = np.random.default_rng(0), np.arange(360)
    polar = [
        (START + DAY * days, days - 179.5, rng.uniform(84, 90, 360) if i else np.full(360, 90))
        for i in range(20)
    ]
    return ragged(walks(100, centre=(180, 0)) + polar)


@pytest.fixture(scope="module", params=GRIDS)
def result(drifters, request):
    return drifters.itinerary.cluster(3, bins=GRIDS[request.param], min_cluster_size=1)


def spherical_area(geometry):
    """Lambert's cylindrical projection keeps areas, and the straightness of these edges."""
    flat = shapely.transform(
        geometry, lambda p: np.c_[np.radians(p[:, 0]), np.sin(np.radians(p[:, 1]))]
    )
    return flat.area * 6371.0**2


def test_polygons_follow_rfc_7946_and_cover_their_bins(result):
    features, summary = result.itinerary.to_geojson()["features"], result.itinerary.summary()
    assert [f["properties"]["cluster"] for f in features] == [0, 1, 2]
    lon, lat = (result.bin_lon.values + 180) % 360 - 180, result.bin_lat.values
    for label, feature in enumerate(features):
        region = shape(feature["geometry"])
        assert region.is_valid
        assert shapely.box(-180, -90, 180, 90).covers(region)
        for polygon in region.geoms:
            assert polygon.exterior.is_ccw
            assert not any(hole.is_ccw for hole in polygon.interiors)
        inside = shapely.intersects_xy(region, lon, lat)
        np.testing.assert_array_equal(inside, result.bin_cluster == label)
        assert spherical_area(region) == pytest.approx(summary.area[label], rel=1e-7)
        assert feature["properties"] == {
            "cluster": label,
            "colour": result.itinerary.plot.colours()[label],
            **summary.replace(np.nan, None).loc[label],
        }


def test_a_polar_cap_is_one_polygon_with_the_area_of_a_cap(drifters):
    out = drifters.itinerary.cluster(2, bins=(10, 3), min_cluster_size=1)
    cap = out.itinerary.to_geojson()["features"][1]
    assert shape(cap["geometry"]).equals(shapely.box(-180, 84, 180, 90))
    assert cap["properties"]["area"] == pytest.approx(EARTH * (1 - np.sin(np.radians(84))) / 2)


def test_gdal_reads_the_file_and_finds_it_valid(result, tmp_path):
    if not shutil.which("ogrinfo"):
        pytest.skip("GDAL's ogrinfo is not installed")
    path = tmp_path / "regions.geojson"
    assert result.itinerary.to_geojson(path) == json.loads(path.read_text())
    query = "SELECT SUM(ST_IsValid(geometry)) AS valid, SUM(segments) AS n FROM regions"
    command = ["ogrinfo", "-ro", "-dialect", "sqlite", "-sql", query, path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "valid (Integer) = 3" in done.stdout
    assert f"n (Integer) = {result.cluster_size.values.sum()}" in done.stdout


def test_each_window_of_time_has_its_own_features():
    days = np.arange(20)
    tracks = [(START + DAY * days, days + 0.5, np.full(20, y)) for y in [0.5] * 3 + [40.5] * 2]
    out = ragged(tracks).itinerary.cluster(2, bins=1, time_bins="10D")
    features = out.itinerary.to_geojson()["features"]
    assert [f["properties"]["time"][:10] for f in features[::2]] == ["2008-01-10", "2008-01-20"]
    assert out.itinerary.to_geojson(time="2008-01-25")["features"] == features[2:]
    assert shape(features[3]["geometry"]).equals(shapely.box(10, 40, 20, 41))
    assert out.itinerary.summary().area[1] == pytest.approx(features[3]["properties"]["area"])


def test_a_cluster_without_segments_has_null_for_its_centre(tmp_path):
    days = np.arange(30)
    tracks = [(START + DAY * days, np.where(days < 20, 0.5, 30.5) + days / 99, days % 2)] * 3
    out = ragged(tracks).itinerary.almost_invariant(2, lag="1D", min_cluster_size=1)
    features = out.itinerary.to_geojson(tmp_path / "sets.json")["features"]
    assert [f["properties"]["lon"] for f in features].count(None) == 1


def test_the_plane_has_areas_but_no_geojson():
    out = ragged(walks(60)).itinerary.cluster(2, bins=(2, 3), geometry="plane")
    assert out.itinerary.summary().area.tolist() == [
        6 * (out.bin_cluster == k).sum() for k in (0, 1)
    ]
    with pytest.raises(ValueError, match="on the plane"):
        out.itinerary.to_geojson()


@pytest.mark.parametrize("weights", ["balanced", "counts"])
def test_coherence_is_the_share_of_links_that_stay_in_a_cluster(drifters, weights):
    counts = drifters.itinerary.counts(bins=2).data.todense().astype(float)
    if weights == "balanced":
        counts *= ((counts / counts.sum(axis=0)).sum(axis=1) / counts.sum(axis=1))[:, None]
        counts /= np.sqrt(counts.sum(axis=0))
    out, links = drifters.itinerary.cluster(4, bins=2, weights=weights), counts @ counts.T
    members = [out.segment_cluster.values == k for k in range(4)]
    expected = [links[own][:, own].sum() / links[own].sum() for own in members]
    np.testing.assert_allclose(out.itinerary.summary().coherence, expected)
