"""The interactive map, driven in Chromium and compared with Python's own answers."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pytest
import shapely
import xarray as xr

import xdrifter
from xdrifter.common import caught_warnings
from xdrifter.explore.chart import Chart
from xdrifter.explore.levels import levels
from xdrifter.result import Result

MARKUP = "</script><img src=x onerror=alert(1)>"
VIEW = "Bokeh.index.roots[0]"
PIXEL = f"""([x, y]) => {{
  const view = {VIEW}, corner = view.el.getBoundingClientRect(), frame = view.frame
  return [corner.left + frame.x_scale.compute(x), corner.top + frame.y_scale.compute(y)]
}}"""
POINT_AT = f"""(points) => points.map((point) => {{
  const [clientX, clientY] = ({PIXEL})(point)
  const event = new PointerEvent("pointermove", {{clientX, clientY}})
  document.getElementById("map").dispatchEvent(event)
  return document.getElementById("place").textContent
}})"""


@pytest.fixture
def show(visit, tmp_path):
    def opened(explorer, in_notebook=False):
        explorer.save(path := tmp_path / "map.html")
        if in_notebook:
            path.write_text(f'<meta charset="utf-8">{explorer._repr_html_()}', encoding="utf-8")
        page = visit(path)
        shown = page.frames[-1] if in_notebook else page
        shown.wait_for_selector("body[data-ready]")
        return shown

    return opened


@pytest.fixture(scope="module")
def flights():
    """Simulated drifters, with a wall along the date line."""
    ds = xdrifter.datasets.random_flights(300, days=200, walls=[15])
    return ds.assign(lon=ds.lon.copy(data=(ds.lon.values + 165 + 180) % 360 - 180))


@pytest.fixture(scope="module")
def out(flights):
    return flights.itinerary.cluster(3, bins=2).itinerary.boundaries()


def slide(page, name, value):
    page.locator(f"#{name}").fill(str(value))


def drawn(page, name):
    return page.evaluate("name => Bokeh.documents[0].get_model_by_name(name).data", name)


def rows(page, name):
    return [row.split("\t") for row in page.locator(f"#{name} tr").all_inner_texts()]


def read_at(page, x, y):
    texts = page.evaluate(POINT_AT, np.column_stack([x, y]).tolist())
    return [text.partition(": ")[2] for text in texts]


def expected_at(result, chosen=slice(None)):
    samples = np.bincount(result.counts_indices, result.counts_data).astype(int).tolist()
    names = ["No region" if n < 0 else f"Region {n}" for n in result.bin_cluster.values]
    texts = [
        f"{a}, {n:,} sample{'s' * (n != 1)} in the bin" for a, n in zip(names, samples, strict=True)
    ]
    return np.array(texts)[chosen].tolist()


def eastward(page, lon):
    """Return longitudes as the map counts them, which is on past the date line."""
    start = page.evaluate(f"{VIEW}.model.x_range.start")
    return start + (np.asarray(lon) - start) % 360


def test_levels_figures_and_verdicts_are_pythons(show, out):
    page = show(out.itinerary.explore())
    x, y = eastward(page, out.bin_lon), out.bin_lat.values
    assert np.ptp(x) < 60
    for n in (1, 2, 3):
        slide(page, "level", n - 1)
        assert read_at(page, x, y) == expected_at(out.itinerary.cut(n))
        assert bool(drawn(page, "barrier")["x"]) == page.is_visible("#verdicts") == (n == 3)
        assert ("not been judged" in page.inner_text("#status")) == (n == 2)
    assert set(drawn(page, "bins")["colour"]) == set(out.itinerary.plot.colours())

    table = out[[name for name in out if name.startswith("boundary_")]].to_dataframe()
    for label, figures in out.itinerary.summary().iterrows():
        own = np.flatnonzero(out.bin_cluster == label)[0]
        page.mouse.click(*page.evaluate(PIXEL, [x[own], y[own]]))
        page.mouse.move(0, 0)
        shown = dict(rows(page, "figures"))
        assert shown["Drifters"] == str(figures.drifters)
        assert shown["Area"] == f"{figures.area:,.0f} km²"
        assert shown["Coherence"] == f"{figures.coherence:.3f}"
        expected = [
            [
                str(side.boundary_first + side.boundary_second - label),
                side.boundary_verdict,
                f"{side.boundary_leak:.2f}",
                f"{side.boundary_leak_low:.2f}–{side.boundary_leak_high:.2f}",
                str(side.boundary_drifters),
            ]
            for side in table.itertuples()
            if label in (side.boundary_first, side.boundary_second)
        ]
        assert rows(page, "boundaries")[1:] == sorted(expected)


def test_zoom_pan_coverage_tracks_and_water(show, flights, out):
    model = flights.itinerary.transport("10D", bins=3)
    page = show(out.itinerary.explore(transport=model, tracks=7))
    page.check("#tracks")
    assert len(drawn(page, "tracks")["x"]) == 7
    page.check("#coverage")
    assert "Samples in the bin" in page.inner_text("#key")

    page.check("#water")
    x, y = eastward(page, model.bin_lon), model.bin_lat.values
    start = int(model.bin_drifters.argmax("bin"))
    page.mouse.click(*page.evaluate(PIXEL, [x[start], y[start]]))
    slide(page, "lags", 4)
    plume = model.itinerary.forward((float(model.bin_lon[start]), y[start]), "40D").isel(time=-1)
    seen = plume.share.values >= 0.001
    shares = [text.split("; ")[1].split()[0] for text in read_at(page, x[seen], y[seen])]
    assert shares == [f"{share:.1%}" for share in plume.share.values[seen]]
    assert page.inner_text("#lags + output") == "After 40 days"

    said, middle = page.inner_text("#plume"), page.evaluate(PIXEL, [x.mean(), y.mean()])
    page.mouse.move(*middle)
    page.mouse.down()
    page.mouse.move(middle[0] + 60, middle[1], steps=2)
    page.mouse.up()
    assert page.evaluate(PIXEL, [x.mean(), y.mean()])[0] > middle[0] + 20
    assert page.inner_text("#plume") == said
    width = f"{VIEW}.model.x_range.end - {VIEW}.model.x_range.start"
    before = page.evaluate(width)
    page.mouse.wheel(0, -300)
    page.wait_for_function(f"{width} < {0.95 * before}")


def test_a_result_without_fixes_shows_in_a_notebook_around_the_pole(show, flights, tmp_path):
    south = flights.assign(
        lon=flights.lon.copy(data=(flights.lon.values - 165) % 360 * 9),
        lat=flights.lat.copy(data=flights.lat.values / 2 - 90),
    )
    south.itinerary.cluster(2, bins=(20, 2)).itinerary.to_zarr(tmp_path / "labels.zarr")
    saved = xdrifter.open_dataset(tmp_path / "labels.zarr")
    page = show(saved.itinerary.explore(), in_notebook=True)
    assert "Tracks are left out" in page.inner_text("#notes")
    assert page.is_hidden("#tracks")
    # Seen from above the South Pole, east is clockwise.
    places = drawn(page, "degrees")
    at = [places["text"].index(text) for text in ("0°", "90°E")]
    zero, east = np.arctan2(places["x"], places["y"])[at]
    assert (east - zero) % (2 * np.pi) == pytest.approx(np.pi / 2)
    angle, radius = zero + np.radians(saved.bin_lon.values), 90 + saved.bin_lat.values
    assert read_at(page, radius * np.sin(angle), radius * np.cos(angle)) == expected_at(saved)


def test_windows_and_layers_on_the_plane_and_text_stays_text(show):
    rng, dims = np.random.default_rng(0), ("trajectory", "obs")
    x, y = rng.normal(0, 0.4, (2, 60, 20)).cumsum(axis=2)
    depth = np.broadcast_to(rng.uniform(0, 20, (60, 1)), x.shape)
    time = np.datetime64("2020-01-01", "ns") + np.arange(20) * np.timedelta64(1, "D")
    ds = xr.Dataset(
        {"x": (dims, x), "y": (dims, y), "depth": (dims, depth, {"units": MARKUP})},
        {"time": (dims, np.broadcast_to(time, x.shape))},
    )
    with warnings.catch_warnings(action="ignore", category=xdrifter.XdrifterWarning):
        out = ds.itinerary.cluster(3, bins=1, time_bins="10D", depth_bins=[0, 10, 20])
    page = show(out.itinerary.explore())
    assert not drawn(page, "land")["x"]
    for window, layer in np.ndindex(2, 2):
        slide(page, "window", window)
        slide(page, "layer", layer)
        chosen = ((out.bin_window == window) & (out.bin_depth == 5 + 10 * layer)).values
        assert read_at(page, out.bin_x[chosen], out.bin_y[chosen]) == expected_at(out, chosen)
    assert page.inner_text("#window + output") == "Window from 2020-01-11"
    assert page.inner_text("#layer + output") == f"Depth 10 to 20 {MARKUP}"


def test_bad_input_is_refused(flights, out, tmp_path):
    with pytest.raises(ValueError, match="holds no result"):
        flights.itinerary.explore()
    with pytest.raises(ValueError, match="tracks must be a whole number"):
        out.itinerary.explore(tracks=-1)
    with pytest.raises(ValueError, match="holds no transport model"):
        out.itinerary.explore(transport=out)
    with pytest.raises(ValueError, match=r"must end in \.html"):
        out.itinerary.explore(tracks=0).save(tmp_path / "drifters.nc")


def test_saving_replaces_a_page_only_when_told_to(out, tmp_path):
    explorer, path = out.itinerary.explore(tracks=0), tmp_path / "map.html"
    path.write_text("mine")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        explorer.save(path)
    assert path.read_text() == "mine"
    explorer.save(path, overwrite=True)
    assert path.read_text(encoding="utf-8") == explorer.html()


@pytest.mark.parametrize("lag", [None, "4D"])
def test_each_level_has_the_figures_and_warnings_of_its_cut(flights, lag):
    ds = flights.itinerary
    with caught_warnings():
        out = ds.almost_invariant(4, lag=lag, bins=2) if lag else ds.cluster(4, bins=2)
    for n, level in enumerate(levels(Result.of(out), np.arange(9)), 1):
        with caught_warnings() as caught:
            cut = out.itinerary.cut(n)
        assert level["warnings"] == caught
        assert level == levels(Result.of(cut), np.arange(9))[n - 1]


@pytest.mark.parametrize("shrink", [1, 4, 100])
def test_land_is_drawn_where_the_static_map_draws_it(flights, shrink):
    lon, lat = (flights.lon.values - 165) % 360, flights.lat.values - flights.lat.values.mean()
    ds = flights.assign(
        lon=flights.lon.copy(data=lon / shrink + 5), lat=flights.lat.copy(data=lat / shrink + 43)
    )
    out = ds.itinerary.cluster(2, bins=2 / shrink)
    ax = out.itinerary.plot.regions()
    plt.close(ax.figure)
    land, coasts = Chart.around(Result.of(out).bins).land()
    assert bool(len(land)) == bool(len(coasts)) == bool(ax.collections)


def test_the_globe_is_under_8_mb(data):
    with warnings.catch_warnings(action="ignore", category=xdrifter.XdrifterWarning):
        out = xdrifter.open_dataset(data / "gdp/global_daily.nc").itinerary.cluster()
    assert len(out.itinerary.explore().html().encode()) < 8e6


def test_a_fine_coastline_is_cut_to_the_surroundings(out, monkeypatch):
    island, far = shapely.box(178, 20, 180, 40), shapely.box(0, 20, 2, 40)
    shapes = [island, far], [island.exterior, far.exterior]
    monkeypatch.setattr("xdrifter.explore.chart.fitting_scale", lambda degrees: "10m")
    monkeypatch.setattr("xdrifter.explore.chart.land_and_coasts", lambda scale: shapes)
    land, coasts = Chart.around(Result.of(out).bins).land()
    assert shapely.area(land).sum() == pytest.approx(island.area)
    assert shapely.length(coasts).sum() == pytest.approx(island.length)


def test_names_stay_text_and_go_where_a_level_joins_their_region(show, out):
    joined = int(out.tree_parent[2])
    named = out.itinerary.annotate({joined: "Basin", 1 - joined: MARKUP}, {2: "navy"})
    page = show(named.itinerary.explore())
    buttons = page.locator("#regions button")
    assert buttons.nth(joined).inner_text() == f"{joined} Basin"
    assert "#000080" in drawn(page, "bins")["colour"]
    slide(page, "level", 1)
    assert sorted(buttons.all_inner_texts()) == sorted([str(joined), f"{1 - joined} {MARKUP}"])
    buttons.nth(1 - joined).click()
    assert page.inner_text("#region h2") == f"Region {1 - joined} {MARKUP}"
