"""Join netCDF files of one trajectory each, so that xarray and Dask see many of them at once."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from xdrifter.common import Array
from xdrifter.files.arrays import DECODING, netcdf_errors, quietly
from xdrifter.files.pieces import clean_seconds
from xdrifter.files.source import Source
from xdrifter.tracks import Clock, Layout
from xdrifter.tracks.clock import EPOCH_UNITS
from xdrifter.tracks.sources import unpacked

_DECODING_ATTRIBUTES = ("_FillValue", "missing_value", "scale_factor", "add_offset", "calendar")
_MAX_FIXES = 2**19


class _Raw(NamedTuple):
    values: Array
    attrs: dict[str, Any]


def holds_one_track(dataset: xr.Dataset, layout: Layout) -> bool:
    """Say whether a file is of the kind that has one trajectory."""
    has_one_row = dataset.sizes.get(layout.trajectory_dim) == 1
    return layout.kind == "single trajectory" or (
        layout.kind in ("padded", "contiguous ragged") and has_one_row
    )


class Stack:
    """The undecoded variables of consecutive files that are built alike."""

    def __init__(
        self, layout: Layout, rename: Mapping[str, str] | None, dropped: Collection[str]
    ) -> None:
        self.layout, self.rename = layout, rename or {}
        self.dropped = [dropped] if isinstance(dropped, str) else dropped
        self.sources: list[Source] = []
        self.labels: list[str] = []
        self._files: list[dict[str, _Raw]] = []
        self._attrs: dict[str, Any] = {}
        self._build: list[Any] = []
        self._n_fixes = 0

    def add(self, source: Source, label: str, path: Any) -> bool:
        """Take a file in, unless the stack is full or the file is built differently."""
        import netCDF4

        if self._n_fixes > _MAX_FIXES:
            return False
        with netcdf_errors(), netCDF4.Dataset(path) as file:
            file.set_auto_maskandscale(False)
            file.set_auto_chartostring(False)
            attrs, variables = file.__dict__, self._read(file)
        build = [attrs.get("parcels_mesh"), *(_build(*item) for item in variables.items())]
        if self.layout.x not in variables or (self._files and build != self._build):
            return False
        n_fixes = variables[self.layout.x].values.size
        if self.layout.rowsize in variables and variables[self.layout.rowsize].values != n_fixes:
            return False
        shared = self._attrs if self._files else attrs
        self._attrs = {key: old for key, old in shared.items() if str(attrs.get(key)) == str(old)}
        self._build, self._n_fixes = build, self._n_fixes + n_fixes
        self._files.append(variables)
        self.sources.append(source)
        self.labels.append(label)
        return True

    def dataset(self) -> xr.Dataset:
        """Return the files as one contiguous ragged Dataset, with a row for each."""
        variables = {
            name: _join([file[name] for file in self._files])
            for name in self._files[0]
            if name != self.layout.rowsize
        }
        sizes = [file[self.layout.x].values.size for file in self._files]
        variables["rowsize"] = xr.Variable("_rows", sizes, {"sample_dimension": "_fixes"})
        with quietly():
            dataset = xr.Dataset(variables, attrs=self._attrs)
            return xr.decode_cf(dataset, decode_coords=False, **DECODING)

    def _read(self, file: Any) -> dict[str, _Raw]:
        """Read the variables that have one value for each fix, or one for the file."""
        variables = {}
        lengths = {self.rename.get(name, name): len(dim) for name, dim in file.dimensions.items()}
        own = (self.layout.obs_dim, self.layout.trajectory_dim)
        for name, variable in file.variables.items():
            dims = [self.rename.get(dim, dim) for dim in variable.dimensions]
            spelled = bool(dims) and variable.dtype == "S1" and dims[-1] not in own
            sizes = {dim: lengths[dim] for dim in dims[: -1 if spelled else None]}
            shape = (sizes.pop(self.layout.obs_dim),) if self.layout.obs_dim in sizes else ()
            if name in self.dropped or any(size != 1 for size in sizes.values()):
                continue
            values = np.asarray(variable[...])
            if spelled:
                values = np.ascontiguousarray(values).view(f"S{values.shape[-1]}")
            variables[self.rename.get(name, name)] = _Raw(values.reshape(shape), variable.__dict__)
        return variables


def _build(name: str, raw: _Raw) -> tuple[Any, ...]:
    """Return what must agree for two files' values to be decoded together."""
    units = str(raw.attrs.get("units"))
    packing = [str(raw.attrs[key]) if key in raw.attrs else "" for key in _DECODING_ATTRIBUTES]
    return name, raw.values.ndim, raw.values.dtype.kind, " since " in units or units, packing


def _join(raws: list[_Raw]) -> xr.Variable:
    dim = "_fixes" if raws[0].values.ndim else "_rows"
    parts, attrs = [raw.values.ravel() for raw in raws], dict(raws[0].attrs)
    attrs.pop("_Encoding", None)
    if len({str(raw.attrs.get("units")) for raw in raws}) > 1:
        dates = [xr.Variable(dim, raw.values.ravel(), raw.attrs) for raw in raws]
        clocks = map(Clock.of, dates)
        parts = [
            clean_seconds(clock.seconds(unpacked(date).values), clock)
            for date, clock in zip(dates, clocks, strict=True)
        ]
        attrs = {"units": EPOCH_UNITS, "calendar": attrs.get("calendar", "standard")}
    return xr.Variable(dim, np.concatenate(parts), attrs)
