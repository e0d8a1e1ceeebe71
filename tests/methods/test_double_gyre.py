"""The simulated double gyre, and what Wichmann et al. (2020) find in it.

Figures that the paper does not print come from an independent run of its method.
"""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_ivp

from xdrifter.datasets import double_gyre

COARSE = 2 / 3, 1 / 3


@pytest.fixture(scope="module")
def flow():
    return double_gyre()


@pytest.fixture(scope="module")
def steady():
    return double_gyre(autonomous=True)


@pytest.fixture(scope="module")
def halves(flow):
    return kway(flow, 2, 0.04)


@pytest.fixture(scope="module")
def coarse(flow):
    return kway(flow, 4, COARSE)


@pytest.fixture(scope="module")
def side(halves):
    """The sign of the full data's second vector."""
    return halves.segment_embedding.values[:, 1] > 0


def kway(ds, n_clusters, bins):
    return ds.itinerary.cluster(
        n_clusters, method="kway", rounding="paper", bins=bins, weights="counts"
    )


def agreement(labels, sides):
    """The share that match, whichever way round. A label of -1 never matches."""
    labels, sides = np.asarray(labels), np.asarray(sides)
    return max(np.mean(labels == sides), np.mean(labels == 1 - sides))


def starts_right(out):
    return out.segment_start_x.values > 1


def test_particles_start_at_cell_centres_and_stay_in_the_box(flow):
    assert dict(flow.sizes) == {"trajectory": 20_000, "obs": 201}
    assert "Simulated" in flow.title
    assert_allclose(flow.time, np.linspace(0, 20, 201))
    assert_allclose(flow.x[:, 0], np.tile(np.linspace(0.005, 1.995, 200), 100))
    assert_allclose(flow.y[:, 0], np.repeat(np.linspace(0.005, 0.995, 100), 200))
    assert 0 < flow.x.min() < flow.x.max() < 2
    assert 0 < flow.y.min() < flow.y.max() < 1


@pytest.mark.parametrize(("name", "amplitude", "swing"), [("flow", 0.25, 0.25), ("steady", 1, 0)])
def test_tracks_solve_equation_11(request, name, amplitude, swing):
    def velocity(t, position):
        x, y = position.reshape(2, -1)
        a = swing * np.sin(2 * np.pi * t)
        f = a * x**2 + (1 - 2 * a) * x
        u = -np.sin(np.pi * f) * np.cos(np.pi * y)
        v = np.cos(np.pi * f) * np.sin(np.pi * y) * (2 * a * x + 1 - 2 * a)
        return np.pi * amplitude * np.concatenate([u, v])

    ds = request.getfixturevalue(name).isel(trajectory=slice(None, None, 317))
    tracks = np.concatenate([ds.x, ds.y])
    exact = solve_ivp(velocity, (0, 20), tracks[:, 0], "DOP853", ds.time, rtol=1e-13, atol=1e-13)
    assert_allclose(tracks, exact.y, rtol=0, atol=1e-5)


def test_a_track_depends_neither_on_the_other_particles_nor_on_the_runs_length(flow):
    few = double_gyre(40, 20, periods=10)
    same = np.arange(20_000).reshape(100, 200)[2::5, 2::5].ravel()
    assert_array_equal(few.x, flow.x[same, :101])


