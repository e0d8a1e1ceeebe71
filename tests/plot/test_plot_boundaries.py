import cartopy.crs as ccrs
import matplotlib.pyplot as plt
import numpy as np
import pytest
import shapely
from matplotlib.legend import Legend
from shapely.geometry import shape

from xdrifter.datasets import random_flights

pytestmark = pytest.mark.filterwarnings("ignore:Many tracks end", "ignore:No boundary was found")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def walled():
    return random_flights(400, days=200, walls=[15], cut_at=30)


def judge(ds, n, **options):
    return ds.itinerary.cluster(n, **{"bins": 1} | options).itinerary.boundaries()


def lines(ax):
    return {
        each.get_gid(): shapely.MultiLineString(each.get_segments())
        for each in ax.collections
        if each.get_gid() in ("barrier", "open", "tracks_end", "too_few")
    }


@pytest.mark.parametrize(("geometry", "shift"), [("plane", 0), ("sphere", 0), ("sphere", 165)])
def test_lines_lie_on_the_wall_and_on_the_cut(walled, geometry, shift):
    out = judge(walled.assign(lon=walled.lon + shift), 3, geometry=geometry)
    ax = out.itinerary.plot.regions(ax=plt.subplot(xlim=(shift, shift + 40)))
    ax.figure.canvas.draw()
    drawn = lines(ax)
    assert drawn["barrier"].equals(shapely.LineString([(15 + shift, -10), (15 + shift, 10)]))
    assert drawn["tracks_end"].equals(shapely.LineString([(30 + shift, -10), (30 + shift, 10)]))
    key = next(each for each in ax.artists if isinstance(each, Legend))
    assert [text.get_text() for text in key.get_texts()] == ["barrier", "tracks end"]
    assert not lines(out.itinerary.plot.regions(boundaries=False))


def test_staggered_bins_are_outlined_without_gaps(walled):
    out = judge(walled.assign(lat=walled.lat + 60), 2, bins="200km")
    first, second = (shape(each["geometry"]) for each in out.itinerary.to_geojson()["features"])
    shared = first.boundary.intersection(second.buffer(1e-7))
    (drawn,) = lines(out.itinerary.plot.regions(ax=plt.subplot())).values()
    assert drawn.length == pytest.approx(shared.length, rel=1e-4)
    assert shared.buffer(1e-5).covers(drawn)


def test_no_line_leaps_over_the_seam_of_the_map(walled):
    out = judge(walled.assign(lon=9 * walled.lat + 180.2, lat=walled.lon), 2, bins=(5, 1))
    ax = out.itinerary.plot.regions(ax=plt.subplot(projection=ccrs.PlateCarree()))
    (drawn,) = lines(ax).values()
    assert drawn.bounds[0] < -179 < 179 < drawn.bounds[2]
    assert not drawn.intersects(shapely.box(-80, -90, 80, 90))


def test_a_speck_gets_no_outline(walled):
    out = judge(walled, 3)
    speck = ((out.bin_lon == 5.5) & (out.bin_lat == 0.5)).values
    other = out.bin_cluster.values[out.bin_lon == 20.5][0]
    specked = out.assign(
        bin_cluster=out.bin_cluster.copy(data=np.where(speck, other, out.bin_cluster))
    )
    assert lines(specked.itinerary.plot.regions()) == lines(out.itinerary.plot.regions())


def test_a_boundary_that_is_only_a_speck_keeps_its_line(walled):
    out = judge(walled, 3)
    west, middle = (out.bin_cluster.values[out.bin_lon == lon][0] for lon in (5.5, 20.5))
    labels = np.where(out.bin_cluster == west, -1, out.bin_cluster)
    labels[out.bin_lon < 10] = west
    labels[(out.bin_lon == 5.5) & (out.bin_lat == 0.5)] = middle
    apart = out.assign(bin_cluster=out.bin_cluster.copy(data=labels))
    assert lines(apart.itinerary.plot.regions())["barrier"].length == pytest.approx(4)


def test_each_layer_has_its_own_lines():
    deep = random_flights(400, days=200, walls=[25], random_state=1)
    both = random_flights(800, days=200)
    for name in ("lon", "lat"):
        both[name].values[:] = np.append(
            random_flights(400, days=200, walls=[15])[name], deep[name]
        )
    both["depth"] = "obs", np.repeat([5.0, 15.0], 400 * 200)
    out = judge(both, 4, depth_bins=[0, 10, 20])
    for depth, wall in (5, 15), (15, 25):
        drawn = lines(out.itinerary.plot.regions(depth=depth, ax=plt.subplots()[1]))
        assert drawn["barrier"].bounds == (wall, -10, wall, 10)


def test_the_diagrams_of_an_auto_result_are_those_of_its_level():
    auto = random_flights(400, days=200, walls=[15]).itinerary.cluster()
    assert auto.sizes["cluster_number"] == 2 < auto.sizes["split_number"]
    ticks = auto.itinerary.plot.dendrogram().get_xticklabels()
    assert [int(tick.get_text()) for tick in ticks] == auto.cluster_size.values.tolist()
    for split, title in (None, ""), (3, "Split 3, which was not kept"):
        ax = auto.itinerary.plot.sweep(split)
        assert ax.lines[0].get_ydata().min() == pytest.approx(auto.tree_ncut.values[split or 1])
        assert ax.get_title() == title


def test_every_plot_draws_one_region():
    out = random_flights(300, days=200).itinerary.cluster()
    assert out.itinerary.plot.regions().get_title() == "One region: no barrier was found"
    assert "not kept" in out.itinerary.plot.sweep().get_title()
    plots = [
        getattr(out.itinerary.plot, n) for n in ("start", "end", "tracks", "dendrogram", "spectrum")
    ]
    plots += [
        out.itinerary.stability(2).itinerary.plot.stability,
        out.itinerary.exchange("10D").itinerary.plot.exchange,
        out.itinerary.compare(out).itinerary.plot.comparison,
        out.itinerary.sensitivity(n_clusters=[2, 3]).itinerary.plot.sensitivity,
    ]
    for plot in plots:
        figure = np.ravel(plot())[0].figure
        figure.canvas.draw()
        assert np.asarray(figure.canvas.buffer_rgba())[..., :3].std() > 5
