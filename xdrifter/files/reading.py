"""Send each source to its reader."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import xarray as xr

from xdrifter.common import check_type
from xdrifter.files.arrays import netcdf_path, open_arrays
from xdrifter.files.source import Source, short_names
from xdrifter.files.stack import Stack, holds_one_track
from xdrifter.tracks import find_layout

_ARRAYS = ("zarr", "netcdf")


class Batch(NamedTuple):
    """A file or a part of one, or several files with a row each. `labels` are their short names."""

    dataset: xr.Dataset
    source: Source
    labels: list[str]


def check_options(rename: object, options: Mapping[str, object]) -> None:
    """Name an argument of the wrong type, before a reader stumbles over it."""
    check_type("rename", rename, Mapping | None, "{'lon_d': 'lon'}")
    check_type("group", options.get("group"), str | None, "'drifters'")
    check_type("date_format", options.get("date_format"), str | None, "'%d/%m/%Y'")


def read(source: Source, rename: Mapping[str, str] | None, **options: Any) -> xr.Dataset:
    """Open one source in its own layout."""
    with source.named_in_errors(), source.clean_warnings():
        if source.format in _ARRAYS:
            dataset = open_arrays(source.unzipped(), rename, **options)
            dataset.attrs = source.clean_attributes(dataset.attrs)
            return dataset
        from xdrifter.files import tables

        if "group" in options:
            raise ValueError("it is a table, and only Zarr and netCDF have groups. Omit group=.")
        if source.format == "dataframe":
            return tables.from_dataframe(source.location, rename=rename, **options)
        reader = {"csv": tables.read_csv, "aoml": tables.read_aoml, "parquet": tables.read_parquet}
        options |= {"rename": rename, "storage_options": source.storage_options}
        return reader[source.format](source.location, **options)  # type: ignore[operator]


def batches(
    sources: list[Source], rename: Mapping[str, str] | None, **options: Any
) -> Iterator[Batch]:
    """Yield all the sources in order, as Datasets that are lazy or of a bounded size."""
    stack = None
    stackable = set(options) <= {"drop_variables"} and len(sources) > 1
    for source, label in zip(sources, short_names(sources), strict=True):
        with source.named_in_errors():
            may_stack = stackable and source.format == "netcdf" and not source.remote
            if stack and may_stack and stack.add(source, label, netcdf_path(source)):
                continue
        if stack:
            yield _unstack(stack)
            stack = None
        with source.named_in_errors():
            for dataset in _parts(source, rename, options):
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
        return Batch(stack.dataset(), stack.sources[0], stack.labels)


def _parts(
    source: Source, rename: Mapping[str, str] | None, options: dict[str, Any]
) -> Iterator[xr.Dataset]:
    if source.format in (*_ARRAYS, "dataframe") or "group" in options:
        with read(source, rename, **options) as dataset:
            yield dataset
        return
    from xdrifter.files import tables

    readers: dict[str, Any] = {
        "csv": tables.csv_batches,
        "aoml": tables.aoml_batches,
        "parquet": tables.parquet_batches,
    }
    yield from readers[source.format](
        source.location, rename=rename, storage_options=source.storage_options, **options
    )
