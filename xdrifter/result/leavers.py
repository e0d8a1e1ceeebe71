"""Follow drifters out of the area that was selected, or water would seem to turn back there."""

from dataclasses import dataclass

import numpy as np

from xdrifter.common import BoolArray
from xdrifter.counts.sampling import Samples
from xdrifter.options import Counting
from xdrifter.result.archive import require_fixes
from xdrifter.tracks import SELECTED, Fixes
from xdrifter.tracks.regions import Region, read_region
from xdrifter.tracks.selection import Selection, select


@dataclass(frozen=True)
class Area:
    """The water that lies in every region given to ``select(within=...)``."""

    regions: list[Region]

    @classmethod
    def of(cls, fixes: Fixes) -> Area:
        criteria, sphere = Selection.of(fixes.dataset).criteria, fixes.layout.sphere
        return cls([read_region(value, sphere) for name, value in criteria if name == "within"])

    def lacks(self, samples: Samples) -> BoolArray:
        is_beyond = np.zeros(len(samples.x), bool)
        for region in self.regions:
            is_beyond |= ~region.contains(samples.x, samples.y)
        return is_beyond


def with_leavers(fixes: Fixes, counting: Counting) -> Fixes:
    """Select again what only ``within`` left out."""
    dataset = fixes.dataset
    criteria = Selection.of(dataset).criteria
    if not (areas := [each for each in criteria if each.name == "within"]):
        return fixes
    mask, whole = dataset.variables[SELECTED], dataset.drop_vars(SELECTED)
    geometry = mask.attrs["geometry"]
    beyond = ~select(whole, areas, geometry).variables[SELECTED]
    # A `where` cannot be applied again, but a pair still has to start in a fix that it kept.
    if others := [each for each in criteria if each.name not in ("within", "where")]:
        kept = select(whole, others, geometry, counting.drop_bad_fixes)
        beyond = beyond & kept.variables[SELECTED]
    return require_fixes(dataset.assign({SELECTED: mask.copy(data=(mask | beyond).data)}), counting)
