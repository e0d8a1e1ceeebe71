"""`predict` labels new trajectories with a result's own bins, sampling and numbering."""

from collections import Counter

import numpy as np
import pytest
import xarray as xr
from made_up import DAY, LAYOUTS, START, plain_counts, ragged, walks

from xdrifter.common import caught_warnings
from xdrifter.result import Result
from xdrifter.result.cautions import warnings_of
from xdrifter.spectral import Status

pytestmark = pytest.mark.filterwarnings("ignore::xdrifter.XdrifterWarning")
OLD, NEW = walks(60, spread=2), walks(15, seed=1)
ELSEWHERE = walks(2, centre=(100, -40))


@pytest.fixture(scope="module")
def trained():
    return ragged(OLD).itinerary.cluster(3, bins=2.0, step="2D", segment="30D")


def shares_of_the_vote(segments):
    """Return each segment's share of the balanced vote in each of its cells."""
    samples = sum(segments, Counter())
    votes = []
    for cells in segments:
        weight = sum(n / samples[cell] for cell, n in cells.items()) / cells.total()
        votes.append(Counter({cell: n * weight for cell, n in cells.items()}))
    totals = sum(votes, Counter())
    return [Counter({cell: n / totals[cell] for cell, n in each.items()}) for each in votes]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("weights", ["balanced", "counts"])
def test_memberships_equal_a_plain_loops(layout, weights):
    trained = ragged(OLD).itinerary.cluster(3, bins=2.0, step="2D", segment="30D", weights=weights)
    tracks = NEW + ELSEWHERE
    old, new = (list(plain_counts(t, 2.0, 2 * DAY, 30 * DAY).values()) for t in (OLD, tracks))
    if weights == "balanced":
        old = shares_of_the_vote(old)
    links = np.array([[sum(a[cell] * b[cell] for cell in a) for b in old] for a in new])
    affinity = links @ (trained.segment_cluster.values[:, None] == np.arange(3))
    met, visited = affinity.any(axis=1), set().union(*old)
    known = [sum(a[cell] for cell in visited) / a.total() for a in new]

    out = trained.itinerary.predict(LAYOUTS[layout](tracks))
    order = np.argsort(out.segment_id.values.astype(int), kind="stable")
    shares = out.segment_membership.values[order]
    np.testing.assert_allclose(shares[met], affinity[met] / affinity[met].sum(1, keepdims=True))
    np.testing.assert_allclose(out.segment_known_share[order], known)
    np.testing.assert_equal(out.segment_cluster[order], np.where(met, affinity.argmax(1), -1))
    np.testing.assert_equal(out.segment_status.values[order] == Status.NO_SHARED_BIN, ~met)
    assert np.isnan(shares[~met]).all()


def test_keeps_all_cluster_numbers_when_nothing_overlaps(trained):
    out = trained.itinerary.predict(ragged(ELSEWHERE))
    assert out.cluster_size.values.tolist() == [0, 0, 0]
    assert set(out.obs_cluster.values) == set(out.cluster.values) == {-1}
    assert len(out.itinerary.summary()) == 3


def test_labels_far_beyond_the_training_bins_are_called_guesses(trained):
    days = np.arange(20)
    away = [(START + DAY * days, -40.0 + 2 * days, 30 + 0.1 * i + 0 * days) for i in range(5)]
    with caught_warnings() as caught:
        trained.itinerary.predict(ragged(OLD))
        assert not any("guesses" in text for text in caught)
        found = trained.itinerary.predict(ragged(away))
    assert caught[-1].startswith("5 of 5 labelled segments lie mostly in bins that training never")
    assert caught[-1] in warnings_of(Result.of(found))


def test_works_from_a_side_store_and_saves(trained, tmp_path):
    trained.itinerary.to_zarr(tmp_path / "old.zarr")
    side = xr.open_zarr(tmp_path / "old.zarr")
    assert "lon" not in side
    out = side.itinerary.predict(ragged(NEW))
    xr.testing.assert_identical(out, trained.itinerary.predict(ragged(NEW)))
    out.itinerary.to_zarr(tmp_path / "new.zarr")
    saved = xr.open_zarr(tmp_path / "new.zarr")
    np.testing.assert_array_equal(saved.segment_membership, out.segment_membership)


