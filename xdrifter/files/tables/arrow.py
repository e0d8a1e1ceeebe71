"""Parquet files and DataFrames, and Arrow columns in types that hold for a whole file."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xarray as xr

from xdrifter.common import Array
from xdrifter.files.tables.cells import ZONED, column
from xdrifter.files.tables.dates import Dates
from xdrifter.files.tables.streams import Source, opened
from xdrifter.files.tables.tidy import Rename, refuse_repeats, tidy
from xdrifter.locations import StorageOptions
from xdrifter.tracks.refusal import reworded

BATCH_ROWS = 1_000_000

TEXT = pa.dictionary(pa.int32(), pa.string())


def parquet_parts(
    source: Source,
    whole: bool,
    *,
    rename: Rename = None,
    storage_options: StorageOptions = None,
    date_format: str | None = None,
    time_units: str | None = None,
) -> Iterator[xr.Dataset]:
    """Yield the rows of a Parquet file, such as Parcels 4 writes."""
    with opened(source, storage_options) as file:
        parquet, dates = _parquet(file), Dates(date_format, time_units)
        for table in [parquet.read()] if whole else _tables_of_one_type(parquet):
            yield _dataset(table, parquet.schema_arrow, rename, dates)


def joined_parquet(
    paths: Sequence[Source],
    *,
    rename: Rename = None,
    date_format: str | None = None,
    time_units: str | None = None,
) -> tuple[xr.Dataset, list[int]]:
    """Return the rows of small files that share a schema, and the number from each."""
    tables, schemas = [], []
    for path in paths:
        with opened(path, None) as file:
            parquet = _parquet(pa.BufferReader(file.read()))
            tables.append(parquet.read(use_threads=False))
            schemas.append(parquet.schema_arrow)
    described = [[_attrs(field) for field in schema] for schema in schemas]
    if any(each != described[0] for each in described):
        raise ValueError("the files differ in form.")
    dataset = _dataset(pa.concat_tables(tables), schemas[0], rename, Dates(date_format, time_units))
    return dataset, list(map(len, tables))


def _tables_of_one_type(parquet: pq.ParquetFile) -> Iterator[pa.Table]:
    """Widen a column of whole numbers in every part, if it has a gap in any."""
    schema = parquet.schema_arrow
    whole_numbers = [field.name for field in schema if has_no_nan(field.type)]
    types = common_types(_tables(parquet, whole_numbers))
    widened = pa.schema(field.with_type(types.get(field.name, field.type)) for field in schema)
    for table in _tables(parquet, schema.names):
        yield table.cast(widened)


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
    columns = {field.name: as_column(table[field.name], _attrs(field)) for field in schema}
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


def from_dataframe(
    frame: pd.DataFrame,
    *,
    rename: Rename = None,
    date_format: str | None = None,
    time_units: str | None = None,
) -> xr.Dataset:
    """Turn a DataFrame into a flat table.

    Parameters
    ----------
    frame
        One row for each fix. Named levels of the index count as columns, and so does an unnamed
        level of dates.
    rename, date_format, time_units
        As for `xdrifter.open_dataset`.
    """
    levels = (frame.index.get_level_values(n) for n in range(frame.index.nlevels))
    series = [(str(name), values) for name, values in frame.items()]
    for level in levels:
        name = "time" if level.name is None and level.dtype.kind == "M" else level.name
        if name is not None and name not in frame.columns:
            series.append((str(name), level))
    try:
        if frame.empty:
            raise ValueError("it is empty.")
        refuse_repeats([name for name, _ in series])
        columns = {name: column(_values(values)) for name, values in series}
        for name, values in series:
            if isinstance(values.dtype, pd.DatetimeTZDtype):
                columns[name].encoding[ZONED] = True
        return tidy(columns, rename, Dates(date_format, time_units))
    except ValueError as error:
        raise reworded(error, f"Cannot read the DataFrame: {error}") from None


def _values(series: pd.Series | pd.Index) -> Array:
    try:
        if series.dtype != object or pd.api.types.infer_dtype(series) != "datetime":
            values = pa.array(series, from_pandas=True)
            return to_numpy(pa.chunked_array(values if hasattr(values, "chunks") else [values]))
    except pa.ArrowException, TypeError, OverflowError:
        pass  # Mixed types, cftime dates and geometries have no Arrow form.
    return series.to_numpy(object)


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view(), TEXT)


def has_no_nan(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_boolean(kind)


def holding_type(column: pa.ChunkedArray) -> pa.DataType:
    """Return a type whose NumPy form keeps a column's gaps and all its digits."""
    if column.null_count == len(column):
        return pa.null()
    if not (column.null_count and has_no_nan(column.type)):
        return column.type
    exact = all(abs(end.as_py()) <= 2**53 for end in pc.min_max(column).values())
    return pa.float64() if exact else pa.string()


def common_types(tables: Iterable[pa.Table]) -> dict[str, pa.DataType]:
    """Return for each column the one type that suits it in every table."""
    seen: dict[str, set[pa.DataType]] = {}
    for table in tables:
        for name in table.column_names:
            seen.setdefault(name, set()).add(holding_type(table[name]))
    return {name: _widest(kinds) for name, kinds in seen.items()}


def _widest(kinds: set[pa.DataType]) -> pa.DataType:
    present = kinds - {pa.null()}
    if len(present) == 1 and not any(map(has_no_nan, present)):
        return present.pop()
    if len(kinds) == 1 and present:
        return present.pop()
    numeric = all(has_no_nan(kind) or pa.types.is_floating(kind) for kind in present)
    return pa.float64() if numeric else pa.string()


def as_column(values: pa.ChunkedArray, attrs: dict[str, str] | None = None) -> xr.Variable:
    result = column(to_numpy(values), attrs)
    if pa.types.is_timestamp(values.type) and values.type.tz:
        result.encoding[ZONED] = True
    return result


def to_numpy(column: pa.ChunkedArray) -> Array:
    """Convert a column. Text becomes objects, with None for gaps; times become naive UTC."""
    kind = column.type
    if pa.types.is_dictionary(kind) and not is_text(kind.value_type):
        return to_numpy(column.cast(kind.value_type))
    if pa.types.is_dictionary(kind) or is_text(kind):
        return _text(column)
    if pa.types.is_binary(kind):
        return _text(column.cast(pa.string()))
    if pa.types.is_time(kind):
        return _text(column.cast(pa.string()))
    if pa.types.is_date(kind):
        return column.cast(pa.timestamp("s")).to_numpy()
    if pa.types.is_decimal(kind):
        return to_numpy(column.cast(pa.float64() if kind.scale else pa.int64()))
    if pa.types.is_null(kind):
        return np.full(len(column), np.nan)
    if column.null_count and has_no_nan(kind):
        return to_numpy(column.cast(_widest({holding_type(column)})))
    return column.to_numpy()


def _text(column: pa.ChunkedArray) -> Array:
    # Rows share one Python string for each distinct value.
    coded = pc.dictionary_encode(column).combine_chunks()
    # A no-break space looks like any other, and would split a track in two.
    words = [(w or "").replace("\xa0", " ").strip() or None for w in coded.dictionary.to_pylist()]
    codes = coded.indices.cast(pa.int32()).fill_null(len(words)).to_numpy()
    return np.array([*words, None], object)[codes]
