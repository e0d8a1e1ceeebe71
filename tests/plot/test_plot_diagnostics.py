import io

import cartopy.crs as ccrs
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from matplotlib.colors import to_rgba_array

import xdrifter

EDGES = {"lon": np.arange(172, 190, 1.5), "lat": np.arange(-8, 9, 1.5)}


@pytest.fixture(autouse=True)
def _tidy():
    yield
    plt.close("all")


def walks(names=("lon", "lat")):
    """Simulate 80 daily random walks astride the date line."""
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-5, 5, (2, 80, 1)) + rng.normal(0, 0.5, (2, 80, 40)).cumsum(axis=2)
    days = np.datetime64("2020-01-01", "ns") + np.arange(40) * np.timedelta64(1, "D")
    dims = "traj", "obs"
    return xr.Dataset({names[0]: (dims, x + 180), names[1]: (dims, y), "time": ("obs", days)})


def dense_counts(out):
    return out.itinerary.counts().data.todense().astype(float)


def dense_factor(weights):
    counts = dense_counts(walks())
    if weights == "counts":
        return counts
    counts *= ((counts / counts.sum(axis=0)).sum(axis=1) / counts.sum(axis=1))[:, None]
    return counts / np.sqrt(counts.sum(axis=0))


def drawn_tracks(ax):
    return [path.vertices for path in ax.collections[-1].get_paths()]


@pytest.mark.parametrize("weights", ["balanced", "counts"])
def test_the_spectrum_is_that_of_a_dense_svd_whether_stored_or_not(weights):
    counts = dense_factor(weights)
    exact = np.linalg.svd(counts / np.sqrt(counts @ counts.sum(axis=0))[:, None])[1]
    plot = (
        walks()
        .itinerary.cluster(4, method="kway", weights=weights, min_cluster_size=1)
        .itinerary.plot
    )
    for n in (3, 9):
        np.testing.assert_allclose(plot.spectrum(n).lines[0].get_ydata(), exact[:n], atol=1e-6)


@pytest.mark.parametrize("weights", ["balanced", "counts"])
def test_a_sweep_matches_dense_cuts_of_the_fiedler_vector(weights):
    counts = dense_factor(weights)
    links = counts @ counts.T
    degrees = links.sum(axis=1)
    vector = np.linalg.eigh(links / np.sqrt(np.outer(degrees, degrees)))[1][:, -2] / degrees**0.5
    vector *= np.sign(vector[np.abs(vector).argmax()])
    out = walks().itinerary.cluster(2, weights=weights, min_cluster_size=1)
    for threshold, ncut in out.itinerary.plot.sweep().lines[0].get_xydata():
        low = vector < threshold
        cut = links[low][:, ~low].sum()
        assert ncut == pytest.approx(cut / degrees[low].sum() + cut / degrees[~low].sum())


@pytest.mark.parametrize("on_bins", [False, True])
def test_every_sweep_marks_the_ncut_of_the_tree_despite_outliers(on_bins):
    tracks = walks().itinerary
    if on_bins:
        out = tracks.almost_invariant(6, lag="2D", min_cluster_size=15)
    else:
        out = tracks.cluster(6, min_cluster_size=5)
    assert (out["tree_set_aside"] >= 0).any()
    for split in range(1, 6):
        marked = out.itinerary.plot.sweep(split).lines[1].get_ydata()
        assert marked == pytest.approx([out["tree_ncut"].values[split]])


@pytest.mark.parametrize("chunks", [-1, 7])
def test_tracks_are_the_segments_own_fixes_in_their_clusters_colour(chunks):
    ds = walks("xy")
    out = ds.chunk(traj=chunks).itinerary.cluster(3, segment="20D", min_cluster_size=5)
    ax = out.itinerary.plot.tracks(10, clusters=[0, 2])
    segments = np.stack([ds["x"], ds["y"]], axis=-1).reshape(160, 20, 2)
    found = [(segments == line).all(axis=(1, 2)).nonzero()[0].item() for line in drawn_tracks(ax)]
    labels = out["segment_cluster"].values[found]
    assert np.bincount(labels).tolist() == [5, 0, 5]
    np.testing.assert_allclose(
        ax.collections[-1].get_colors(), to_rgba_array(out.itinerary.plot.colours())[labels]
    )


