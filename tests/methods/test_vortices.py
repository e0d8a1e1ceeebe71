import numpy as np
import pytest
import xarray as xr
from made_up import DAY, START, ragged, same_partition, walks
from scipy.linalg import eigh

import xdrifter
from xdrifter.cli import main
from xdrifter.spectral import Status

PERIOD = (6.371 * np.pi, None)


@pytest.fixture(scope="module")
def jet():
    return xdrifter.datasets.bickley_jet(120, 36)


@pytest.fixture(scope="module")
def vortices(jet):
    return jet.itinerary.cluster_by_distance(2, period=PERIOD)


def test_radii_from_one_to_three_give_six_vortices_and_five_gives_three_pairs(jet, vortices):
    table = vortices.itinerary.sensitivity(radius=[1, 2, 3, 5])
    assert table.n_clusters.values.tolist() == [6, 6, 6, 3]
    np.testing.assert_array_equal(table.cluster.sel(radius=2), vortices.cluster)
    values = table.gap_eigenvalue.sel(radius=3).values
    np.testing.assert_allclose(values[[0, 5, 6]], [0.660, 0.656, 0.44], atol=0.006)
    assert np.all(np.diff(table.pair_share) > 0)
    six, three = (table.cluster.sel(radius=radius).values for radius in (2, 5))
    owners = [np.bincount(three[six == k] + 1).argmax() - 1 for k in range(6)]
    assert sorted(owners) == [0, 0, 1, 1, 2, 2]


def test_the_background_has_a_status_and_is_no_cluster(jet, vortices):
    assert vortices.sizes["cluster_number"] == 6
    background = vortices.segment_cluster == -1
    assert background.mean() > 0.4
    assert (vortices.segment_status == np.where(background, Status.BACKGROUND, 0)).all()
    assert vortices.gap_confidence > 2
    assert (vortices.cluster_coherence > 0.8).all()
    side = np.sign(jet.y.mean("obs").values)
    assert sorted(side[vortices.cluster == k].mean() for k in range(6)) == [-1] * 3 + [1] * 3
    with pytest.raises(ValueError, match="no tree"):
        vortices.itinerary.cut(3)


@pytest.mark.parametrize(("distance", "expected"), [("mean", 7), ("max", 6)])
def test_only_the_mean_distance_adds_the_jet(jet, distance, expected):
    out = jet.itinerary.cluster_by_distance(4, distance=distance, period=PERIOD, offset=16)
    assert out.sizes["cluster_number"] == expected
    latitudes = [abs(jet.y[out.cluster.values == k].mean()) for k in range(expected)]
    assert sum(latitude < 0.5 for latitude in latitudes) == expected - 6


@pytest.mark.parametrize("deleted", [0, 0.5])
def test_time_bins_give_each_vortex_a_cluster_of_its_own(jet, vortices, deleted):
    scarce = jet.assign(x=jet.x.where(np.random.default_rng(0).random(jet.x.shape) >= deleted))
    labels = scarce.itinerary.cluster(9, method="kway", bins=1, time_bins=0.5).cluster.values
    for k in range(6):
        vortex = vortices.cluster.values == k
        own = labels == np.bincount(labels[vortex] + 1).argmax() - 1
        assert np.mean(vortex[own]) >= 0.95
        assert np.mean(own[vortex]) >= 0.7


