import numpy as np
import pytest
import shapely
import xarray as xr
from made_up import DAY, START, ragged

from xdrifter.datasets import random_flights
from xdrifter.transport.model import Model

WEST, EAST = (0, 20, -10, 10), (20, 40, -10, 10)


@pytest.fixture(scope="module")
def model():
    return random_flights(400, days=200, gyres=16).itinerary.transport("10D", bins=4)


def textbook(model):
    """The textbook matrix, which is the model's own where every bin is well observed."""
    assert (model.bin_trust == 1).all()
    counts = Model.of(model).chain.counts.toarray()[:, :-1]
    return counts / counts.sum(axis=1, keepdims=True)


def current(speed, n=600, days=60, spread=(100, 10), start=START):
    """Particles on the plane, in a current along x whose `speed` may depend on the time."""
    rng = np.random.default_rng(0)
    tracks = []
    for x, y, first in zip(
        *(rng.random((2, n)).T * spread).T, rng.integers(365, size=n), strict=True
    ):
        t = start + DAY * (first + np.arange(days))
        tracks.append((t, x + np.cumsum(speed(t)), np.full(days, y)))
    return ragged(tracks).drop_vars("deploy_lon").itinerary


def centre(plume):
    return ((plume.share * plume.bin_x).sum("bin") / plume.share.sum("bin")).values


def test_forward_and_backward_equal_dense_powers(model):
    rng, dense = np.random.default_rng(0), textbook(model)
    amounts, prior = rng.random((2, model.sizes["bin"]))
    target = ((model.bin_lon > 32) & (model.bin_lat > 0)).values
    ahead = model.itinerary.forward(amounts, "120D")
    behind = model.itinerary.backward((32, 40, 0, 12), "120D", prior=prior)
    for step in (0, 1, 12):
        power, time = np.linalg.matrix_power(dense, step), f"{10 * step}D"
        np.testing.assert_allclose(ahead.share.sel(time=time), amounts @ power / amounts.sum())
        joint = prior * (power @ target)
        np.testing.assert_allclose(behind.share.sel(time=time), joint / joint.sum())
    assert not ahead.lost.any()
    assert not behind.lost.any()


def test_the_prior_is_even_by_area(model):
    prior = model.itinerary.backward(EAST, "10D").prior
    weights = np.cos(np.radians(model.bin_lat))
    np.testing.assert_allclose(prior, weights / weights.sum())


def test_travel_time_and_connectivity_equal_dense_powers():
    # With one sample in each lag, no visit can lie between two of them.
    model = random_flights(400, days=200, gyres=16).itinerary.transport("10D", bins=4, step="10D")
    dense = textbook(model)
    start = model.itinerary.forward((0, 8, -12, 12), "10D").share[0].values
    is_east = model.bin_lon.values > 20
    absorbing = np.where(is_east[:, None], np.eye(len(dense)), dense)
    powers = [np.linalg.matrix_power(absorbing, step) for step in range(101)]
    arrived = np.array([start @ power @ is_east for power in powers])
    found = model.itinerary.travel_time((0, 8, -12, 12), (20, 40, -12, 12), "1000D", resamples=0)
    np.testing.assert_allclose(found.arrived, arrived, atol=1e-12)
    assert found.median_time == pytest.approx(10 * np.interp(arrived[-1] / 2, arrived, range(101)))
    stays = sum(start @ powers[k] * ~is_east * (powers[100 - k] @ is_east) for k in range(100))
    np.testing.assert_allclose(found.route, 10 * stays / arrived[-1], rtol=1e-5)

    regions = {"west": (0, 8, -12, 12), "east": (20, 40, -12, 12)}
    linked = model.itinerary.connectivity(regions, "300D", resamples=0)
    expected = start @ np.linalg.matrix_power(dense, 30) @ is_east
    assert linked.probability.sel(origin="west", destination="east") == pytest.approx(expected)


