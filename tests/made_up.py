"""Small made-up trajectories, and a plain loop that counts them by the documented rules."""

import math
from collections import Counter, defaultdict
from itertools import combinations, pairwise

import numpy as np
import xarray as xr

DAY = 86400.0
START = 1.2e9
UNITS = "seconds since 1970-01-01"


def ragged(tracks, ids=None, units=UNITS):
    """Make an undecoded GDP-style Dataset from one (t, lon, lat) for each track."""
    t, lon, lat = (
        np.concatenate([np.asarray(track[i], float) for track in tracks]) for i in range(3)
    )
    sizes = np.array([len(track[0]) for track in tracks], np.int32)
    if ids is None:
        ids = 300_234_000_000_000 + np.random.default_rng(0).permutation(len(tracks))
    return xr.Dataset(
        {
            "rowsize": ("traj", sizes, {"sample_dimension": "obs"}),
            "lon": ("obs", lon, {"units": "degrees_east"}),
            "lat": ("obs", lat, {"units": "degrees_north"}),
            "deploy_lon": ("traj", np.zeros(len(tracks)), {"units": "degrees_east"}),
        },
        {"id": ("traj", ids), "time": ("obs", t, {"units": units} if units else {})},
    )


def walks(n, length=80, seed=0, centre=(-40, 30), spread=4.0, step=DAY):
    """Return clean random walks of uneven length."""
    rng = np.random.default_rng(seed)
    tracks = []
    for _ in range(n):
        size = rng.integers(length // 2, length + 1)
        t = START + DAY * rng.integers(400) + step * np.arange(size)
        path = rng.normal(centre, spread) + np.cumsum(rng.normal(0, 0.4, (size, 2)), axis=0)
        tracks.append((t, *path.T))
    return tracks


def messy(seed, n=25):
    """Return tracks near the date line with gaps, fills, repeats, disorder and groundings."""
    rng = np.random.default_rng(seed)
    tracks = []
    for t, lon, lat in walks(n, 240, seed, centre=(179, 0), step=DAY / 4):
        t = t + rng.integers(-120, 121, len(t)) + 9 * DAY * np.cumsum(rng.random(len(t)) < 0.01)
        lon = (lon + 180) % 360 - 180 if rng.random() < 0.5 else lon
        if rng.random() < 0.3:
            stuck = rng.integers(len(t) // 2)
            lon[stuck : stuck + 70], lat[stuck : stuck + 70] = lon[stuck], lat[stuck]
        repeats = rng.integers(1, len(t), 3)
        t[repeats] = t[repeats - 1]
        for values in (t, lon, lat):
            values[rng.integers(len(t), size=2)] = rng.choice([np.nan, -1e34, -999999, 9.97e36])
        lon[rng.integers(len(t))], lat[rng.integers(len(t))] = 999.999, 91
        keep = rng.permutation(len(t)) if rng.random() < 0.3 else np.arange(len(t))
        keep = keep[: rng.choice([0, 1, len(t)], p=[0.1, 0.05, 0.85])]
        tracks.append((t[keep], lon[keep], lat[keep]))
    return tracks


def is_valid(t, lon, lat):
    return abs(t) < 1e30 and t != -999999 and abs(lon) <= 360 and abs(lat) <= 90


def kilometres(a, b):
    def point(fix):
        lat, lon = math.radians(fix[1]), math.radians(fix[2])
        return math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)

    return 2 * 6371 * math.asin(math.dist(point(a), point(b)) / 2)


def faster_than(speed, samples):
    runs = []
    for sample in samples:
        previous = runs[-1][-1] if runs else None
        if previous and kilometres(previous, sample) < speed * (sample[0] - previous[0]) / DAY:
            runs[-1].append(sample)
        else:
            runs.append([sample])
    return [s for run in runs for s in (run[:1] if run[-1][0] - run[0][0] >= 14 * DAY else run)]


def groundings(fixes):
    """Return the first and last time of each run of fortnights in which a track goes nowhere."""
    days = fixes[:1]
    for fix in fixes:
        if fix[0] >= days[-1][0] + 0.9 * DAY:
            days.append(fix)
    speeds = [kilometres(a, b) * DAY / (b[0] - a[0]) for a, b in pairwise(days)]
    top = max((min(speeds[i : i + 3]) for i in range(len(speeds) - 2)), default=0)
    runs = []
    for i, first in enumerate(days):
        ends = [j for j, fix in enumerate(days) if fix[0] - first[0] >= 14 * DAY]
        part = days[i : ends[0] + 1] if ends else []
        if not part or max(kilometres(first, fix) for fix in part) > 3:
            continue
        variance = np.mean([kilometres(a, b) ** 2 for a, b in combinations(part, 2)]) / 2
        half_move = np.mean([kilometres(a, b) ** 2 for a, b in pairwise(part)]) / 2
        spread = math.sqrt(variance * (1 - 1 / len(part)))
        if spread <= max(0.02, top / 50) or (len(part) >= 10 and variance <= 1.3 * half_move):
            start = runs.pop()[0] if runs and first[0] <= runs[-1][1] else first[0]
            runs.append((start, math.inf if part[-1] is days[-1] else part[-1][0]))
    return runs


def afloat(fixes, samples, rule):
    if rule is not True:
        return faster_than(rule, samples)
    runs = [[s for s in samples if start <= s[0] <= end] for start, end in groundings(fixes)]
    return [s for s in samples if not any(s in run[1:] for run in runs)]


def window_of(t, origin, step, segment):
    return math.floor(math.floor((t - origin) / step + 0.01) * step / segment)


def plain_counts(tracks, bins=1.0, step=DAY, segment=365 * DAY, drop_aground=True):
    """Return {(row, window): Counter of (lat, lon) bin centres}, in order."""
    segments = defaultdict(Counter)
    for row, track in enumerate(tracks):
        fixes = sorted(
            (t, lat, (lon + 180) % 360 - 180)
            for t, lon, lat in zip(*track, strict=True)
            if is_valid(t, lon, lat)
        )
        slots = {}
        for fix in fixes:
            slots.setdefault(math.floor((fix[0] - fixes[0][0]) / step + 0.01), fix)
        samples = list(slots.values())
        for t, lat, lon in afloat(fixes, samples, drop_aground):
            cell = tuple((math.floor((value + 2e-5) / bins) + 0.5) * bins for value in (lat, lon))
            segments[row, window_of(t, fixes[0][0], step, segment)][cell] += 1
    return segments


def as_counters(counts):
    """Return G as a list of (row, Counter of bin centres)."""
    cells = list(zip(counts.bin_lat.values, counts.bin_lon.values, strict=True))
    return [
        (row, Counter({cells[i]: dense[i] for i in np.flatnonzero(dense)}))
        for row, dense in zip(counts.segment_trajectory.values, counts.data.todense(), strict=True)
    ]


def same_partition(a, b):
    """Say whether two labellings differ in their numbering alone."""
    a, b = np.asarray(a), np.asarray(b)
    pairs = set(zip(a, b, strict=True))
    return len(pairs) == len(set(a)) == len(set(b)) and np.array_equal(a < 0, b < 0)


def _flat(tracks):
    ds = ragged(tracks, ids=np.arange(len(tracks)) * 7 + 3)
    return ds, np.repeat(np.arange(len(tracks)), ds.rowsize.values)


def as_indexed(tracks, seed=0):
    ds, row = _flat(tracks)
    ds = ds.drop_vars("rowsize").assign(parent=("obs", row, {"instance_dimension": "traj"}))
    return ds.isel(obs=np.random.default_rng(seed).permutation(len(row)))


def as_table(tracks, seed=0, spell=int):
    ds, row = _flat(tracks)
    ids = np.array([spell(id) for id in ds.id.values])
    ds = ds.drop_dims("traj").assign(ID=("obs", ids[row])).rename(lon="Longitude", lat="LAT")
    return ds if seed is None else ds.isel(obs=np.random.default_rng(seed).permutation(len(row)))


def as_padded(tracks, padding=np.nan):
    length = max(len(track[0]) for track in tracks)
    t, lon, lat = np.full((3, len(tracks), length), padding)
    for row, track in enumerate(tracks):
        for target, values in zip((t, lon, lat), track, strict=True):
            target[row, : len(values)] = values
    dims = "trajectory", "obs"
    variables = {"lon": (dims, lon), "lat": (dims, lat), "time": (dims, t, {"units": UNITS})}
    return xr.Dataset(variables, {"trajectory": np.arange(len(tracks)) * 7 + 3})


LAYOUTS = {
    "ragged": lambda tracks: _flat(tracks)[0],
    "indexed": as_indexed,
    "table": as_table,
    "sorted table": lambda tracks: as_table(tracks, None),
    "text ids": lambda tracks: as_table(tracks, spell=str),
    "byte ids": lambda tracks: as_table(tracks, None, lambda id: b"%d " % id),
    "padded": as_padded,
    "transposed": lambda tracks: as_padded(tracks, 9.97e36).transpose("obs", "trajectory"),
}


def balanced_votes(counts):
    """Weigh each row of a dense G by the mean, over its samples, of one over the bin's samples."""
    return (
        counts
        * np.sum(counts / counts.sum(axis=0), axis=1, keepdims=True)
        / counts.sum(axis=1, keepdims=True)
    )


def dense_weighted(counts, weights="balanced"):
    """Return the dense matrix whose graph is cut."""
    if weights == "counts":
        return counts
    votes = balanced_votes(counts)
    return votes / np.sqrt(votes.sum(axis=0))