def test_uses_the_new_datasets_selection_alone():
    old = ragged(OLD).itinerary.select(months=[1, 2, 3, 4, 5, 6]).itinerary.cluster(2)
    for new in (ragged(NEW), ragged(NEW).itinerary.select(months=[7, 8])):
        assert (
            old.itinerary.predict(new).counts_data.values.sum() == new.itinerary.counts().data.sum()
        )


def test_windows_of_time_keep_the_training_origin():
    tracks = [(START + DAY * np.arange(len(t)), x, y) for t, x, y in OLD]
    old = ragged(tracks).itinerary.cluster(2, bins=2.0, time_bins="5D")
    late = [[values[13:] for values in track] for track in tracks]
    assert (old.itinerary.predict(ragged(late)).segment_known_share == 1).all()
    early = [(t - 200 * DAY, x, y) for t, x, y in tracks]
    assert (old.itinerary.predict(ragged(early)).segment_cluster == -1).all()
    with pytest.raises(ValueError, match="are durations, so its time_bins"):
        old.itinerary.predict(ragged(late, units="seconds"))


def test_almost_invariant_sets_predict_by_their_bins():
    old = ragged(OLD).itinerary.almost_invariant(3, lag="3D")
    out = old.itinerary.predict(ragged(OLD))
    np.testing.assert_array_equal(out.segment_cluster, old.segment_cluster)


def test_refuses_trajectories_that_do_not_fit(trained):
    flat = ragged(NEW).drop_vars("deploy_lon").rename(lon="x", lat="y")
    flat.x.attrs, flat.y.attrs = {}, {}
    with pytest.raises(ValueError, match="on the sphere, but these trajectories lie on the plane"):
        trained.itinerary.predict(flat)
    with pytest.raises(ValueError, match="are bare numbers"):
        trained.itinerary.predict(ragged(NEW, units=None))
    with pytest.raises(TypeError, match="not a str"):
        trained.itinerary.predict("new.nc")
    overruled = flat.itinerary.cluster(2, bins=4.0, geometry="sphere")
    assert (overruled.itinerary.predict(flat).segment_known_share == 1).all()


def test_refuses_a_result_by_distance():
    tracks = [(START + DAY * np.arange(40), x[:40], y[:40]) for _, x, y in OLD]
    with pytest.raises(ValueError, match="cluster_by_distance cannot predict"):
        ragged(tracks).itinerary.cluster_by_distance(radius=400, n_clusters=2).itinerary.predict(
            ragged(NEW)
        )


@pytest.mark.parametrize(
    "call",
    [
        lambda out: out.cut(2),
        lambda out: out.predict(ragged(NEW)),
        lambda out: out.stability(2),
        lambda out: out.sensitivity(n_clusters=[2, 3]),
        lambda out: out.plot.dendrogram(),
        lambda out: out.plot.spectrum(),
    ],
)
def test_a_prediction_refuses_what_needs_a_clustering(trained, call):
    with pytest.raises(ValueError, match="predicted"):
        call(trained.itinerary.predict(ragged(NEW)).itinerary)


def test_real_drifters_join_the_cluster_of_lowest_ncut(data):
    ds = xr.load_dataset(data / "gdp" / "north_atlantic_daily.nc")
    held_out = xr.DataArray(np.random.default_rng(0).random(ds.sizes["traj"]) < 0.2, dims="traj")
    old = ds.itinerary.select(where=~held_out).itinerary.cluster(12, weights="counts")
    out = old.itinerary.predict(ds)
    fresh = held_out.values[out.segment_trajectory]
    matrix = Result.of(out).counts.matrix.astype(float)
    known, new = matrix[~fresh], matrix[fresh]

    members = old.segment_cluster.values[:, None] == np.arange(12)
    links, added = (known @ known.T).toarray(), (new @ known.T).toarray()
    affinity, loop = added @ members, (new * new).sum(axis=1)[:, None]
    within, volume = np.diag(members.T @ links @ members), links.sum(axis=0) @ members + affinity
    joined = (within + 2 * affinity + loop) / (volume + added.sum(axis=1)[:, None] + loop)
    lowest = np.argmax(joined - within / volume, axis=1)

    labels = out.segment_cluster.values
    assert np.mean(labels[fresh] == lowest) >= 0.9
    assert np.mean(labels[~fresh] == old.segment_cluster.values) >= 0.9
