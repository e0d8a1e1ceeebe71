"""CSV as people and servers save it, with any header, delimiter and decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xarray as xr
from pyarrow import csv as arrow_csv

from xdrifter.files.tables.arrow import TEXT, as_column, common_types, is_text
from xdrifter.files.tables.cells import Columns, column
from xdrifter.files.tables.dates import MISSING, Dates
from xdrifter.files.tables.headless import holds_values, no_header
from xdrifter.files.tables.positions import signed_zeros
from xdrifter.files.tables.streams import Source, line_blocks, opened_text
from xdrifter.files.tables.tidy import Rename, final_names, refuse_repeats, tidy
from xdrifter.locations import StorageOptions
from xdrifter.tracks.roles import ID, LAT, LON, X, Y, candidates, matches

HEAD_BYTES = 2**17
BATCH_BYTES = 2**26
ENCODING = "utf-8-sig"
_DELIMITERS = "\t;|, "
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_UNIT = re.compile(r"deg.*|min(utes)?|\W[NE]?|UTC|.* since .*|k?m|met(er|re)s?|[(\[].*[)\]]", re.I)


@dataclass(frozen=True)
class Header:
    """How a file is laid out.

    `names` has an entry for every field of a row, `kept` or not. `lines` are the numbers of the
    lines that give the names and units. The rows follow them.
    """

    delimiter: str
    decimal: str
    names: list[str]
    kept: list[str]
    units: dict[str, str]
    ids: list[str]
    lines: range


def csv_parts(
    source: Source,
    whole: bool,
    *,
    rename: Rename = None,
    storage_options: StorageOptions = None,
    date_format: str | None = None,
    time_units: str | None = None,
    columns: Sequence[str] | None = None,
    encoding: str = ENCODING,
) -> Iterator[xr.Dataset]:
    """Yield the rows. In parts they are read twice, since the last may change a column's type."""
    with opened_text(source, storage_options, encoding) as file:
        header = read_header(file.read(HEAD_BYTES) + file.readline(), rename, columns)
        dates = Dates(date_format, time_units)

        def tables(types: dict[str, pa.DataType]) -> Iterator[pa.Table]:
            file.go_to_line(header.lines.stop)
            if whole:
                return iter([_parse(file.read(), header, types)])
            blocks = line_blocks(file, BATCH_BYTES)
            return filter(len, (_parse(block, header, types) for block in blocks))

        for table in tables({} if whole else common_types(tables({}))):
            yield _dataset(table, header, rename, dates)


def joined_csv(
    paths: Sequence[Source],
    *,
    rename: Rename = None,
    date_format: str | None = None,
    time_units: str | None = None,
    columns: Sequence[str] | None = None,
    encoding: str = ENCODING,
) -> tuple[xr.Dataset, list[int]]:
    """Return the rows of small files that share a header, and the number of lines from each."""
    files = []
    for path in paths:
        with opened_text(path, None, encoding) as file:
            files.append(file.read().splitlines())
    header = read_header(b"\n".join(files[0]), rename, columns)
    top = slice(header.lines.start, header.lines.stop)
    bodies = []
    for lines in files:
        rows = [line for line in lines[top.stop :] if line.strip()]
        above = (line.decode() for line in lines[: top.start])
        hides_rows = not header.lines and any(
            not is_comment(line) and holds_values(_split(line, header.delimiter)) for line in above
        )
        if lines[top] != files[0][top] or hides_rows or not rows:
            raise ValueError("the files differ in form.")
        bodies.append(rows)
    table = _parse(b"\n".join(map(b"\n".join, bodies)), header, {})
    return _dataset(table, header, rename, Dates(date_format, time_units)), list(map(len, bodies))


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
    # A program that once saw a gap among the ids writes 101 as 101.0.
    words = pc.replace_substring_regex(words, r"^(-?\d{1,15})[.,]0+$", r"\1")
    whole = pc.match_substring_regex(words, r"^(0|-?[1-9]\d{0,17})$")
    if not pc.all(pc.or_(whole, pc.equal(words, ""))).as_py():
        return ids
    return pa.chunked_array([pc.if_else(whole, words, None).cast(pa.int64()).take(coded.indices)])


