import io
from urllib.error import URLError

import cartopy
import cartopy.crs as ccrs
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from matplotlib.colors import to_rgba, to_rgba_array
from scipy.spatial.distance import pdist

import xdrifter
from xdrifter import land
from xdrifter.plot import basemap
from xdrifter.plot.colours import LAND, PALE
from xdrifter.result.palette import OUTLIER, choose_colours

PACIFIC = [(168, 10), (181, 25), (200, 5)]
ARCTIC = [(0, 75), (120, 82), (240, 78)]
ANTARCTIC = [(0, -60), (120, -58), (240, -62)]
WORLD = [(330, 40), (75, -40), (180, 5), (250, -55), (5, -20)]


@pytest.fixture(autouse=True)
def _offline_and_tidy(monkeypatch):
    def refuse(*args, **options):
        raise URLError("no network")

    monkeypatch.setattr("cartopy.io.shapereader.natural_earth", refuse)
    yield
    plt.close("all")


def patches(centres, n_clusters=None, **options):
    """Cluster simulated tracks that fill a 12 by 8 box at each centre, the first most densely."""
    rng = np.random.default_rng(0)
    homes = np.repeat(centres, 40 - 4 * np.arange(len(centres)), axis=0)
    lon, lat = (homes[:, None] + rng.uniform([-6, -4], [6, 4], (len(homes), 30, 2))).T
    days = np.datetime64("2020-01-01", "ns") + np.arange(30) * np.timedelta64(1, "D")
    variables = {
        "id": ("traj", np.arange(len(homes))),
        "rowsize": ("traj", np.full(len(homes), 30)),
        "lon": ("obs", lon.T.ravel() % 360),
        "lat": ("obs", lat.T.ravel()),
        "time": ("obs", np.tile(days, len(homes))),
    }
    return xr.Dataset(variables).itinerary.cluster(n_clusters or len(centres), bins=2, **options)


def shows(ax, x, y, label):
    """Tell whether the rendered figure has a cluster's colour at these axes coordinates."""
    ax.figure.canvas.draw()
    column, row = ax.transData.transform((x, y)).astype(int)
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1] / 255
    around = pixels[row - 1 : row + 2, column - 1 : column + 2]
    colour = to_rgba([*choose_colours([""] * 12, [[]] * 12), PALE, OUTLIER][label])
    return np.abs(around - colour).max(axis=2).min() < 0.01


@pytest.mark.parametrize(
    ("centres", "given", "expected"),
    [
        (PACIFIC, None, ccrs.PlateCarree),
        (ARCTIC, None, ccrs.NorthPolarStereo),
        (ANTARCTIC, None, ccrs.SouthPolarStereo),
        (WORLD, None, ccrs.Robinson),
        (PACIFIC, ccrs.Orthographic(170, 20), ccrs.Orthographic),
        (PACIFIC, ccrs.Mollweide(), ccrs.Mollweide),
    ],
)
def test_regions_are_painted_where_cartopy_puts_them(centres, given, expected):
    ax = given and plt.axes(projection=given)
    drawn = patches(centres).itinerary.plot.regions(ax=ax, numbers=False)
    assert isinstance(drawn.projection, expected)
    assert ax is None or drawn is ax
    for label, (lon, lat) in enumerate(centres):
        x, y = drawn.projection.transform_point(lon + 1, lat + 1, ccrs.PlateCarree())
        assert shows(drawn, x, y, label)


def test_plain_axes_keep_the_pacific_whole_and_number_each_region():
    ax = patches(PACIFIC).itinerary.plot.regions(ax=plt.axes())
    assert np.ptp(ax.get_xlim()) < 50
    assert ax.xaxis.get_major_formatter()(-190, 0) == "170°E"
    assert sorted(text.get_text() for text in ax.texts) == ["0", "1", "2"]
    for text in ax.texts:
        (x, y), label = text.get_position(), int(text.get_text())
        assert (np.abs(np.subtract((x % 360, y), PACIFIC[label])) <= (6, 4)).all()


def test_limits_set_by_the_user_are_kept():
    ax = plt.axes(xlim=(150, 220), ylim=(0, 40))
    patches(PACIFIC).itinerary.plot.regions(ax=ax, numbers=False)
    assert ax.axis() == (150, 220, 0, 40)
    assert shows(ax, 201, 5, 2)


def test_the_plane_gets_equal_axes_without_land():
    ax = patches(PACIFIC, geometry="plane").itinerary.plot.regions(numbers=False)
    assert (ax.name, ax.get_aspect(), len(ax.collections)) == ("rectilinear", 1, 0)
    assert shows(ax, 201, 5, 2)


@pytest.mark.parametrize("when", ["start", "end"])
def test_points_are_shuffled_repeatably_and_keep_their_colours(when):
    with pytest.warns(xdrifter.XdrifterWarning):
        out = patches(PACIFIC, 2)
    first, second = (
        getattr(out.itinerary.plot, when)(ax=plt.subplots()[1], coast=None).collections[0]
        for _ in range(2)
    )
    np.testing.assert_array_equal(first.get_offsets(), second.get_offsets())
    latitudes = out[f"segment_{when}_lat"].values.tolist()
    order = [latitudes.index(lat) for lat in first.get_offsets()[:, 1]]
    assert order != sorted(order) == list(range(len(latitudes)))
    expected = to_rgba_array([*out.itinerary.plot.colours(), OUTLIER])[
        out.segment_cluster.values[order]
    ]
    np.testing.assert_array_equal(first.get_facecolors(), expected)
    assert first.axes.get_legend().get_texts()[-1].get_text() == "none"


