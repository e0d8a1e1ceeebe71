"""`exchange` agrees with pandas and with a known Markov chain, and exports to NetworkX."""

from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from made_up import DAY, LAYOUTS, START, messy, ragged
from matplotlib.patches import FancyArrowPatch

from benchmarks.rates.exchange import ANALYTIC_DAYS, HALVES, dying, holds, leaving
from xdrifter.cli import main
from xdrifter.datasets import random_flights
from xdrifter.export import exchange_tables
from xdrifter.result import Result

pytestmark = pytest.mark.filterwarnings("ignore::xdrifter.XdrifterWarning")
CHAIN = np.array([[0.95, 0.05, 0], [0, 0.9, 0.1], [0.02, 0.02, 0.96]])


@pytest.fixture(scope="module")
def chain():
    """Three bins, on tracks that are shorter than most stays and have a long gap."""
    rng = np.random.default_rng(0)
    states = [rng.integers(3, size=6000)]
    for _ in range(60):
        states.append((rng.random((6000, 1)) > CHAIN.cumsum(axis=1)[states[-1]]).sum(axis=1))
    days = np.r_[0:12, 50:60]
    tracks = [
        (START + DAY * days, 10.5 * s[days] + 0.2, 0.5 + 0 * days) for s in np.array(states).T
    ]
    out = ragged(tracks).itinerary.almost_invariant(
        3, lag="1D", min_cluster_size=1, drop_bad_fixes=False, drop_aground=False
    )
    return out, out.bin_cluster.values


def test_recovers_a_markov_chains_rates_and_residence_times(chain):
    out, order = chain
    for days in (1, 4):
        found = out.itinerary.exchange(f"{days}D").sel(origin=order, destination=order)
        expected = np.linalg.matrix_power(CHAIN, days)
        np.testing.assert_allclose(found.probability, expected, atol=0.015)
        np.testing.assert_allclose(found.mean_visit[order], [20, 10, 25], rtol=0.06)
        curves = np.diag(CHAIN)[:, None] ** found.elapsed.values
        np.testing.assert_allclose(found.survival[order], curves, atol=0.025)
        assert found.residence_time[order[1]] == pytest.approx(np.log(0.5) / np.log(0.9), rel=0.05)
        assert found.residence_time_is_lower_bound[order].values.tolist() == [True, False, True]
        assert found.censored.sum() == 2 * 6000


def test_equals_pandas_on_real_drifters(data):
    ds = xr.load_dataset(data / "gdp" / "subarctic_6h.nc")
    out = ds.itinerary.cluster(6, drop_aground=False)
    fixes = ds[["time", "lon", "lat"]].to_dataframe().assign(id=np.repeat(ds.id.values, ds.rowsize))
    fixes = fixes.sort_values(["id", "time"])
    fixes["day"] = (fixes.time - fixes.groupby("id").time.transform("min")).dt.days
    fixes["bin_lon"] = (np.floor(fixes.lon.astype(float) + 2e-5) + 180) % 360 - 179.5
    fixes["bin_lat"] = np.floor(fixes.lat.astype(float) + 2e-5) + 0.5
    bins = out[["bin_lon", "bin_lat", "bin_cluster"]].to_dataframe()
    everywhere = fixes.drop_duplicates(["id", "day"])
    samples = everywhere.merge(bins).query("bin_cluster >= 0")

    def pairs(samples, days):
        return samples.merge(samples.assign(day=samples.day - days), on=["id", "day"])

    halves = {"south": (-180, 180, -90, 60.00005), "north": (-180, 180, 60.00005, 90)}
    found = ds.itinerary.exchange("20D", halves, step="1D", drop_aground=False)
    named = everywhere.assign(half=np.where(everywhere.lat > 60.0001, "north", "south"))
    routes = pairs(named, 20).groupby(["half_x", "half_y"]).id
    for name, expected in {"transitions": routes.size(), "drifters": routes.nunique()}.items():
        assert found[name].to_series().loc[lambda n: n > 0].to_dict() == expected.to_dict()
    found, steps = out.itinerary.exchange("20D"), pairs(samples, 1)
    leaves = (steps.bin_cluster_x != steps.bin_cluster_y).groupby(steps.bin_cluster_x)
    np.testing.assert_array_equal(found.exits, leaves.sum())
    np.testing.assert_array_equal(found.time_watched, leaves.size())
    np.testing.assert_array_equal(
        found.censored, samples.bin_cluster.value_counts().sort_index() - leaves.size()
    )


