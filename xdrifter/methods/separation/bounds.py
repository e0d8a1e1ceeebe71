"""Summarise tracks over a few blocks of time, for a lower bound on their distances.

Over a block of length L, let track i have the mean position cᵢ, stay within sᵢ of it, and be
missing for a time mᵢ. By the triangle inequality, the integral of the distance over the times at
which both i and j exist is at least

    (L - mᵢ - mⱼ) |cᵢ - cⱼ| - sᵢ mⱼ - sⱼ mᵢ.

Without gaps, that is the distance between the sums of the positions. Means need a flat space, so
the sphere and periodic axes are embedded in one, where chords are never longer than arcs.
"""

import math
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from xdrifter.common import EARTH_RADIUS_KM, BoolArray, FloatArray
from xdrifter.jit import kernel
from xdrifter.methods.separation.measure import Measure

TILE = 256  # Tracks that are screened together. A place among them must fit in a byte.

_BLOCKS = 16
_ROUNDING = 1e-5  # Of the domain's size: far more than float32 can add to a bound.


class Bounds(NamedTuple):
    """Summaries on (tile, block, quantity, track), in units of the domain's size.

    The quantities are four coordinates of c, then s and m. A pair is too far apart if its bounds,
    each less the block's `allowance`, sum to more than the smaller `budget` of the two tracks.
    """

    summaries: FloatArray
    lengths: FloatArray
    allowances: FloatArray
    budgets: FloatArray
    gaps: BoolArray  # Whether any track misses a part of each block.
    torus: bool  # Whether the fourth coordinate is in use.


def summarise(
    positions: FloatArray, steps: FloatArray, lifetimes: FloatArray, measure: Measure
) -> Bounds:
    """Summarise tracks. `steps` and `lifetimes` are shares of the window."""
    n_blocks = min(_BLOCKS, len(steps))
    n_tiles = math.ceil(len(positions) / TILE)
    edges = np.linspace(0, len(steps), n_blocks + 1).astype(int)
    summaries = np.zeros((n_tiles * TILE, n_blocks, 6))
    for block, (start, stop) in enumerate(pairwise(edges)):
        points = _embedded(positions[:, :, start : stop + 1], measure)
        _summarise_block(points, steps[start:stop], summaries[:, block])
    size = max(np.abs(summaries[..., :5]).max(), measure.radius)
    summaries[..., :5] /= size
    tiles = summaries.reshape(n_tiles, TILE, n_blocks, 6).transpose(0, 2, 3, 1)

    lengths = np.add.reduceat(steps, edges[:-1])
    radius = measure.radius / size
    budgets = np.zeros(n_tiles * TILE)
    if measure.maximum:  # It is at least the mean over any one block.
        allowances = lengths * (radius + _ROUNDING)
    else:
        allowances = lengths * _ROUNDING
        budgets[: len(lifetimes)] = lifetimes * radius
    single = partial(np.ascontiguousarray, dtype=np.float32)
    return Bounds(
        summaries=single(tiles),
        lengths=single(lengths),
        allowances=single(allowances),
        budgets=single(budgets),
        gaps=summaries[..., 5].max(axis=0) > 0,
        torus=max(measure.periods) < np.inf,
    )


def _embedded(positions: FloatArray, measure: Measure) -> FloatArray:
    if measure.sphere:
        return positions * EARTH_RADIUS_KM
    axes = []
    for values, period in zip(positions.swapaxes(0, 1), measure.periods, strict=True):
        if period == np.inf:
            # Centred, because map coordinates in the millions would use up float32's digits.
            axes.append(values - np.fmin.reduce(values, axis=None))
        else:
            radius = period / (2 * np.pi)
            # Turning the circle with the mean flow keeps distances, and stops means from shrinking.
            angles = (values - _drift(values, period)) / radius
            axes += [radius * np.cos(angles), radius * np.sin(angles)]
    return np.stack(axes, axis=1)


def _drift(values: FloatArray, period: float) -> FloatArray:
    """Return the tracks' mean displacement along a periodic axis, since the first time."""
    moves = np.diff(values, prepend=values[:, :1])
    moves -= period * np.rint(moves / period)
    return np.cumsum(np.nansum(moves, axis=0) / np.isfinite(moves).sum(axis=0).clip(1))


@kernel
def _summarise_block(points: FloatArray, steps: FloatArray, summaries: FloatArray) -> None:
    for track in range(len(points)):
        own, summary = points[track], summaries[track]
        present = 0.0
        for k, step in enumerate(steps):
            if np.isnan(own[0, k] + own[0, k + 1]):
                summary[5] += step
                continue
            present += step
            for axis in range(len(own)):
                summary[axis] += step * (own[axis, k] + own[axis, k + 1]) / 2
        if not present:
            continue
        summary[:4] /= present
        for k in range(own.shape[1]):
            squared = 0.0
            for axis in range(len(own)):
                squared += (own[axis, k] - summary[axis]) ** 2
            if squared > summary[4] ** 2:
                summary[4] = np.sqrt(squared)
