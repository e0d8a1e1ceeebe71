"""What the tracks hold, and what counting them with the defaults would leave out."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from xdrifter.common import FloatArray, wrap
from xdrifter.counts.sampler import Sampler
from xdrifter.counts.sampling import Dropped, Sampling, sample
from xdrifter.counts.scales import choose_scales
from xdrifter.counts.survey import Survey
from xdrifter.options import Counting
from xdrifter.tracks import Block, Fixes
from xdrifter.tracks.look import SMALL, look, rows_to_look_at

Span = tuple[float, float]


@dataclass(frozen=True)
class Inventory:
    """Spans are those of the good fixes, selected or not. `n_seen` is None if all were read."""

    period: Span
    x: Span
    y: Span
    interval: float
    dropped: Dropped
    counting: Counting
    n_seen: int | None

    @classmethod
    def of(cls, fixes: Fixes, whole: bool) -> Inventory:
        """Unless the `whole` is asked for, read only a few tracks of a large archive."""
        survey = Survey.of(fixes)
        sampler = Sampler.of(fixes, choose_scales(fixes, Counting(), survey))
        take, n_seen = partial(_take, sampler.sampling), None
        if whole or fixes.x.size <= SMALL:
            parts = fixes.map_blocks(take)
        else:
            runs = rows_to_look_at(fixes)
            parts, n_seen = look(fixes, runs, take), sum(map(len, runs))
        spans = np.array([spans for spans, _ in parts])
        period, y, x, turned = zip(spans[..., 0].min(0), spans[..., 1].max(0), strict=True)
        if turned[1] - turned[0] < x[1] - x[0] - 2:  # The tracks cross the date line.
            x = tuple(wrap(np.array(turned)))
        dropped = Dropped.total(dropped for _, dropped in parts)
        return cls(period, x, y, survey.interval, dropped, sampler.counting, n_seen)


def _take(sampling: Sampling, block: Block) -> tuple[FloatArray, Dropped]:
    t, x, y = (column[block.valid] for column in (block.t, block.x, block.y))
    columns = (t, y, wrap(x), x % 360) if sampling.sphere else (t, y, x, x)
    spans = [(each.min(initial=np.inf), each.max(initial=-np.inf)) for each in columns]
    return np.array(spans), sample(block, sampling).dropped
