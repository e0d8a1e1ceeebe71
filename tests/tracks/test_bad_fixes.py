import json
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from cases import CASES
from scipy.sparse.csgraph import connected_components

import xdrifter
from xdrifter.cli import main

REASONS = "flagged", "clock_error", "filled", "spike"
START = np.datetime64("2021-03-13", "s")


def tallies(dataset, **options):
    counts = dataset.itinerary.counts(bins=1, step=None, segment=None, **options)
    found = {why: int(counts[f"dropped_{why}"]) for why in REASONS}
    return {why: n for why, n in found.items() if n}


def track(lon, lat, hours=6.0, **others):
    lon, lat = np.broadcast_arrays(np.asarray(lon, float), np.asarray(lat, float))
    time = START + (np.arange(len(lon)) * hours * 3600).astype("m8[s]")
    columns = {"id": np.ones(len(lon), int), "time": time, "lon": lon, "lat": lat, **others}
    return xr.Dataset({name: ("obs", values) for name, values in columns.items()})


def test_fills_no_longer_join_two_oceans():
    ds = xdrifter.open_dataset(CASES / "null_island.csv")
    for drop, n_fixes, n_seas in ((True, 76, 2), (False, 80, 1)):
        matrix = ds.itinerary.counts(bins=5, step=None, drop_bad_fixes=drop).data.tocsr()
        assert matrix.sum() == n_fixes
        assert connected_components(matrix @ matrix.T)[0] == n_seas
    assert tallies(ds) == {"filled": 4}


def test_a_flagged_argo_position_is_dropped():
    ds = xdrifter.open_dataset(CASES / "argo_position_qc4.nc")
    assert tallies(ds) == {"flagged": 1}
    assert tallies(ds, drop_bad_fixes=False) == {}


def test_1970_is_not_the_release():
    counts = xdrifter.open_dataset(CASES / "clock_1970.csv").itinerary.counts(step=None)
    assert (counts.sizes["segment"], counts.data.sum(), counts.dropped_clock_error) == (3, 23, 1)
    assert counts.segment_start_time.min() == np.datetime64("2021-03-13T06")


@pytest.mark.parametrize(
    ("name", "flags", "attrs", "n_bad"),
    [
        ("position_qc", [1, 3, 4, 1, 9], {}, 2),
        ("LATITUDE_QC", [1.0, np.nan, 4.0, 1.0, 2.0], {}, 1),
        ("position_qc", [0, 1, 0, 3, 4], {"flag_values": [0, 1], "flag_meanings": "good bad"}, 1),
        ("argos:lc", ["3", "A", "Z", "B", "0"], {}, 1),
        ("visible", [True, True, False, True, True], {}, 1),
        ("gps_quality", [3, 4, 3, 4, 3], {}, 0),
    ],
)
def test_flags_follow_their_makers(name, flags, attrs, n_bad):
    ds = track(np.arange(5) / 10, 30, **{name: flags})
    ds[name].attrs = attrs
    assert tallies(ds).get("flagged", 0) == n_bad


def test_if_every_fix_is_flagged_the_error_says_so():
    with pytest.raises(ValueError, match=r"5 are flagged bad.*drop_bad_fixes=False"):
        tallies(track(np.arange(5), 30, position_qc=[4] * 5))


def honest_tracks():
    steps = np.arange(-10, 11)
    ferry = np.tile([0, 0, 0, 0, 0, 1, 2, 3, 4, 3, 2, 1], 3) * 0.4
    gap = track(steps / 10, 30)
    gap["time"] = gap.time + (steps > 0) * np.timedelta64(4000, "D")
    return {
        "through (0, 0)": track(steps / 10, steps / 20),
        "released at (0, 0)": track(np.arange(9) / 10, 0),
        "resting at (0, 0)": track([-0.2, -0.1, 0, 0, 0, 0.1], 0),
        "fast ship": track(steps * 2.5, 30),
        "ferry": track(ferry + 5, 30, hours=1),
        "ferry seen only in port": track([5, 5.4] * 6, 30, hours=1),
        "ship that moors": track([5, 5.4, 5.4, 5.4, 5.4], 30, hours=1),
        "over the date line": track((steps / 10 + 360) % 360 - 180, 30),
        "past the pole": track([-170, -90, 10, 80, 170], 89.99),
        "id used again": gap,
        "output every decade": track(steps, 30, hours=87600),
        "planar": track([500, 900, 0, 900, 9e5, 800], [7, 8, 0, 8, 9, 9]).rename(lon="x", lat="y"),
    }


@pytest.mark.parametrize("name", honest_tracks())
def test_honest_tracks_lose_nothing(name):
    assert tallies(honest_tracks()[name]) == {}


@pytest.mark.parametrize(
    ("hours", "zeroed", "far", "expected"),
    [
        (6, [10], [11], {"filled": 1, "spike": 1}),
        (6, [10, 11], [14], {"filled": 2, "spike": 1}),
        (6, [], [10, 12, 14], {"spike": 3}),
        (6, [], [0, 2], {"spike": 2}),
        (240, [], [0, 29], {"spike": 2}),
    ],
)
def test_errors_hide_neither_behind_others_nor_at_the_ends(hours, zeroed, far, expected):
    lon, lat = 40 + np.arange(30) / 10, np.full(30, 30.0)
    lon[zeroed], lat[zeroed], lon[far], lat[far] = 0, 0, -20, -20
    ds = track(lon, lat, hours)
    assert tallies(ds) == expected
    assert "30.00N to 30.00N" in repr(ds.itinerary)


