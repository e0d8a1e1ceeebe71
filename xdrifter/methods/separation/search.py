"""The inner loops: screen pairs by their lower bound, and measure those that pass."""

import math

import numpy as np

from xdrifter.common import EARTH_RADIUS_KM, FloatArray, IntArray
from xdrifter.jit import kernel
from xdrifter.methods.separation.bounds import Bounds


@kernel.summing
def search_tile(
    positions: FloatArray,
    steps: FloatArray,
    bounds: Bounds,
    sphere: bool,
    periods: tuple[float, float],
    maximum: bool,
    radius: float,
    min_overlap: float,
    tile: int,
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the close pairs i < j with i in this tile, as i's place in it, j and the distance.

    The partners of any one track come in ascending order.
    """
    n, width = len(positions), bounds.summaries.shape[-1]
    places, partners, distances = np.empty(0, np.uint8), np.empty(0, np.int32), np.empty(0)
    found = 0
    excess = np.empty(width, np.float32)
    passed = np.empty(width, np.int64)
    apart = np.empty(len(steps) + 1)
    weights = np.convolve(steps, np.full(2, 0.5))  # Of the trapezoidal rule.
    px, py = periods

    def separate(i: np.uint64, j: np.uint64) -> float:
        """Fill `apart` with the distance at each time, and return its integral."""
        total = 0.0
        if sphere:
            for k in range(len(apart)):
                dx = positions[i, 0, k] - positions[j, 0, k]
                dy = positions[i, 1, k] - positions[j, 1, k]
                dz = positions[i, 2, k] - positions[j, 2, k]
                sine = math.sqrt(dx * dx + dy * dy + dz * dz) / 2
                apart[k] = length = 2 * EARTH_RADIUS_KM * math.asin(1.0 if sine > 1 else sine)
                total += weights[k] * length
        else:
            for k in range(len(apart)):
                dx = abs(positions[i, 0, k] - positions[j, 0, k])
                dy = abs(positions[i, 1, k] - positions[j, 1, k])
                dx = px - dx if px - dx < dx else dx
                dy = py - dy if py - dy < dy else dy
                apart[k] = length = math.sqrt(dx * dx + dy * dy)
                total += weights[k] * length
        return total

    def over_shared_steps(total: float) -> tuple[float, float]:
        """Integrate again if there are gaps, and return the length of the steps that count."""
        overlap = 1.0
        if np.isnan(total):
            total = overlap = 0.0
            for k in range(len(steps)):
                middle = (apart[k] + apart[k + 1]) / 2
                if not np.isnan(middle):
                    total += steps[k] * middle
                    overlap += steps[k]
        return total, overlap

    for other in range(tile, len(bounds.summaries)):
        if found + width * width > len(places):
            room = 4 * found + width * width
            places = _grown(places, found, room)
            partners = _grown(partners, found, room)
            distances = _grown(distances, found, room)
        for i in range(tile * width, min((tile + 1) * width, n)):
            if not _screen(bounds, i, other, excess):
                continue
            n_passed = 0
            for j in range(max(other * width, i + 1), min((other + 1) * width, n)):
                # Each j is written, but only those that pass advance: a branch would be slower.
                passed[n_passed] = j
                n_passed += excess[j - other * width] <= 0
            for place in range(n_passed):
                j = passed[place]
                integral, overlap = over_shared_steps(separate(np.uint64(i), np.uint64(j)))
                if overlap < min_overlap:
                    continue
                distance = np.nanmax(apart) if maximum else integral / overlap
                if distance <= radius:
                    places[found], partners[found], distances[found] = i % width, j, distance
                    found += 1
    return places[:found].copy(), partners[:found].copy(), distances[:found].copy()


@kernel
def _grown(values: FloatArray, used: int, room: int) -> FloatArray:
    larger = np.empty(room, values.dtype)
    for k in range(used):
        larger[k] = values[k]
    return larger


@kernel.summing
def _screen(bounds: Bounds, i: int, tile: int, excess: FloatArray) -> bool:
    """Make `excess` positive for the tile's tracks that are too far from i. Say if any is not."""
    summaries = bounds.summaries
    width = len(excess)
    zero = np.float32(0)
    home, place = i // width, i % width
    budget = bounds.budgets[i]
    budgets = bounds.budgets[tile * width :]
    for j in range(width):
        excess[j] = -min(budget, budgets[j])
    for block in range(len(bounds.lengths)):
        own, theirs = summaries[home, block], summaries[tile, block]
        a, b, c, d = own[0, place], own[1, place], own[2, place], own[3, place]
        spread, missing = own[4, place], own[5, place]
        present = bounds.lengths[block] - missing
        allowance = bounds.allowances[block]
        gaps, torus = bounds.gaps[block], bounds.torus
        for j in range(width):  # The compiler lifts both tests out of the loop, and vectorises it.
            da, db, dc = a - theirs[0, j], b - theirs[1, j], c - theirs[2, j]
            squared = da * da + db * db + dc * dc
            if torus:
                squared += (d - theirs[3, j]) * (d - theirs[3, j])
            overlap, slack = present, allowance
            if gaps:
                overlap -= theirs[5, j]
                slack += spread * theirs[5, j] + missing * theirs[4, j]
            bound = overlap * np.sqrt(squared) - slack
            excess[j] += bound if bound > zero else zero
        if block % 4 == 1 and _all_positive(excess):
            return False
    return not _all_positive(excess)


@kernel
def _all_positive(values: FloatArray) -> bool:
    left = np.int32(0)
    for k in range(len(values)):
        left = np.int32(left | (values[k] <= np.float32(0)))
    return not left
