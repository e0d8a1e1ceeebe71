from collections import Counter

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client
from made_up import DAY, LAYOUTS, START, ragged, walks

import xdrifter
from xdrifter.datasets import random_flights
from xdrifter.transport.model import Model


def counted(model):
    """The pairs by the centres of their bins, with None for beyond the bins."""
    cells = [*zip(model.bin_lon.values, model.bin_lat.values, strict=True), None]
    return {(cells[a], cells[b]): n for (a, b), n in Model.of(model).chain.counts.todok().items()}


def plain_pairs(tracks, lag, inside=lambda lon, lat: True):
    found = Counter()
    for _, lon, lat in tracks:
        cells = [
            (np.floor(x + 2e-5) + 0.5, np.floor(y + 2e-5) + 0.5) if inside(x, y) else None
            for x, y in zip(lon, lat, strict=True)
        ]
        found.update(pair for pair in zip(cells, cells[lag:], strict=False) if pair[0])
    return found


@pytest.mark.parametrize("layout", LAYOUTS)
def test_pairs_equal_a_plain_loop_in_every_layout_and_chunking(layout):
    tracks = walks(150, spread=1)
    ds = LAYOUTS[layout](tracks)
    whole = ds.itinerary.transport("7D", bins=1)
    assert counted(whole) == plain_pairs(tracks, 7)
    with dask.config.set({"array.chunk-size": 64 * 500}):
        xr.testing.assert_identical(ds.itinerary.transport("7D", bins=1), whole)


def test_the_pairs_are_those_of_almost_invariant():
    ds = ragged(walks(150, spread=1))
    sets = ds.itinerary.almost_invariant(2, lag="7D", bins=1)
    model = ds.itinerary.transport("7D", bins=1)
    for part in ("data", "indices", "indptr"):
        np.testing.assert_array_equal(model[f"transitions_{part}"], sets[f"transitions_{part}"])


@pytest.mark.parametrize("by", ["within", "within and where", "edges"])
def test_water_that_leaves_the_area_is_lost_and_not_turned_back(by):
    tracks = walks(150, spread=1)
    ds, bins = ragged(tracks), {"lon": np.arange(-42, -37), "lat": np.arange(28, 33)}
    if by != "edges":
        where = np.arange(150) < 100 if "where" in by else None
        tracks = tracks if where is None else tracks[:100]
        ds, bins = ds.itinerary.select(within=(-42, -38, 28, 32), where=where), 1
    model = ds.itinerary.transport("7D", bins=bins, step="1D")
    assert counted(model) == plain_pairs(tracks, 7, lambda x, y: abs(x + 40) < 2 > abs(y - 30))
    assert model.itinerary.forward("everywhere", "1Y").lost[-1] > 0.99


@pytest.mark.parametrize("by", ["within", "edges"])
def test_a_place_that_the_area_cuts_is_refused_unless_the_rest_is_land(by):
    ds = ragged(walks(150, centre=(-12, 40), spread=1))
    bins = {"lon": np.arange(-14, -8), "lat": np.arange(38, 43)}
    if by == "within":
        ds, bins = ds.itinerary.select(within=(-14, -9, 38, 42)), 1
    model = ds.itinerary.transport("7D", bins=bins, step="1D").itinerary
    with pytest.raises(ValueError, match="source: about 50% lies outside the model's area"):
        model.forward((-16, -12, 39, 41), "7D")
    to_the_coast, inland = ((-14, east, 39, 41) for east in (-9, -2))
    xr.testing.assert_allclose(model.forward(inland, "7D"), model.forward(to_the_coast, "7D"))


def test_answers_say_what_the_model_does_not_know():
    ds = ragged(walks(150, spread=1)).itinerary.select(within=(-42, -38, 28, 32), months=[1, 2])
    model = ds.itinerary.transport("7D", bins=1, step="1D")
    assert "one, of the selected months" in repr(model.itinerary)
    text = repr(model.itinerary.backward((-41, -39, 29, 31), "28D").itinerary)
    for phrase in ("only a part of the data: within=", "those months", "from outside the model's"):
        assert phrase in text
    assert "0.0%" not in text