def test_a_uniform_current_carries_water_at_its_speed():
    model = current(lambda t: np.full(len(t), 0.7)).transport("5D", bins=2, geometry="plane")
    plume = model.itinerary.forward((44, 48, 0, 10), "32D")
    assert plume.time[-1] == np.timedelta64(32, "D")
    days = plume.time / np.timedelta64(1, "D")
    np.testing.assert_allclose(centre(plume), 46 + 0.7 * days, atol=0.3)
    assert centre(model.itinerary.backward((80, 84, 0, 10), "30D"))[-1] == pytest.approx(
        61, abs=0.3
    )
    found = model.itinerary.travel_time((44, 48, 0, 10), (88, 200, 0, 10), "100D")
    assert found.median_time == pytest.approx(42 / 0.7, rel=0.03)
    assert model.itinerary.forward((44, 48, 0, 10), "300D").lost[-1] == pytest.approx(1)

    gate = model.itinerary.travel_time((44, 48, 0, 10), (88, 90, 0, 10), "100D", resamples=0)
    assert gate.arrived[-1] > 0.95  # A lag carries the water past two such gates.

    upstream = model.itinerary.travel_time((44, 48, 0, 10), (10, 20, 0, 10), "100D")
    assert upstream.arrived[-1] == 0 < upstream.arrived_high[-1]
    assert np.isnan(upstream.median_time)
    assert model.itinerary.backward((4, 8, 0, 10), "100D").lost[-1] == 1


def test_a_seasonal_release_follows_its_months():
    def monsoon(t):
        month = t.astype("M8[s]").astype("M8[M]").astype(int) % 12 + 1
        return np.where(np.isin(month, [6, 7, 8]), -1.0, 0.3)

    tracks = current(monsoon, 4000, 30, (200, 4))
    model = tracks.transport("2D", bins=4, seasons=4, geometry="plane")
    box = 100, 104, 0, 4
    for month, moved in ((1, 9), (7, -30), (5, 16.5 * 0.3 - 13.5)):
        plume = model.itinerary.forward(box, "30D", month=month)
        assert centre(plume)[-1] - 102 == pytest.approx(moved, abs=2)
    came_from = centre(model.itinerary.backward(box, "30D", month=9))[-1]
    assert came_from - 102 == pytest.approx(15.5 - 14.5 * 0.3, abs=2)
    with pytest.raises(ValueError, match="give month="):
        model.itinerary.forward(box, "30D")


def test_half_leaves_a_diffusive_box_near_the_analytic_time():
    model = random_flights(2000).itinerary.transport("10D", bins=1)
    found = model.itinerary.travel_time(WEST, EAST, "60Y", resamples=0)
    assert found.arrived[-1] > 0.99
    assert found.median_time == pytest.approx(438, rel=0.3)


def test_arrivals_at_a_small_target_match_the_drifters_own():
    ds = random_flights(3000, gyres=16)
    lon, lat = (ds[name].values.reshape(3000, -1) for name in ("lon", "lat"))
    seen = ((abs(lon - 8) < 1) & (abs(lat - 7) < 1))[lon[:, 0] < 6, :361].any(axis=1).mean()
    model = ds.itinerary.transport("30D", bins=1)
    found = model.itinerary.travel_time((0, 6, -10, 10), (7, 9, 6, 8), "360D", resamples=0)
    assert found.arrived[-1] == pytest.approx(seen, rel=0.15)


def test_intervals_are_as_wide_as_the_scatter_between_sets_of_drifters():
    found = []
    for seed in range(16):
        model = random_flights(150, days=200, random_state=seed).itinerary.transport("20D", bins=5)
        passage = model.itinerary.travel_time((5, 10, -5, 5), (25, 40, -10, 10), "4Y", resamples=12)
        linked = model.itinerary.connectivity({"w": WEST, "e": EAST}, "1Y", resamples=12)
        found.append(
            xr.merge(
                [passage.isel(time=-1), linked.isel(origin=0, destination=1)], compat="override"
            )
        )
    found = xr.concat([each.drop_dims("bin") for each in found], "seed")
    for name in ("median_time", "arrived", "probability"):
        width = (found[f"{name}_high"] - found[f"{name}_low"]).mean()
        assert 0.65 < width / (2 * 1.96 * found[name].std(ddof=1)) < 1.7


