"""Verdicts and the number of regions, on flows with a known answer and on real drifters."""

import re

import dask
import numpy as np
import pytest
import xarray as xr

import xdrifter
from xdrifter import XdrifterWarning
from xdrifter.datasets import random_flights, without_currents

NULLS = [{}, {"releases": "patches"}, {"eddies": "growing"}, {"eddies": "zonal"}]
quiet = pytest.mark.filterwarnings("ignore::xdrifter.XdrifterWarning")


def verdicts(result):
    return result.itinerary.boundaries().boundary_verdict.values.tolist()


def region_at(result, lon, lat):
    near = result.itinerary.regions().sel(lon=slice(lon - 3, lon + 3), lat=slice(lat - 3, lat + 3))
    return np.bincount(near.values[near.values >= 0]).argmax()


@pytest.fixture(scope="module")
def walled():
    return random_flights(walls=[12, 27], random_state=500)


@pytest.fixture(scope="module")
def found(walled):
    return walled.itinerary.cluster()


@pytest.mark.parametrize("null", NULLS)
def test_a_flow_without_barriers_is_one_region_and_its_cuts_are_open(null):
    tracks = random_flights(**null, random_state=501)
    with pytest.warns(XdrifterWarning, match="No boundary was found"):
        whole = tracks.itinerary.cluster()
    assert whole.cluster_size.values.tolist() == [1000]
    assert whole.sizes["boundary"] == 0
    forced = whole.itinerary.cut(6).itinerary.boundaries()
    assert set(forced.boundary_verdict.values) == {"open"}
    assert abs(forced.boundary_leak.median() - 1) < 0.1


@pytest.mark.parametrize("releases", ["even", "west"])
@pytest.mark.parametrize("walls", [[15], [9, 19, 31]])
def test_walls_give_their_number_of_regions_and_are_barriers(walls, releases):
    result = random_flights(walls=walls, releases=releases, random_state=502).itinerary.cluster()
    assert result.cluster_size.attrs["chosen_by"] == "evidence"
    assert result.boundary_verdict.values.tolist() == ["barrier"] * len(walls)
    assert len({region_at(result, lon, 0) for lon in (4, 14, 25, 36)}) == len(walls) + 1


def test_a_separatrix_is_a_barrier():
    result = random_flights(gyres=15, random_state=503).itinerary.cluster(2)
    assert region_at(result, 11, 0) != region_at(result, 19, 0)
    assert verdicts(result) == ["barrier"]


def test_the_leak_is_the_crossings_as_a_share_of_those_without_the_wall():
    def crossings(tracks):
        east = tracks.lon.values.reshape(1000, -1) > 20
        return np.mean(east[:, 60:] != east[:, :-60])

    tracks = random_flights(walls=[20], random_state=504)
    plain = crossings(tracks) / crossings(random_flights(random_state=504))
    result = tracks.itinerary.cluster(2).itinerary.boundaries()
    assert abs(result.boundary_leak.item() - plain) < 0.08
    assert result.boundary_leak_low < result.boundary_leak < result.boundary_leak_high


def test_intervals_are_as_wide_as_the_leak_scatters():
    runs = [random_flights(300, walls=[20], random_state=seed) for seed in range(510, 526)]
    results = [tracks.itinerary.cluster(2, bins=1).itinerary.boundaries() for tracks in runs]
    leaks = [result.boundary_leak.item() for result in results]
    errors = [(r.boundary_leak_high - r.boundary_leak).item() / 1.96 for r in results]
    assert 0.6 < np.mean(errors) / np.std(leaks, ddof=1) < 1.7


@pytest.mark.parametrize("ending", [{"deaths": (17, 23)}, {"cut_at": 20}])
def test_tracks_that_merely_end_are_no_barrier(ending):
    tracks = random_flights(**ending, random_state=505)
    with pytest.warns(XdrifterWarning, match=r"Many tracks end .* near \d[NS] (1[7-9]|2[0-3])E"):
        result = tracks.itinerary.cluster(2)
    assert "boundary_verdict" not in result
    assert verdicts(result) == ["tracks_end"]


def test_a_few_drifters_are_too_few():
    tracks = random_flights(25, walls=[20], random_state=506)
    assert verdicts(tracks.itinerary.cluster(2, bins=4)) == ["too_few"]


@quiet
def test_chance_gaps_between_few_short_tracks_are_seldom_regions():
    runs = [random_flights(400, days=30, random_state=seed) for seed in range(530, 550)]
    numbers = [tracks.itinerary.cluster(bins=1, step="1D").cluster_size.size for tracks in runs]
    assert numbers.count(1) >= 18


def test_tracks_without_ids_are_separate_drifters():
    tracks = random_flights(300, walls=[20], random_state=507)
    nameless = tracks.assign_coords(id=("traj", np.full(300, np.nan)))
    assert verdicts(nameless.itinerary.cluster(bins=1)) == ["barrier"]


@quiet
def test_instruments_that_lie_still_do_not_hide_a_wall():
    tracks = random_flights(700, walls=[20], random_state=508)
    rng = np.random.default_rng(0)
    for name in ("lon", "lat"):
        path = tracks[name].values.reshape(700, -1).copy()
        path[:400] = path[:400, :1] + rng.normal(0, 1e-5, path[:400].shape)
        tracks[name] = tracks[name].copy(data=path.ravel())
    assert verdicts(tracks.itinerary.cluster(bins=1, drop_aground=False)) == ["barrier"]