@pytest.mark.parametrize("own_figure", [True, False])
def test_the_legend_is_beside_the_map_and_inside_the_figure(own_figure):
    ax = patches(WORLD, 30).itinerary.plot.start(ax=None if own_figure else plt.axes())
    ax.figure.canvas.draw()
    box = ax.get_legend().get_window_extent()
    assert ax.bbox.x1 <= box.x0 < box.x1 <= ax.figure.bbox.x1
    assert 0 <= box.y0 < box.y1 <= ax.figure.bbox.y1


@pytest.mark.parametrize(("n", "least"), [(20, 0.15), (200, 0.05)])
def test_colours_differ_from_each_other_from_land_and_from_grey(n, least):
    colours = to_rgba_array([*choose_colours([""] * n, [[]] * n), LAND, OUTLIER])
    assert pdist(colours).min() > least


def test_the_dendrogram_shows_each_cut_and_the_colours_survive_it():
    out = patches(PACIFIC, 7)
    ax = out.itinerary.plot.dendrogram()
    assert ax.yaxis_inverted()
    bars = sorted(a[1] for a, b in ax.collections[0].get_segments() if a[0] != b[0])
    np.testing.assert_allclose(bars, [out.itinerary.cut(n).ncut for n in range(4, 8)])
    assert list(ax.lines[0].get_ydata()) == [0, 0]

    def leaves(ax):
        return {int(text.get_text()): text for text in ax.texts if text.get_text().isdigit()}

    for label, text in leaves(ax).items():
        size = ax.get_xticklabels()[int(text.get_position()[0])].get_text()
        assert int(size) == (out.segment_cluster == label).sum()
    for label, text in leaves(out.itinerary.cut(4).itinerary.plot.dendrogram()).items():
        before = leaves(ax)[label].get_bbox_patch()
        assert text.get_bbox_patch().get_facecolor() == before.get_facecolor()


@pytest.mark.parametrize("name", ["regions", "end", "dendrogram"])
def test_a_result_without_its_archive_draws_the_same(name, tmp_path):
    out = patches(PACIFIC)
    out.itinerary.to_zarr(tmp_path / "labels.zarr")
    pictures = io.BytesIO(), io.BytesIO()
    reopened = xdrifter.open_dataset(tmp_path / "labels.zarr")
    for result, picture in zip((out, reopened), pictures, strict=True):
        getattr(result.itinerary.plot, name)().figure.savefig(picture, format="png", dpi=50)
    assert pictures[0].getvalue() == pictures[1].getvalue()


def test_finer_coasts_come_from_cartopy(monkeypatch):
    with pytest.raises(OSError, match="coast='110m'"):
        patches(PACIFIC).itinerary.plot.start(coast="50m")
    island = land.polygons()[0]
    monkeypatch.setattr(basemap.NaturalEarthFeature, "geometries", lambda self: [island])
    assert basemap.land_and_coasts.__wrapped__("50m")[0] == [island]


@pytest.mark.parametrize("projection", [None, ccrs.Robinson(), ccrs.NorthPolarStereo()])
def test_land_never_hides_a_bin(projection):
    ax = projection and plt.axes(projection=projection)
    ax = patches([(60, 55), (90, 55)]).itinerary.plot.regions(ax=ax, numbers=False)
    assert shows(ax, *ax.projection.transform_point(61, 55, ccrs.PlateCarree()), 0)


@pytest.mark.parametrize("projection", [ccrs.PlateCarree(), ccrs.Mercator()])
@pytest.mark.parametrize(
    ("degrees", "on_disk", "expected"),
    [
        (30, ["10m"], ["110m"]),
        (6, [], []),
        (6, ["50m", "10m"], ["50m"]),
        (6, ["10m"], ["10m"]),
        (1, ["50m"], []),
        (0.1, ["10m"], []),
    ],
)
def test_the_default_coast_suits_the_map_and_is_never_downloaded(
    projection, degrees, on_disk, expected, tmp_path, monkeypatch
):
    folder = tmp_path / "shapefiles" / "natural_earth" / "physical"
    folder.mkdir(parents=True)
    for scale in on_disk:
        (folder / f"ne_{scale}_land.shp").touch()
    for name in ("data_dir", "pre_existing_data_dir"):
        monkeypatch.setitem(cartopy.config, name, tmp_path)
    drawn = []
    monkeypatch.setattr("xdrifter.plot.canvas.draw_land", lambda ax, scale: drawn.append(scale))
    ax = plt.axes(projection=projection)
    ax.set_extent((0, degrees, 0, degrees), ccrs.PlateCarree())
    patches([(0, 0), (20, 0)]).itinerary.plot.regions(ax=ax)
    assert drawn == expected


def test_unusable_arguments_are_explained():
    plot = patches(PACIFIC).itinerary.plot
    with pytest.raises(ValueError, match="coast must be one of"):
        plot.regions(coast="fine")
    with pytest.raises(TypeError, match="one matplotlib Axes"):
        plot.regions(ax=plt.subplots(2)[1])
    globe = plt.figure().add_subplot(projection=ccrs.Orthographic(0, 0))
    with pytest.raises(ValueError, match="No bin is visible"):
        plot.regions(ax=globe)
    with pytest.raises(ValueError, match="plain Axes"):
        plot.dendrogram(ax=globe)
    with pytest.raises(ValueError, match="on the plane"):
        patches(PACIFIC, geometry="plane").itinerary.plot.end(ax=globe)


def test_real_subarctic_drifters_get_a_polar_view(data):
    out = xdrifter.open_dataset(data / "gdp/subarctic_6h.nc").itinerary.cluster(8)
    assert isinstance(out.itinerary.plot.regions().projection, ccrs.NorthPolarStereo)
