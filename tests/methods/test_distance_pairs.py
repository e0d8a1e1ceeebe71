"""Common times and close pairs, against plain loops over all of them."""

import numpy as np
import pytest
import xarray as xr

from xdrifter import memory
from xdrifter.counts import Sampler
from xdrifter.methods.separation import CommonTracks, Measure, close_pairs, common_tracks, pairs
from xdrifter.options import Closeness, Counting
from xdrifter.tracks import read_fixes

PERIODS = [None, (7.0, None), (None, 5.0), (7.0, 5.0)]


def measure_of(sphere, radius, distance, period, min_overlap):
    return Measure.of(Closeness(radius, distance, period, min_overlap=min_overlap), sphere)


def padded(t, x, y, sphere=False):
    names, dims = ("lon", "lat") if sphere else ("x", "y"), ("trajectory", "obs")
    x, y, t = np.atleast_2d(x).astype(float), np.atleast_2d(y).astype(float), np.asarray(t)
    return xr.Dataset({names[0]: (dims, x), names[1]: (dims, y), "time": (dims[-t.ndim :], t)})


def dates(days):
    return np.datetime64("2020-01-01", "ns") + np.asarray(days) * np.timedelta64(
        86400 * 10**9, "ns"
    )


def tracks_of(ds, period=None, max_gap=None, rows=None, **options):
    fixes = read_fixes(ds)
    measure = measure_of(fixes.layout.sphere, 1, "mean", period, 0.5)
    options = {"step": "1D" if fixes.layout.clock.has_unit else None} | options
    sampling = Sampler.of(fixes, Counting(bins=1, segment=None, **options)).sampling
    rows = np.arange(len(fixes.ids)) if rows is None else np.array(rows)
    return common_tracks(fixes, sampling, rows, max_gap, measure)


def walks(gaps, n=330, n_times=50):
    rng = np.random.default_rng(0)
    t = np.cumsum(rng.uniform(0.5, 1.5, n_times))
    x, y = rng.uniform(-6, 6, (2, n, 1)) + rng.normal(0, 0.2, (2, n, n_times)).cumsum(axis=2)
    if gaps:
        x[rng.random(x.shape) < rng.choice([0, 0.05, 0.2], (n, 1))] = np.nan
        for row in range(0, n, 3):
            x[row, rng.integers(n_times) :][: rng.integers(n_times)] = np.nan
    twin = np.isnan(x).sum(axis=1).argmin()
    x[-1], y[-1] = x[twin], y[twin]
    return t, x, y


def separations(x, y, sphere, period):
    dx, dy = x[:, None] - x, y[:, None] - y
    if sphere:
        shrink = np.cos(np.radians(y))
        east, north = np.sin(np.radians(dx) / 2), np.sin(np.radians(dy) / 2)
        return 2 * 6371 * np.arcsin(np.sqrt(north**2 + shrink[:, None] * shrink * east**2))
    px, py = period or (None, None)
    return np.hypot(*(d if p is None else d - p * np.rint(d / p) for d, p in [(dx, px), (dy, py)]))


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("distance", ["mean", "max"])
@pytest.mark.parametrize(("sphere", "period"), [(True, None), *((False, p) for p in PERIODS)])
def test_edges_equal_those_of_all_pairs(sphere, period, distance, gaps):
    t, x, y = walks(gaps)
    if sphere:
        x, y = (15 * x) % 360 - 180, 90 - np.abs(4 * y)
    radius = 900 if sphere else 2.2
    tracks = tracks_of(padded(t, x, y, sphere), period, max_gap=0.1)
    found, comparable = close_pairs(tracks, measure_of(sphere, radius, distance, period, 0.5))

    apart = separations(x, y, sphere, period)
    middles = (apart[..., 1:] + apart[..., :-1]) / 2
    overlap = np.isfinite(middles) @ np.diff(t)
    mean = np.nan_to_num(middles) @ np.diff(t) / np.maximum(overlap, 1e-9)
    expected = mean if distance == "mean" else np.nan_to_num(apart).max(axis=2)
    enough = overlap >= np.ptp(t) / 2
    close = enough & (expected <= radius) & ~np.eye(len(x), dtype=bool)

    assert 100 < close.sum() < close.size / 2
    np.testing.assert_array_equal(comparable, enough.diagonal())
    np.testing.assert_array_equal(found.indptr[1:], close.sum(axis=1).cumsum())
    np.testing.assert_array_equal(found.indices, close.nonzero()[1])
    np.testing.assert_allclose(found.data, expected[close], rtol=1e-10)
    assert (found.data == 0).sum() == 2
    assert (found.indices.dtype, found.data.dtype) == (np.int32, np.float64)
    assert (found != found.T).nnz == 0