def test_a_cluster_gives_the_same_model(cluster):
    ds = ragged(walks(150, spread=1)).chunk(obs=2000).itinerary.select(within=(-43, -37, 27, 33))
    expected = ds.itinerary.transport()
    with Client(cluster), dask.config.set({"array.chunk-size": 64 * 2000}):
        xr.testing.assert_identical(ds.itinerary.transport(), expected)


def lingering(lon, lat, seed):
    """A drifter that goes from (39, 0) to a place, and circles there until it dies."""
    rng = np.random.default_rng(seed)
    path = np.vstack([np.linspace((39, 0), (lon, lat), 12), rng.normal((lon, lat), 0.1, (400, 2))])
    return START + DAY * np.arange(len(path)), *path.T


@pytest.mark.parametrize("n_dying", [1, 6])
@pytest.mark.parametrize("lon", [40.5, 45.5])
def test_no_bin_is_a_trap_because_drifters_died_there(lon, n_dying):
    box = random_flights(300)
    t = START + DAY * np.arange(365)
    tracks = [
        (t, *each)
        for each in zip(*(box[v].values.reshape(300, -1) for v in ("lon", "lat")), strict=True)
    ]
    dying = [lingering(lon, 0.5, seed) for seed in range(n_dying)]
    model = ragged(tracks + dying).itinerary.transport("10D", bins=1)
    plume = model.itinerary.forward("everywhere", "30Y", every="10Y")
    assert plume.share[-1].max() < 0.02
    np.testing.assert_allclose(plume.share.sum("bin") + plume.lost, 1)


def test_two_seas_are_both_kept_and_share_no_water_across_a_thin_wall():
    west, east = (random_flights(200, days=100, random_state=seed) for seed in (0, 1))
    east = east.assign(lon=east.lon + 40, id=east.id + 10**6)
    both = xr.merge(
        xr.concat([sea.drop_dims(other) for sea in (west, east)], dim)
        for dim, other in (("traj", "obs"), ("obs", "traj"))
    )
    model = both.itinerary.transport("10D", bins=1)
    assert (model.bin_trust < 1).mean() > 0.2
    for box in ((0, 40, -10, 10), (40, 80, -10, 10)):
        share = model.itinerary.forward(box, "2Y").share[-1]
        is_own = (model.bin_lon > box[0]) & (model.bin_lon < box[1])
        assert share[is_own].sum() > 0.8
        assert share[~is_own].sum() == 0


@pytest.mark.parametrize("memory", [1.5, 5])
def test_the_default_lag_outlasts_the_memory(memory):
    rng, keeps = np.random.default_rng(0), np.exp(-1 / memory)
    velocity = rng.normal(size=(600, 2, 200))
    for day in range(1, 600):
        velocity[day] = keeps * velocity[day - 1] + np.sqrt(1 - keeps**2) * velocity[day]
    paths = np.cumsum(0.02 * velocity, axis=0).T
    model = ragged([(START + DAY * np.arange(600), *path) for path in paths]).itinerary.transport()
    assert 4 * memory <= pd.Timedelta(model.lag).days <= 10 * memory


def test_default_bins_grow_as_drifters_get_fewer_and_equal_a_direct_count():
    ds = random_flights()
    sizes = []
    for n in (1000, 60):
        few = ds.itinerary.select(where=np.arange(1000) < n)
        model = few.itinerary.transport("10D")
        sizes.append(Model.of(model).record.counting.bins)
        assert (model.bin_trust == 1).mean() > 0.7
        xr.testing.assert_identical(model, few.itinerary.transport("10D", bins=sizes[-1]))
    assert sizes[0] < sizes[1]


