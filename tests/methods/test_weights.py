"""Balanced weights make cuts follow the flow, and every call weighs in the same way."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from made_up import balanced_votes, dense_weighted, ragged, walks
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import xdrifter
from xdrifter import memory, spectral
from xdrifter.analysis.resampling import cluster_again
from xdrifter.datasets import random_flights
from xdrifter.result import Result
from xdrifter.spectral.weights import weighted_graph

BOTH = pytest.mark.parametrize("weights", ["balanced", "counts"])
SCALES = {"bins": 1, "step": "1D", "segment": "365D"}


@pytest.fixture(scope="module")
def ds():
    return ragged(walks(150))


@pytest.fixture(scope="module")
def uneven():
    return random_flights(walls=[15], releases="west", random_state=9000)


def dense(out):
    return Result.of(out).counts.matrix.toarray()


def wrong_share(out, barrier):
    """The share of the bins on the wrong side of a meridian, or on neither."""
    east, labels = out.bin_lon.values > barrier, out.bin_cluster.values
    return min(np.mean(labels != east), np.mean(labels != ~east))


def singular_values(matrix):
    degrees = matrix @ matrix.sum(axis=0)
    return np.linalg.svd(matrix / np.sqrt(degrees)[:, None], compute_uv=False)


def test_weighted_equals_the_dense_formula_and_leaves_its_input_alone():
    counts = np.random.default_rng(0).poisson(np.linspace(0.2, 9, 12), (30, 12)).astype(float)
    padded = csr_array(np.pad(counts, [(0, 1), (0, 1)]))
    expected = np.pad(dense_weighted(counts), [(0, 1), (0, 1)])
    assert_allclose(spectral.weighted(padded).toarray(), expected)
    assert_array_equal(spectral.weighted(padded, "counts").toarray()[:-1, :-1], counts)
    with pytest.raises(ValueError, match=r"weights must be .*'even'"):
        spectral.weighted(counts, "even")


@pytest.mark.parametrize("releases", ["even", "west", "patches"])
def test_cuts_follow_the_flow_however_drifters_are_released(releases):
    shares = [
        wrong_share(tracks.itinerary.cluster(2, **SCALES), 15)
        for flow in ({"walls": [15]}, {"gyres": 15})
        for seed in range(9000, 9003)
        for tracks in [random_flights(releases=releases, random_state=seed, **flow)]
    ]
    assert max(shares) < 0.1


def test_plain_counts_follow_the_releases(uneven):
    assert wrong_share(uneven.itinerary.cluster(2, weights="counts", **SCALES), 15) > 0.1


@pytest.mark.filterwarnings("ignore:1 group:xdrifter.XdrifterWarning")  # In the Ross Sea.
def test_the_southern_ocean_is_one_ring(data):
    out = xdrifter.open_dataset(data / "gdp" / "global_daily.nc").itinerary.cluster(16)
    south = (out.bin_lat.values > -62) & (out.bin_lat.values < -48)
    labels, sectors = out.bin_cluster.values[south], out.bin_lon.values[south] // 30
    ring = np.bincount(labels[labels >= 0]).argmax()
    assert len(set(sectors)) == 12
    assert min(np.mean(labels[sectors == each] == ring) for each in set(sectors)) > 0.8
    assert np.mean(out.bin_lat.values[out.bin_cluster == ring] < -15) > 0.95


@BOTH
def test_the_vote_the_ncut_and_the_coherence_equal_dense_ones(ds, weights):
    out = ds.itinerary.cluster(4, weights=weights)
    counts, members = dense(out), out.segment_cluster.values[:, None] == np.arange(4)
    votes = members.T @ (balanced_votes(counts) if weights == "balanced" else counts)
    assert_array_equal(out.bin_cluster, np.where(votes.any(axis=0), votes.argmax(axis=0), -1))
    assert_array_equal(counts, ds.itinerary.counts().data.todense())

    matrix = dense_weighted(counts, weights)
    links = members.T @ matrix @ matrix.T
    coherence = np.diag(links @ members) / links.sum(axis=1)
    assert_allclose(out.itinerary.summary().coherence, coherence)
    assert out.ncut.item() == pytest.approx(4 - coherence.sum())


@BOTH
def test_every_spectrum_is_that_of_the_weighted_counts(ds, weights):
    options = {"weights": weights, "min_cluster_size": 1}
    out = ds.itinerary.cluster(3, **options)
    matrix = dense_weighted(dense(out), weights)
    values = singular_values(matrix)
    assert_allclose(out.itinerary.plot.spectrum(5).lines[0].get_ydata(), values[:5], atol=1e-6)
    lowest = out.itinerary.plot.sweep(2).lines[0].get_ydata().min()
    assert lowest == pytest.approx(out.ncut.item())
    plt.close("all")

    table = out.itinerary.sensitivity(n_clusters=[3]).squeeze()
    assert_allclose(table.singular_value, values[:21], atol=1e-6)
    assert_array_equal(table.segment_cluster, out.segment_cluster)
    kway = ds.itinerary.cluster(3, method="kway", **options)
    assert_allclose(kway.singular_value, values[:3], atol=1e-6)


@BOTH
@pytest.mark.parametrize("analysis", ["stability", "permutation"])
def test_replicates_are_cut_with_the_results_weights(ds, monkeypatch, weights, analysis):
    def with_its_counts(counts, weights):
        graph = weighted_graph(counts, weights)
        graph.plain = counts
        return graph

    def checked(given, cut):
        labels, matrix = cluster_again(given, cut), getattr(given, "plain", given)
        visited = matrix.toarray()[:, matrix.sum(axis=0) > 0]
        expected = spectral.hierarchical(
            dense_weighted(visited, weights), cut.n_clusters, min_cluster_size=2
        )
        agreed.append(np.array_equal(labels, expected.labels))
        return labels

    agreed = []
    monkeypatch.setattr("xdrifter.analysis.stability.weighted_graph", with_its_counts)
    monkeypatch.setattr(f"xdrifter.analysis.{analysis}.cluster_again", checked)
    out = ds.itinerary.cluster(3, weights=weights)
    if analysis == "stability":
        out.itinerary.stability(4)
    else:
        out.itinerary.compare(out, permutations=1)
    assert agreed == [True] * 4


@BOTH
def test_the_mismatch_of_two_results_compares_their_votes(uneven, weights):
    results = [uneven.itinerary.cluster(k, weights=weights, **SCALES) for k in (1, 2)]
    counts = dense(results[1])
    members = results[1].segment_cluster.values[:, None] == np.arange(2)
    votes = members.T @ (balanced_votes(counts) if weights == "balanced" else counts)
    kept = (votes / votes.sum(axis=0)) @ counts.sum(axis=0) / counts.sum()
    found = results[0].itinerary.compare(results[1], permutations=1).mismatch
    assert found.item() == pytest.approx(1 - kept.max())


def test_predictions_are_right_on_the_thinly_seeded_side(uneven):
    out = uneven.itinerary.cluster(2, **SCALES)
    new = random_flights(600, days=30, walls=[15], random_state=9001)
    found = out.itinerary.predict(new)
    east = (found.segment_start_lon > 15).values & (found.segment_end_lon > 15).values
    west = (found.segment_start_lon < 15).values & (found.segment_end_lon < 15).values
    thin = int(out.itinerary.regions().sel(lon=30.5, lat=0.5))
    assert np.mean(found.segment_cluster[east] == thin) > 0.95
    assert np.mean(found.segment_cluster[west] == 1 - thin) > 0.95


@BOTH
def test_the_estimator_fits_and_predicts_as_the_accessor_does(ds, weights):
    out, counts = ds.itinerary.cluster(4, weights=weights), ds.itinerary.counts()
    model = spectral.ItineraryClustering(4, weights=weights).fit(counts)
    assert_array_equal(model.labels_, out.segment_cluster)
    assert_array_equal(model.predict(counts), out.itinerary.predict(ds).segment_cluster)


@pytest.mark.parametrize("call", ["hierarchical", "kway", "almost_invariant"])
def test_max_ncut_stops_before_the_split_that_would_pass_it(ds, call):
    def run(n_clusters, method=call, **options):
        if call == "almost_invariant":
            return ds.itinerary.almost_invariant(n_clusters, lag="3D", **options)
        return ds.itinerary.cluster(n_clusters, method=method, **options)

    limit = run(8, "hierarchical").tree_ncut.values[3:5].mean()
    for asked, found, chosen_by in [("auto", 4, "max_ncut"), (8, 4, "max_ncut"), (3, 3, "user")]:
        out = run(asked, max_ncut=limit)
        assert_array_equal(out.segment_cluster, run(found).segment_cluster)
        assert out.cluster_size.attrs["chosen_by"] == chosen_by


def test_a_result_of_max_ncut_is_cut_and_resampled_as_one_of_its_number(ds):
    direct = ds.itinerary.cluster(4)
    out = ds.itinerary.cluster(max_ncut=direct.ncut.item() + 1e-9)
    xr.testing.assert_identical(out.itinerary.cut(2), direct.itinerary.cut(2))
    assert_array_equal(*(each.itinerary.stability(2).bin_confidence for each in (out, direct)))
    model = spectral.ItineraryClustering(max_ncut=direct.ncut.item() + 1e-9)
    assert_array_equal(model.fit_predict(ds.itinerary.counts()), direct.segment_cluster)
    with pytest.raises(ValueError, match="max_ncut must be"):
        ds.itinerary.cluster(max_ncut=-1)


def test_a_result_records_what_chose_its_number_of_clusters(uneven):
    def chosen(out):
        return out.cluster_size.attrs["chosen_by"], out.sizes["cluster_number"]

    auto = uneven.itinerary.cluster(**SCALES)
    assert chosen(auto) == ("evidence", 2)
    assert chosen(auto.itinerary.cut(3)) == ("user", 3)
    assert chosen(uneven.itinerary.cluster(time_bins="100D", **SCALES)) == ("default", 10)


@BOTH
@pytest.mark.parametrize("method", ["hierarchical", "kway"])
def test_sparing_memory_changes_no_answer(ds, monkeypatch, weights, method):
    def cluster():
        return ds.itinerary.cluster(4, weights=weights, method=method, **SCALES)

    usual = cluster()
    monkeypatch.setattr(memory, "HUGE", 0)
    xr.testing.assert_allclose(cluster(), usual, atol=1e-6)


@pytest.mark.parametrize("most", [255, 256, 70_000])
def test_a_huge_matrix_keeps_its_counts_when_rows_are_taken(monkeypatch, most):
    monkeypatch.setattr(memory, "HUGE", 0)
    counts = np.array([[most, 0, 1], [2, 0, 0], [0, 3, 4]], np.int32)
    taken = weighted_graph(csr_array(counts), "counts").restrict(np.array([1, 0]))
    assert_array_equal(taken.counts.toarray(), [[2, 0], [most, 1]])
