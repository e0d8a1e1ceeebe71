"""Fetch netCDF files, refuse truncated ones, and join those that hold one trajectory each."""

import atexit
import math
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import xarray as xr

from xdrifter.common import Array
from xdrifter.files.catalogue import Attributes, clean_seconds
from xdrifter.files.source import Source
from xdrifter.tracks import Clock, Layout
from xdrifter.tracks.clock import EPOCH_UNITS
from xdrifter.tracks.sources import unpacked

_TYPE_BYTES = dict(enumerate([1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8], start=1))
_DECODING_ATTRIBUTES = ("_FillValue", "missing_value", "scale_factor", "add_offset", "calendar")
_MAX_FIXES = 2**19


def netcdf_path(source: Source) -> Path:
    """Return a complete local file. A remote one is fetched, and kept until Python exits."""
    path = Path(source.location)
    if source.remote:
        with (
            source.stream() as remote,
            tempfile.NamedTemporaryFile(dir=_downloads(), suffix=".nc", delete=False) as copy,
        ):
            shutil.copyfileobj(remote, copy, 2**22)
        path = Path(copy.name)
    check_length(path)
    return path


@contextmanager
def netcdf_errors() -> Iterator[None]:
    """Explain the netCDF library's own errors, which have negative numbers."""
    try:
        yield
    except OSError as error:
        if (error.errno or 0) >= 0:
            raise
        raise ValueError(
            f"it is truncated, damaged or not netCDF ({error.strerror}). Download or write it "
            "again."
        ) from None


@cache
def _downloads() -> str:
    folder = tempfile.mkdtemp(prefix="xdrifter-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def check_length(path: Path) -> None:
    """Refuse a netCDF-3 file that is shorter than its header says: the rest would read as zeros."""
    with path.open("rb") as file:
        if file.read(3) != b"CDF":
            return
        expected = _Header(file).end_of_data()
    if (size := path.stat().st_size) < expected:
        raise _truncated(f"it has {size:,} of its {expected:,} bytes")


def _truncated(evidence: str) -> ValueError:
    return ValueError(f"the file is truncated: {evidence}. Download or write it again.")


class _Header:
    """Walks through a header of any of the three classic formats."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        version = self._number(1)
        self.count_bytes, self.offset_bytes = 8 if version == 5 else 4, 4 if version == 1 else 8

    def end_of_data(self) -> int:
        n_records = self._count()
        lengths = []
        for _ in self._entries():
            self._skip(self._count())
            lengths.append(self._count())
        self._skip_attributes()

        fixed: list[tuple[int, int]] = []
        recorded: list[tuple[int, int]] = []
        for _ in self._entries():
            self._skip(self._count())
            shape = [lengths[self._count()] for _ in range(self._count())]
            self._skip_attributes()
            size = _TYPE_BYTES[self._number(4)] * math.prod(filter(None, shape))
            self._count()
            (recorded if 0 in shape else fixed).append((self._number(self.offset_bytes), size))

        stride = sum(size if len(recorded) == 1 else _padded(size) for _, size in recorded)
        if 0 < n_records < 256**self.count_bytes - 1:  # All ones means an unknown number.
            fixed += [(start + (n_records - 1) * stride, size) for start, size in recorded]
        return max(map(sum, fixed), default=0)

    def _number(self, size: int) -> int:
        if len(data := self.file.read(size)) < size:
            raise _truncated("it ends inside its header")
        return int.from_bytes(data, "big")

    def _count(self) -> int:
        return self._number(self.count_bytes)

    def _entries(self) -> range:
        self._number(4)
        return range(self._count())

    def _skip(self, size: int) -> None:
        self.file.seek(_padded(size), 1)

    def _skip_attributes(self) -> None:
        for _ in self._entries():
            self._skip(self._count())
            self._skip(_TYPE_BYTES[self._number(4)] * self._count())


def _padded(size: int) -> int:
    return size + -size % 4


class _Raw(NamedTuple):
    values: Array
    attrs: Attributes


def holds_one_track(dataset: xr.Dataset, layout: Layout) -> bool:
    """Say whether a file is of the kind that has one trajectory."""
    has_one_row = dataset.sizes.get(layout.trajectory_dim) == 1
    return layout.kind == "single trajectory" or (
        layout.kind in ("padded", "contiguous ragged") and has_one_row
    )


class Stack:
    """The undecoded variables of consecutive files that are built alike.

    Opening each of many small files with xarray costs far more than reading it. Their raw values
    are only joined here, and then decoded and read like any ragged Dataset.
    """

    def __init__(
        self, layout: Layout, rename: Mapping[str, str] | None, dropped: Collection[str]
    ) -> None:
        self.layout, self.rename = layout, rename or {}
        self.dropped = [dropped] if isinstance(dropped, str) else dropped
        self.sources: list[Source] = []
        self.labels: list[str] = []
        self._files: list[dict[str, _Raw]] = []
        self._attrs: Attributes = {}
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
        # A file that was rearranged on opening does not hold these as the layout has them.
        needed = {self.layout.x, self.layout.y, self.layout.time, self.layout.id} - {None}
        if not needed <= set(variables) or not variables[self.layout.x].values.ndim:
            return False
        if self._files and build != self._build:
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
        """Return the files as one undecoded contiguous ragged Dataset, with a row for each."""
        variables = {
            name: _join([file[name] for file in self._files])
            for name in self._files[0]
            if name != self.layout.rowsize
        }
        sizes = [file[self.layout.x].values.size for file in self._files]
        variables["rowsize"] = xr.Variable("_rows", sizes, {"sample_dimension": "_fixes"})
        return xr.Dataset(variables, attrs=self._attrs)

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
    scale = " since " in units or units, str(raw.attrs.get("positive"))
    return name, raw.values.ndim, raw.values.dtype.kind, scale, packing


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
