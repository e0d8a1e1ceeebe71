"""Choose fixes by place, time and drogue, as a lazy mask that carries a record of itself."""

import json
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from xdrifter.common import BoolArray
from xdrifter.tracks import SELECTED, Block, Fixes, read_fixes
from xdrifter.tracks.criteria import CRITERIA


class Criterion(NamedTuple):
    """One argument of ``select``, as it was given or as it is recorded."""

    name: str
    value: Any


@dataclass(frozen=True)
class Selection:
    """The criteria that were applied to a Dataset, in order."""

    criteria: tuple[Criterion, ...] = ()

    @classmethod
    def of(cls, dataset: xr.Dataset) -> Selection:
        if SELECTED not in dataset.variables:
            return cls()
        text = dataset[SELECTED].attrs.get("criteria", '[{"where": "a mask"}]')
        return cls.from_records(json.loads(text))

    @classmethod
    def from_records(cls, records: Iterable[Mapping[str, object]]) -> Selection:
        return cls(tuple(Criterion(*pair) for record in records for pair in record.items()))

    def records(self) -> list[dict[str, object]]:
        return [{name: value} for name, value in self.criteria]

    def __bool__(self) -> bool:
        return bool(self.criteria)

    def __str__(self) -> str:
        """Write the criteria for people, with long polygons cut short."""
        return ", ".join(f"{name}={textwrap.shorten(repr(v), 70)}" for name, v in self.criteria)

    def uses(self, *names: str) -> bool:
        return any(criterion.name in names for criterion in self.criteria)

    @property
    def months(self) -> tuple[int, ...] | None:
        """The months that all criteria allow, or None if none names any."""
        allowed = [set(value) for name, value in self.criteria if name == "months"]
        return tuple(sorted(set.intersection(*allowed))) if allowed else None


def select(
    dataset: xr.Dataset, criteria: Iterable[Criterion], geometry: str, drop_bad_fixes: bool = True
) -> xr.Dataset:
    """Narrow a Dataset's selection."""
    if not (criteria := list(criteria)):
        return dataset.copy()
    fixes = read_fixes(dataset, geometry, drop_bad_fixes=drop_bad_fixes)
    applied = list(Selection.of(dataset).criteria)
    check_geometry(fixes)
    masks = [] if fixes.selected is None else [fixes.selected]
    for name, value in criteria:
        recorded, mask = CRITERIA[name](fixes, value)
        applied.append(Criterion(name, recorded))
        masks.append(mask)
    variable = fixes.variable(fixes.map_chunks(_all, None, masks, bool))
    variable.attrs = {
        "long_name": "whether xdrifter uses the fix",
        "criteria": json.dumps(Selection(tuple(applied)).records()),
        "geometry": fixes.layout.geometry,
    }
    return dataset.assign({SELECTED: variable})


def _all(_: None, first: BoolArray, *others: BoolArray) -> BoolArray:
    return first & _all(None, *others) if others else first


def check_geometry(fixes: Fixes) -> None:
    """Refuse regions that were drawn on the plane for a count on the sphere, and the reverse."""
    geometry = fixes.layout.geometry
    is_spatial = Selection.of(fixes.dataset).uses("within", "released_in")
    if is_spatial and fixes.dataset[SELECTED].attrs.get("geometry", geometry) != geometry:
        raise ValueError(
            f"The selection is not on the {geometry}. Pass geometry={geometry!r} to select() too."
        )


def empty_selection(fixes: Fixes) -> ValueError:
    """Word the error for a selection that keeps no valid fix, naming the criterion to blame."""
    # A `where` cannot be applied again, so it is to blame if the others leave something.
    geometry, blamed = fixes.layout.geometry, "where=..."
    applied = tuple(each for each in Selection.of(fixes.dataset).criteria if each.name != "where")
    narrowed = fixes.dataset.drop_vars(SELECTED)
    for step, criterion in enumerate(applied):
        narrowed = select(narrowed, [criterion], geometry)
        if not any(read_fixes(narrowed, geometry).map_blocks(_any_usable)):
            blamed, applied = str(Selection((criterion,))), applied[:step]
            break
    others = f" of those left by {Selection(applied)}" if applied else ""
    return ValueError(f"The selection is empty: {blamed} keeps no fix{others}. Loosen it.")


def _any_usable(block: Block) -> bool:
    return bool(np.any(block.usable))
