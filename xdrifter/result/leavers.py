"""Follow drifters out of the area that was selected, or water would seem to turn back there."""

from dataclasses import dataclass

import numpy as np

from xdrifter.common import BoolArray, FloatArray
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
    def of(cls, selection: Selection, sphere: bool) -> Area:
        given = (value for name, value in selection.criteria if name == "within")
        return cls([read_region(value, sphere) for value in given])

    def lacks(self, x: FloatArray, y: FloatArray) -> BoolArray:
        is_beyond = np.zeros(len(x), bool)
        for region in self.regions:
            is_beyond |= ~region.contains(x, y)
        return is_beyond


def with_leavers(fixes: Fixes, counting: Counting) -> Fixes:
    """Select again what only ``within`` left out."""
    dataset = fixes.dataset
    criteria = Selection.of(dataset).criteria
    if not (areas := [each for each in criteria if each.name == "within"]):
        return fixes
    # Only the joint mask is kept, and fixes that came back unmasked would favour leaving.
    if any(name == "where" and not value.endswith("per trajectory") for name, value in criteria):
        raise ValueError(
            "Drifters cannot be followed out of select(within=...) beside a where= mask on the "
            "fixes. Use drogue=, time= or months=, or blank those fixes before selecting, as in "
            "ds.assign(lon=ds.lon.where(mask))."
        )
    mask, whole = dataset.variables[SELECTED], dataset.drop_vars(SELECTED)
    geometry = mask.attrs["geometry"]
    beyond = ~select(whole, areas, geometry).variables[SELECTED]
    # A trajectory that `where` left out comes back only beyond the area, where nothing starts.
    if others := [each for each in criteria if each.name not in ("within", "where")]:
        kept = select(whole, others, geometry, counting.drop_bad_fixes)
        beyond = beyond & kept.variables[SELECTED]
    return require_fixes(dataset.assign({SELECTED: mask.copy(data=(mask | beyond).data)}), counting)
