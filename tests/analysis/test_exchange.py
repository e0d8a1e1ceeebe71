"""`exchange` agrees with pandas and with a known Markov chain, and exports to NetworkX."""

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from made_up import DAY, LAYOUTS, START, messy, ragged
from matplotlib.patches import FancyArrowPatch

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
        3, lag="1D", min_cluster_size=1, drop_aground=False
    )
    return out, out.bin_cluster.values


def test_recovers_a_markov_chains_rates_and_residence_times(chain):
    out, order = chain
    for days in (1, 4):
        found = out.itinerary.exchange(f"{days}D").sel(origin=order, destination=order)
        expected = np.linalg.matrix_power(CHAIN, days)
        np.testing.assert_allclose(found.probability, expected, atol=0.015)
        np.testing.assert_allclose(found.residence_time[order], [20, 10, 25], rtol=0.06)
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
    samples = fixes.drop_duplicates(["id", "day"]).merge(bins).query("bin_cluster >= 0")

    def pairs(days):
        return samples.merge(samples.assign(day=samples.day - days), on=["id", "day"])

    found = out.itinerary.exchange("20D")
    routes = pairs(20).groupby(["bin_cluster_x", "bin_cluster_y"]).id
    for name, expected in {"transitions": routes.size(), "drifters": routes.nunique()}.items():
        assert found[name].to_series().loc[lambda n: n > 0].to_dict() == expected.to_dict()
    steps = pairs(1)
    leaves = (steps.bin_cluster_x != steps.bin_cluster_y).groupby(steps.bin_cluster_x)
    np.testing.assert_array_equal(found.exits, leaves.sum())
    np.testing.assert_array_equal(found.time_watched, leaves.size())
    np.testing.assert_array_equal(
        found.censored, samples.bin_cluster.value_counts().sort_index() - leaves.size()
    )


@pytest.mark.parametrize("layout", ["ragged", "indexed", "table", "padded"])
def test_does_not_depend_on_layout_or_chunks(layout):
    tracks = messy(0, 40)
    expected = ragged(tracks).itinerary.cluster(3, bins=2.0).itinerary.exchange("3D")
    out = LAYOUTS[layout](tracks).chunk(obs=900).itinerary.cluster(3, bins=2.0)
    xr.testing.assert_identical(out.itinerary.exchange("3D"), expected)


@pytest.mark.parametrize("options", [{}, {"time_bins": "200D"}, {"step": None}])
def test_uses_the_results_own_samples(options):
    ds = ragged(messy(1, 40)).itinerary.select(months=[1, 2, 3, 4, 5, 6])
    out = ds.itinerary.cluster(2, bins=4.0, **options)
    found = out.drop_vars("itinerary_selected").itinerary.exchange("2D")
    per_bin = pd.Series(out.counts_data).groupby(out.bin_cluster.values[out.counts_indices]).sum()
    np.testing.assert_array_equal(found.transitions.values.sum(1) + found.unpaired, per_bin[[0, 1]])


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
