"""Names and colours: that they reach every output, and that neighbours look unlike."""

import json

import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from matplotlib.colors import to_hex, to_rgba_array

import xdrifter
from xdrifter.cli import main

HOSTILE = "<b>$\\nosuch{x$ & co"
# Viénot, Brettel and Mollon (1999), whose model is not the one that the colours are chosen with.
TO_LMS = np.array(
    [[17.8824, 43.5161, 4.11935], [3.45565, 27.1554, 3.86714], [0.0299566, 0.184309, 1.46709]]
)
EYES = [
    np.eye(3),
    np.array([[0, 2.02344, -2.52581], [0, 1, 0], [0, 0, 1]]),
    np.array([[1, 0, 0], [0.494207, 0, 1.24827], [0, 0, 1]]),
]
TO_XYZ = np.array([[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]])


@pytest.fixture(scope="module")
def ds():
    return xdrifter.datasets.random_flights(300, days=200, walls=[15])


@pytest.fixture(scope="module")
def out(ds):
    return ds.itinerary.cluster(3, bins=2).itinerary.boundaries()


@pytest.fixture(scope="module")
def named(out):
    return out.itinerary.annotate({0: "Golfe d'Ærø", 2: HOSTILE}, colours={"Golfe d'Ærø": "navy"})


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def least_difference(colours, pairs):
    """Return the smallest CIELAB distance within the pairs, for any of the eyes."""
    rgb = to_rgba_array(colours)[:, :3]
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    found = []
    for eye in EYES:
        seen = (linear @ (np.linalg.inv(TO_LMS) @ eye @ TO_LMS).T).clip(0, 1)
        x, y, z = np.cbrt(seen @ TO_XYZ.T).T
        lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
        found.append(np.linalg.norm(lab[pairs[0]] - lab[pairs[1]], axis=1).min())
    return min(found)


def touching(result):
    """Return the labels that meet on the grid, along a side or at a corner."""
    grid = np.pad(result.itinerary.regions().values, 1, constant_values=-1)
    shifts = (0, 1), (1, 0), (1, 1), (1, -1)
    pairs = np.hstack([[grid.ravel(), np.roll(grid, by, (0, 1)).ravel()] for by in shifts])
    return pairs[:, (pairs.min(axis=0) >= 0) & (pairs[0] != pairs[1])]


def texts(ax):
    ax.figure.canvas.draw()  # Mathematical text would fail here.
    return " | ".join(each.get_text() for each in ax.figure.findobj(plt.Text))


@pytest.mark.parametrize("method", ["hierarchical", "kway"])
def test_neighbours_look_unlike_also_without_red_or_green_cones(method):
    ds = xdrifter.datasets.random_flights(1000, days=40)
    many = ds.itinerary.cluster(50, bins=1, method=method, min_cluster_size=1)
    colours, pairs = many.itinerary.plot.colours(), touching(many)
    assert len(set(colours)) == 50
    assert least_difference(colours, pairs) > 8  # About 2 is just noticeable.
    # The same colours in another order would not do.
    assert least_difference(np.random.default_rng(0).permutation(colours), pairs) < 8


def test_the_other_colours_give_way_to_a_chosen_one(out):
    first, second = touching(out)[:, 0].tolist()
    wanted = out.itinerary.plot.colours()[second]
    colours = out.itinerary.annotate(colours={first: wanted}).itinerary.plot.colours()
    assert colours[first] == wanted
    assert least_difference(colours, touching(out)) > 8


@pytest.mark.parametrize("plot", ["regions", "start", "tracks", "dendrogram", "stability"])
def test_plots_show_the_names_as_plain_text(named, plot):
    result = named.itinerary.stability(2) if plot == "stability" else named
    shown = texts(getattr(result.itinerary.plot, plot)())
    assert "Golfe d'Ærø" in shown
    assert HOSTILE in shown


def test_the_map_is_painted_in_the_chosen_colour(named):
    ax = named.itinerary.plot.regions(numbers=False, legend=False, boundaries=False, coast=None)
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[..., :3].reshape(-1, 3)
    painted = [
        np.all(pixels == np.round(255 * rgba[:3]), axis=1).sum()
        for rgba in to_rgba_array(["navy", *named.itinerary.plot.colours()[1:]])
    ]
    bins = np.bincount(named.bin_cluster)
    np.testing.assert_allclose(painted / np.sum(painted), bins / bins.sum(), atol=0.03)


def test_tracks_are_chosen_by_name(named):
    by_name, by_number = (named.itinerary.plot.tracks(5, clusters=[c]) for c in (HOSTILE, 2))
    assert texts(by_name) == texts(by_number)
    assert "Golfe" not in texts(by_name)


def test_tables_geojson_and_the_report_hold_them(named, tmp_path):
    names = ["Golfe d'Ærø", "", HOSTILE]
    assert named.itinerary.summary().name.tolist() == names
    named.itinerary.to_geojson(tmp_path / "regions.geojson")
    features = json.loads((tmp_path / "regions.geojson").read_text())["features"]
    assert [each["properties"]["name"] for each in features] == names
    assert [each["properties"]["colour"] for each in features] == named.itinerary.plot.colours()
    named.itinerary.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<b>$" not in page
    for section in ("Clusters", "Boundaries", "Exchange", "Repeat this run"):
        assert "&lt;b&gt;$" in page.split(f"<h2>{section}</h2>")[1].split("<h2>")[0]


