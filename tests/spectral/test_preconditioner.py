import numpy as np
import pytest
from scipy.sparse import csr_array

import xdrifter
from xdrifter import spectral
from xdrifter.spectral import bisection
from xdrifter.spectral.patches import Patches
from xdrifter.spectral.preconditioner import Preconditioner, precondition


def band(n=900, width=12):
    """Tracks along a channel, whose slow modes crowd at 1."""
    rng = np.random.default_rng(0)
    columns = np.arange(n)[:, None] + np.arange(width)
    entries = rng.integers(1, 9, columns.size), (np.repeat(np.arange(n), width), columns.ravel())
    return csr_array(entries)


@pytest.mark.parametrize("nodes", [np.arange(900), np.arange(200, 700)])
@pytest.mark.parametrize("explicit", [False, True])
def test_it_is_symmetric_and_evens_out_the_spectrum(explicit, nodes):
    counts = band()
    weights = counts @ counts.T
    whole = spectral.ExplicitGraph.of(weights) if explicit else spectral.FactoredGraph.of(counts)
    graph = whole.restrict(nodes)
    inverse = Preconditioner.of(graph, Patches.of(whole))
    links = weights[nodes][:, nodes].toarray()
    laplacian = np.diag(links.sum(axis=1)) - links
    centred, dense = np.eye(len(nodes)) - 1 / len(nodes), np.empty(links.shape)
    for vector, result in zip(centred, dense, strict=True):
        precondition(inverse, vector, result, 0)
    dense = dense @ centred
    np.testing.assert_allclose(dense, dense.T, atol=1e-6 * np.abs(dense).max())

    def spread(matrix):
        values = np.sort(np.linalg.eigvals(matrix).real)[1:]
        assert values[0] > 0
        return values[-1] / values[0]

    assert spread(dense @ laplacian) < spread(laplacian / graph.degrees) / 50


def test_the_early_stops_on_a_large_graph_change_no_label(monkeypatch):
    ocean = xdrifter.datasets.simulated_ocean(6000, region="global", step="1D")
    counts, trials, is_clear = ocean.itinerary.counts(), [], bisection.Sweep.is_clear.fget

    def noted(sweep):
        trials.append(is_clear(sweep))
        return trials[-1]

    monkeypatch.setattr(bisection.Sweep, "is_clear", property(noted))

    def labels():
        return [spectral.cluster(counts, 20, weights=w).labels for w in ("balanced", "counts")]

    usual = labels()
    assert any(trials)
    for tolerance in ("_FOR_STRAYS", "_FOR_POCKETS", "_FOR_SPLITS"):
        monkeypatch.setattr(bisection, tolerance, 1e-11)
    np.testing.assert_array_equal(labels(), usual)


def test_patches_round_a_hub_merge_in_few_rounds():
    """Each round keeps a row of all patches, so joining one a round would take quadratic memory."""
    own = np.diag(np.random.default_rng(0).uniform(50, 100, 1000))
    graph = spectral.FactoredGraph.of(np.vstack([own, np.ones(1000)]))
    assert len(Patches.of(graph).merged) < 10
