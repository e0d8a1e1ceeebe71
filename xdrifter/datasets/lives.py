"""What happens to each simulated drifter: release, gap, drogue loss, grounding and end."""

from typing import NamedTuple

import numpy as np

from xdrifter.common import DAY, FloatArray, IntArray
from xdrifter.datasets.basins import Region, random_positions

RELEASES = np.array(["1990-01-01", "2024-01-01"], "datetime64[s]").astype(np.int64)
LIFETIME_SHAPE = 1.3  # Of a gamma distribution: many short lives and a long tail.
GAP_SHARE, MEAN_GAP = 0.15, 12 * DAY
MEAN_DROGUE_LIFE = 250 * DAY
UNKNOWN_DROGUE_SHARE = 0.03
TIME_AGROUND = (21 * DAY, 180 * DAY)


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
    n_aground = grounds * steps(rng.uniform(*TIME_AGROUND, n))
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
        n_drogued=drogue_is_known * np.minimum(drogue_life, n_fixes),
        gap_start=rng.integers(1, n_afloat),
        gap_steps=(rng.random(n) < GAP_SHARE) * steps(rng.exponential(MEAN_GAP, n)),
    )
