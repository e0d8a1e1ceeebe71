"""CSV as people and servers save it."""

import re
from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import xarray as xr
from pyarrow import csv

from xdrifter.files.tables.arrow import TEXT, common_types, is_text, to_numpy
from xdrifter.files.tables.dates import MISSING, Dates
from xdrifter.files.tables.header import Header, is_comment, read_header
from xdrifter.files.tables.streams import Options, Source, line_blocks, opened
from xdrifter.files.tables.tidy import Rename, column, tidy

HEAD_BYTES = 2**17
BATCH_BYTES = 2**26


def read_csv(
    source: Source,
    *,
    rename: Rename = None,
    storage_options: Options = None,
    date_format: str | None = None,
) -> xr.Dataset:
    """Read a CSV file as a flat table.

    Parameters
    ----------
    source
        A path or URL. Its suffix may name a compression, as in ``.csv.gz``.
    rename
        ``{old: new}`` for columns whose names do not show their role.
    storage_options
        Passed to fsspec.
    date_format
        A `strptime` pattern, for dates such as 01/02/2024 that can be read two ways.

    Returns
    -------
    xarray.Dataset
        Every column on the dimension ``obs``, in the file's row order.
    """
    with opened(source, storage_options) as file:
        header = _begin(file, rename)
        return _dataset(_parse(file.read(), header, {}), header, rename, Dates(date_format))


def csv_batches(
    source: Source,
    *,
    rename: Rename = None,
    storage_options: Options = None,
    date_format: str | None = None,
) -> Iterator[xr.Dataset]:
    """Yield what `read_csv` returns, a part at a time.

    The file is read twice, since its last row may change the type of a column.
    """
    with opened(source, storage_options) as file:
        header = _begin(file, rename)
        tables = (_parse(block, header, {}) for block in line_blocks(file, BATCH_BYTES))
        types = common_types(table for table in tables if len(table))
    with opened(source, storage_options) as file:
        header, dates = _begin(file, rename), Dates(date_format)
        for block in line_blocks(file, BATCH_BYTES):
            if len(table := _parse(block, header, types)):
                yield _dataset(table, header, rename, dates)


def _begin(file: IO[bytes], rename: Rename) -> Header:
    """Read the header, and leave the file at its first row."""
    header = read_header(file.read(HEAD_BYTES) + file.readline(), rename)
    file.seek(header.size)
    return header


def _parse(block: bytes, header: Header, types: dict[str, pa.DataType]) -> pa.Table:
    """Parse rows, inferring the types that are not given."""
    if header.delimiter == " ":
        block = re.sub(rb"(?m)^ +| +(?=[ \r\n]|\Z)", b"", block)
    uneven: list[csv.InvalidRow] = []

    def on_uneven_row(row: csv.InvalidRow) -> str:
        if is_comment(row.text) or not row.text.strip(header.delimiter + " \t\x1a"):
            return "skip"
        uneven.append(row)
        return "error"

    try:
        table = csv.read_csv(
            pa.BufferReader(block),
            csv.ReadOptions(column_names=header.names),
            csv.ParseOptions(
                delimiter=header.delimiter,
                newlines_in_values=b'"' in block,
                invalid_row_handler=on_uneven_row,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(header.ids, TEXT)
                | {name: TEXT for name, kind in types.items() if is_text(kind)},
                null_values=MISSING,
                decimal_point=header.decimal,
                include_columns=header.kept,
            ),
        )
    except pa.ArrowInvalid as error:
        if not uneven:
            raise ValueError(f"{error}. Save it as 'CSV UTF-8'.") from None
        raise ValueError(
            f"the line {uneven[0].text[:120]!r} has {uneven[0].actual_columns} fields where the "
            f"header has {len(header.names)}. If the file is truncated, fetch it again; otherwise "
            "correct or remove that line."
        ) from None
    table = _without_blank_rows(table)
    columns = {name: table[name] for name in header.kept}
    for name in header.ids:
        if not is_text(types.get(name, pa.null())):
            columns[name] = _whole_numbers(name, columns[name])
    for name, kind in types.items():
        if not is_text(kind):
            columns[name] = columns[name].cast(kind)
    return pa.table(columns)


def _without_blank_rows(table: pa.Table) -> pa.Table:
    """Drop the rows of bare delimiters that spreadsheets leave."""
    if any(not (values.null_count or is_text(values.type)) for values in table.columns):
        return table
    filled = pa.scalar(False)
    for values in table.columns:
        text = is_text(values.type)
        present = pc.not_equal(values.cast(pa.string()), "") if text else values.is_valid()
        filled = pc.or_(filled, present)
    return table.filter(filled)


def _whole_numbers(name: str, ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """Convert ids to integers if that loses nothing, so that 2 sorts before 10."""
    coded = ids.combine_chunks()
    words = pc.utf8_trim_whitespace(coded.dictionary)
    rounded = words.filter(pc.match_substring_regex(words, r"^\d[.,]\d{1,8}E\+1\d$"))
    if len(rounded):
        raise ValueError(
            f"column {name!r} holds {rounded[0].as_py()!r}: a spreadsheet has rounded the ids, "
            "which merges drifters. Export the original again with that column as text."
        )
    whole = pc.match_substring_regex(words, r"^(0|-?[1-9]\d{0,17})$")
    if not pc.all(pc.or_(whole, pc.equal(words, ""))).as_py():
        return ids
    return pa.chunked_array([pc.if_else(whole, words, None).cast(pa.int64()).take(coded.indices)])


def _dataset(table: pa.Table, header: Header, rename: Rename, dates: Dates) -> xr.Dataset:
    columns = {name: column(to_numpy(table[name])) for name in header.kept}
    for name in header.units.keys() & columns.keys():
        columns[name].attrs["units"] = header.units[name]
    return tidy(columns, rename, dates)