@pytest.mark.parametrize("distance", ["mean", "max"])
def test_pairs_at_the_very_radius_are_kept_in_a_large_domain(distance):
    x = 5e6 + np.r_[np.arange(200), 3e5 + np.arange(200)][:, None] + np.arange(33) * 1000.0
    tracks = tracks_of(padded(np.arange(33.0), x, 0 * x))
    found, _ = close_pairs(tracks, measure_of(False, 1, distance, None, 1))
    assert found.nnz == 4 * 199


def test_tracks_that_never_coexist_are_no_pair():
    x = [[0, 0, np.nan, np.nan], [np.nan, np.nan, 0, 0]]
    tracks = tracks_of(padded(np.arange(4.0), x, x))
    for min_overlap, lasting in [(0, True), (0.9, False)]:
        found, comparable = close_pairs(tracks, measure_of(False, 1, "max", None, min_overlap))
        assert (found.nnz, found.shape, comparable.tolist()) == (0, (2, 2), [lasting] * 2)


def test_threads_do_not_change_the_pairs(monkeypatch):
    tracks, measure = tracks_of(padded(*walks(True))), measure_of(False, 2, "mean", None, 0.5)
    threaded, _ = close_pairs(tracks, measure)
    monkeypatch.setattr(pairs, "side_by_side", lambda function, items: list(map(function, items)))
    assert (close_pairs(tracks, measure)[0] != threaded).nnz == 0


def test_interpolation_equals_a_plain_loop_in_any_layout():
    rng = np.random.default_rng(1)
    t = rng.exponential(1, (20, 40)).cumsum(axis=1)
    x, y = rng.normal(size=(2, 20, 40))
    ds, rows = padded(t, x, y), [0, 3, 4, 11, 19]
    times, positions = tracks_of(ds, max_gap=1.5, rows=rows, step=0.7)

    np.testing.assert_allclose(times, np.arange(t[rows].min(), t[rows].max(), 0.7))
    expected = np.full_like(positions, np.nan)
    for place, row in enumerate(rows):
        for k, time in enumerate(times):
            for a, b in zip(t[row], t[row, 1:], strict=False):
                if (a <= time <= b and b - a <= 1.5) or min(abs(time - a), abs(time - b)) < 5e-4:
                    expected[place, :, k] = [np.interp(time, t[row], v[row]) for v in (x, y)]
    np.testing.assert_allclose(positions, expected, atol=5e-3)
    assert np.nanmedian(np.abs(positions - expected)) < 1e-12

    ragged = xr.Dataset({name: ("obs", ds[name].values[:, ::-1].ravel()) for name in ds})
    ragged["rowsize"] = "traj", np.full(20, 40)
    for other in (ds.chunk(trajectory=3, obs=7), ragged, ragged.chunk(obs=33)):
        again = tracks_of(other, max_gap=1.5, rows=rows, step=0.7)
        np.testing.assert_array_equal(again.positions, positions)