def test_an_exchange_keeps_them_through_a_file_and_a_selection(named, tmp_path):
    named.itinerary.exchange("10D").to_netcdf(tmp_path / "flows.nc")
    flows = xr.load_dataset(tmp_path / "flows.nc")
    assert flows.itinerary.to_networkx().nodes[0]["cluster_name"] == "Golfe d'Ærø"
    assert flows.itinerary.summary().destination_name[:3].tolist() == ["Golfe d'Ærø", "", HOSTILE]
    part = flows.sel(origin=[2, 0], destination=[2, 0], cluster_number=[2, 0])
    assert f"2 {HOSTILE}" in repr(part.itinerary)
    badges = part.itinerary.plot.exchange().texts
    shown = {text.get_text(): to_hex(text.get_bbox_patch().get_facecolor()) for text in badges}
    assert shown == {"Golfe d'Ærø": "#000080", HOSTILE: named.itinerary.plot.colours()[2]}
    assert HOSTILE in texts(part.itinerary.plot.survival())


def test_boxes_of_an_exchange_take_colours(ds):
    flows = ds.itinerary.exchange("10D", {"west": (0, 15, -10, 10), "east": (15, 40, -10, 10)})
    lines = flows.itinerary.annotate(colours={"east": "red"}).itinerary.plot.survival().lines
    assert [to_hex(line.get_color()) == "#ff0000" for line in lines[:2]] == [False, True]


def test_predictions_and_comparisons_keep_them(named, ds, out):
    predicted = named.itinerary.predict(ds)
    assert predicted.itinerary.plot.colours() == named.itinerary.plot.colours()
    assert predicted.cluster_name.equals(named.cluster_name)
    change = named.itinerary.compare(out.itinerary.cut(2))
    assert "0 Golfe d'Ærø" in repr(change.itinerary)
    assert change.itinerary.summary().name.tolist() == ["Golfe d'Ærø", "", HOSTILE]
    assert HOSTILE in texts(change.itinerary.plot.comparison()[0])
    assert change.cluster_colour.values.tolist() == named.itinerary.plot.colours()


def test_a_cut_keeps_a_name_only_where_it_keeps_the_members(ds):
    fine = ds.itinerary.cluster(6, bins=2)
    fine = fine.itinerary.annotate({n: f"Sea {n}" for n in range(6)}, {0: "navy"})
    for n in (2, 4, 5, 6):
        coarse = fine.itinerary.cut(n)
        same = [(coarse.segment_cluster == k).equals(fine.segment_cluster == k) for k in range(n)]
        names = coarse.itinerary.summary().get("name", [""] * n)
        assert list(names) == [f"Sea {k}" * is_same for k, is_same in enumerate(same)]
        assert coarse.itinerary.plot.colours() == fine.itinerary.plot.colours()[:n]


def test_they_are_saved_and_taken_away_again(named, ds, out, tmp_path):
    named.itinerary.to_zarr(tmp_path / "labels.zarr")
    saved = xdrifter.open_dataset(tmp_path / "labels.zarr")
    for result in (saved, ds.itinerary.attach(saved)):
        assert result.itinerary.summary().equals(named.itinerary.summary())
        assert result.itinerary.plot.colours()[0] == "#000080"
    xr.testing.assert_identical(named.itinerary.annotate({0: None, 2: ""}, {0: None}), out)
    assert "cluster_name" not in named.itinerary.cluster(2, bins=2)


def test_the_command_names_a_saved_result_in_place(out, tmp_path, capsys):
    out.itinerary.to_zarr(store := str(tmp_path / "labels.zarr"), obs=True)
    assert main(["annotate", store, "--name", "1=Gyre"]) == 0
    assert "Nothing was saved" in capsys.readouterr().out
    flags = ["--name", "1=a=b", "--colour", "1=#ABC", "-o", store, "--overwrite"]
    assert main(["annotate", store, *flags]) == 0
    assert "a=b" in capsys.readouterr().out
    saved = xdrifter.open_dataset(store)
    assert saved.cluster_name.values.tolist() == ["", "a=b", ""]
    assert saved.cluster_colour.values.tolist() == ["", "#aabbcc", ""]
    np.testing.assert_array_equal(saved.obs_cluster, out.obs_cluster)
    assert saved.boundary_verdict.values.tolist() == out.boundary_verdict.values.tolist()


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"names": {3: "x"}}, "no region 3. Use one of these: 0, 1, 2"),
        ({"names": {-1: "x"}}, "no region -1"),
        ({"names": {0: "x", 1: " x"}}, "Two regions would be called 'x'"),
        ({"names": {0: "x" * 41}}, "up to 40"),
        ({"names": {0: "https://u:p@host"}}, "cannot hold a URL"),
        ({"names": {0: "\x1b[2J"}}, "cannot be printed"),
        ({"names": {0: 5}}, "must be text"),
        ({"names": ["a", "b", "c"]}, "Write it like names="),
        ({"colours": {0: "red; x"}}, "no opaque colour"),
        ({"colours": {0: "none"}}, "no opaque colour"),
    ],
)
def test_bad_names_and_colours_are_explained(out, given, said):
    with pytest.raises((ValueError, TypeError), match=said):
        out.itinerary.annotate(**given)


def test_a_stored_colour_that_is_none_reaches_no_page(named):
    tampered = named.assign(cluster_colour=named.cluster_colour.copy(data=["url(x)", "", ""]))
    with pytest.raises(ValueError, match="not of the form"):
        tampered.itinerary.explore()


def test_a_variable_of_the_users_is_not_taken_for_names(ds):
    own = ds.assign(cluster_name=("traj", np.full(ds.sizes["traj"], "mine")))
    out = own.itinerary.cluster(2, bins=2)
    assert "mine" not in texts(out.itinerary.plot.regions())
    with pytest.raises(ValueError, match="already has 'cluster_name'"):
        out.itinerary.annotate({0: "Gyre"})
