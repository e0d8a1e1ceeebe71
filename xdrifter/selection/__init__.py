"""Choose fixes by place, time and drogue, as a lazy mask beside the data."""

from xdrifter.selection.mask import (
    check_geometry,
    criteria_of,
    months_of,
    select,
    spell_criteria,
    why_empty,
)

__all__ = ["check_geometry", "criteria_of", "months_of", "select", "spell_criteria", "why_empty"]