@pytest.mark.parametrize("options", [{"nx": 0}, {"ny": 2.5}, {"periods": -1}, {"autonomous": "no"}])
def test_names_a_bad_option(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        double_gyre(**options)


def test_figure_3_spectrum(flow):
    out = kway(flow, 5, 0.04)
    assert out.sizes["bin"] == 1250
    assert_allclose(out.singular_value, [1, 0.985, 0.967, 0.928, 0.888], atol=1e-3)


def test_figure_3_two_clusters_part_left_from_right_with_filaments(halves):
    assert agreement(halves.segment_cluster, starts_right(halves)) == pytest.approx(0.91, abs=0.01)


def test_figure_3_three_clusters_give_the_two_cores(flow):
    labels = kway(flow, 3, 0.04).segment_cluster.values
    assert_allclose(np.bincount(labels)[1:], [3370, 3370], rtol=0.01)
    assert {np.mean(flow.x.values[labels == core] > 1) for core in (1, 2)} == {0, 1}


def test_figure_4_has_nine_bins(coarse):
    assert coarse.sizes["bin"] == 9


def test_figure_4_spectrum(coarse):
    assert_allclose(coarse.singular_value, [1, 0.827, 0.626, 0.511], atol=1e-3)


def test_figure_4_coarse_bins_keep_the_barrier(flow, halves):
    labels = kway(flow, 2, COARSE).segment_cluster
    assert agreement(labels, halves.segment_cluster) == pytest.approx(0.95, abs=0.01)


def test_figures_5_and_b3_scarce_data_need_large_bins(flow, side):
    rng = np.random.default_rng(0)

    def wrong_labels(bins):
        few = flow.isel(trajectory=np.sort(rng.choice(20_000, 500, replace=False)))
        out = kway(few.where(few.x.copy(data=rng.random(few.x.shape) >= 0.8)), 2, bins)
        return 500 * (1 - agreement(out.segment_cluster, side[out.segment_id]))

    # Draws scatter by about 4, so this allows three standard errors.
    assert np.mean([wrong_labels(0.4) for _ in range(25)]) == pytest.approx(14, abs=2.5)
    assert np.mean([wrong_labels(0.1) for _ in range(10)]) > 3 * 14


@pytest.mark.parametrize(("bins", "barrier"), [(0.04, False), (0.1, False), (0.2, True)])
def test_figures_b5_to_b7_only_large_bins_split_at_the_barrier_first(flow, side, bins, barrier):
    share = agreement(flow.itinerary.cluster(2, bins=bins, weights="counts").segment_cluster, side)
    assert share > 0.97 if barrier else share < 0.8


def test_figure_b1_the_steady_flow_has_two_components_and_doubled_values(steady):
    out = kway(steady, 6, 0.1)
    values = out.singular_value.values
    assert agreement(out.segment_component, starts_right(out)) == 1
    assert_allclose(values[::2], values[1::2], atol=1e-9)
    assert values[0] == 1
    assert np.all(np.diff(values[::2]) < -0.01)


@pytest.fixture(scope="module")
def shuffle():
    """Two times, 40 particles in each of 12 bins at both, and their transition matrix P.

    Particles trade places, so the measure is invariant and uniform, as Appendix A assumes.
    """
    before = np.repeat(np.arange(12), 40)
    after = before[np.argsort(np.argsort(before + np.random.default_rng(0).normal(0, 1, 480)))]
    x = np.column_stack([before, after]) + 0.5
    dims = "trajectory", "obs"
    ds = xr.Dataset({"x": (dims, x), "y": (dims, np.full_like(x, 0.5))}, {"time": ("obs", [0, 1])})
    return ds, np.eye(12)[before].T @ np.eye(12)[after] / 40


@pytest.mark.parametrize("method", ["hierarchical", "kway"])
@pytest.mark.parametrize("n_sets", [2, 3, 4])
def test_proposition_1_ncut_is_k_less_the_coherence_ratio(shuffle, method, n_sets):
    ds, transitions = shuffle
    out = ds.itinerary.almost_invariant(n_sets, lag=1, bins=1, method=method)
    sets = [out.bin_x.values[out.bin_cluster == k].astype(int) for k in range(n_sets)]
    coherence = sum(transitions[np.ix_(bins, bins)].sum() / len(bins) for bins in sets)
    assert out.ncut.item() == pytest.approx(n_sets - coherence)


def test_proposition_2_singular_vectors_are_the_reversible_chains_eigenvectors(shuffle):
    ds, transitions = shuffle
    values, vectors = np.linalg.eigh((transitions + transitions.T) / 2)
    out = kway(ds, 4, 1)
    found = out.bin_singular_vector.values[np.argsort(out.bin_x.values)]
    assert_allclose(np.abs(found.T @ vectors[:, :-5:-1]), np.eye(4), atol=1e-6)
    assert_allclose(out.singular_value**2, (1 + values[:-5:-1]) / 2)
