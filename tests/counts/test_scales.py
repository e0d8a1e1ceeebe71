"""The scales that are chosen where `bins`, `step` and `segment` are left out."""

import json

import dask
import numpy as np
import pytest
import xarray as xr
from distributed import Client

import xdrifter
from xdrifter.counts.scales import choose_scales
from xdrifter.datasets import bickley_jet, double_gyre, random_flights, simulated_ocean
from xdrifter.options import Counting
from xdrifter.tracks import look, read_fixes

PAPER = 1.0, "1D", "365D"
START = np.datetime64("2024-03-25", "ns")


def scales(ds, **given):
    chosen = choose_scales(read_fixes(ds), Counting(**given))
    return chosen.bins, chosen.step, chosen.segment


def recorded(counts):
    options = json.loads(counts.attrs["settings"])["options"]
    return options["bins"], options["step"], options["segment"]


def flights(n, n_fixes=365, seed=0):
    """Return x from 0 to 40 and y on (track, fix), with a wall at x = 15."""
    ds = random_flights(n, days=n_fixes, walls=[15], random_state=seed)
    return ds.lon.values.reshape(n, -1), ds.lat.values.reshape(n, -1)


def padded(x, y, time, names=("lon", "lat")):
    dims = "trajectory", "time"
    return xr.Dataset({names[0]: (dims, x), names[1]: (dims, y)}, {"time": time})


def coastal(n=100, seed=0):
    """Two weeks of fixes every ten minutes, in a bay of 20 km with a front at 5.15°E."""
    coarse = np.arange(337)
    fine = np.arange(336 * 6 + 1) / 6
    x, y = (np.array([np.interp(fine, coarse, r) for r in a]) for a in flights(n, 337, seed))
    return padded(5 + x / 100, 60 + y / 200, START + np.arange(len(fine)) * np.timedelta64(10, "m"))


def oil_spill(n=3000, seed=0):
    """Four days of hourly output from one point. Half the oil goes each way, and some strands."""
    rng, hours = np.random.default_rng(seed), np.arange(97)
    age = hours - rng.integers(0, 12, (n, 1))
    moves = rng.normal(0, 0.004, (2, n, 97))
    moves[1] += np.where(np.arange(n) % 2, 0.003, -0.003)[:, None]
    x, y = np.cumsum(moves * (age > 0), axis=2)
    afloat = np.where((age >= 0) & (np.maximum.accumulate(x, axis=1) < 0.06), 1, np.nan)
    return padded((4 + x) * afloat, (60 + y) * afloat, START + hours * np.timedelta64(1, "h"))


def assert_wall_found(result, names, wall):
    labels, x = result.bin_cluster.values, result[f"bin_{names}"].values
    assert labels.max() == 1
    agreement = np.mean((labels == 1)[labels >= 0] == (x > wall)[labels >= 0])
    assert max(agreement, 1 - agreement) > 0.9


@pytest.mark.parametrize("name", ["north_atlantic_daily", "global_6h", "global_daily"])
def test_observed_basins_keep_the_scales_of_the_paper(data, name):
    assert scales(xdrifter.open_dataset(data / "gdp" / f"{name}.nc")) == PAPER


@pytest.mark.parametrize("make", [random_flights, simulated_ocean])
def test_a_thousand_simulated_drifters_keep_them_too(make):
    ds = make(1000)
    assert scales(ds) == PAPER
    assert scales(ds, step="6h") == (1.0, "6h", "365D")
    assert scales(ds, bins=2) == (2, "1D", "365D")


def test_fewer_drifters_get_larger_bins():
    assert scales(random_flights(100)) == (2.0, "1D", "365D")


def test_the_subarctic_drifters_part_the_labrador_norwegian_and_barents_seas(data):
    result = xdrifter.open_dataset(data / "gdp" / "subarctic_6h.nc").itinerary.cluster()
    seas = (-57, 62), (0, 65), (40, 72)
    nearest = [np.hypot(result.bin_lon - x, result.bin_lat - y).values.argmin() for x, y in seas]
    assert len(set(result.bin_cluster.values[nearest]) - {-1}) == 3


def test_a_coastal_release_shows_its_front():
    assert_wall_found(coastal(300).itinerary.cluster(), "lon", 5.15)


def test_an_oil_spill_parts_into_its_two_arms():
    labels = oil_spill().itinerary.cluster()
    assert labels.segment_cluster.max() == 1
    north = labels.segment_trajectory.values % 2
    agreement = np.mean(labels.segment_cluster.values == north)
    assert max(agreement, 1 - agreement) > 0.9


