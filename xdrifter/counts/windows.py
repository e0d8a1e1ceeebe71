"""Windows of time, which turn a bin into one symbol for each window."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from xdrifter.common import FloatArray, IntArray
from xdrifter.tracks import Block, Fixes
from xdrifter.tracks.block import tidy

_TOLERANCE = 1e-4  # Of a window. Model times are sums of rounded steps, often in float32.
_MAX_WINDOWS = 2**31


@dataclass(frozen=True)
class Windows:
    """Consecutive windows of `length`, counted from `origin`, on the clock's common scale."""

    length: float
    origin: float

    def of(self, t: FloatArray) -> IntArray:
        """Return the window of each time."""
        windows = np.floor((t - self.origin) / self.length + _TOLERANCE)
        if np.abs(windows).max(initial=0) >= _MAX_WINDOWS:
            raise ValueError(f"time_bins gives over {_MAX_WINDOWS:,} windows. Use longer ones.")
        return windows.astype(np.int64)


def earliest_time(fixes: Fixes) -> float:
    """Return the earliest time of a valid, selected fix. This takes a pass of its own."""
    layout = fixes.layout
    return min(fixes.map_blocks(partial(_earliest, layout.sphere, layout.clock.fills)))


def _earliest(sphere: bool, time_fills: FloatArray, block: Block) -> float:
    block, valid, _ = tidy(block, sphere, time_fills)
    usable = valid if block.selected is None else valid & block.selected
    return float(np.min(block.t, where=usable, initial=np.inf))