@pytest.mark.parametrize("layout", ["ragged", "indexed", "table", "padded"])
def test_does_not_depend_on_layout_or_chunks(layout):
    tracks = messy(0, 40)
    whole = LAYOUTS["ragged"](tracks)  # With the same ids, which decide who is held out together.
    expected = whole.itinerary.cluster(3, bins=2.0).itinerary.exchange("3D")
    out = LAYOUTS[layout](tracks).chunk(obs=900).itinerary.cluster(3, bins=2.0)
    xr.testing.assert_identical(out.itinerary.exchange("3D"), expected)
    halves = {"west": (-180, 5, -90, 90), "east": (5, 180, -90, 90)}
    named = whole.itinerary.exchange("3D", halves)
    xr.testing.assert_identical(out.itinerary.exchange("3D", halves), named)


@pytest.mark.parametrize("options", [{}, {"time_bins": "200D"}, {"step": None}])
def test_uses_the_results_own_samples(options):
    ds = ragged(messy(1, 40)).itinerary.select(months=[1, 2, 3, 4, 5, 6])
    out = ds.itinerary.cluster(2, bins=4.0, **options)
    found = out.drop_vars("itinerary_selected").itinerary.exchange("2D")
    per_bin = pd.Series(out.counts_data).groupby(out.bin_cluster.values[out.counts_indices]).sum()
    if options.get("step", "1D"):  # Each sample then begins one watched step, or ends a stay.
        step = pd.Timedelta(Result.of(out).recipe.counting.step) / pd.Timedelta("1D")
        np.testing.assert_allclose(found.time_watched / step + found.censored, per_bin[[0, 1]])
    assert 0 < found.transitions.sum() + found.unpaired.sum() <= per_bin.sum()


def test_counts_rows_with_one_id_as_one_drifter():
    tracks = messy(0, 40)
    out = ragged(tracks, ids=np.arange(40) % 2).itinerary.cluster(2, bins=4.0)
    assert out.itinerary.exchange("1D").drifters.max() == 2


@pytest.mark.parametrize(("lag", "cause"), [("36h", "not a multiple"), ("90D", "No two samples")])
def test_refuses_an_unusable_lag(chain, lag, cause):
    with pytest.raises(ValueError, match=cause):
        chain[0].itinerary.exchange(lag)


def test_a_saved_exchange_still_maps_and_exports(chain, tmp_path):
    out, (a, b, c) = chain
    out.itinerary.exchange("1D").to_netcdf(tmp_path / "exchange.nc")
    saved = xr.load_dataset(tmp_path / "exchange.nc")
    graph = saved.itinerary.to_networkx()
    assert set(graph.edges) - set(nx.selfloop_edges(graph)) == {(a, b), (b, c), (c, a), (c, b)}
    np.testing.assert_array_equal(nx.to_numpy_array(graph), saved.probability)
    ax = saved.itinerary.plot.exchange(minimum=0.03)
    assert sum(isinstance(patch, FancyArrowPatch) for patch in ax.patches) == 2
    plt.close(ax.figure)
    with pytest.raises(ValueError, match="no longer list the same regions"):
        saved.isel(origin=[0, 1]).itinerary.to_networkx()
    with pytest.raises(ValueError, match="holds no exchange"):
        out.itinerary.plot.exchange()


def test_a_results_graph_has_g_as_its_biadjacency_matrix():
    ds = ragged(messy(0))
    graph, counts = ds.itinerary.cluster(2).itinerary.to_networkx(), ds.itinerary.counts()
    sides = ([(kind, i) for i in range(n)] for kind, n in counts.sizes.items())
    matrix = nx.bipartite.biadjacency_matrix(graph, *sides)
    np.testing.assert_array_equal(matrix.toarray(), counts.data.todense())


@pytest.fixture(scope="module")
def flights():
    return random_flights(3000, days=800)


def test_residence_time_is_near_the_analytic_value_at_any_step_and_with_early_deaths(flights):
    runs = [flights.itinerary.exchange("30D", HALVES, step=step) for step in ("1D", "2D", "5D")]
    times = [found.residence_time for found in runs]
    np.testing.assert_allclose(times[1:], [times[0]] * 2, rtol=0.06)
    for found in [*runs, dying(flights, 120, 0).itinerary.exchange("30D", HALVES)]:
        np.testing.assert_allclose(found.residence_time, ANALYTIC_DAYS, rtol=0.25)
        assert not found.residence_time_is_lower_bound.any()
        assert (found.mean_visit < 0.6 * ANALYTIC_DAYS).all()


