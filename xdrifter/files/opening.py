"""Open trajectories from any supported source, by sending each to its reader."""

import os
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

import xarray as xr

from xdrifter.common import caught_warnings, check_type
from xdrifter.files.array_times import DERIVED_TIME, with_time
from xdrifter.files.arrays import DECODING, open_arrays, quietly, renamed
from xdrifter.files.catalogue import ROW, Batch, Catalogue, fix_order, joined
from xdrifter.files.netcdf import Stack, holds_one_track, netcdf_path
from xdrifter.files.origin import note_origin
from xdrifter.files.readings import one_refusal
from xdrifter.files.source import Source, find_sources, short_names
from xdrifter.locations import StorageOptions, shown
from xdrifter.progress import progress
from xdrifter.tracks import find_layout
from xdrifter.tracks.naming import Call, Naming, finished
lazy from xdrifter.files import tables

Labelled = list[tuple[Source, str]]

_ARRAYS = ("zarr", "netcdf")
_SMALL_BYTES = 2**20
_STACK_BYTES = 2**23


def open_dataset(
    source: Any,
    *,
    id: str | Literal[False] | None = None,
    time: str | None = None,
    lon: str | None = None,
    lat: str | None = None,
    depth: str | None = None,
    id_pattern: str | None = None,
    rename: Mapping[str, str] | None = None,
    group: str | None = None,
    storage_options: StorageOptions = None,
    **reader_options: Any,
) -> xr.Dataset:
    """Open trajectories in Zarr, netCDF, CSV, AOML text or Parquet, or from a DataFrame.

    Parameters
    ----------
    source : str, path, Zarr store, pandas.DataFrame, a list of these, or xarray.Dataset
        A path, a pattern such as ``"drifter_*.nc"``, or any URL that fsspec reads. A file's
        content decides its format.
    id, time, lon, lat, depth : str, optional
        The variable or column that has this role. It takes the role's name, and a rival of that
        name becomes ``other_NAME``. ``id=False`` says that a file holds one track.
    id_pattern : str, optional
        A regular expression for the part of `id` that names the track.
    rename : dict, optional
        New names for variables or columns, as in ``{"lon_d": "lon"}``.
    group : str, optional
        The group to open in a Zarr store or a netCDF file.
    storage_options : dict, optional
        Passed to fsspec for URLs, as in ``{"anon": True}``.
    **reader_options
        Passed to the format's reader: `xarray.open_dataset` for Zarr and netCDF (for example
        ``drop_variables``). Tables take ``date_format``, a `strptime` pattern. CSV takes
        ``encoding``, and ``columns``, the names for a file without a header. AOML text
        takes ``metadata``, its ``dirfl`` file. ``time_units`` says what the numbers of a time
        count, as in ``"unix"``, ``"excel"`` or ``"days since 1950-01-01"``, or gives the
        offset of local times, as in ``"UTC+2"``.

    Returns
    -------
    xarray.Dataset
        One Zarr store or netCDF file keeps its layout and is lazy. One table is read into memory,
        along ``obs``. Several files are read into memory as one contiguous ragged Dataset, in
        which the same id is one trajectory and a file without ids lends its name.

    Raises
    ------
    FileNotFoundError
        If a file is missing, or a pattern matches nothing.
    ValueError
        If a file is empty, truncated or of another type. The message names the file.

    See Also
    --------
    xdrifter.files.convert : Write the same sources to Zarr, if they do not fit in memory.

    Examples
    --------
    >>> ds = xdrifter.open_dataset("drifter_*.nc")  # doctest: +SKIP
    >>> ds = xdrifter.open_dataset("buoys.csv", id="Unit")  # doctest: +SKIP
    """
    if group is not None:
        reader_options["group"] = group
    check_options(rename, reader_options)
    named = {"id": id, "time": time, "lon": lon, "lat": lat, "depth": depth}
    rename = naming(source, named | {"id_pattern": id_pattern, "rename": rename} | reader_options)
    if isinstance(source, xr.Dataset):
        return finished(renamed(source.copy(), rename), rename)
    with caught_warnings(shown=True) as warned:
        dataset = _open(find_sources(source, storage_options), rename, reader_options)
    note_origin(dataset, rename.call, warned)
    return dataset


def _open(sources: list[Source], rename: Naming, reader_options: dict[str, Any]) -> xr.Dataset:
    catalogue = Catalogue(several_files=True)
    with one_refusal(rename.call, try_call):
        if len(sources) == 1:
            return read(sources[0], rename, **reader_options)
        pieces = list(catalogue.read(batches(sources, rename, **reader_options)))
    pieces = [catalogue.uniform(piece) for piece in pieces]
    columns = joined(pieces)
    order = fix_order(columns.pop(ROW), columns.get("time"))
    dataset = catalogue.dataset({name: columns.pop(name)[order] for name in list(columns)})
    return _decoded(dataset, decode_coords=True)


def naming(source: object, arguments: Mapping[str, object]) -> Naming:
    """Return the new names that the arguments ask for. Errors quote the call, without secrets."""
    given = {key: value for key, value in arguments.items() if value is not None}
    given.pop("storage_options", None)
    items = source if isinstance(source, list | tuple) else [source]
    paths = [shown(item) for item in items if isinstance(item, str | os.PathLike)]
    return Naming(Call(paths if len(paths) == len(items) else [], given))


def try_call(source: Source, call: Call) -> None:
    """Open the start of a source as a call would, and raise what the user would meet."""
    rename = Naming(call)
    with closing(_parts(source, rename, **rename.reader_options)) as parts:
        with source.named_in_errors():
            first = next(parts)
        find_layout(first)


