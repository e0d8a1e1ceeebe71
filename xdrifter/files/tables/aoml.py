"""The Global Drifter Program's ``buoydata`` text files and their ``dirfl`` metadata."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import filterfalse

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import Array
from xdrifter.files.tables.cells import column
from xdrifter.files.tables.dates import Dates
from xdrifter.files.tables.streams import Source, line_blocks, opened
from xdrifter.files.tables.tidy import Rename, tidy
from xdrifter.locations import StorageOptions
from xdrifter.threads import in_turn

BATCH_BYTES = 2**23

_THREADS = min(os.cpu_count() or 1, 8)
_FILL = 999.999
_UNKNOWN = np.datetime64(0, "s")
_UNITS = {
    "lat": "degrees_north",
    "lon": "degrees_east",
    "temp": "degree_Celsius",
    "ve": "cm s-1",
    "vn": "cm s-1",
    "speed": "cm s-1",
    "var_lat": "degree2",
    "var_lon": "degree2",
    "var_temp": "K2",
}
# Given a class for a dtype, pandas would change the warning filters that all threads share.
_TYPES = {"id": np.dtype("i8")} | dict.fromkeys(["month", "day", "year", *_UNITS], np.dtype("f8"))
_ROW = re.compile(rb"\s*\d+\s+\d\d?\s+\d\d?\.\d+\s+\d{4}(\s+[-+]?[\d.]+([DEde][-+]?\d+)?){9}\s*")
_FORTRAN_EXPONENTS = bytes.maketrans(b"Dd", b"Ee")
_BOM = b"\xef\xbb\xbf"


def looks_like_aoml(name: str, head: bytes) -> bool:
    """Say whether a file is ``buoydata`` text, from its name and first decompressed bytes."""
    first = head.removeprefix(_BOM).lstrip().split(b"\n", 1)[0]
    return bool(_ROW.fullmatch(first) or re.search(r"buoydata[^/\\]*\.dat(\.\w+)?$", name))


def aoml_parts(
    source: Source,
    whole: bool,
    *,
    rename: Rename = None,
    storage_options: StorageOptions = None,
    metadata: Source | None = None,
) -> Iterator[xr.Dataset]:
    """Yield the rows of a ``buoydata`` file, always in parts, since threads parse those faster.

    `metadata` is the ``dirfl`` file that gives ``drogue_lost_date``. By default it is the one
    beside `source` whose name has ``dirfl`` for ``buoydata``, if there is one.
    """
    lost = (
        _losses(metadata, storage_options) if metadata else _losses_beside(source, storage_options)
    )
    with opened(source, storage_options) as file:
        empty = True
        blocks = filterfalse(bytes.isspace, line_blocks(file, BATCH_BYTES))
        # pandas parses on threads only the files that it opens itself.
        for rows in in_turn(_parse, blocks, ahead=_THREADS):
            empty = False
            columns = {"id": column(rows["id"].to_numpy()), "time": column(_times(rows))}
            for name, units in _UNITS.items():
                values = rows[name].to_numpy()
                # The variances write the fill with five digits, as 0.10000E+04.
                missing = (values == _FILL) | (values == 1000)
                columns[name] = column(np.where(missing, np.nan, values), {"units": units})
            if lost is not None:
                dates = np.append(lost.to_numpy(), _UNKNOWN)[lost.index.get_indexer(rows["id"])]
                columns["drogue_lost_date"] = column(dates)
            yield tidy(columns, rename, Dates())
        if empty:
            raise ValueError("it is empty.")


def _parse(block: bytes) -> pd.DataFrame:
    with suppress(ValueError, OverflowError):
        text = io.BytesIO(block.translate(_FORTRAN_EXPONENTS))
        rows = pd.read_csv(
            text, sep=r"\s+", header=None, dtype=dict(enumerate(_TYPES.values())), na_filter=False
        )
        return rows.set_axis(list(_TYPES), axis=1)
    lines = filter(bytes.strip, io.BytesIO(block.removeprefix(_BOM)))
    line = next((line for line in lines if not _ROW.fullmatch(line)), block)
    raise ValueError(
        f"the line {line.strip()[:130].decode(errors='replace')!r} is not the 13 numbers of an "
        "AOML buoydata row. If the file is truncated, fetch it again; otherwise remove that line."
    )


def _times(rows: pd.DataFrame) -> Array:
    year, month, day = (rows[name].to_numpy() for name in ("year", "month", "day"))
    wrong = (month < 1) | (month > 12) | (day < 1) | (day >= 32)
    if wrong.any():
        n = wrong.argmax()
        raise ValueError(
            f"drifter {rows['id'].iloc[n]} has month {month[n]:g} and day {day[n]:g}, which is no "
            "date. Correct or remove that line."
        )
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    return months + np.rint((day - 1) * 86400).astype("timedelta64[s]")


def _losses_beside(source: Source, storage_options: StorageOptions) -> pd.Series | None:
    parts = re.fullmatch(r"([^?]*)buoydata([^/\\?]*?)(\.gz|\.bz2|\.xz|\.zip)?", os.fspath(source))
    if parts:
        for suffix in dict.fromkeys(["", parts[3] or ".gz"]):
            with suppress(FileNotFoundError):
                return _losses(f"{parts[1]}dirfl{parts[2]}{suffix}", storage_options)
    return None


def _losses(source: Source, storage_options: StorageOptions) -> pd.Series:
    """Return each id's date of drogue loss: NaT if it stayed on, and 1970-01-01 if unknown."""
    with opened(source, storage_options) as file:
        rows = [line.split() for line in file.read().decode("utf-8-sig").splitlines()]
        rows = [row for row in rows if row]
        if not rows:
            raise ValueError("it is empty.")
        for row in rows:
            if len(row) < 15 or not row[0].isdigit():
                raise ValueError(
                    f"the line {' '.join(row)[:130]!r} is not the 15 fields of an AOML dirfl row. "
                    "If the file is truncated, fetch it again."
                )
    ids = [int(row[0]) for row in rows]
    end, lost = (
        pd.to_datetime(
            [row[n] + row[n + 1] for row in rows], format="%Y/%m/%d%H:%M", errors="coerce"
        )
        for n in (-7, -3)
    )
    # A drogue that lasted is listed as lost at the end or, while the drifter lives, with zeros.
    # Other zeros, and dates from before the first drifter, are codes and no evidence of loss.
    alive = np.array([row[-1] == "0" and not row[-3].strip("0/") for row in rows])
    known = alive | (lost >= "1979-02-01")
    kept = (lost == end) | (lost == end.floor("D"))
    dates = np.where(known, lost.where(~kept).to_numpy("datetime64[s]"), _UNKNOWN)
    return pd.Series(dates, ids).loc[lambda losses: ~losses.index.duplicated(keep="last")]