def test_a_drifter_that_is_listed_twice_adds_no_certainty():
    ds = random_flights(100, days=200)
    twice = xr.merge(
        xr.concat([ds.drop_dims(other)] * 2, dim)
        for dim, other in (("traj", "obs"), ("obs", "traj"))
    )
    once, again = (
        each.itinerary.transport("20D", bins=5).itinerary.connectivity({"w": WEST}, "1Y")
        for each in (ds, twice)
    )
    xr.testing.assert_allclose(once, again)


def test_places_of_every_kind_agree(model):
    def start(place):
        return model.itinerary.forward(place, "10D").share[0]

    np.testing.assert_allclose(start((5, 11, -1, 2)), start(shapely.box(5, -1, 11, 2)))
    np.testing.assert_allclose(start((365, 371, -1, 2)), start((5, 11, -1, 2)))
    np.testing.assert_allclose(start((5.5, 1)), start((5, 5.01, 1, 1.01)))
    np.testing.assert_allclose(start(shapely.Point(5.5, 1)), start((5.5, 1)))
    np.testing.assert_allclose(start(model.bin_lon == 6), start((4, 8, -90, 90)), rtol=0.03)
    assert start((5, 11, 0, 2)).max() == pytest.approx(0.5)


def test_refusals_name_their_cause(model):
    for arguments, options, cause in [
        (((100, 0), "1Y"), {}, r"too few drifters.*nearest bin with enough is at \(38, "),
        ((WEST, "3D"), {}, "shorter than the model's lag"),
        ((WEST, 100), {}, "has no unit"),
        ((WEST, "1000000Y"), {}, "over the limit"),
        ((WEST, "1Y"), {"month": 3}, "needs a seasonal model"),
        (("atlantis", "1Y"), {}, "may also be a point"),
        ((-np.ones(model.sizes["bin"]), "1Y"), {}, "not negative"),
        ((model.bin_drifters.sortby("bin_lon"), "1Y"), {}, "in another order"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.itinerary.forward(*arguments, **options)


@pytest.mark.parametrize(
    ("source", "target", "share"),
    [
        ((4, 6, 0, 4), (6, 8, 0, 4), 0),
        ((4, 6, 0, 4), (5, 7, 0, 4), 0.5),
        ((4.2, 4.4, 1, 2), (4, 5, 0, 3), 1),
        ((4.5, 1), (364, 365, 0, 3), 1),
        ((7, 1), (4, 5, 0, 3), 0),
        (shapely.Point(6, 2).buffer(1), shapely.Point(6, 2).buffer(1), 1),
    ],
)
def test_places_in_one_bin_start_with_their_true_overlap(model, source, target, share):
    found = model.itinerary.travel_time(source, target, "10D", resamples=0)
    assert found.arrived[0] == pytest.approx(share)


def test_a_target_smaller_than_a_bin_catches_water_by_its_width():
    model = current(lambda t: np.full(len(t), 1.0)).transport("10D", bins=5, geometry="plane")
    found = model.itinerary.travel_time((20, 25, 0, 5), (42, 43, 2, 3), "40D", resamples=0)
    assert found.arrived[-1] == pytest.approx(1 / 5, rel=0.3)


def test_a_mere_trace_has_no_travel_time_and_no_origin():
    model = random_flights(400, days=200).itinerary.transport("1D", bins=2).itinerary
    west, east = (1, 1), (39, 1)
    found = model.travel_time(west, east, "30D")
    assert 0 < found.arrived[-1] < 1e-9
    assert np.isnan([found.median_time, found.median_time_low, found.median_time_high]).all()
    assert not found.route.any()
    assert (model.backward(east, "30D", prior=west).lost == 1).all()


def test_a_plume_from_a_lone_drifter_says_so():
    t = START + DAY * np.arange(40)
    tracks = [(t, first + np.arange(40.0), np.ones(40)) for first in [0] + 6 * [20]]
    model = ragged(tracks).itinerary.transport("4D", bins=2).itinerary
    with pytest.warns(UserWarning, match="rests on few drifters"):
        model.forward((5, 1), "8D")
    model.forward((25, 1), "8D")