def test_survival_equals_kaplan_meier_with_a_clock_for_every_sample():
    ds = dying(random_flights(150, days=200), 80, 0)
    found = ds.itinerary.exchange("5D", {"strip": (10, 16, -10, 10)}, step="1D")
    clocks = []
    for lon in np.split(ds.lon.values, np.cumsum(ds.rowsize.values)[:-1]):
        inside = (lon >= 10) & (lon <= 16)
        for start in np.flatnonzero(inside):
            later = inside[start:]
            clocks.append((len(later) - 1, False) if later.all() else (later.argmin(), True))
    days, left = np.array(clocks).T
    curve = found.survival.sel(cluster_number="strip")
    watched = range(int(curve.elapsed[-1]) + 1)
    expected = np.cumprod([1 - left[days == k].sum() / (days >= k).sum() for k in watched])
    np.testing.assert_allclose(curve[:50], expected[:50])
    np.testing.assert_allclose(curve, expected[curve.elapsed.values.astype(int)], atol=2e-3)


def test_intervals_hold_the_value_of_many_drifters(flights):
    truth, held = flights.itinerary.exchange("30D", HALVES), []
    for seed in range(1, 21):
        found = random_flights(150, days=800, random_state=seed).itinerary.exchange("30D", HALVES)
        staying = np.diag(holds(found, "probability", truth.probability))
        held.append([holds(found, "residence_time", truth.residence_time), staying])
    assert np.all(np.mean(held, axis=(0, 2)) >= 0.85)
    assert (truth.residence_time_high < 1.25 * truth.residence_time_low).all()
    assert (truth.probability_high - truth.probability_low < 0.01).all()


def test_clusters_look_no_more_closed_than_they_are_to_fresh_drifters(flights):
    shares = []
    for seed in range(1, 5):
        tracks = random_flights(100, random_state=seed)
        out = tracks.itinerary.cluster(8, bins=1)
        held_out = 1 - np.diag(out.itinerary.exchange("30D").probability)
        shares.append([leaving(out, flights), leaving(out, tracks), held_out])
    fresh, fitted, held_out = np.mean(shares, axis=(0, 2))
    assert fitted < 0.9 * fresh
    assert held_out == pytest.approx(fresh, rel=0.08)


def test_a_residence_under_one_step_is_known_only_to_that_step():
    found = random_flights(300).itinerary.exchange("10D", {"strip": (20, 20.1, -10, 10)}, step="5D")
    assert (found.residence_time_low.item(), found.residence_time_high.item()) == (0, 5)


def test_a_lower_bound_says_so_everywhere():
    found = random_flights(300, days=60).itinerary.exchange("10D", HALVES)
    assert found.residence_time.residence_time_is_lower_bound.all()
    assert found.residence_time.values.tolist() == [59, 59]
    assert np.isinf(found.residence_time_high).all()
    assert exchange_tables.residence(found).iloc[0, 1:3].tolist() == ["over 59", "59 or more"]
    assert "lower bound" in exchange_tables.exchange_notes(found)
    assert found.itinerary.to_networkx().nodes["west"]["residence_time_is_lower_bound"] is True
    ax = found.itinerary.plot.survival()
    assert ax.get_legend().get_texts()[0].get_text() == "west: over 59"
    plt.close(ax.figure)


def test_a_lower_bound_from_few_drifters_is_not_above_the_truth():
    """Water leaves at 2% a day, so half is gone in 34 days. Tracks are barely longer."""
    rng, days, bounds = np.random.default_rng(0), np.arange(45), []
    for _ in range(15):
        has_left = np.cumsum(rng.random((12, len(days))) < 0.02, axis=1) > 0
        tracks = [
            (START + DAY * days, 1 + 0.1 * days + 20 * own, 0.5 + 0 * days) for own in has_left
        ]
        found = ragged(tracks).itinerary.exchange("5D", {"box": (0, 10, -5, 5)}, step="1D")
        if found.residence_time_is_lower_bound.item():
            bounds.append(found.residence_time.item())
    assert len(bounds) >= 3
    assert max(bounds) < np.log(0.5) / np.log(0.98)


