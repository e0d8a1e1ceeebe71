"""Pair each sample with the one that follows it after a lag."""

from typing import Any

import numpy as np

from xdrifter.common import FloatArray, IntArray
from xdrifter.counts.sampling import Samples, Sampling
from xdrifter.jit import kernel

_TOLERANCE = 1e-4  # Of the lag. Model times are sums of rounded steps, often in float32.


def resolve_lag(lag: Any, sampling: Sampling) -> float:
    """Return the user's `lag` on the clock's scale, if it is a whole number of steps."""
    clock, step = sampling.clock, sampling.step
    length = clock.duration("lag", lag)
    if step and abs(length - max(1, round(length / step)) * step) > 1e-9 * length:
        raise ValueError(
            f"lag={lag!r} is not a multiple of step={clock.spell(step)!r}. Change one of them."
        )
    return length


def partners(samples: Samples, step: float | None, lag: float) -> IntArray:
    """Return, for each sample, its trajectory's sample one `lag` later, or -1."""
    offsets = np.searchsorted(samples.picks, samples.block.offsets)
    if step is None:
        return _partners(offsets, samples.t, lag, _TOLERANCE * lag)
    return _partners(offsets, samples.slots(step), lag / step, 0.5)


@kernel
def _partners(offsets: IntArray, t: FloatArray, lag: float, tolerance: float) -> IntArray:
    found = np.empty(len(t), np.int64)
    for row in range(len(offsets) - 1):
        later, stop = offsets[row], offsets[row + 1]
        for i in range(offsets[row], stop):
            while later < stop and t[later] < t[i] + lag - tolerance:
                later += 1
            while later + 1 < stop and t[later + 1] + t[later] < 2 * (t[i] + lag):
                later += 1  # The next one is nearer.
            found[i] = later if later < stop and t[later] <= t[i] + lag + tolerance else -1
    return found
