"""Draw the life of each simulated drifter, and carry it with the currents and random eddies."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from xdrifter.common import DAY, Array, BoolArray, FloatArray, IntArray
from xdrifter.datasets.basins import LAT, Region, flow, land_mask, random_positions
from xdrifter.jit import kernel

RELEASES = np.array(["1990-01-01", "2024-01-01"], "datetime64[s]").astype(np.int64)
LIFETIME_SHAPE = 1.3  # Of a gamma distribution: many short lives and a long tail.
GAP_SHARE, MEAN_GAP = 0.15, 12 * DAY
MEAN_DROGUE_LIFE = 250 * DAY
UNKNOWN_DROGUE_SHARE = 0.03
TIME_AGROUND = (21 * DAY, 180 * DAY)

LONGEST_MOVE = 3 * 3600  # seconds
EDDY_MEMORY = 3.5  # days
POSITION_ERROR = 0.001  # degrees
BATCH = 128  # Drifters that share a random stream, whichever thread takes them.


class Lives(NamedTuple):
    """One entry for each drifter."""

    lon: FloatArray  # Where it is released or, if it runs aground, where it ends.
    lat: FloatArray
    release: IntArray  # Seconds since 1970.
    n_fixes: IntArray
    n_aground: IntArray  # The last fixes.
    n_drogued: IntArray  # The first fixes; 0 if the drogue's state is unknown.
    gap_start: IntArray  # The first fix after the gap.
    gap_steps: IntArray


def draw_lives(
    n: int, region: Region, step: int, mean_lifetime: int, aground: float, rng: np.random.Generator
) -> Lives:
    """Draw the lives of `n` drifters. `step` and `mean_lifetime` are in seconds."""

    def steps(seconds: FloatArray) -> IntArray:
        return np.ceil(seconds / step).astype(np.int64)

    grounds = rng.permutation(n) < round(aground * n)
    n_aground = np.where(grounds, steps(rng.uniform(*TIME_AGROUND, n)), 0)
    lifetime = steps(rng.gamma(LIFETIME_SHAPE, mean_lifetime / LIFETIME_SHAPE, n))
    n_afloat = np.maximum(lifetime - n_aground, np.maximum(lifetime // 2, 2))
    n_fixes = n_afloat + n_aground
    drogue_is_known = rng.random(n) >= UNKNOWN_DROGUE_SHARE
    drogue_life = steps(rng.exponential(MEAN_DROGUE_LIFE, n))
    lon, lat = random_positions(region, grounds, rng)
    return Lives(
        lon=lon,
        lat=lat,
        release=step * steps(rng.uniform(RELEASES[0], RELEASES[1], n)),
        n_fixes=n_fixes,
        n_aground=n_aground,
        n_drogued=np.where(drogue_is_known, np.minimum(drogue_life, n_fixes), 0),
        gap_start=rng.integers(1, n_afloat),
        gap_steps=np.where(rng.random(n) < GAP_SHARE, steps(rng.exponential(MEAN_GAP, n)), 0),
    )


def drift(
    lives: Lives, step: int, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray, Array]:
    """Return the longitude, latitude and time of all fixes, drifter after drifter."""
    n_obs = lives.n_fixes.sum()
    offsets = np.cumsum(lives.n_fixes) - lives.n_fixes
    lon, lat, time = np.empty(n_obs), np.empty(n_obs), np.empty(n_obs, np.int64)
    ocean = land_mask(), flow(), 1 / np.cos(np.radians(LAT))
    decimals = 3 if step >= 6 * 3600 else 5  # As in NOAA's 6-hourly and hourly archives.

    def run(first: int, stream: np.random.Generator) -> None:
        rows = slice(first, first + BATCH)
        batch = Lives._make(column[rows] for column in lives)
        _drift(batch, offsets[rows], step, 10.0**decimals, *ocean, stream, lon, lat, time)

    firsts = range(0, lives.n_fixes.size, BATCH)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(run, firsts, rng.spawn(len(firsts))))
    return lon, lat, time.view("datetime64[ns]")


@kernel
def _drift(
    lives: Lives,
    offsets: IntArray,
    step: int,
    precision: float,
    land: BoolArray,
    speeds: FloatArray,
    secant: FloatArray,
    rng: np.random.Generator,
    lon: FloatArray,
    lat: FloatArray,
    time: IntArray,
) -> None:
    """Fill `lon`, `lat` and `time`. Positions x and y count cells from the south-west corner."""
    width = land.shape[1]
    cell = 360 / width
    moves_per_step = math.ceil(step / LONGEST_MOVE)
    days = step / moves_per_step / DAY
    memory = math.exp(-days / EDDY_MEMORY)
    kick = math.sqrt(12 * (1 - memory * memory))  # Uniform kicks that keep a variance of 1.

    for drifter in range(offsets.size):
        n_fixes, n_aground = lives.n_fixes[drifter], lives.n_aground[drifter]
        gap_start, gap_steps = lives.gap_start[drifter], lives.gap_steps[drifter]
        # A drifter that is to run aground is traced backwards from its beach.
        direction, fix = (-1, n_fixes - 1) if n_aground else (1, 0)
        reach = direction * days / cell
        x, y = (lives.lon[drifter] + 180) / cell, (lives.lat[drifter] + 90) / cell
        eddy_x, eddy_y = 0.0, 0.0

        for _ in range(n_fixes):
            fix_lon, fix_lat = x * cell - 180, y * cell - 90
            crosses_gap = max(fix, fix + direction) == gap_start
            n_steps = 1 + gap_steps if crosses_gap else 1
            if fix >= n_fixes - n_aground:
                fix_lon += POSITION_ERROR * (rng.random() - 0.5)
                fix_lat += POSITION_ERROR * (rng.random() - 0.5)
                n_steps = 0
            obs = offsets[drifter] + fix
            lon[obs] = np.rint(fix_lon * precision) / precision
            lat[obs] = np.rint(fix_lat * precision) / precision
            elapsed = step * (fix + gap_steps if fix >= gap_start else fix)
            time[obs] = (lives.release[drifter] + elapsed) * 1_000_000_000
            undrogued = fix >= lives.n_drogued[drifter]
            fix += direction

            for _ in range(n_steps * moves_per_step):
                row, column = int(y), int(x)
                eddy_x = memory * eddy_x + kick * (rng.random() - 0.5)
                eddy_y = memory * eddy_y + kick * (rng.random() - 0.5)
                eddies, slip = speeds[row, column, 2], speeds[row, column, 3]
                east = speeds[row, column, 0] + eddies * eddy_x + (slip if undrogued else 0.0)
                north = speeds[row, column, 1] + eddies * eddy_y
                # Less than a cell a move, so that no land is jumped over.
                new_x = x + min(max(reach * east * secant[row], -0.99), 0.99)
                new_y = y + min(max(reach * north, -0.99), 0.99)
                if not 0 <= new_x < width:
                    new_x = (new_x + width) % width
                # At a coast the drifter slides along it, and its eddy is reflected.
                if land[row, int(new_x)]:
                    new_x, eddy_x = x, -eddy_x
                if land[int(new_y), column] or land[int(new_y), int(new_x)]:
                    new_y, eddy_y = y, -eddy_y
                x, y = new_x, new_y
