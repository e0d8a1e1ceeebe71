import dask
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from barriers import channel
from distributed import Client

from xdrifter.counts.summing import count_routes
from xdrifter.result import Result
from xdrifter.result.archive import own_fixes

SCORES = ["bin_confidence", "segment_confidence", "cluster_stability"]


@pytest.fixture(scope="module")
def out():
    return channel(4, stride=4).itinerary.cluster(3, segment="20D", min_cluster_size=1)


@pytest.fixture(scope="module")
def scored(out):
    return out.itinerary.stability(20)


def test_a_true_barrier_is_certain_and_a_split_of_mixed_water_is_not(scored):
    two = scored.itinerary.cut(2).itinerary.stability(6)
    assert all((two[name] == 1).all() for name in SCORES)
    assert scored.cluster_stability.min() < 0.7
    assert scored.segment_confidence.mean() < 0.9
    assert all(0 <= scored[name].min() <= scored[name].max() <= 1 for name in SCORES)


def test_one_replicate_draws_half_of_the_drifters_whole_and_trusts_no_others(out):
    drawn = out.itinerary.cut(2).itinerary.stability(1).segment_confidence.to_series()
    by_drifter = drawn.groupby(out.segment_id.values).mean()
    assert by_drifter.value_counts().to_dict() == {0: 60, 1: 60}


def test_the_seed_alone_decides_the_scores(out, cluster):
    expected = out.itinerary.stability(4)[SCORES]
    with dask.config.set(scheduler="synchronous"):
        xr.testing.assert_identical(out.itinerary.stability(4)[SCORES], expected)
    with Client(cluster):
        xr.testing.assert_identical(out.itinerary.stability(4)[SCORES], expected)
    assert not out.itinerary.stability(4, random_state=1)[SCORES].equals(expected)


def test_scores_are_saved_repeated_from_a_side_store_and_dropped_by_cut(out, scored, tmp_path):
    xr.testing.assert_identical(scored.drop_vars(SCORES), out)
    scored.itinerary.to_zarr(tmp_path / "side.zarr")
    side = xr.open_zarr(tmp_path / "side.zarr")
    again = side.itinerary.stability(20)
    for name in SCORES:
        np.testing.assert_array_equal(side[name], scored[name])
        np.testing.assert_array_equal(again[name], scored[name])
        assert name not in scored.itinerary.cut(2)


@pytest.mark.parametrize("options", [{"method": "kway"}, {"refine": True}])
def test_other_methods_find_the_barrier_certain(options):
    assert channel(4).itinerary.cluster(2, **options).itinerary.stability(2).bin_confidence.all()


def with_small_sea(n):
    """Add n drifters in a sea of their own, east of the channel."""
    sea = channel(12, n=n, seed=1, first_id=1000, stride=4)
    parts = [channel(4), sea.assign(lon=sea.lon / 4 + 20)]
    return xr.merge(
        xr.concat([part.drop_dims(other) for part in parts], dim)
        for dim, other in (("traj", "obs"), ("obs", "traj"))
    )


@pytest.mark.parametrize("method", ["hierarchical", "kway"])
@pytest.mark.parametrize("n", [3, 6, 11])
def test_a_closed_sea_of_the_least_size_is_repeatable(n, method):
    out = with_small_sea(n).itinerary.cluster(3, bins=1, min_cluster_size=n, method=method)
    assert out.cluster_size.min() == n
    scored = out.itinerary.stability(10)
    assert scored.cluster_stability.min() > 0.9
    assert scored.segment_confidence[-n:].min() > 0.9
    assert scored.bin_confidence[scored.bin_lon.values > 20].min() > 0.9


@pytest.mark.filterwarnings("ignore:.*have no cluster")
def test_a_small_piece_of_mixed_water_is_not_made_repeatable():
    leaping = channel(12, n=40, stride=4)
    out = leaping.itinerary.cluster(3, bins=1, min_cluster_size=6, drop_bad_fixes=False)
    assert out.itinerary.stability(10).cluster_stability.max() < 0.6


def test_almost_invariant_sets_are_repeatable_at_a_wall_and_not_in_mixed_water():
    out = channel(4, stride=20).itinerary.almost_invariant(3, lag="1D", bins=1, segment="20D")
    two = out.itinerary.cut(2).itinerary.stability(4)
    assert all((two[name] == 1).all() for name in SCORES)
    assert out.itinerary.stability(10).cluster_stability.min() < 0.7


def test_the_routes_that_are_read_again_sum_to_the_stored_transitions():
    chunked = channel(4).chunk(obs=1000).itinerary.select(within=(1, 11, 0, 3))
    result = Result.of(chunked.itinerary.almost_invariant(2, lag="3D", bins=1))
    routes = count_routes(own_fixes(result), result.counts, "3D")
    assert not (routes.matrix(len(result.bins)) != result.counts.transitions).nnz


def test_a_side_store_of_almost_invariant_asks_for_its_archive(tmp_path):
    ds = channel(4)
    ds.itinerary.almost_invariant(2, lag="1D", bins=1).itinerary.to_zarr(tmp_path / "side.zarr")
    side = xr.open_zarr(tmp_path / "side.zarr")
    with pytest.raises(ValueError, match="attach"):
        side.itinerary.stability(2)
    assert ds.itinerary.attach(side).itinerary.stability(2).cluster_stability.min() == 1


def test_what_cannot_be_resampled_is_refused(out):
    with pytest.raises(ValueError, match="n must be"):
        out.itinerary.stability(0)
    with pytest.raises(ValueError, match=r"stability\(\) first"):
        out.itinerary.plot.stability()


def test_the_map_fades_with_confidence(scored):
    def ink(confidence):
        changed = scored.copy()
        changed["bin_confidence"] = xr.full_like(scored.bin_confidence, confidence)
        figure = changed.itinerary.plot.stability(coast=None).figure
        figure.canvas.draw()
        pixels = np.array(figure.canvas.buffer_rgba())
        plt.close(figure)
        return 255 - pixels.mean()

    assert ink(1) > 2 * ink(0.5)


@pytest.mark.filterwarnings("ignore::xdrifter.XdrifterWarning")
def test_north_atlantic_clusters_range_from_doubtful_to_firm(data):
    out = xr.open_dataset(data / "gdp/north_atlantic_daily.nc").itinerary.cluster(12)
    scores = out.itinerary.stability(20).cluster_stability
    assert 0.25 < scores.min() < 0.5
    assert 0.85 < scores.max() < 0.95
