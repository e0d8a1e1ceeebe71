import dask
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from barriers import channel
from distributed import Client
from sklearn.metrics import adjusted_rand_score

from xdrifter.datasets import random_flights


def regions(ds, k=2, **options):
    return ds.itinerary.cluster(k, **{"bins": 1, "step": "1D"} | options)


@pytest.fixture(scope="module")
def west():
    return regions(channel(5))


@pytest.fixture(scope="module")
def east():
    return regions(channel(7, seed=1, first_id=1000))


def test_the_bins_between_two_walls_change_and_no_others(west, east):
    table = west.itinerary.compare(east)
    np.testing.assert_array_equal(table.bin_changed, (table.bin_lon > 5) & (table.bin_lon < 7))
    np.testing.assert_array_equal(table.overlap, [[20, 8], [0, 20]])
    np.testing.assert_array_equal(table.original_cluster, [1, 0])
    assert table.adjusted_rand == pytest.approx(
        adjusted_rand_score(table.bin_lon > 5, table.bin_lon > 7)
    )
    assert "p_value" not in table


def test_bins_that_one_result_lacks_are_left_out(west):
    part = regions(channel(5, seed=2).itinerary.select(within=(2, 12, 1, 4)))
    table = part.itinerary.compare(west)
    assert (table.adjusted_rand, table.overlap.sum(), table.sizes["bin"]) == (1, 30, 48)
    assert not table.bin_changed.any()


def test_a_cluster_without_a_partner_gets_a_new_number(west):
    table = west.itinerary.compare(regions(channel(5), 3), permutations=2)
    np.testing.assert_array_equal(table.second_cluster, [0, 1, 2])
    np.testing.assert_array_equal(table.bin_changed, table.bin_cluster[1] == 2)


@pytest.mark.parametrize("first_id", [0, 60, 1000], ids=["same", "some shared", "other drifters"])
def test_a_wall_moved_by_one_bin_is_detected(west, first_id):
    moved = regions(channel(6, seed=1, first_id=first_id))
    assert west.itinerary.compare(moved, permutations=19).p_value == 0.05


def flights(seed, n=300, **options):
    tracks = random_flights(n, random_state=seed, **options)
    return tracks.assign_coords(id=tracks.id + n * seed)


def test_a_leaky_wall_that_moved_is_found_and_mapped():
    a, b = (regions(flights(seed, 500, walls=[wall]), bins=2) for seed, wall in ((0, 15), (1, 19)))
    table = a.itinerary.compare(b, permutations=19)
    assert table.p_value == 0.05
    marked = table.bin_lon[table.bin_change_supported]
    assert len(marked) >= 5
    assert 15 <= marked.min() <= marked.max() <= 19


@pytest.mark.filterwarnings("ignore::xdrifter.XdrifterWarning")
def test_other_release_sites_are_not_taken_for_a_change():
    tables = [
        regions(flights(seed), bins=2).itinerary.compare(
            regions(flights(seed + 1, releases="west"), bins=2), permutations=19
        )
        for seed in range(0, 20, 2)
    ]
    assert all(table.bin_changed.any() for table in tables)
    assert sum(table.p_value <= 0.05 for table in tables) <= 1
    assert sum(table.bin_change_supported.any() for table in tables) <= 1


@pytest.mark.filterwarnings("ignore:No boundary was found")
def test_results_with_automatic_settings_show_a_wall_that_appeared():
    walled, plain, again = (
        flights(seed, 600, walls=walls).itinerary.cluster()
        for seed, walls in enumerate([[15], [], []])
    )
    assert (walled.cluster_size.size, plain.cluster_size.size) == (2, 1)
    assert plain.itinerary.compare(walled, permutations=19).p_value == 0.05
    assert plain.itinerary.compare(again, permutations=19).p_value == 1


def test_a_result_does_not_differ_from_itself(west):
    table = west.itinerary.compare(west, permutations=5)
    assert table.p_value == 1
    np.testing.assert_allclose(table.permuted_mismatch, 0, atol=1e-12)


@pytest.mark.parametrize("by", ["drifter", "time"])
def test_two_halves_of_one_sample_are_flagged_no_more_often_than_the_level(by):
    p_values = []
    for seed in range(30):
        ds = channel(12, n=40, seed=seed, stride=0.5)
        middle = np.datetime64("2008-02-09T12")
        halves = {
            "drifter": [{"where": ds.id % 2 == side} for side in (0, 1)],
            "time": [{"time": slice(None, middle)}, {"time": slice(middle, None)}],
        }
        a, b = (regions(ds.itinerary.select(**half), bins=2) for half in halves[by])
        with dask.config.set(scheduler="synchronous"):
            p_values.append(
                float(a.itinerary.compare(b, permutations=4, random_state=seed).p_value)
            )
    # A valid test at 0.2 flags 6 of 30 on average, and more than 10 once in 40 times.
    assert np.sum(np.array(p_values) <= 0.2) <= 10
    assert 0.45 < np.mean(p_values) < 0.75


def test_the_scheduler_does_not_matter(west, east, cluster):
    expected = west.itinerary.compare(east, permutations=3)
    with Client(cluster):
        xr.testing.assert_identical(west.itinerary.compare(east, permutations=3), expected)


def test_results_that_do_not_correspond_are_refused(west):
    with pytest.raises(ValueError, match="same bins"):
        west.itinerary.compare(regions(channel(5), bins=2))
    with pytest.raises(ValueError, match="same segment"):
        west.itinerary.compare(regions(channel(5), segment="30D"), permutations=9)
    with pytest.raises(ValueError, match="same waters"):
        west.itinerary.compare(regions(channel(5).assign(lon=lambda ds: ds.lon + 50)))
    with pytest.raises(ValueError, match="holds no result"):
        west.itinerary.compare(channel(5))


def test_windows_of_time_are_matched_one_by_one():
    out = regions(channel(5), time_bins="30D")
    table = out.itinerary.compare(out)
    np.testing.assert_array_equal(table.bin_cluster, [out.bin_cluster] * 2)
    plt.close(table.itinerary.plot.comparison()[0].figure)


def test_a_saved_comparison_draws_itself(west, east, tmp_path):
    west.itinerary.compare(east, permutations=9).to_netcdf(tmp_path / "change.nc")
    table = xr.load_dataset(tmp_path / "change.nc").assign_coords(result=["winter", "summer"])
    axes = table.itinerary.plot.comparison()
    titles = [ax.get_title() for ax in axes]
    plt.close(axes[0].figure)
    assert table.bin_changed.any()
    assert not table.bin_change_supported.any()  # Nine permutations cannot reach 0.05.
    assert titles == ["Winter", "Summer", "Adjusted Rand index 0.43, p = 0.1"]