def test_missed_fixes_do_not_hide_the_residence_time():
    """A steady current crosses the box in 80 days, so half of its water leaves within 40."""
    rng, tracks = np.random.default_rng(0), []
    for start in rng.uniform(0, 360, 300):
        days = np.flatnonzero(rng.random(400) > 0.2)
        tracks.append((START + DAY * days, (start + 0.5 * days) % 360, 0.5 + 0 * days))
    found = ragged(tracks).itinerary.exchange("10D", {"box": (160, -160, -10, 10)}, step="1D")
    assert found.residence_time.item() == pytest.approx(40, rel=0.1)
    assert 30 < found.residence_time_low.item() <= 40 <= found.residence_time_high.item() < 50


def test_leaving_for_unnamed_water_is_an_exit_and_an_empty_region_has_no_figures():
    ds = random_flights(300).itinerary.select(months=[1, 2, 3, 4, 5, 6])
    both = ds.itinerary.exchange("30D", HALVES)
    west = shapely.box(0, -10, 20, 10)
    alone = ds.itinerary.exchange("30D", {"west": west, "land": (170, -170, 50, 60)})
    for name in ("residence_time", "residence_time_low", "mean_visit", "exits", "unpaired"):
        assert alone[name][0] == both[name][0]
    assert alone.elsewhere[0] == both.probability[0, 1] > 0
    assert both.transitions.sum() == 300 * (182 - 30)
    assert alone.residence_time[1].isnull()
    assert alone.probability_high[1].isnull().all()
    assert exchange_tables.residence(alone).iloc[1].tolist() == ["land", *"---"]


@pytest.mark.parametrize("narrowed_by", ["within, named", "within", "edges"])
def test_water_that_leaves_the_counted_area_goes_elsewhere(narrowed_by):
    ds, west = random_flights(300, days=200), HALVES["west"]
    lon = ds.lon.values.reshape(300, 200)
    left = np.mean(lon[:, 30:][lon[:, :-30] < 20] >= 20)
    whole, selected = ds.itinerary.exchange("30D", HALVES), ds.itinerary.select(within=west)
    if narrowed_by == "within, named":
        found = selected.itinerary.exchange("30D", {"west": west})
    elif narrowed_by == "within":
        found = selected.itinerary.cluster(1, bins=4).itinerary.exchange("30D")
    else:
        edges = {"lon": np.arange(0, 21, 4), "lat": np.arange(-10, 11, 4)}
        found = ds.itinerary.cluster(1, bins=edges).itinerary.exchange("30D")
    assert found.elsewhere.item() == pytest.approx(left, rel=0.02)
    assert found.exits.item() == pytest.approx(whole.exits[0].item(), rel=0.02)
    assert found.survival[0].sel(elapsed=50).item() == pytest.approx(
        whole.survival[0].sel(elapsed=50).item(), rel=0.01
    )


def test_a_named_region_that_the_selection_cuts_is_refused():
    selected = random_flights(100, days=50).itinerary.select(within=(0, 30, -10, 10))
    with pytest.raises(ValueError, match=r"[45]\d% of the samples in region 'east' lie outside"):
        selected.itinerary.exchange("10D", HALVES)


def test_a_mask_on_fixes_beside_an_area_is_refused_and_the_remedy_is_unbiased():
    ds, west = random_flights(300, days=200), {"west": HALVES["west"]}
    mask = ds.lon.copy(data=np.random.default_rng(0).random(ds.lon.size) < 0.5)
    masked = ds.itinerary.select(within=west["west"], where=mask).itinerary
    for call in (lambda: masked.exchange("30D", west), masked.transport):
        with pytest.raises(ValueError, match="blank those fixes"):
            call()
    blanked = ds.assign(lon=ds.lon.where(mask)).itinerary.select(within=west["west"])
    lon = ds.lon.where(mask).values.reshape(300, 200)
    ends = lon[:, 30:][lon[:, :-30] < 20]
    found = blanked.itinerary.exchange("30D", west, step="1D")
    assert found.elsewhere.item() == pytest.approx(np.mean(ends[ends >= 0] >= 20), rel=0.02)


def test_the_notes_name_regions_whose_samples_are_often_unpaired():
    ds = random_flights(200, days=50)
    assert "omit" not in exchange_tables.exchange_notes(ds.itinerary.exchange("10D", HALVES))
    notes = exchange_tables.exchange_notes(ds.itinerary.exchange("30D", {"all": (0, 40, -10, 10)}))
    assert "up to 60%, and over a third in all." in notes


