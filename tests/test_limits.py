"""Requests far beyond the data are bounded by it, or refused at once."""

import tracemalloc

import numpy as np
import pytest
from made_up import ragged, walks
from scipy.sparse import csr_array

from xdrifter import XdrifterWarning, spectral


@pytest.fixture(scope="module")
def tracks():
    return ragged(walks(92))


@pytest.fixture
def peak():
    """Give the most memory, in bytes, that the test has taken so far."""
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


def chain(n_bins, n_tracks, ring):
    """Tracks that each visit two neighbouring bins, evenly along a line or round a circle."""
    first = np.arange(n_tracks) * (n_bins if ring else n_bins - 1) // n_tracks
    bins = np.column_stack([first, (first + 1) % n_bins]).ravel()
    return csr_array((np.ones(2 * n_tracks), (np.repeat(np.arange(n_tracks), 2), bins)))


@pytest.mark.parametrize("method", ["hierarchical", "kway"])
@pytest.mark.parametrize("ring", [False, True])
@pytest.mark.parametrize(("n_bins", "n_tracks"), [(4000, 6000), (20_000, 20_000)])
def test_an_even_chain_or_ring_is_cut_in_halves(n_bins, n_tracks, ring, method):
    labels = spectral.cluster(
        chain(n_bins, n_tracks, ring), 2 + (ring and method == "kway"), method=method
    ).labels
    sizes = np.bincount(labels)
    np.testing.assert_allclose(sizes, n_tracks / len(sizes), rtol=0.01)
    assert np.count_nonzero(labels != np.roll(labels, 1)) == len(sizes) > 1


def test_sensitivity_is_bounded_by_the_segments(tracks):
    usual = tracks.itinerary.sensitivity(n_clusters=[2, 92])
    table = tracks.itinerary.sensitivity(n_clusters=[2, 10**9])
    assert table.sizes == usual.sizes
    np.testing.assert_array_equal(table.ncut, usual.ncut)
    assert np.isnan(table.gap_ratio[0, 1])
    with pytest.raises(ValueError, match="at most 2,000 pairs"):
        tracks.itinerary.sensitivity(n_clusters=range(2, 10**12))


@pytest.mark.parametrize("method", ["hierarchical", "kway"])
def test_a_million_clusters_are_bounded_by_the_segments(tracks, method, request):
    options = {"method": method, "min_cluster_size": 1}
    usual = tracks.itinerary.cluster(92, **options)
    peak = request.getfixturevalue("peak")
    with pytest.warns(XdrifterWarning, match="Found 92 of"):
        found = tracks.itinerary.cluster(10**6, **options)
    assert peak() < 20e6
    assert found.segment_cluster.equals(usual.segment_cluster)


def test_too_many_eigenvectors_are_refused():
    with pytest.raises(ValueError, match=r"over the limit of 500.*hierarchical"):
        spectral.kway(chain(4000, 6000, False), 10**6)


def test_too_many_replicates_are_refused(tracks):
    out = tracks.itinerary.cluster(2)
    with pytest.raises(ValueError, match="n=1,000,000,000 is over the limit"):
        out.itinerary.stability(n=10**9)
    with pytest.raises(ValueError, match="permutations=1,000,000,000 is over the limit"):
        out.itinerary.compare(out, permutations=10**9)


@pytest.mark.parametrize("value", ["False", "no", None, [False]])
def test_a_switch_takes_only_true_or_false(tracks, value):
    with pytest.raises(ValueError, match="drop_aground must be"):
        tracks.itinerary.counts(drop_aground=value)
    with pytest.raises(ValueError, match="drogue must be"):
        tracks.itinerary.cluster(2).itinerary.summary(drogue=value)