def test_the_spectrum_and_the_evidence_equal_dense_algebra():
    ds = xdrifter.datasets.bickley_jet(40, 12)
    out = ds.itinerary.cluster_by_distance(3, period=PERIOD)
    dx, dy = (values[:, None] - values for values in (ds.x.values, ds.y.values))
    apart = np.hypot((dx + PERIOD[0] / 2) % PERIOD[0] - PERIOD[0] / 2, dy)
    r = np.trapezoid(apart, ds.time.values) / 40
    w = (r <= 3) / np.maximum(r, 0.75) * (1 - np.eye(480))
    values = eigh(w, np.diag(w.sum(1) + w.sum(1).mean()), eigvals_only=True)[::-1][:20]
    np.testing.assert_allclose(out.gap_eigenvalue, values, atol=1e-4)
    gaps = np.sort(-np.diff(values))
    assert out.gap_confidence == pytest.approx(gaps[-1] / gaps[-2], rel=1e-2)
    assert out.pair_share == pytest.approx(np.count_nonzero(w) / (480 * 479))
    inside = out.cluster.values == 0
    assert out.cluster_coherence[0] == pytest.approx(w[inside][:, inside].sum() / w[inside].sum())


def eddies():
    """Three eddies of 20 drifters that cross the date line, 30 loners, and two brief tracks."""
    rng, tracks = np.random.default_rng(0), []
    for drifter in range(92):
        t = np.sort(rng.uniform(0, 60 if drifter < 90 else 5, 400))
        angle, reach = rng.uniform(0, 7) + t / 2, rng.uniform(0.05, 0.4)
        lon, lat = (
            (182 - t / 10, 20 + 5 * (drifter // 20))
            if drifter < 60
            else rng.uniform([150, -40], [210, 0])
        )
        tracks.append(
            (
                START + DAY * t,
                (lon + reach * np.cos(angle) + 180) % 360 - 180,
                lat + reach * np.sin(angle),
            )
        )
    return ragged(tracks)


def test_unevenly_timed_drifters_on_the_sphere_and_the_command(tmp_path):
    eddies().to_netcdf(tmp_path / "a.nc")
    assert (
        main(["cluster", str(tmp_path / "a.nc"), "--radius", "100", "-o", str(tmp_path / "b")]) == 0
    )
    out = xr.open_zarr(tmp_path / "b")
    assert same_partition(out.cluster, np.repeat([0, 1, 2, -1], [20, 20, 20, 32]))
    assert (
        out.segment_status.values[-3:].tolist()
        == [Status.BACKGROUND] + [Status.TOO_LITTLE_OVERLAP] * 2
    )


def test_identical_tracks_are_one_structure():
    out = ragged(walks(1) * 100).itinerary.cluster_by_distance(50)
    assert set(out.cluster.values) == {0}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radius": 1e-6}, "Raise it"),
        ({"radius": 100, "segment": "9D"}, "whole tracks"),
        ({"radius": 100, "offset": -1}, "offset"),
    ],
)
def test_settings_that_cannot_work_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        eddies().itinerary.cluster_by_distance(**options)


def test_more_than_twenty_structures_are_all_found():
    x = np.repeat(5.0 * np.arange(25), 8)[:, None] + np.zeros(3)
    ds = xr.Dataset({"x": (("traj", "obs"), x), "y": (("traj", "obs"), x * 0)})
    assert same_partition(ds.itinerary.cluster_by_distance(1).cluster, np.arange(200) // 8)


def test_a_radius_that_links_nothing_is_a_row_of_the_table():
    table = eddies().itinerary.sensitivity(radius=[0.01, 100])
    assert table.n_clusters.values.tolist() == [0, 3]


@pytest.mark.parametrize("offset", ["auto", 0])
def test_without_loners_there_is_no_background(offset):
    selected = eddies().itinerary.select(where=np.arange(92) < 60)
    out = selected.itinerary.cluster_by_distance(100, offset=offset)
    assert same_partition(out.segment_cluster, np.arange(60) // 20)


def test_hundreds_of_lone_tracks_are_background():
    x = np.append(np.zeros(30), 5.0 * np.arange(1, 802))[:, None] + np.zeros(3)
    ds = xr.Dataset({"x": (("traj", "obs"), x), "y": (("traj", "obs"), x * 0)})
    assert ds.itinerary.cluster_by_distance(1).cluster.values.tolist() == [0] * 30 + [-1] * 801