def spoiled(seed):
    """Return simulated drifters as a table, with errors put in, and which rows have them."""
    rng = np.random.default_rng(seed)
    ds = xdrifter.datasets.random_flights(120, days=90, walls=[16], random_state=seed)
    columns = {name: ds[name].values.ravel().copy() for name in ("lon", "lat", "time")}
    table = pd.DataFrame({"id": np.repeat(ds.id.values, ds.rowsize), **columns, "position_qc": 1})
    table["lon"] += 20
    rows = rng.choice(len(table) // 10, 48, replace=False) * 10
    flagged, dated, zeroed, far = rows.reshape(4, -1)
    table.loc[flagged, "position_qc"] = 4
    table.loc[dated, "time"] = np.datetime64("1970-01-01")
    table.loc[[*zeroed, *zeroed[:4] + 1], ["lon", "lat"]] = 0.0
    table.loc[far, "lat"] -= rng.uniform(20, 40, len(far))
    return table, table.index.isin([*rows, *zeroed[:4] + 1])


@pytest.mark.parametrize("seed", range(3))
def test_errors_change_the_result_no_more_than_their_absence(seed):
    table, is_bad = spoiled(seed)
    order = np.random.default_rng(seed).permutation(len(table))
    table, is_bad = table.iloc[order], is_bad[order]
    options = {"bins": 2, "step": "1D", "segment": "30D"}
    found, clean = (
        xr.Dataset({name: ("obs", rows[name].values) for name in rows})
        .chunk(obs=3000)
        .itinerary.select(released_in=(15, 70, -5, 60))
        .itinerary.cluster(2, **options)
        for rows in (table, table[~is_bad])
    )
    assert [int(found[f"dropped_{why}"]) for why in REASONS] == [12, 12, 16, 12]
    np.testing.assert_array_equal(found.counts_data, clean.counts_data)
    np.testing.assert_array_equal(found.obs_cluster.values[~is_bad], clean.obs_cluster)
    assert (found.obs_cluster.values[is_bad] == -1).all()


def test_with_bad_fixes_kept_one_can_be_the_release():
    ds = track([0, 50, 50.1, 50.2], [0, 30, 30, 30]).itinerary.select(released_in=(40, 60, 20, 40))
    assert tallies(ds) == {"filled": 1}
    with pytest.raises(ValueError, match="selection is empty"):
        tallies(ds, drop_bad_fixes=False)


def test_info_and_the_repr_say_what_was_understood(capsys):
    assert main(["info", str(CASES / "clock_1970.csv")]) == 0
    text = capsys.readouterr().out
    ds = xdrifter.open_dataset(CASES / "clock_1970.csv")
    assert text.strip() == repr(ds.itinerary)
    assert "2021-03-13 06:00 to 2021-03-16 18:00" in text
    assert "usually 12 hours" in text
    assert f"{-ds.lon.min():.2f}W to {-ds.lon.max():.2f}W, 38.25N to {ds.lat.max():.2f}N" in text
    assert "dated years from the rest of their track: 1" in text
    chosen = ds.itinerary.counts().attrs["settings"]
    assert f"step={json.loads(chosen)['options']['step']}," in text


def test_bare_times_keep_their_digits():
    ds = track([5, 5.1, 5.2], 30, time=[1234567.0, 1234568.0, 1234569.0])
    assert "1234567 to 1234569" in repr(ds.itinerary)


def test_the_extent_may_cross_the_date_line():
    assert "179.00E to 179.00W" in repr(honest_tracks()["over the date line"].itinerary)


def test_the_repr_of_a_large_archive_says_that_it_saw_a_part():
    shape = 4300, 1000
    lon = np.broadcast_to(np.arange(shape[1]) / 100, shape)
    flags = np.broadcast_to(np.where(np.arange(shape[1]) == 7, 4, 1), shape)
    columns = {"lon": lon, "lat": lon + 1, "position_qc": flags}
    text = repr(xr.Dataset({k: (("traj", "obs"), v) for k, v in columns.items()}).itinerary)
    n_seen = int(re.search(r"looked at +(\d+) trajectories", text)[1])
    assert n_seen < 100
    assert f"flags as bad: {n_seen}\n" in text


@pytest.mark.parametrize("lat", [0.5, 45, -75, 88])
@pytest.mark.parametrize(("speed", "n_spikes"), [(3.45, 0), (3.55, 1)])
def test_a_spike_must_outrun_a_drifter_at_any_latitude(lat, speed, n_spikes):
    lon = np.full(30, 179.99)
    lon[12] += np.degrees(speed * 3.6 / 6371 / np.cos(np.radians(lat))) - 360
    assert tallies(track(lon, lat + 1e-4 * np.arange(30), hours=1)).get("spike", 0) == n_spikes
