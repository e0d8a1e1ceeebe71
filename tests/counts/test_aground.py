import json

import numpy as np
import pytest
from made_up import DAY, START, as_counters, plain_counts, ragged, walks

import xdrifter
from xdrifter.cli import main

KM = 1 / 111.2


def track(km, step=DAY, home=(179.99, 0)):
    return START + step * np.arange(len(km)), *(home + KM * km).T


def flight(rng, speed, days):
    velocity = np.zeros((days, 2))
    for day in range(days):
        velocity[day] = 0.6 * velocity[day - 1] + 0.8 * rng.normal(0, speed, 2)
    return np.cumsum(velocity, axis=0)


def beached(rng, afloat, ashore, scatter):
    path = flight(rng, 15, afloat + 1)
    return np.vstack([path[:-1], rng.normal(path[-1], scatter, (ashore, 2))])


def dropped(tracks, **options):
    return int(tracks.itinerary.counts(bins=1, step="1D", **options).dropped_aground)


@pytest.mark.parametrize("scatter", [0, 0.1, 0.3, 0.5])
@pytest.mark.parametrize(("afloat", "ashore"), [(150, 30), (10, 170), (0, 60)])
def test_beached_samples_are_caught_whatever_their_scatter(afloat, ashore, scatter):
    rng = np.random.default_rng(0)
    tracks = ragged([track(beached(rng, afloat, ashore, scatter)) for _ in range(40)])
    assert 0.9 < dropped(tracks) / (40 * ashore) < 1.01


@pytest.mark.parametrize("speed", [0.05, 0.2])
def test_a_slow_flow_is_kept_where_a_fixed_speed_loses_it(speed):
    rng = np.random.default_rng(0)
    tracks = ragged([track(flight(rng, speed, 200)) for _ in range(40)])
    assert dropped(tracks) < 0.02 * 8000
    assert dropped(tracks, drop_aground=0.5) > 0.4 * 8000


def test_loops_in_an_eddy_and_a_slow_track_with_a_bad_fix_are_kept():
    turn = 2.5 * np.arange(60)
    slow = 0.1 * np.arange(60)[:, None] * [1, 0]
    slow[30] = 500
    assert not dropped(ragged([track(10 * np.c_[np.cos(turn), np.sin(turn)]), track(slow)]))


def test_a_selection_does_not_change_what_is_aground():
    tracks = ragged([track(beached(np.random.default_rng(0), 20, 40, 0.3))])
    assert dropped(tracks.itinerary.select(where=tracks.time >= START + 55 * DAY)) == 4


@pytest.mark.parametrize("seed", range(4))
def test_borderline_tracks_equal_a_plain_loop(seed):
    rng, tracks = np.random.default_rng(seed), []
    for _ in range(20):
        speeds = np.repeat(rng.choice([0, 0.02, 0.2, 10], 4), 50)[:, None]
        km = np.cumsum(speeds * rng.normal(size=(200, 2)), axis=0)
        km += rng.normal(0, rng.choice([0, 0.2, 0.8]), km.shape)
        kept = rng.random(200) < rng.choice([0.3, 1])
        tracks.append([values[kept] for values in track(km, DAY / 2)])
    counts = ragged(tracks).chunk(obs=333).itinerary.counts(bins=1, step="1D", segment="365D")
    assert counts.dropped_aground > 100
    assert as_counters(counts) == [(row, n) for (row, _), n in plain_counts(tracks).items()]


def test_counts_of_format_1_keep_their_fixed_speed():
    rng = np.random.default_rng(0)
    tracks = ragged([track(flight(rng, 0.2, 60)) for _ in range(10)])
    counts = tracks.itinerary.counts(bins=1, step="1D", drop_aground=0.5)
    record = json.loads(counts.settings)
    del record["format"]
    record["options"]["drop_aground"] = True
    out = tracks.itinerary.cluster(1, counts=counts.assign_attrs(settings=json.dumps(record)))
    assert "drop_aground=0.5" in repr(out.itinerary)
    assert out.itinerary.predict(tracks).dropped_aground == counts.dropped_aground > 0


def test_the_command_takes_a_fixed_speed(tmp_path):
    source, store = str(tmp_path / "a.nc"), str(tmp_path / "b")
    tracks = ragged([track(0.8 * np.arange(20)[:, None] * [1, 0]), *walks(5)])
    tracks.to_netcdf(source)
    assert (
        main(["cluster", source, "-k", "1", "--bins", "5", "--aground-speed", "1", "-o", store])
        == 0
    )
    assert xdrifter.open_dataset(store).dropped_aground == 19


@pytest.mark.parametrize("lat", [0, 60, -85, 89.5])
def test_a_grounding_is_as_wide_at_any_latitude(lat):
    def swinging(km):
        east = np.arange(60) % 3 * km / 2 / np.cos(np.radians(lat))
        return ragged([track(np.c_[east, np.zeros(60)], home=(20, lat))])

    assert dropped(swinging(2.9)) == 59
    assert dropped(swinging(6.2)) == 0
