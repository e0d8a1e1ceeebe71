"""Combine criteria into ``itinerary_selected``, and keep a record of them on it."""

import json
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from xdrifter.tracks import SELECTED, Block, Fixes, read_fixes
from xdrifter.tracks.block import tidy
from xdrifter.tracks.criteria import CRITERIA

Criteria = list[dict[str, Any]]


def select(
    dataset: xr.Dataset, criteria: Sequence[dict[str, Any]], geometry: str = "auto"
) -> xr.Dataset:
    """Narrow a Dataset's selection. Each criterion is ``{name: value}``, as given or recorded."""
    if not criteria:
        return dataset.copy()
    fixes, record = read_fixes(dataset, geometry), criteria_of(dataset)
    check_geometry(fixes)
    masks = fixes.columns[3:]
    for criterion in criteria:
        ((name, value),) = criterion.items()
        recorded, mask = CRITERIA[name](fixes, value)
        record.append({name: recorded})
        masks.append(mask)
    variable = fixes.variable(fixes.map_chunks(_all, None, masks, bool))
    variable.attrs = {"long_name": "whether xdrifter uses the fix", "criteria": json.dumps(record)}
    variable.attrs["geometry"] = "sphere" if fixes.layout.sphere else "plane"
    return dataset.assign({SELECTED: variable})


def _all(_: None, first: Any, *others: Any) -> Any:
    return first & _all(None, *others) if others else first


def check_geometry(fixes: Fixes) -> None:
    """Refuse regions that were drawn on the plane for a count on the sphere, and the reverse."""
    geometry = "sphere" if fixes.layout.sphere else "plane"
    spatial = any(
        {"within", "released_in"} & set(criterion) for criterion in criteria_of(fixes.dataset)
    )
    if spatial and fixes.dataset[SELECTED].attrs.get("geometry", geometry) != geometry:
        raise ValueError(
            f"The selection is not on the {geometry}. Pass geometry={geometry!r} to select() too."
        )


def criteria_of(dataset: xr.Dataset) -> Criteria:
    """Return the record of a Dataset's selection."""
    if SELECTED not in dataset.variables:
        return []
    return list(json.loads(dataset[SELECTED].attrs.get("criteria", '[{"where": "a mask"}]')))


def months_of(criteria: Criteria) -> tuple[int, ...] | None:
    """Return the months that all criteria allow, or None if none names any."""
    allowed = [set(criterion["months"]) for criterion in criteria if "months" in criterion]
    return tuple(sorted(set.intersection(*allowed))) if allowed else None


def spell_criteria(criteria: Criteria) -> str:
    """Write criteria for people, with long polygons cut short."""
    pairs = (pair for criterion in criteria for pair in criterion.items())
    return ", ".join(f"{name}={textwrap.shorten(repr(value), 70)}" for name, value in pairs)


def why_empty(fixes: Fixes, dropped: dict[str, int]) -> ValueError:
    """Word the error for a pass that found no sample, naming what removed the last ones."""
    layout = fixes.layout
    if dropped["outside"]:
        return ValueError("No sample lies between the edges given in bins. Widen them.")
    if not dropped["unselected"]:
        return ValueError(
            f"None of the {dropped['invalid']} fixes has a possible position and time. Check "
            f"{layout.x!r} and {layout.y!r}; if they are not degrees, pass geometry='plane'."
        )

    def any_left(block: Block) -> bool:
        block, valid, _ = tidy(block, layout.sphere, layout.clock.fills)
        return bool(np.any(valid & block.selected))

    # A `where` cannot be applied again, so it is to blame if the others leave something.
    criteria, geometry = criteria_of(fixes.dataset), "sphere" if layout.sphere else "plane"
    applied = [criterion for criterion in criteria if "where" not in criterion]
    culprit: Criteria = [{"where": ...}]
    narrowed = fixes.dataset.drop_vars(SELECTED)
    for step, criterion in enumerate(applied):
        narrowed = select(narrowed, [criterion], geometry)
        if not any(read_fixes(narrowed, geometry).map_blocks(any_left)):
            culprit, applied = [criterion], applied[:step]
            break
    others = f" of those left by {spell_criteria(applied)}" if applied else ""
    blamed = spell_criteria(culprit).replace("=Ellipsis", "=...")
    return ValueError(f"The selection is empty: {blamed} keeps no fix{others}. Loosen it.")
