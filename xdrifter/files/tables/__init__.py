"""Read CSV, AOML text, Parquet and DataFrames as flat tables on one dimension, ``obs``."""

from collections.abc import Callable, Iterator
from typing import Any

import xarray as xr

from xdrifter.files.tables.aoml import aoml_parts, looks_like_aoml
from xdrifter.files.tables.arrow import from_dataframe, parquet_parts
from xdrifter.files.tables.delimited import csv_parts
from xdrifter.files.tables.stacks import stacked
from xdrifter.files.tables.streams import Source

__all__ = ["from_dataframe", "looks_like_aoml", "parts", "read", "stacked"]

_READERS: dict[str, Callable[..., Iterator[xr.Dataset]]] = {
    "csv": csv_parts,
    "aoml": aoml_parts,
    "parquet": parquet_parts,
}


def parts(format: str, source: Source, **options: Any) -> Iterator[xr.Dataset]:
    """Yield a file's rows in parts of a bounded size, whose columns agree in type."""
    return _READERS[format](source, whole=False, **options)


def read(format: str, source: Source, **options: Any) -> xr.Dataset:
    """Return all of a file's rows, in its own order."""
    found = list(_READERS[format](source, whole=True, **options))
    return found[0] if len(found) == 1 else xr.concat(found, "obs")
