"""Arrow columns as NumPy arrays, in types that hold for a whole file."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xdrifter.common import Array

TEXT = pa.dictionary(pa.int32(), pa.string())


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
    words = [(word or "").strip() or None for word in coded.dictionary.to_pylist()]
    codes = coded.indices.cast(pa.int32()).fill_null(len(words)).to_numpy()
    return np.array([*words, None], object)[codes]