def _decoded(dataset: xr.Dataset, decode_coords: bool) -> xr.Dataset:
    with quietly():
        return xr.decode_cf(dataset, decode_coords=decode_coords, **DECODING)


def check_options(rename: object, options: Mapping[str, object]) -> None:
    """Name an argument of the wrong type, before a reader stumbles over it."""
    check_type("rename", rename, Mapping | None, "{'lon_d': 'lon'}")
    check_type("group", options.get("group"), str | None, "'drifters'")
    check_type("columns", options.get("columns"), list | tuple | None, "['id', 'lon', 'lat']")
    check_type("encoding", options.get("encoding"), str | None, "'latin-1'")
    check_type("time_units", options.get("time_units"), str | None, "'unix'")
    check_type("date_format", options.get("date_format"), str | None, "'%d/%m/%Y'")


def read(source: Source, rename: Mapping[str, str] | None, **options: Any) -> xr.Dataset:
    """Open one source in its own layout."""
    return finished(_read(source, rename, **options), rename)


def _read(source: Source, rename: Mapping[str, str] | None, **options: Any) -> xr.Dataset:
    with source.named_in_errors(), source.clean_warnings():
        if source.format in _ARRAYS:
            spelling = options.pop("date_format", None), options.pop("time_units", None)
            # A netCDF file left open by a refusal can crash the library when it is reopened.
            with ExitStack() as on_failure:
                arrays = on_failure.enter_context(open_arrays(source.unzipped(), rename, **options))
                dataset = with_time(arrays, *spelling)
                on_failure.pop_all()
            dataset.attrs = source.clean_attributes(dataset.attrs)
            return dataset
        if "group" in options:
            raise ValueError("it is a table, and only Zarr and netCDF have groups. Omit group=.")
        if source.format == "dataframe":
            return tables.from_dataframe(source.location, rename=rename, **options)
        options |= {"rename": rename, "storage_options": source.storage_options}
        return tables.read(source.format, source.location, **options)


def batches(
    sources: list[Source], rename: Mapping[str, str] | None, **options: Any
) -> Iterator[Batch]:
    """Yield all the sources in order, as Datasets that are lazy or of a bounded size."""
    labelled = list(zip(sources, short_names(sources), strict=True))
    with progress("Reading files", len(sources)) as advance:

        def counted(files: Labelled) -> Iterator[tuple[Source, str]]:
            for file in files:
                yield file
                advance()

        for small_tables, files in _runs(labelled):
            stacks = _table_stacks(files, rename, options) if small_tables else [(files, None)]
            for some, dataset in stacks:
                if dataset is None:
                    yield from _file_batches(counted(some), len(sources) > 1, rename, options)
                else:
                    yield Batch(dataset, some[0][0], [label for _, label in counted(some)])


def _runs(files: Labelled) -> Iterator[tuple[bool, Labelled]]:
    """Split files into runs. Small local tables of one format make runs of a bounded size."""
    total = 0

    def kind(file: tuple[Source, str]) -> tuple[str, int] | None:
        nonlocal total
        source = file[0]
        if source.remote or source.format not in ("csv", "parquet"):
            return None
        size = Path(source.location).stat().st_size
        total += size
        return (source.format, total // _STACK_BYTES) if size <= _SMALL_BYTES else None

    for key, run in groupby(files, kind):
        yield key is not None, list(run)


def _table_stacks(
    files: Labelled, rename: Mapping[str, str] | None, options: Mapping[str, Any]
) -> Iterator[tuple[Labelled, xr.Dataset | None]]:
    """Yield files with their joined table. Splitting sets an odd file apart from the rest."""
    if len(files) == 1 or "group" in options:
        yield files, None
        return
    paths, labels = [source.location for source, _ in files], [label for _, label in files]
    with files[0][0].named_in_errors():
        dataset = tables.stacked(files[0][0].format, paths, labels, rename=rename, **options)
    if dataset is not None or len(files) < 8:
        yield files, dataset
        return
    step = len(files) // 4
    for start in range(0, len(files), step):
        yield from _table_stacks(files[start : start + step], rename, options)


def _file_batches(
    files: Iterable[tuple[Source, str]],
    several: bool,
    rename: Mapping[str, str] | None,
    options: Mapping[str, Any],
) -> Iterator[Batch]:
    stack = None
    makes_ids = isinstance(rename, Naming) and (rename.one_track or rename.pattern)
    stackable = set(options) <= {"drop_variables"} and several and not makes_ids
    for source, label in files:
        with source.named_in_errors():
            may_stack = stackable and source.format == "netcdf" and not source.remote
            if stack and may_stack and stack.add(source, label, netcdf_path(source)):
                continue
        if stack:
            yield _unstack(stack)
            stack = None
        with source.named_in_errors():
            for dataset in _parts(source, rename, **options):
                may_stack = may_stack and DERIVED_TIME not in dataset.encoding
                if may_stack and holds_one_track(dataset, layout := find_layout(dataset)):
                    stack = Stack(layout, rename, options.get("drop_variables") or ())
                    if stack.add(source, label, source.location):
                        continue
                    stack = None
                yield Batch(dataset, source, [label])
    if stack:
        yield _unstack(stack)


def _unstack(stack: Stack) -> Batch:
    with stack.sources[0].named_in_errors():
        return Batch(_decoded(stack.dataset(), decode_coords=False), stack.sources[0], stack.labels)


def _parts(
    source: Source, rename: Mapping[str, str] | None, **options: Any
) -> Generator[xr.Dataset]:
    if source.format in (*_ARRAYS, "dataframe") or "group" in options:
        with read(source, rename, **options) as dataset:
            yield dataset
        return
    options |= {"rename": rename, "storage_options": source.storage_options}
    for part in tables.parts(source.format, source.location, **options):
        yield finished(part, rename)