def test_the_undrogued_share_is_that_of_the_selection():
    ds = ragged(walks(100, spread=1))
    assert np.isnan(ds.itinerary.transport("5D").undrogued_share)
    ds["drogue_status"] = "obs", np.arange(ds.sizes["obs"]) < 1000
    assert ds.itinerary.transport("5D").undrogued_share == pytest.approx(
        1 - ds.drogue_status.mean()
    )
    assert ds.itinerary.select(drogue="undrogued").itinerary.transport("5D").undrogued_share == 1


def test_refusals_name_their_cause():
    ds = ragged(walks(100, spread=1))
    for options, cause in [
        ({"lag": "200D"}, "No two samples"),
        ({"lag": "36h", "step": "1D"}, "not a multiple"),
        ({"lag": "5D", "bins": 0.01}, "Use larger bins"),
        ({"seasons": 5}, "seasons must be"),
        ({"seasons": [[1, 2], [2, 3]]}, "seasons must be"),
    ]:
        with pytest.raises(ValueError, match=cause):
            ds.itinerary.transport(**options)
    with pytest.raises(ValueError, match=r"starts in the months \[3, 4"):
        ds.itinerary.select(months=[12, 1, 2]).itinerary.transport("5D", seasons=4)
    model = ds.itinerary.transport("5D")
    for broken in (model.isel(bin=slice(5, None)), model.sortby("bin_lon")):
        with pytest.raises(ValueError, match="subset or reordered"):
            broken.itinerary.forward("everywhere", "10D")


def test_the_globe_has_its_garbage_patches_and_plumes(data):
    """The references come from the whole archive's matrix (O'Malley and Sykulski, driftmlp)."""

    def point(lat, lon):
        lat, lon = np.radians(lat), np.radians(lon)
        return np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])

    def degrees(a, b):
        return np.degrees(np.arccos((a @ b / np.linalg.norm(a, axis=0)).clip(-1, 1)))

    ds = xdrifter.open_dataset(data / "gdp" / "global_daily.nc")
    model = ds.itinerary.transport("30D", bins=2)
    points = point(model.bin_lat.values, model.bin_lon.values)
    last = model.itinerary.forward("everywhere", "10Y").isel(time=-1)
    assert last.lost < 0.25
    assert last.share.max() < 0.005
    for patch in ((33, -140), (29, -44), (-30, -100), (-30, -15), (-29, 59)):
        away = degrees(point(*patch), points)
        assert away[np.argmax(last.share.values * (away < 35))] < 10
    for box, centre in (((140, 146, 34, 40), (35, -171)), ((-80, -72, 26, 34), (36, -46))):
        mean = points @ model.itinerary.forward(box, "720D").share[-1].values
        assert degrees(mean, point(*centre)) < 6
    found = model.itinerary.travel_time((-80, -72, 26, 34), (-30, -20, 35, 45), "10Y")
    assert found.median_time_low < 1050 < found.median_time_high


@pytest.mark.parametrize(("name", "seasons"), [("global_6h", 1), ("global_daily", 4)])
@pytest.mark.filterwarnings("ignore::xdrifter.XdrifterWarning")
def test_large_default_bins_let_no_water_cross_central_america(data, name, seasons):
    model = xdrifter.open_dataset(data / "gdp" / f"{name}.nc").itinerary.transport(seasons=seasons)
    assert Model.of(model).record.counting.bins >= 4
    seas = {"Caribbean": (-72, -64, 12, 16), "Pacific": (-136, -104, -8, 16)}
    seas |= {"bight": (-88, -80, 0, 8), "Atlantic": (-72, -8, 16, 48)}
    month = None if seasons == 1 else 1
    found = model.itinerary.connectivity(seas, "2Y", month=month, resamples=0).probability
    assert found.sel(origin="Caribbean", destination="Atlantic") > 0.1
    # A trace goes round the capes.
    assert found.sel(origin="Caribbean", destination=["Pacific", "bight"]).sum() < 1e-12
    assert found.sel(origin=["Pacific", "bight"], destination="Atlantic").sum() < 1e-12
