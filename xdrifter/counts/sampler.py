"""Settle the options of counting against the data."""

from dataclasses import dataclass, replace

import numpy as np

from xdrifter.counts.bins import Binning, Bins
from xdrifter.counts.equal_area import make_grid
from xdrifter.counts.grids import checked_edges
from xdrifter.counts.sampling import Samples, Sampling, sample
from xdrifter.counts.scales import choose_scales
from xdrifter.counts.survey import Survey
from xdrifter.options import Counting, Duration, is_auto
from xdrifter.tracks import Block, Clock, Fixes
from xdrifter.tracks.selection import Selection, check_geometry


@dataclass(frozen=True)
class Sampler:
    """Everything that decides G, apart from the fixes.

    `counting` has no ``"auto"`` left, and holds only what JSON can.
    """

    counting: Counting
    sampling: Sampling
    binning: Binning

    @classmethod
    def of(cls, fixes: Fixes, counting: Counting, origin: float | None = None) -> Sampler:
        """Check the options against the data. Windows start at `origin`, or the earliest fix."""
        layout, clock = fixes.layout, fixes.layout.clock
        check_geometry(fixes)
        counting = choose_scales(fixes, counting)
        step = _length(clock, "step", counting.step)
        segment = _length(clock, "segment", counting.segment)
        window = _length(clock, "time_bins", counting.time_bins)
        # Tracks sampled at different hours would fall in different windows, and never meet.
        if window and step and step > window * (1 + 1e-9):
            raise ValueError(
                f"step={counting.step!r} is longer than time_bins={counting.time_bins!r}. "
                "Shorten it."
            )
        edges = counting.depth_bins
        settled = replace(
            counting,
            bins=make_grid(counting.bins, layout.sphere).spec,
            step=clock.spell(step),
            segment=clock.spell(segment),
            time_bins=clock.spell(window),
            depth_bins=None if edges is None else checked_edges("depth_bins", edges).tolist(),
            geometry=layout.geometry,
        )
        if window and origin is None:
            origin = min(fixes.map_blocks(_earliest))
        months = Selection.of(fixes.dataset).months
        sampling = Sampling(clock, layout.sphere, step, segment, counting.drop_aground, months)
        units = layout.depth.units if layout.depth else None
        return cls(settled, sampling, Binning.of(settled, origin, units))

    @classmethod
    def for_lag(cls, fixes: Fixes, counting: Counting, survey: Survey | None = None) -> Sampler:
        """Like `of`, where samples will be paired after a lag."""
        if is_auto(counting.step) and not fixes.layout.clock.has_unit:
            counting = replace(counting, step=None)  # A round step need not divide a model's lag.
        return cls.of(fixes, choose_scales(fixes, counting, survey))

    def binned(self, block: Block) -> tuple[Samples, Bins]:
        """Return a block's samples, and the bin of each."""
        return self.binning.locate(sample(block, self.sampling))

    def lag(self, lag: Duration) -> float:
        """Return the user's `lag` on the clock's scale, if it is a whole number of steps."""
        length, step = self.sampling.clock.duration("lag", lag), self.sampling.step
        if step and abs(length - max(1, round(length / step)) * step) > 1e-9 * length:
            raise ValueError(
                f"lag={lag!r} is not a multiple of step={self.counting.step!r}. Change one of them."
            )
        return length


def _length(clock: Clock, name: str, value: Duration | None) -> float | None:
    return None if value is None else clock.duration(name, value)


def _earliest(block: Block) -> float:
    return float(np.min(block.t, where=block.usable, initial=np.inf))
