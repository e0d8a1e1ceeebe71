import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from matplotlib.colors import to_rgba
from test_plot import shows

from xdrifter.datasets import bickley_jet
from xdrifter.plot.colours import BACKGROUND, PALE
from xdrifter.result.palette import OUTLIER

DAYS = np.datetime64("2020-01-01", "ns") + np.arange(10) * np.timedelta64(1, "D")
GEOMETRIES = pytest.mark.parametrize(("names", "radius"), [("xy", 1), (("lon", "lat"), 111)])


@pytest.fixture(autouse=True)
def _tidy():
    yield
    plt.close("all")


def swapping(names="xy", time=DAYS):
    """Simulate two groups that swap places halfway, 6 loners at y = 6.5, and a brief track."""
    homes = np.repeat([[0.5, 0.5], [8.5, 0.5]], [30, 20], axis=0)
    homes = np.vstack(
        [homes, np.column_stack([0.5 + 2 * np.arange(6), np.full(6, 6.5)]), [4.5, 3.5]]
    )
    x, y = homes.T[..., None] + np.random.default_rng(0).uniform(-0.2, 0.2, (2, 57, 10))
    x[:50, 5:] = 9 - x[:50, 5:]
    x[-1, 2:] = np.nan
    dims = "traj", "obs"
    return xr.Dataset({names[0]: (dims, x), names[1]: (dims, y), "time": ("obs", time)})


def plain_axes():
    return plt.subplots()[1]


def legend_of(ax):
    legend = ax.get_legend()
    entries = zip(legend.get_texts(), legend.get_patches(), strict=True)
    return {text.get_text(): patch.get_facecolor() for text, patch in entries}


@pytest.mark.parametrize("names", ["xy", ("lon", "lat")])
@pytest.mark.parametrize(("time", "day", "west"), [(None, 1, 0), ("2020-01-09", 6, 1)])
def test_regions_show_one_window_and_name_it(names, time, day, west):
    out = swapping(names).isel(traj=slice(50)).itinerary.cluster(2, time_bins="5D")
    ax = out.itinerary.plot.regions(time, ax=plain_axes(), numbers=False)
    assert ax.get_title() == f"Window from 2020-01-0{day}"
    assert shows(ax, 0.5, 0.5, west)
    assert shows(ax, 8.5, 0.5, 1 - west)


@pytest.mark.parametrize(
    ("times", "length", "time", "start"),
    [
        (np.arange(10) / 10, 0.5, 0.7, "time 0.5"),
        (DAYS - DAYS[0], "5D", np.timedelta64(7, "D"), "5 days"),
        (
            xr.date_range("2020-02-26", periods=10, calendar="360_day"),
            "5D",
            "2020-03-02",
            "2020-03-01",
        ),
    ],
)
def test_the_title_spells_any_kind_of_time(times, length, time, start):
    out = swapping(time=times).isel(traj=slice(50)).itinerary.cluster(2, time_bins=length)
    assert out.itinerary.plot.regions(time).get_title() == f"Window from {start}"


def test_a_time_needs_windows():
    out = swapping().itinerary.cluster_by_distance(1)
    with pytest.raises(ValueError, match="time_bins"):
        out.itinerary.plot.regions("2020-01-02")


@GEOMETRIES
def test_the_background_differs_from_too_little_overlap(names, radius):
    plot = swapping(names).itinerary.cluster_by_distance(radius).itinerary.plot
    regions = plot.regions(ax=plain_axes(), numbers=False, coast=None)
    assert shows(regions, 2.5, 6.5, BACKGROUND)
    assert shows(regions, 4.5, 3.5, -1)
    for ax in (regions, plot.start(), plot.end(), plot.tracks(clusters=[-1, 0, 1])):
        legend = legend_of(ax)
        assert list(legend) == ["0", "1", "background", "too little overlap"]
        assert legend["background"] == to_rgba(PALE)
        assert legend["too little overlap"] == to_rgba(OUTLIER)


def test_the_spectrum_of_distances_marks_the_chosen_gap():
    out = swapping().itinerary.cluster_by_distance(1)
    ax = out.itinerary.plot.spectrum()
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), out.gap_eigenvalue)
    np.testing.assert_allclose(ax.patches[0].get_bbox().intervaly, out.gap_eigenvalue[[2, 1]])
    assert not out.itinerary.plot.spectrum(2).patches


def test_sensitivity_draws_the_table_against_the_radius():
    table = swapping().itinerary.sensitivity(radius=[0.5, 1, 3])
    spectrum, *others = table.itinerary.plot.sensitivity()
    np.testing.assert_array_equal(
        [line.get_ydata() for line in spectrum.lines], table.gap_eigenvalue.T
    )
    gap = spectrum.collections[0].get_segments()[1]
    np.testing.assert_array_equal(gap[:, 1], table.gap_eigenvalue[1, 1:3])
    for ax, name in zip(others, ["n_clusters", "gap_confidence", "pair_share"], strict=True):
        np.testing.assert_array_equal(ax.lines[0].get_data(), [table.radius, table[name]])
    with pytest.raises(ValueError, match="4 panels"):
        table.itinerary.plot.sensitivity(axes=plain_axes())
    with pytest.raises(ValueError, match="no table of sensitivity"):
        swapping().itinerary.plot.sensitivity()


def test_tracks_break_at_a_periodic_edge_and_nowhere_else():
    jet = bickley_jet(20, 6)
    ax = jet.itinerary.cluster(2, time_bins=0.5, bins=2).itinerary.plot.tracks(clusters=[-1, 0, 1])
    steps = np.concatenate(
        [np.diff(path.vertices[:, 0]) for path in ax.collections[-1].get_paths()]
    )
    true = np.abs(np.diff(jet.x))
    np.testing.assert_allclose(np.sort(np.abs(steps[np.isfinite(steps)])), np.sort(true[true < 10]))
