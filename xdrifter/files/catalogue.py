"""Read batches of any layout as plain columns, and gather them into one ragged Dataset."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import Array, FloatArray, IntArray
from xdrifter.files.source import Source
from xdrifter.tasks import compute
from xdrifter.tracks import Clock, Fixes, Layout, read_fixes
from xdrifter.tracks.clock import EPOCH_UNITS, holds_dates
from xdrifter.tracks.columns import read_times
from xdrifter.tracks.conventions import is_one_run
from xdrifter.tracks.ids import sorted_ids
from xdrifter.tracks.roles import plain_name, user_variables
from xdrifter.tracks.sources import unpacked

Columns = dict[str, Array]
Attributes = dict[str, Any]

ROW = "rowsize"  # No variable has this name, so each fix's row can travel under it.

_TAKEN = {"id", "rowsize", "time", "traj", "obs"}
_DROGUE = {"droguestatus": "drogue_status", "droguelostdate": "drogue_lost_date"}
_DESCRIPTIVE = ("long_name", "units", "comment", "flag_meanings", "flag_values", "positive")
_DROGUE_UNKNOWN = 0  # A missing date of loss would say that the drogue stayed on.
_STALE_ATTRIBUTES = {"feature_type", "coordinates", "cdm_data_type", "cdm_trajectory_variables"}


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
    def attrs(self) -> dict[str, Attributes]:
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


def _describe(variable: xr.Variable) -> Attributes:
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


class Batch(NamedTuple):
    """A file or a part of one, or several files with a row each. `labels` are their short names."""

    dataset: xr.Dataset
    source: Source
    labels: list[str]


class Catalogue:
    """The ids, sizes and variables met so far. Read all the batches before asking for results."""

    def __init__(self, several_files: bool) -> None:
        self._several_files = several_files
        self._rows: dict[tuple[str, int], int] = {}
        self._ids: list[Any] = []
        self._sizes = np.zeros(0, np.int64)
        self._per_row: list[Columns] = []
        self._flagged: list[IntArray] = []
        self._kinds: dict[tuple[tuple[str, np.dtype], ...], Columns] = {}
        self._variable_attrs: dict[str, Attributes] = {}
        self._attrs: Attributes = {}
        self._first: tuple[str, str] | None = None
        self._all_tables = True

    def read(self, batches: Iterable[Batch]) -> Iterator[Columns]:
        """Yield the fixes in pieces, each fix with its trajectory's number."""
        for batch in batches:
            with batch.source.named_in_errors():
                pieces = Pieces(fixes := read_fixes(batch.dataset))
                self._describe(batch, pieces)
                if fixes.layout.rowsize and len(batch.labels) == 1 and fixes.x.size:
                    # A pass refuses rows that do not match their fixes; sorting would hide that.
                    fixes.map_blocks(lambda block: None)
                rows, opposed = self._number(batch, fixes), self._opposed(pieces)
                self._per_row.append({ROW: rows, **_negated(pieces.rows(), opposed)})
                if "drogue_status" in pieces.per_fix:
                    self._flagged.append(rows)
                for piece in pieces:
                    piece = _negated(piece, opposed)
                    piece[ROW] = rows[piece[ROW]]
                    self._sizes += np.bincount(piece[ROW], minlength=len(self._sizes))
                    kind = tuple((name, values.dtype) for name, values in piece.items())
                    self._kinds[kind] = {name: np.empty(0, dtype) for name, dtype in kind}
                    yield piece
        if not self._sizes.any():
            raise ValueError(f"There are no fixes in {self._first[0] if self._first else 'it'}.")

    @cached_property
    def sizes(self) -> IntArray:
        return self._sizes[self._order]

    @cached_property
    def dtypes(self) -> dict[str, np.dtype]:
        """The type of each per-fix variable that holds the values of every piece."""
        return _common_dtypes(list(self._kinds.values()))

    def uniform(self, piece: Columns) -> Columns:
        """Give a piece every per-fix variable, in its final type, and its final rows."""
        columns = _completed(piece, self.dtypes) | {ROW: self._rank[piece[ROW]]}
        if "drogue_lost_date" in columns and not {"drogue_lost_date", "drogue_status"} & set(piece):
            columns["drogue_lost_date"][:] = _DROGUE_UNKNOWN
        return columns

    def dataset(self, per_fix: Mapping[str, Array | da.Array]) -> xr.Dataset:
        """Return the undecoded ragged Dataset that has these per-fix values."""
        per_row = self._row_values()
        if both := sorted(set(per_row) & set(per_fix) - {ROW}):
            raise ValueError(
                f"{both[0]!r} has a value for each fix in some files and for each trajectory in "
                "others. Open the two kinds of file separately."
            )
        attrs = self._variable_attrs
        variables = {
            name: xr.Variable(dim, values, attrs.get(name))
            for dim, columns in (("obs", per_fix), ("traj", per_row))
            for name, values in columns.items()
        }
        variables["rowsize"] = xr.Variable("traj", self.sizes, {"sample_dimension": "obs"})
        variables["id"] = xr.Variable(
            "traj", self._id_array[self._order], {"cf_role": "trajectory_id"}
        )
        described = {key: v for key, v in self._attrs.items() if key not in _STALE_ATTRIBUTES}
        described |= {"Conventions": "CF-1.10", "featureType": "trajectory"}
        return xr.Dataset(variables, attrs=described).set_coords({"id", "time"} & set(variables))

    @cached_property
    def _id_array(self) -> Array:
        numbers = all(isinstance(id, int) for id in self._ids)
        return np.array(self._ids, np.int64 if numbers else str)

    @cached_property
    def _order(self) -> IntArray:
        """Tables have no order of their own, so theirs is that of the ids."""
        if self._all_tables:
            return pd.Index(self._id_array).get_indexer(sorted_ids(self._id_array))
        return np.arange(len(self._ids))

    @cached_property
    def _rank(self) -> IntArray:
        return np.argsort(self._order)

    def _describe(self, batch: Batch, pieces: Pieces) -> None:
        layout, attrs = pieces.fixes.layout, batch.dataset.attrs
        times = {
            "date": f"dates in the {layout.clock.calendar} calendar",
            "duration": "elapsed times",
            "number": "times without a unit",
            "absent": "no times",
        }[layout.clock.kind]
        nature = f"{'longitudes and latitudes' if layout.sphere else 'plane positions'} and {times}"
        if self._first is None:
            self._first, self._attrs = (batch.source.name, nature), attrs
        if nature != self._first[1]:
            raise ValueError(
                f"it has {nature}, but {self._first[0]} has {self._first[1]}. Open them separately."
            )
        self._attrs = {k: old for k, old in self._attrs.items() if str(attrs.get(k)) == str(old)}
        self._all_tables &= layout.kind == "table"
        for name, described in pieces.attrs.items():
            self._variable_attrs.setdefault(name, described)

    def _opposed(self, pieces: Pieces) -> set[str]:
        """Name the variables that count the other way up than in the first file."""
        return {
            name
            for name, attrs in pieces.attrs.items()
            if {str(each.get("positive")).lower() for each in (attrs, self._variable_attrs[name])}
            == {"up", "down"}
        }

    def _number(self, batch: Batch, fixes: Fixes) -> IntArray:
        """Return each row's number. Rows of one file stay apart even if they share an id."""
        ids, row_per_file = fixes.ids.tolist(), len(batch.labels) == len(fixes.ids)
        # Every model run numbers its particles from the start again.
        run = is_one_run(batch.dataset.attrs)
        if (fixes.layout.id is None or run) and self._several_files:
            ids = batch.labels if row_per_file else [f"{batch.labels[0]}:{id}" for id in ids]
        rows = np.empty(len(ids), np.int64)
        seen: Counter[str] = Counter()
        for index, text in enumerate(map(str, ids)):
            spelling = re.sub(r"^(\d+)\.0$", r"\1", text)  # 101.0 is 101, even among text ids.
            rows[index] = self._rows.setdefault((spelling, seen[text]), len(self._ids))
            seen[text] += not row_per_file
            if rows[index] == len(self._ids):
                self._ids.append(ids[index])
        self._sizes = np.pad(self._sizes, (0, len(self._ids) - len(self._sizes)))
        return rows

    def _row_values(self) -> Columns:
        """Take each trajectory's first value that is not missing."""
        dtypes = _common_dtypes(self._per_row)
        columns = joined([_completed(part, dtypes) for part in self._per_row])
        rows, result = self._rank[columns.pop(ROW)], {}
        for name, values in columns.items():
            order = np.lexsort(
                (values == "" if values.dtype.kind == "U" else pd.isna(values), rows)
            )
            result[name] = values[order[np.unique(rows[order], return_index=True)[1]]]
        if "drogue_lost_date" in result:
            dated = [part[ROW] for part in self._per_row if "drogue_lost_date" in part]
            known = self._rank[np.concatenate(dated + self._flagged)]
            result["drogue_lost_date"][np.setdiff1d(rows, known)] = _DROGUE_UNKNOWN
        return result


