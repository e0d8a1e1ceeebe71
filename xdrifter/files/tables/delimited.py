"""CSV as people and servers save it, with any header, delimiter and decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xarray as xr
from pyarrow import csv as arrow_csv

from xdrifter.files.tables.arrow import TEXT, common_types, is_text, to_numpy
from xdrifter.files.tables.cells import Columns, column
from xdrifter.files.tables.dates import MISSING, Dates
from xdrifter.files.tables.streams import Source, line_blocks, opened
from xdrifter.files.tables.tidy import Rename, final_names, refuse_repeats, tidy
from xdrifter.locations import StorageOptions
from xdrifter.tracks.roles import ID, LAT, LON, X, Y, candidates, matches

HEAD_BYTES = 2**17
BATCH_BYTES = 2**26
_DELIMITERS = "\t;|, "
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_UNIT = re.compile(r"deg.*|\W[NE]?|UTC|.* since .*|k?m|met(er|re)s?|[(\[].*[)\]]", re.I)


@dataclass(frozen=True)
class Header:
    """How a file is laid out. `names` has an entry for every field of a row, `kept` or not."""

    delimiter: str
    decimal: str
    names: list[str]
    kept: list[str]
    units: dict[str, str]
    ids: list[str]
    size: int


def csv_parts(
    source: Source,
    whole: bool,
    *,
    rename: Rename = None,
    storage_options: StorageOptions = None,
    date_format: str | None = None,
) -> Iterator[xr.Dataset]:
    """Yield the rows. In parts they are read twice, since the last may change a column's type."""
    with opened(source, storage_options) as file:
        header = read_header(file.read(HEAD_BYTES) + file.readline(), rename)
        dates = Dates(date_format)

        def tables(types: dict[str, pa.DataType]) -> Iterator[pa.Table]:
            file.seek(header.size)
            if whole:
                return iter([_parse(file.read(), header, types)])
            blocks = line_blocks(file, BATCH_BYTES)
            return filter(len, (_parse(block, header, types) for block in blocks))

        for table in tables({} if whole else common_types(tables({}))):
            yield _dataset(table, header, rename, dates)


def _parse(block: bytes, header: Header, types: dict[str, pa.DataType]) -> pa.Table:
    """Parse rows, inferring the types that are not given."""
    if header.delimiter == " ":
        block = re.sub(rb"(?m)^ +| +(?=[ \r\n]|\Z)", b"", block)
    uneven: list[arrow_csv.InvalidRow] = []

    def on_uneven_row(row: arrow_csv.InvalidRow) -> str:
        if is_comment(row.text) or not row.text.strip(header.delimiter + " \t\x1a"):
            return "skip"
        uneven.append(row)
        return "error"

    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(block),
            arrow_csv.ReadOptions(column_names=header.names),
            arrow_csv.ParseOptions(
                delimiter=header.delimiter,
                newlines_in_values=b'"' in block,
                invalid_row_handler=on_uneven_row,
            ),
            arrow_csv.ConvertOptions(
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


def read_header(head: bytes, rename: Rename) -> Header:
    """Describe a file from its first lines."""
    if b"\0" in head:
        raise ValueError("it is not UTF-8 text. If it is a spreadsheet, save it as 'CSV UTF-8'.")
    raw = head.splitlines(keepends=True)[:1000]
    lines = [line.decode("utf-8-sig", errors="replace").strip("\r\n") for line in raw]
    if not any(map(str.strip, lines)):
        raise ValueError("it is empty.")
    delimiter, last, headings = _find(lines, rename)
    rows = {
        number: fields
        for number, line in enumerate(lines)
        if number > last and not is_comment(line) and any(fields := _split(line, delimiter))
    }
    units: list[str] = []
    if rows and _holds_units(rows[min(rows)], _positions(headings, rename)):
        last = min(rows)
        units = [unit.strip("()[]") for unit in rows.pop(last)]
    if not rows:
        raise ValueError("it has a header but no rows.")

    # Some programs end every row but the header with a delimiter.
    first = rows[min(rows)]
    if not any(first[len(headings) :]):
        headings += [""] * (len(first) - len(headings))
    names = [heading or f"column_{n + 1}" for n, heading in enumerate(headings)]
    refuse_repeats(names)
    cells = {
        name: [row[n] for row in rows.values() if n < len(row)] for n, name in enumerate(names)
    }
    kept = [name for name in names if name in headings or any(cells[name])]
    marks = Counter(
        mark for row in rows.values() for cell in row if _NUMBER.fullmatch(cell) for mark in cell
    )
    return Header(
        delimiter,
        "," if delimiter != "," and marks[","] > marks["."] else ".",
        names,
        kept,
        {name: unit for name, unit in zip(names, units, strict=False) if unit},
        _ids({name: cells[name] for name in kept}, rename),
        sum(map(len, raw[: last + 1])),
    )


def is_comment(line: str) -> bool:
    return line.lstrip('" ').startswith(("#", "%", "//"))


def _split(line: str, delimiter: str) -> list[str]:
    line = line.strip() if delimiter == " " else line
    fields = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])
    return [field.strip() for field in fields]


