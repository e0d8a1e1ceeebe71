"""Choose a lag that outlasts the velocity's memory, and bins that hold enough drifters."""

from dataclasses import replace
from functools import partial

import numpy as np

from xdrifter.common import FloatArray, wrap
from xdrifter.counts.sampling import Sampling, sample
from xdrifter.counts.scales import DURATIONS, round_number
from xdrifter.counts.survey import Survey
from xdrifter.tracks import Block, Fixes
from xdrifter.tracks.look import look, rows_to_look_at

_MEMORIES_IN_LAG = 5  # The velocities at a pair's ends then correlate by under 1%.
_LAGS_IN_TRACK = 4
_LONGEST_MEMORY = 64  # Samples.
_TRACKS_HEARD = 300

_PUSHES_IN_BIN = 2  # At this side, it is as far under the best one as its double is over.
_NARROW_DEGREES = 1.0


def velocity_memory(fixes: Fixes, sampling: Sampling, survey: Survey) -> float:
    """Return the time in which the autocorrelation of the tracks' velocity falls to 1/e."""
    unit, runs = _unit(sampling, survey), rows_to_look_at(fixes)
    stride = max(1, sum(map(len, runs)) // _TRACKS_HEARD)
    sampling = replace(sampling, step=unit, drop_aground=False, months=None)
    # Sorted, so that the sum rounds alike whatever the chunks.
    products = np.sort(np.vstack(look(fixes, runs, partial(_products, sampling, stride))), 0).sum(0)
    return _e_folding(products) * unit


def _unit(sampling: Sampling, survey: Survey) -> float:
    """Return the usual time between samples."""
    if not survey.interval:
        raise ValueError("No track has two fixes, so none shows where water goes.")
    step = sampling.step
    return step * max(1, round(survey.interval / step)) if step else survey.interval


def finest_bins(size: float, sphere: bool) -> float:
    """Return the size to count at. Larger bins could join the seas on two sides of an isthmus."""
    return min(size, _NARROW_DEGREES) if sphere else size


def least_bins(size: float, survey: Survey, memory: float) -> float:
    """Double a bin size that is under the length of an eddy's push.

    A chain forgets the velocity at each step, and so spreads water too slowly. Bins smear it, and
    the two errors cancel at a side of √12 times the speed along an axis times the memory.
    """
    return 2 * size if size < _PUSHES_IN_BIN * survey.speed * memory else size


def choose_lag(sampling: Sampling, survey: Survey, memory: float) -> float:
    """Return a round lag of five memories or more, or as long as the tracks allow."""
    clock, unit = sampling.clock, _unit(sampling, survey)
    longest = max(unit, survey.lifetime / _LAGS_IN_TRACK)
    wanted = max(unit, _MEMORIES_IN_LAG * memory)
    rounds = DURATIONS if clock.has_unit else [round_number(2**n * unit) for n in range(12)]
    choices = [
        each for each in rounds if abs(each / unit - round(each / unit)) < 1e-3 < each / unit
    ]
    choices = [each for each in choices if each <= longest]
    if lag := min((each for each in choices if wanted <= each <= 2.5 * wanted), default=0):
        return float(lag)
    return float(unit * max(1, min(np.ceil(wanted / unit), longest // unit)))


def _products(sampling: Sampling, stride: int, block: Block) -> FloatArray:
    """Return, for some tracks, the velocity's autocorrelation times the number of samples."""
    rows = block.first_row + np.arange(len(block.offsets) - 1)
    heard = np.repeat(rows % stride == 0, np.diff(block.offsets))
    samples = sample(replace(block, usable=block.valid & heard), sampling)
    x, y, offsets = samples.x, samples.y, samples.track_offsets
    moves = np.diff(x) + 1j * np.diff(y)
    if sampling.sphere:
        moves = wrap(moves.real) * np.cos(np.radians(y[1:])) + 1j * moves.imag
    is_step = np.diff(samples.ticks) == 1
    found = [np.zeros(_LONGEST_MEMORY)]
    for row in np.flatnonzero(np.diff(offsets) > 3):
        own = slice(offsets[row], offsets[row + 1] - 1)
        if not is_step[own].any():
            continue
        eddies = (moves[own] - moves[own][is_step[own]].mean()) * is_step[own]
        if np.abs(eddies).max() > 1e-6 * np.abs(moves[own]).max():
            power = np.abs(np.fft.fft(eddies, len(eddies) + _LONGEST_MEMORY)) ** 2
            products = np.fft.ifft(power).real[:_LONGEST_MEMORY]
            found.append(products * len(eddies) / products[0])
    return np.array(found)


def _e_folding(products: FloatArray) -> float:
    """Return the samples after which the correlation has fallen to 1/e."""
    if not products[0]:
        return 0.0
    falling = np.minimum.accumulate(products / products[0])
    after = int(np.argmax(np.append(falling, 0) < np.exp(-1)))
    around = slice(after - 1, after + 1)
    return float(np.interp(-np.exp(-1), -falling[around], np.arange(len(falling))[around]))