def joined(pieces: list[Columns]) -> Columns:
    """Concatenate pieces, emptying them on the way to save memory."""
    return {name: np.concatenate([p.pop(name) for p in pieces]) for name in list(pieces[0])}


def fix_order(rows: IntArray, times: Array | None) -> IntArray:
    """Return the order that groups fixes by row and time. A backward run stays backward."""
    order = np.argsort(rows, kind="stable")
    if times is None:
        return order
    rows, times = rows[order], times[order]
    steps = np.where(rows[1:] == rows[:-1], np.diff(times), 0)
    goes_back = np.zeros(rows.max(initial=0) + 1, bool)
    goes_back[rows[1:][steps < 0]] = True
    for row in np.unique(rows[1:][(steps > 0) & goes_back[rows[1:]]]):
        span = slice(*np.searchsorted(rows, [row, row + 1]))
        order[span] = order[span][np.argsort(times[span], kind="stable")]
    return order


def _negated(columns: Columns, names: set[str]) -> Columns:
    return {name: -1.0 * values if name in names else values for name, values in columns.items()}


def _common_dtypes(pieces: list[Columns]) -> dict[str, np.dtype]:
    dtypes = {}
    for name in dict.fromkeys(name for piece in pieces for name in piece):
        found = {piece[name].dtype for piece in pieces if name in piece}
        dtype = np.result_type(*found)
        if dtype.kind != "U" and any(name not in piece for piece in pieces):
            dtype = np.result_type(dtype, np.float32)
        dtypes[name] = dtype
    return dtypes


def _completed(piece: Columns, dtypes: dict[str, np.dtype]) -> Columns:
    return {
        name: piece[name].astype(dtype, copy=False)
        if name in piece
        else np.full(len(piece[ROW]), "" if dtype.kind == "U" else np.nan, dtype)
        for name, dtype in dtypes.items()
    }
