import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import shapely
import xarray as xr

from xdrifter import land
from xdrifter.datasets import gdp1h, gdp6h, simulated_ocean

DAY = np.timedelta64(1, "D")


@pytest.fixture(scope="module")
def atlantic():
    return simulated_ocean(600)


@pytest.fixture(scope="module")
def world():
    return simulated_ocean(1500, region="global", aground=0.3)


def tracks(ds, *names):
    ends = np.cumsum(ds.rowsize.values)[:-1]
    return zip(*(np.split(ds[name].values, ends) for name in names), strict=True)


def is_inside(ds, area):
    shapely.prepare(area)
    return shapely.contains_xy(area, ds.lon.values, ds.lat.values)


def km_between_fixes(lon, lat):
    east = ((np.diff(lon) + 180) % 360 - 180) * np.cos(np.radians(lat[1:]))
    return 111.2 * np.hypot(east, np.diff(lat))


def daily_statistics(ds):
    """Return the mean number of 1° bins in a 365-day segment, and the speeds in km a day."""
    n_bins, speeds = [], []
    for lon, lat, time in tracks(ds, "lon", "lat", "time"):
        days = (time - time[0]) / DAY
        lon, lat, days = (values[days % 1 == 0] for values in (lon, lat, days))
        visits = set(zip(days // 365, lon // 1, lat // 1, strict=True))
        n_bins.extend(np.unique([visit[0] for visit in visits], return_counts=True)[1])
        speeds.extend(km_between_fixes(lon, lat) / np.diff(days))
    return np.mean(n_bins), np.array(speeds)


def test_land_holds_the_continents_and_not_the_seas():
    continents = shapely.MultiPolygon(land.polygons())
    assert all(polygon.is_valid for polygon in land.polygons())
    assert shapely.contains_xy(continents, [10, -100, 135, 0], [20, 40, -25, -85]).all()
    assert not shapely.contains_xy(continents, [-40, 18, 179, 51], [30, 35, 0, 42]).any()


def test_layout_is_that_of_the_gdp_archives(atlantic, tmp_path):
    atlantic.to_netcdf(tmp_path / "ocean.nc")
    raw = xr.load_dataset(tmp_path / "ocean.nc", decode_times=False)
    assert set(raw.coords) == {"id", "time"}
    assert not raw.indexes
    assert raw.rowsize.dtype == np.int32
    assert raw.rowsize.sum() == raw.sizes[raw.rowsize.sample_dimension]
    assert raw.lon.dtype == raw.lat.dtype == raw.time.dtype == np.float64
    assert raw.time.units == "seconds since 1970-01-01"
    assert np.unique(raw.id).size == 600
    assert (np.diff(raw.id) < 0).any()
    assert len(str(raw.id.values.max())) == 15
    assert "Simulated" in raw.title
    xr.testing.assert_identical(xr.decode_cf(raw), atlantic)


def test_drogue_flag_agrees_with_the_three_kinds_of_loss_date(atlantic):
    lost = atlantic.drogue_lost_date.values
    attached, unknown = np.isnat(lost), lost == np.datetime64("1970-01-01")
    assert 0 < unknown.sum() < attached.sum() < 300
    expected = ~(atlantic.time.values >= np.repeat(lost, atlantic.rowsize))
    np.testing.assert_array_equal(atlantic.drogue_status, expected)


@pytest.mark.parametrize(("step", "hours", "decimals"), [("1h", 1, 5), ("6h", 6, 3), ("1D", 24, 3)])
def test_step_sets_times_and_precision_but_not_speed(step, hours, decimals):
    ds = simulated_ocean(300, step=step, mean_lifetime="100D", aground=0)
    intervals = np.concatenate([np.diff(time) for (time,) in tracks(ds, "time")])
    steps = intervals / np.timedelta64(hours, "h")
    assert steps.min() == 1
    assert (steps % 1 == 0).all()
    assert 20 < (steps > 1).sum() < 70
    assert ds.rowsize.mean() * hours / 24 == pytest.approx(100, rel=0.15)
    assert (ds.lon == ds.lon.round(decimals)).all()
    assert (ds.lon != ds.lon.round(decimals - 1)).any()
    assert 12 < np.median(daily_statistics(ds)[1]) < 19


def test_only_the_seed_decides_the_tracks(atlantic, monkeypatch):
    for threads in (1, 5):
        monkeypatch.setattr("os.cpu_count", lambda threads=threads: threads)
        xr.testing.assert_identical(simulated_ocean(600), atlantic)
    assert not simulated_ocean(600, random_state=1).deploy_lon.equals(atlantic.deploy_lon)


def test_no_fix_is_on_land(world):
    continents = shapely.MultiPolygon(land.polygons())
    assert not is_inside(world, continents).any()
    assert abs(world.lon).max() <= 180


def test_atlantic_drifters_reach_neither_the_pacific_nor_the_mediterranean():
    ds = simulated_ocean(3000, aground=0.3)
    pacific = shapely.Polygon([(-110, 20), (-92, 15.5), (-85, 11), (-82, 8.5), (-78, 8), (-78, 0)])
    assert not is_inside(ds, pacific).any()
    assert not is_inside(ds, shapely.box(-5, 30, 36, 42)).any()


def test_the_share_asked_for_ends_stuck_beside_a_coast(world):
    beaches = [
        (lon[-1], lat[-1])
        for lon, lat in tracks(world, "lon", "lat")
        if lon.size > 80 and km_between_fixes(lon[-80:], lat[-80:]).max() < 0.2
    ]
    assert len(beaches) == 450
    coast = shapely.MultiPolygon(land.polygons())
    assert shapely.distance(coast, shapely.points(beaches)).max() < 0.6


def test_tracks_jump_only_across_gaps(world):
    for lon, lat, time in tracks(world, "lon", "lat", "time"):
        assert (km_between_fixes(lon, lat) / (np.diff(time) / DAY)).max() < 320


@pytest.mark.parametrize(
    ("box", "component", "low", "high"),
    [
        pytest.param((-80.5, 27, -79, 31), "lat", 0.3, 2, id="Gulf Stream"),
        pytest.param((-55, 40, -30, 48), "lon", 0.04, 0.4, id="North Atlantic Current"),
        pytest.param((-55, 12, -30, 20), "lon", -0.3, -0.04, id="North Equatorial Current"),
        pytest.param((-62, 52, -52, 60), "lat", -1, -0.03, id="Labrador Current"),
        pytest.param((-170, -58, 170, -48), "lon", 0.1, 0.5, id="Circumpolar Current"),
    ],
)
def test_currents_run_the_way_real_ones_do(atlantic, world, box, component, low, high):
    ds = atlantic if box[1] > 0 else world
    inside = is_inside(ds, shapely.box(*box))[:-1]
    inside &= np.diff(ds.time) == np.timedelta64(6, "h")
    degrees_a_day = 4 * np.diff(ds[component])[inside]
    assert low < np.median(degrees_a_day) < high


def test_tracks_spread_like_real_ones(data):
    real = xr.load_dataset(data / "gdp" / "north_atlantic_daily.nc")
    real_bins, real_speeds = daily_statistics(real)
    bins, speeds = daily_statistics(simulated_ocean(600, aground=0))
    assert bins == pytest.approx(real_bins, rel=0.15)
    assert np.median(speeds) == pytest.approx(np.median(real_speeds), rel=0.3)
    assert (speeds < 0.5).mean() < 0.003


@pytest.mark.parametrize("aground", [0, 1])
def test_one_short_lived_drifter_is_a_track(aground):
    ds = simulated_ocean(1, mean_lifetime="1s", aground=aground)
    assert ds.sizes["obs"] == ds.rowsize.item() >= 2


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_drifters", 0),
        ("region", "pacific"),
        ("step", 6),
        ("step", "6"),
        ("step", "often"),
        ("step", "-1h"),
        ("mean_lifetime", "100000D"),
        ("aground", 30),
        ("aground", float("nan")),
        ("random_state", -1),
    ],
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must be .* not {value!r}"):
        simulated_ocean(**{name: value})


@pytest.mark.parametrize("open_archive", [gdp6h, gdp1h])
def test_archives_open_over_http_without_reading_positions(open_archive, tmp_path):
    archive = simulated_ocean(5)
    archive.chunk(obs=2000).to_zarr(tmp_path / "gdp.zarr", zarr_format=2, consolidated=True)
    requested = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requested.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            ds = open_archive(url=f"http://127.0.0.1:{server.server_port}/gdp.zarr")
            assert "/gdp.zarr/lon/0" not in requested
            xr.testing.assert_equal(ds[["lon", "lat"]].compute(), archive[["lon", "lat"]])
            assert "/gdp.zarr/lon/0" in requested
        finally:
            server.shutdown()