def test_the_deeper_tree_cuts_as_direct_runs_do(walled, found):
    assert (found.sizes["cluster_number"], found.sizes["split_number"]) == (3, 30)
    for n_clusters in (2, 3, 7):
        direct = walled.itinerary.cluster(n_clusters)
        xr.testing.assert_allclose(found.itinerary.cut(n_clusters), direct)
    judged = walled.itinerary.cluster(3).itinerary.boundaries()
    xr.testing.assert_identical(judged.boundary_leak, found.boundary_leak)


@pytest.mark.parametrize("options", [{"method": "kway"}, {"refine": True}])
def test_other_cuts_take_their_number_from_the_same_evidence(walled, options):
    assert verdicts(walled.itinerary.cluster(**options)) == ["barrier", "barrier"]


def test_almost_invariant_sets_are_judged_too(walled):
    assert verdicts(walled.itinerary.almost_invariant(3, lag="30D")) == ["barrier", "barrier"]


@quiet
def test_regions_that_move_get_ten_clusters_and_no_verdict(walled):
    result = walled.itinerary.cluster(time_bins="100D")
    assert (result.cluster_size.size, result.cluster_size.attrs["chosen_by"]) == (10, "default")
    with pytest.raises(ValueError, match="regions that stay in place"):
        result.itinerary.boundaries()


def test_verdicts_do_not_depend_on_chunks(walled, found):
    with dask.config.set({"array.chunk-size": 64 * 9000}):
        again = walled.chunk(obs=7000).itinerary.cluster()
    xr.testing.assert_identical(again.boundary_leak, found.boundary_leak)


@pytest.mark.parametrize(
    ("change", "bins"),
    [
        (lambda ds: ds.assign(lon=(ds.lon + 168 + 180) % 360 - 180), 1),
        (lambda ds: ds.assign(lat=ds.lat + 65), "80km"),
        (lambda ds: ds.assign(x=1e3 * ds.lon.drop_attrs(), y=1e3 * ds.lat.drop_attrs()), 1e3),
    ],
)
def test_walls_are_found_on_the_date_line_near_a_pole_and_on_the_plane(walled, change, bins):
    moved = change(walled)
    moved = moved.drop_vars(["lon", "lat"]) if "x" in moved else moved
    assert verdicts(moved.itinerary.cluster(bins=bins)) == ["barrier", "barrier"]


def test_verdicts_are_saved_and_a_side_store_needs_its_archive(walled, found, tmp_path):
    found.itinerary.to_zarr(tmp_path / "judged")
    saved = xdrifter.open_dataset(tmp_path / "judged")
    assert verdicts(saved) == ["barrier", "barrier"]
    with pytest.raises(ValueError, match=r"archive\.itinerary\.attach"):
        saved.itinerary.cut(2).itinerary.boundaries()
    assert verdicts(walled.itinerary.attach(saved).itinerary.cut(2)) == ["barrier"]


@quiet
def test_the_atlantic_without_currents_has_hardly_a_barrier(data):
    real = xdrifter.open_dataset(data / "gdp" / "north_atlantic_daily.nc")
    runs = [without_currents(real, random_state=seed) for seed in (507, 508, 509)]
    assert runs[0].sizes["traj"] == real.sizes["traj"]
    judged = [verdict for tracks in runs for verdict in verdicts(tracks.itinerary.cluster(20))]
    assert np.mean(np.array(judged) == "barrier") <= 0.05


@quiet
@pytest.mark.parametrize("seed", [None, 500, 501])
def test_the_globe_keeps_its_gyres_apart_and_the_pacific_equator_is_a_barrier(data, seed):
    ds = xdrifter.open_dataset(data / "gdp" / "global_daily.nc")
    if seed is not None:
        ds = ds.itinerary.select(where=np.random.default_rng(seed).random(ds.sizes["traj"]) < 0.9)
    result = ds.itinerary.cluster()
    assert 8 <= result.cluster_size.size <= 30
    waters = [(-150, 33), (-45, 29), (-105, -30), (-15, -30), (65, -29), (-35, 58), (6, 38)]
    assert len({region_at(result, *place) for place in waters}) == len(waters)
    first, second = sorted(region_at(result, -140, lat) for lat in (8, -8))
    equator = (result.boundary_first == first) & (result.boundary_second == second)
    assert result.boundary_verdict.values[equator].tolist() == ["barrier"]


def test_real_tracks_cut_at_the_date_line_are_seen_to_end_there(data):
    ds = xr.load_dataset(data / "gdp" / "global_daily.nc")
    starts = np.append(True, np.abs(np.diff((ds.lon.values + 180) % 360)) > 180)
    starts[np.cumsum(ds.rowsize.values)[:-1]] = True
    sizes = np.diff(np.flatnonzero(np.append(starts, True)))
    cut = ds.drop_dims("traj").assign(rowsize=("traj", sizes))
    with pytest.warns(XdrifterWarning) as caught:
        cut.itinerary.cluster(16)
    assert any(re.search(r"Many tracks end.* 1(79|80)[EW]", str(w.message)) for w in caught)


@quiet
def test_tracks_of_two_fixes_are_no_evidence():
    result = random_flights(5000, days=2, random_state=507).itinerary.cluster(bins=2)
    assert result.cluster_size.size == 1
    assert set(verdicts(result.itinerary.cut(10))) == {"too_few"}
