"""Simulated random walks in a channel that a wall divides."""

import numpy as np
from made_up import DAY, START, ragged

LENGTH, WIDTH = 12, 4


def channel(wall, n=120, seed=0, first_id=0, days=60, stride=1.0):
    """Let drifters wander from 0°E to 12°E. They bounce off the wall, at a longitude."""
    rng = np.random.default_rng(seed)

    def bounce(start, low, high):
        path = start - low + np.cumsum(rng.normal(0, stride, days))
        return high - np.abs(path % (2 * (high - low)) - (high - low))

    tracks = []
    for x, y in rng.uniform(0, [LENGTH, WIDTH], (n, 2)):
        side = (0, wall) if x < wall else (wall, LENGTH)
        tracks.append((START + DAY * np.arange(days), bounce(x, *side), bounce(y, 0, WIDTH)))
    return ragged(tracks, ids=first_id + np.arange(n))
