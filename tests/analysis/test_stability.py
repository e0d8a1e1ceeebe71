import dask
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from barriers import channel
from distributed import Client

import xdrifter  # noqa: F401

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


def test_halves_too_small_for_a_cluster_score_zero():
    out = channel(12, n=10).itinerary.cluster(1, min_cluster_size=8).itinerary.stability(2)
    assert all((out[name] == 0).all() for name in SCORES)


def test_what_cannot_be_resampled_is_refused(out):
    with pytest.raises(ValueError, match="almost_invariant"):
        channel(4).itinerary.almost_invariant(2, lag="1D").itinerary.stability()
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