def _find(lines: list[str], rename: Rename) -> tuple[str, int, list[str]]:
    """Return the delimiter, and the header's line and fields.

    A line that names the positions beats one that is merely words over numbers, and either beats
    a comment of the same kind.
    """
    options = []
    for rank, delimiter in enumerate(_DELIMITERS):
        rows = [_split(line.lstrip("#% "), delimiter) for line in lines]
        numeric = [sum(bool(_NUMBER.fullmatch(field)) for field in row) for row in rows]
        widths = Counter(len(row) for row, count in zip(rows, numeric, strict=True) if count > 1)
        if delimiter == " " and not widths:
            continue
        width = widths.most_common(1)[0][0] if widths else None
        for number, row in enumerate(rows):
            if numeric[number] > 1 and len(row) == width and all(row):
                if not is_comment(lines[number]):
                    break
            elif sum(map(bool, row)) > 1 and not numeric[number]:
                named, fits = len(_positions(row, rename)) > 1, len(row) == width
                if fits or named:
                    merit = named, fits, not is_comment(lines[number]), sum(map(bool, row))
                    options.append((merit, -rank, -number, row))
            if number > 200 and options:
                break
    if not options:
        first = next(filter(str.strip, lines))
        raise ValueError(
            f"it has no header above rows of numbers, and begins {first[:60]!r}. A table needs a "
            "line that names its columns, such as id,time,lon,lat."
        )
    _, rank, number, row = max(options)
    return _DELIMITERS[-rank], -number, row


def _placeholders(names: dict[str, str]) -> Columns:
    return dict.fromkeys(names.values(), column(np.empty(0)))


def _positions(headings: list[str], rename: Rename) -> list[int]:
    names = final_names(headings, rename)
    found = {name for role in (LON, LAT, X, Y) for name in matches(role, _placeholders(names))}
    return [n for n, heading in enumerate(headings) if names[heading] in found]


def _holds_units(row: list[str], positions: list[int]) -> bool:
    cells = [row[n] for n in positions if n < len(row)] or row
    return any(_UNIT.fullmatch(cell) and cell != "-" for cell in row) and not any(
        re.match(r"\W?\d", cell) for cell in cells
    )


def _ids(cells: dict[str, list[str]], rename: Rename) -> list[str]:
    """Return the columns to read as text, lest a leading zero be lost."""
    names = final_names(cells, rename)
    likely = matches(ID, _placeholders(names)) + candidates(ID, _placeholders(names))
    return [
        heading
        for heading, name in names.items()
        if name in likely or any(re.fullmatch(r"0\d+", cell) for cell in cells[heading])
    ]