@pytest.mark.parametrize(("length", "tick"), [(1 / 40, 0.01), (2500.0, 600.0)])
def test_a_wall_on_the_plane_is_found_in_any_units(length, tick):
    x, y = flights(600)
    ds = padded(x * length, y * length, np.arange(365) * tick, "xy")
    assert_wall_found(ds.itinerary.cluster(), "x", 15 * length)


def test_model_flows_keep_every_fix():
    assert scales(double_gyre(30, 15)) == (0.05, None, None)
    assert scales(bickley_jet(60, 18))[1:] == (None, None)


def test_a_selection_does_not_change_the_scales():
    ds = coastal()
    parts = {"months": [3]}, {"months": [4]}, {"within": (5, 5.1, 59, 61)}
    assert {recorded(ds.itinerary.select(**part).itinerary.counts()) for part in parts} == {
        scales(ds)
    }


def test_stray_fixes_and_a_second_bay_do_not_widen_the_bins():
    ds = coastal(200)
    expected = scales(ds)
    ds.lon[::7, 1000] = ds.lat[::7, 1000] = 0
    assert scales(ds) == expected
    ds.lon[::2] += 174.8  # Across the date line.
    assert scales(ds)[0] <= 2.5 * expected[0]


def test_the_others_adapt_to_what_is_given():
    ds = coastal(600)
    size, step, segment = scales(ds)
    assert (step, segment) == ("2h", None)
    assert scales(ds, bins=size / 10)[1] in ("15min", "30min")
    assert scales(ds, step="1D")[0] > size
    assert scales(ds, segment="5h")[1] == "1h"
    assert scales(ds, time_bins="40min")[1] == "30min"


def as_table(ds):
    table = ds.to_dataframe().reset_index().dropna().rename(columns={"trajectory": "id"})
    return xr.Dataset({name: ("obs", table[name].values) for name in table})


def as_ragged(ds):
    table = as_table(ds)
    sizes = ("traj", np.bincount(table.id), {"sample_dimension": "obs"})
    return table.drop_vars("id").assign(rowsize=sizes)


@pytest.mark.parametrize("small", [look.SMALL, 1000])
def test_layout_chunks_and_scheduler_do_not_matter(cluster, monkeypatch, small):
    monkeypatch.setattr(look, "SMALL", small)
    ds = oil_spill(1000)
    expected, table = scales(ds), as_table(ds)
    shuffled = table.isel(obs=np.random.default_rng(0).permutation(table.sizes["obs"]))
    with dask.config.set({"array.chunk-size": 64 * 9000}):
        for other in (ds.chunk(trajectory=70, time=40), table, shuffled, as_ragged(ds)):
            assert scales(other) == expected
        with Client(cluster):
            assert scales(ds.chunk(trajectory=70)) == expected
    assert expected[0] < 0.05


def test_the_order_of_the_tracks_does_not_matter():
    ds = oil_spill(1000)
    assert scales(ds.isel(trajectory=np.argsort(ds.lat[:, 20].values))) == scales(ds)


@pytest.mark.parametrize(
    ("small", "given", "most"),
    [(look.SMALL, {}, 1), (1000, {}, 1.04), (1000, {"bins": 1, "step": "1D", "segment": None}, 1)],
)
def test_the_look_reads_little_or_nothing_more(monkeypatch, small, given, most):
    monkeypatch.setattr(look, "SMALL", small)
    ds, reads = random_flights(5000, days=20), []

    def noted(chunk):
        reads.append(len(chunk))
        return chunk

    lazy = ds.lon.chunk(obs=500).data.map_blocks(noted, meta=np.empty(0))
    ds.assign(lon=ds.lon.copy(data=lazy)).itinerary.counts(**given)
    assert 100_000 <= sum(reads) <= most * 100_000


def test_counts_are_reused_with_the_scales_that_made_them():
    ds = coastal()
    counts = ds.itinerary.counts(step="1D")
    assert ds.itinerary.cluster(2, counts=counts).sizes["bin"] == counts.sizes["bin"]


def test_the_advice_names_bins_and_step_that_find_the_front():
    ds = coastal(300)
    with pytest.raises(ValueError, match=r"leave out bins, step.* Try bins=.*step=") as error:
        ds.itinerary.cluster(bins=1, step="1D")
    advised = eval(f"dict({str(error.value).split('Try ')[1].rstrip('.')})")
    assert_wall_found(ds.itinerary.cluster(**advised), "lon", 5.15)