def test_tracks_break_at_gaps():
    ds = walks("xy")
    ds["x"][:, 10:14] = np.nan
    for line in drawn_tracks(ds.itinerary.cluster(2).itinerary.plot.tracks(5)):
        assert np.flatnonzero(np.isnan(line[:, 0])).tolist() == [10]


@pytest.mark.parametrize("projection", [ccrs.PlateCarree(), ccrs.Robinson(), ccrs.Robinson(180)])
def test_tracks_break_at_the_seam_and_nowhere_else(projection):
    ds = walks()
    ax = plt.figure().add_subplot(projection=projection)
    ds.itinerary.cluster(2, min_cluster_size=1).itinerary.plot.tracks(80, ax=ax, coast=None)
    crossings = np.diff(ds["lon"] > 180).sum() * (projection != ccrs.Robinson(180))
    assert sum(np.isnan(line[:, 0]).sum() for line in drawn_tracks(ax)) == crossings


@pytest.mark.parametrize(("kind", "used"), [("samples", slice(None)), ("releases", 0)])
def test_coverage_paints_a_histogram_without_a_result(kind, used):
    ds = walks("xy")
    points = np.stack([ds[name].values[:, used].ravel() for name in "xy"], axis=1)
    bins, numbers = np.unique(points // 2, axis=0, return_counts=True)
    ax = ds.itinerary.plot.coverage(kind)
    ax.figure.canvas.draw()
    columns, rows = ax.transData.transform(2 * bins + 1).astype(int).T
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1][rows, columns] / 255
    expected = plt.get_cmap("viridis")(np.log(numbers) / np.log(max(numbers.max(), 10)))
    np.testing.assert_allclose(pixels, expected, atol=0.02)


def test_lifetimes_are_in_days_at_the_release_of_a_backward_run():
    ds = walks("xy")
    ax = ds.assign(time=ds["time"][::-1]).itinerary.plot.coverage("lifetime")
    assert ax.figure.axes[1].get_ylim() == (0, 39)
    assert sorted(ax.collections[0].get_offsets()[:, 0]) == sorted(ds["x"].values[:, 0])


@pytest.mark.parametrize(
    ("call", "options"),
    [
        ("cluster", {"method": "kway", "bins": xdrifter.EqualArea(150)}),
        ("cluster", {"refine": True, "bins": EDGES}),
        ("almost_invariant", {"lag": "2D", "method": "kway"}),
    ],
)
def test_results_without_a_tree_have_every_plot_but_those_of_the_tree(call, options):
    plot = getattr(walks().itinerary, call)(3, **options).itinerary.plot
    for name in ("regions", "start", "end", "tracks"):
        ax = getattr(plot, name)(coast=None)
        ax.figure.savefig(io.BytesIO(), dpi=30)
        assert [text.get_text() for text in ax.get_legend().get_texts()][:3] == ["0", "1", "2"]
    assert plot.spectrum(5).lines[0].get_ydata()[0] == 1
    for diagram in (plot.dendrogram, plot.sweep):
        with pytest.raises(ValueError, match="no tree"):
            diagram()


def test_a_side_store_is_told_to_attach_its_fixes(tmp_path):
    walks().itinerary.cluster(2).itinerary.to_zarr(tmp_path / "labels.zarr")
    plot = xr.open_zarr(tmp_path / "labels.zarr").itinerary.plot
    for draw in (plot.tracks, plot.coverage):
        with pytest.raises(ValueError, match="attach"):
            draw()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("sweep", {"split": 0}, "Choose from 1 to 2"),
        ("sweep", {"split": 3}, "No split made cluster 3"),
        ("spectrum", {"n": 0}, "whole number"),
        ("tracks", {"clusters": [3]}, "no region 3. Use one of these: 0, 1, 2, -1"),
        ("coverage", {"kind": "fixes"}, "'releases'"),
        ("coverage", {"step": "soon"}, "step='soon'"),
    ],
)
def test_bad_arguments_are_explained(name, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(walks().itinerary.cluster(3).itinerary.plot, name)(**options)