@pytest.mark.parametrize(
    ("lon", "lat", "middle"),
    [
        ([179, -179], [0, 0], [-1, 0, 0]),
        ([359, 361], [0, 0], [1, 0, 0]),
        ([10, -170], [89, 89], [0, 0, 1]),
    ],
)
def test_interpolation_crosses_the_date_line_and_the_pole(lon, lat, middle):
    tracks = tracks_of(padded(dates([0, 2]), lon, lat, sphere=True))
    np.testing.assert_allclose(tracks.positions[0, :, 1], middle, atol=1e-12)


@pytest.mark.parametrize("x", [[9, 2], [9, 12], [-21, -18]])
def test_interpolation_crosses_a_periodic_seam(x):
    tracks = tracks_of(padded([0.0, 2.0], x, [0, 8]), period=(10, None), step=1)
    np.testing.assert_allclose(tracks.positions[0], [[9, 0.5, 2], [0, 4, 8]])


def test_shared_times_are_kept_and_others_become_regular():
    t, x, y = walks(False, n=10)
    np.testing.assert_array_equal(tracks_of(padded(t, x, y)).times, t)
    own = np.arange(50.0) + np.linspace(0, 0.9, 10)[:, None]
    np.testing.assert_allclose(tracks_of(padded(own, x, y)).times, np.arange(50), atol=1e-9)


def test_only_short_gaps_are_bridged_by_default():
    days = np.array([0, 1, 2, 5, 6, 7, 11, 12])
    tracks = tracks_of(padded(dates(days), days, days, sphere=True))
    assert np.flatnonzero(np.isnan(tracks.positions[0, 0])).tolist() == [8, 9, 10]


def test_the_selection_sets_the_window():
    days = np.arange(30)
    ds = padded(dates(days), days, days, sphere=True)
    tracks = tracks_of(ds.itinerary.select(time=slice("2020-01-11", "2020-01-20")))
    latitudes = np.degrees(np.arcsin(tracks.positions[0, 2]))
    np.testing.assert_allclose(latitudes, np.arange(10, 20))


def test_a_drifter_is_missing_while_it_is_aground():
    days = np.arange(0, 40, 0.25)
    ds = padded(dates(days), [days, np.minimum(days, 10)], [0 * days] * 2, sphere=True)
    assert np.isfinite(tracks_of(ds).positions[:, 0]).sum(axis=1).tolist() == [40, 11]
    assert np.isfinite(tracks_of(ds, drop_aground=False).positions).all()


def test_windows_without_two_times_are_refused():
    with pytest.raises(ValueError, match="longer than the selected window"):
        tracks_of(padded(dates([0, 0.5]), [0, 1], [0, 1], sphere=True))
    with pytest.raises(ValueError, match="two times"):
        tracks_of(padded([0.0, 1.0], [0, np.nan], [0, 1]))


def test_what_would_not_fit_in_memory_is_refused(monkeypatch):
    with pytest.raises(MemoryError, match=r"select\(time=\.\.\.\).*step"):
        tracks_of(padded(*walks(False)), step=1e-12)
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**9)
    crowd = CommonTracks(np.arange(2.0), np.zeros((20_000, 2, 2)))
    with pytest.raises(MemoryError, match=r"199,990,000 pairs.*smaller radius.*time_bins"):
        close_pairs(crowd, measure_of(False, 1, "mean", None, 0.5))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("radius", value) for value in (0, np.nan, np.inf, "3", True)),
        *(("period", value) for value in (20, (20,), (0, None), "xy", (1, 2, 3))),
        *(("min_overlap", value) for value in (-0.1, 50, None)),
        ("distance", "median"),
    ],
)
def test_bad_options_are_named(name, value):
    good = {"radius": 1, "distance": "mean", "period": None, "min_overlap": 0.5}
    with pytest.raises(ValueError, match=f"{name} must"):
        measure_of(False, **good | {name: value})


def test_the_sphere_has_no_period():
    with pytest.raises(ValueError, match="for the plane"):
        measure_of(True, 100, "mean", (360, None), 0.5)