def _dataset(table: pa.Table, header: Header, rename: Rename, dates: Dates) -> xr.Dataset:
    columns = {name: as_column(table[name]) for name in header.kept}
    for name in header.units.keys() & columns.keys():
        columns[name].attrs["units"] = header.units[name]
    return tidy(columns, rename, dates)


def read_header(head: bytes, rename: Rename, columns: Sequence[str] | None = None) -> Header:
    """Describe a file from its first lines."""
    _refuse_other_content(head)
    lines = [line.decode().lstrip("\ufeff") for line in head.splitlines()[:1000]]
    if not any(map(str.strip, lines)):
        raise ValueError("it is empty.")
    if columns is None:
        delimiter, start, headings = _find(lines, rename)
        last = start
    else:
        delimiter, start = _first_row(lines, len(columns))
        last, headings = start - 1, list(columns)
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
        range(start, last + 1),
    )


def _refuse_other_content(head: bytes) -> None:
    if head.count(b"\0") > len(head) / 5:
        raise ValueError(
            "it is not UTF-8 text. Name its encoding, as in encoding='utf-16' (on the command "
            "line, --encoding utf-16), or save it as 'CSV UTF-8'."
        )
    if b"\0" in head:
        line = head.count(b"\n", 0, head.index(b"\0")) + 1
        raise ValueError(
            f"line {line} holds a NUL byte, as when a logger loses power while writing. Correct "
            "or remove that line."
        )


def _value_rows(lines: list[str], delimiter: str) -> dict[int, list[str]]:
    rows = {n: _split(line, delimiter) for n, line in enumerate(lines) if not is_comment(line)}
    return {n: row for n, row in rows.items() if holds_values(row)}


def _usual_rows(lines: list[str]) -> dict[int, list[str]]:
    """Return the rows of values that have the usual width, by their line numbers."""
    options = []
    for delimiter in _DELIMITERS:
        rows = _value_rows(lines, delimiter)
        for width, _ in Counter(map(len, rows.values())).most_common(1):
            options.append({n: row for n, row in rows.items() if len(row) == width})
    return max(options, key=len, default={})


def _first_row(lines: list[str], width: int) -> tuple[str, int]:
    """Return the delimiter and the line of the first row, in a file without a header."""
    for delimiter in _DELIMITERS:
        rows = _value_rows(lines, delimiter)
        fitting = [n for n, row in rows.items() if len(row) >= width and not any(row[width:])]
        if len(fitting) > len(rows) / 2:
            return delimiter, fitting[0]
    usual = next(iter(_usual_rows(lines).values()), [])
    raise ValueError(
        f"columns= has {width} names, but the rows have {len(usual)} fields, as in {usual}. Give "
        "one name for each field."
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
        widths = widths or Counter(len(row) for row in rows if holds_values(row))
        width = widths.most_common(1)[0][0] if widths else None
        for number, row in enumerate(rows):
            if numeric[number] > 1 and len(row) == width and all(row):
                if not is_comment(lines[number]):
                    break
            elif sum(map(bool, row)) > 1 and not numeric[number]:
                named, fits = len(_positions(row, rename)) > 1, len(row) == width
                if (fits or named) and _has_rows_like(row, rows[number + 1 :], lines[number]):
                    merit = named, fits, not is_comment(lines[number]), sum(map(bool, row))
                    options.append((merit, -rank, -number, row))
            if number > 200 and options:
                break
    if not options:
        usual = _usual_rows(lines)
        legend = "\n".join(lines[: min(usual, default=0)])
        raise no_header(next(filter(str.strip, lines)), list(usual.values()), legend)
    _, rank, number, row = max(options)
    return _DELIMITERS[-rank], -number, row


def _has_rows_like(headings: list[str], rows: list[list[str]], line: str) -> bool:
    """Say whether a comment heads the rows below it, rather than describing them in prose."""
    return not is_comment(line) or any(len(row) == len(headings) for row in rows)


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
    """Return the columns to read as text, lest a leading zero or the sign of -0 be lost."""
    names = final_names(cells, rename)
    likely = matches(ID, _placeholders(names)) + candidates(ID, _placeholders(names))
    likely += [names[heading] for heading in signed_zeros(names)]
    return [
        heading
        for heading, name in names.items()
        if name in likely or any(re.fullmatch(r"0\d+", cell) for cell in cells[heading])
    ]
