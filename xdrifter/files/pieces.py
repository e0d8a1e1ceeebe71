"""Read a Dataset of any layout as plain columns, under the names that a ragged Dataset uses."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import Array, FloatArray
from xdrifter.tasks import compute
from xdrifter.tracks import Clock, Fixes, Layout
from xdrifter.tracks.clock import EPOCH_UNITS, holds_dates
from xdrifter.tracks.columns import read_times
from xdrifter.tracks.roles import plain_name, user_variables
from xdrifter.tracks.sources import unpacked

Columns = dict[str, Array]

ROW = "rowsize"  # No variable has this name, so each fix's row can travel under it.

_TAKEN = {"id", "rowsize", "time", "traj", "obs"}
_DROGUE = {"droguestatus": "drogue_status", "droguelostdate": "drogue_lost_date"}
_DESCRIPTIVE = ("long_name", "units", "comment", "flag_meanings", "flag_values", "positive")


@dataclass
class Pieces:
    """The variables of one Dataset that carry over to a ragged one."""

    fixes: Fixes

    def __post_init__(self) -> None:
        layout = self.fixes.layout
        x, y = position_names(layout)
        core = {layout.x: x, layout.y: y, layout.time: "time"}
        structure = {layout.id, layout.rowsize, layout.index}
        self.per_fix: dict[str, xr.Variable] = {}
        self.per_row: dict[str, xr.Variable] = {}
        for name, variable in user_variables(self.fixes.dataset).items():
            dims = set(variable.dims)
            if name in core:
                self.per_fix[core[name]] = self.fixes.watched[name]
            elif name in structure or name in {x, y, *_TAKEN} or plain_name(name) == "ids":
                continue
            elif dims == set(layout.dims):
                self.per_fix[_carried_name(name)] = variable
            elif dims <= {layout.trajectory_dim}:
                self.per_row[_carried_name(name)] = variable

    @property
    def attrs(self) -> dict[str, dict[str, Any]]:
        """Each variable's attributes, as they hold for the values that are read here."""
        attrs = {name: _describe(v) for name, v in (self.per_fix | self.per_row).items()}
        layout = self.fixes.layout
        if layout.sphere:
            attrs["lon"] |= {"standard_name": "longitude", "units": "degrees_east"}
            attrs["lat"] |= {"standard_name": "latitude", "units": "degrees_north"}
        else:
            for axis in "xy":
                attrs[axis]["standard_name"] = f"projection_{axis}_coordinate"
                if "deg" in str(attrs[axis].get("units")):  # Parcels says so on a flat mesh too.
                    del attrs[axis]["units"]
        if "time" in attrs:
            attrs["time"] |= {"standard_name": "time", **_time_attrs(layout.clock)}
        return attrs

    def rows(self) -> Columns:
        """Read the variables that have a value for each trajectory."""
        columns = {}
        for name, variable in self.per_row.items():
            flat = variable if variable.ndim else variable.set_dims("row")
            if _is_time(flat):
                values = clean_seconds(compute(read_times(flat, flat.dims)), Clock.of(flat))
            else:
                values = _plain(unpacked(flat).values)
            columns[name] = np.broadcast_to(values, len(self.fixes.ids))
        return columns

    def __iter__(self) -> Iterator[Columns]:
        """Read the fixes chunk by chunk, without padding."""
        fixes, layout = self.fixes, self.fixes.layout
        clocks = {n: Clock.of(v) for n, v in self.per_fix.items() if n == "time" or _is_time(v)}
        lazy = {
            name: fixes.times(v) if name in clocks else fixes.column(v, unpacked(v).dtype)
            for name, v in self.per_fix.items()
        }
        lazy[ROW] = fixes.row
        padded = layout.kind == "padded"
        if padded:  # Without times, a fix's place among the padding is all that dates it.
            lazy["time"] = fixes.t
        x, y = position_names(layout)
        for block in np.ndindex(fixes.x.numblocks):
            chunk = compute({name: array.blocks[block] for name, array in lazy.items()})
            keep = chunk[ROW] >= 0
            if padded:
                keep &= (np.abs(chunk[x]) < 1e30) & (np.abs(chunk[y]) < 1e30)
            yield {
                name: clean_seconds(part[keep], clocks[name])
                if name in clocks
                else _plain(part[keep])
                for name, part in chunk.items()
            }


def position_names(layout: Layout) -> tuple[str, str]:
    return ("lon", "lat") if layout.sphere else ("x", "y")


def clean_seconds(seconds: FloatArray, clock: Clock) -> FloatArray:
    """Turn fill values into NaN, since they cannot be recognised in other units."""
    return np.where((np.abs(seconds) < 1e30) & ~np.isin(seconds, clock.fills), seconds, np.nan)


def _carried_name(name: str) -> str:
    return _DROGUE.get(plain_name(name), name.replace("/", "_"))


def _is_time(variable: xr.Variable) -> bool:
    kind = variable.dtype.kind
    return kind == "m" or (holds_dates(variable) and kind not in "SU")


def _describe(variable: xr.Variable) -> dict[str, Any]:
    attrs = {key: variable.attrs[key] for key in _DESCRIPTIVE if key in variable.attrs}
    return attrs | _time_attrs(Clock.of(variable)) if _is_time(variable) else attrs


def _time_attrs(clock: Clock) -> dict[str, str]:
    if clock.kind == "date":
        return {"units": EPOCH_UNITS, "calendar": clock.calendar}
    return {"units": "seconds"} if clock.has_unit else {}


def _plain(values: Array) -> Array:
    """Return numbers as they are, and anything else as text."""
    if values.dtype.kind in "biuf":
        return values
    codes, distinct = pd.factorize(values.astype(object))
    texts = [v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in distinct]
    return np.array([*texts, ""])[codes]