def test_a_lower_bound_of_zero_is_not_shown_as_a_time():
    found = random_flights(200, days=50).itinerary.exchange("10D", HALVES)
    found.residence_time[0] = found.residence_time_low[0] = 0
    assert found.residence_time_is_lower_bound.all()
    assert exchange_tables.residence(found).iloc[0].tolist()[1:3] == ["-", "-"]


def test_a_ring_is_labelled_at_its_middle_latitude():
    days, rng = np.arange(100), np.random.default_rng(0)
    starts = zip(rng.uniform(0, 360, 300), rng.uniform(-70, -40, 300), strict=True)
    tracks = [(START + DAY * days, (x + 2 * days) % 360, y + np.sin(days)) for x, y in starts]
    out = ragged(tracks).itinerary.cluster(1, bins=5, drop_bad_fixes=False)
    assert out.itinerary.exchange("10D").region_lat.item() == pytest.approx(-55, abs=3)


@pytest.mark.parametrize(
    ("regions", "cause"),
    [
        (None, "holds no result"),
        ([(0, 20, -10, 10)], "must map names"),
        ({1: (0, 20, -10, 10)}, "must be printable text"),
        ({"a": (0, 20, 10, -10)}, "Region 'a'"),
        ({"a": (0, 20, -10, 10), "b": (19, 30, -10, 10)}, "'a' and 'b' overlap"),
        ({"a": (170, -170, 0, 10), "b": (-175, -160, 0, 10)}, "overlap"),
        ({"a": (100, 120, 0, 10)}, "No two samples"),
    ],
)
def test_refuses_unusable_regions(regions, cause):
    with pytest.raises(ValueError, match=cause):
        random_flights(20, days=40).itinerary.exchange("5D", regions)


def test_a_result_refuses_another_step(chain):
    with pytest.raises(ValueError, match="goes with regions="):
        chain[0].itinerary.exchange("2D", step="2D")


def test_names_stay_text_from_the_command_to_every_export(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (ds := random_flights(100, days=90)).to_netcdf("in.nc")
    regions = {"_Süd $\\x$ a=b": (-5, 20, -10, 10), "007": (20, 40, -10, 10)}
    flags = [f"--region={name}={','.join(map(str, box))}" for name, box in regions.items()]
    command = ["exchange", "in.nc", "--lag", "10D", "--step", "2D", "--months", "1,2"]
    assert main([*command, *flags, "-o", "out.nc", "--plot", "out.png"]) == 0
    printed, saved = capsys.readouterr().out, xr.load_dataset("out.nc")
    assert all(name in printed for name in regions)
    expected = ds.itinerary.select(months=[1, 2]).itinerary.exchange("10D", regions, step="2D")
    xr.testing.assert_identical(saved, expected)
    assert list(saved.itinerary.to_networkx()) == list(regions)
    drawn, curves = saved.itinerary.plot.exchange(), saved.itinerary.plot.survival()
    assert set(regions) <= {text.get_text() for text in drawn.texts}
    curves.figure.savefig("survival.png")
    assert [text.get_text().split(":")[0] for text in curves.get_legend().texts] == list(regions)
    plt.close("all")
    for wrong, cause in (([], "go with --region"), (flags[:1] * 2, "same name")):
        assert main([*command, *wrong]) == 1
        assert cause in capsys.readouterr().err


def test_an_exchange_of_format_1_never_passes_its_mean_visit_off_as_a_residence_time():
    old = xr.load_dataset(Path(__file__).parents[1] / "data" / "format_1_exchange.nc")
    node = old.itinerary.to_networkx().nodes[0]
    assert node["mean_visit"] == old.residence_time[0]
    assert "residence_time" not in node
    assert exchange_tables.residence(old).columns.tolist() == ["region", "mean visit (days)"]
    assert len(old.itinerary.summary()) == old.probability.size == 36
    assert "holds no residence times" in repr(old.itinerary)
    assert "look too closed" in exchange_tables.exchange_notes(old)
    ax = old.itinerary.plot.exchange(minimum=0)
    assert any(isinstance(patch, FancyArrowPatch) for patch in ax.patches)
    plt.close(ax.figure)
    with pytest.raises(ValueError, match="Run exchange again"):
        old.itinerary.plot.survival()
