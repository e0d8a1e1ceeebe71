"""Parquet tables, among them the output of Parcels 4."""

from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq
import xarray as xr

from xdrifter.files.tables.arrow import common_types, has_no_nan, is_text, to_numpy
from xdrifter.files.tables.dates import Dates
from xdrifter.files.tables.streams import Options, Source, opened
from xdrifter.files.tables.tidy import Rename, column, refuse_repeats, tidy

BATCH_ROWS = 1_000_000


def read_parquet(
    source: Source,
    *,
    rename: Rename = None,
    storage_options: Options = None,
    date_format: str | None = None,
) -> xr.Dataset:
    """Read a Parquet file as a flat table. The arguments are those of `read_csv`."""
    with opened(source, storage_options) as file:
        parquet = _parquet(file)
        return _dataset(parquet.read(), parquet.schema_arrow, rename, Dates(date_format))


def parquet_batches(
    source: Source,
    *,
    rename: Rename = None,
    storage_options: Options = None,
    date_format: str | None = None,
) -> Iterator[xr.Dataset]:
    """Yield what `read_parquet` returns, a part at a time."""
    with opened(source, storage_options) as file:
        parquet, dates = _parquet(file), Dates(date_format)
        schema = parquet.schema_arrow
        whole = [field.name for field in schema if has_no_nan(field.type)]
        types = common_types(_tables(parquet, whole))
        widened = pa.schema(field.with_type(types.get(field.name, field.type)) for field in schema)
        for table in _tables(parquet, schema.names):
            yield _dataset(table.cast(widened), schema, rename, dates)


def _parquet(file: IO[bytes]) -> pq.ParquetFile:
    try:
        footer = pq.read_metadata(file)
    except pa.ArrowInvalid:
        raise ValueError(
            "it is empty, truncated or not Parquet. If a program is still writing it, wait until "
            "that closes the file."
        ) from None
    if not footer.num_rows:
        raise ValueError("it has no rows.")
    schema = footer.schema.to_arrow_schema()
    refuse_repeats(schema.names)
    text = [field.name for field in schema if is_text(field.type)]
    return pq.ParquetFile(file, metadata=footer, read_dictionary=text, pre_buffer=False)


def _tables(parquet: pq.ParquetFile, names: list[str]) -> Iterator[pa.Table]:
    for batch in parquet.iter_batches(BATCH_ROWS, columns=names):
        yield pa.Table.from_batches([batch])


def _dataset(table: pa.Table, schema: pa.Schema, rename: Rename, dates: Dates) -> xr.Dataset:
    columns = {field.name: column(to_numpy(table[field.name]), _attrs(field)) for field in schema}
    dataset, described = tidy(columns, rename, dates), _attrs(schema)
    if "parcels_version" in described:
        dataset.attrs["parcels_version"] = described["parcels_version"]
    if mesh := described.get("parcels_grid_mesh"):
        dataset.attrs["parcels_mesh"] = "flat" if "flat" in mesh.lower() else "spherical"
    return dataset


def _attrs(described: pa.Field | pa.Schema) -> dict[str, str]:
    return {
        key.decode(errors="replace"): value.decode(errors="replace")
        for key, value in (described.metadata or {}).items()
        if b":" not in key  # Such as PARQUET:field_id, which is the format's own.
    }
