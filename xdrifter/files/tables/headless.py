"""Text without a header: where its rows begin, and what its columns seem to be."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from xdrifter.tracks.refusal import Unsettled
from xdrifter.tracks.roles import Choice

Rows = Sequence[Sequence[str]]

_CLOCK = r"\d\d?:\d\d\S*"
_DATE = r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}"
_MOMENTS = {"time": rf"({_DATE}[T ]+)?{_CLOCK}.*", "date": _DATE}


def holds_values(row: Sequence[str]) -> bool:
    return sum(bool(re.match(r"\W?\d", field)) for field in row) > 1


def no_header(first: str, rows: Rows, legend: str) -> ValueError:
    """Word the refusal, with a call that fits the rows and the text above them."""
    cause = f"it has no header above rows of numbers, and begins {first[:60]!r}."
    names = _likely_names(pd.DataFrame(rows), legend.lower()) if rows else None
    if names is None:
        return ValueError(
            f"{cause} Name every column in order, as in columns=['id', 'time', 'lon', 'lat'] "
            "(on the command line, --columns id,time,lon,lat)."
        )
    return Unsettled(
        f"{cause} The names below are a guess from rows such as {list(rows[0])}, so check them, "
        "above all the order of the two positions.",
        [Choice({"columns": names}, "these are its columns")],
    )


def _likely_names(cells: pd.DataFrame, legend: str) -> list[str] | None:
    numbers = cells.apply(pd.to_numeric, errors="coerce")
    found: dict[str, int] = {}
    for name, pattern in _MOMENTS.items():
        if like := [n for n in cells if cells[n].str.fullmatch(pattern).all()]:
            found[name] = like[0]
    varying = [n for n in cells if numbers[n].nunique() > 1 and (numbers[n] % 1 > 0).any()]
    pair = next(([n, n + 1] for n in varying if n + 1 in varying), None)
    if pair is None:
        return None
    labels = [n for n in range(pair[0]) if n not in (*varying, *found.values())]
    if labels and cells[labels[0]].duplicated().any():
        found["id"] = labels[0]
    if not found.keys() & _MOMENTS.keys():
        tracks = cells[found["id"]] if "id" in found else np.zeros(len(cells))
        rises = numbers.groupby(tracks).diff().min() > 0
        clocks = [n for n in cells if rises[n] and n not in pair]
        if len(clocks) != 1 or labels[1:]:  # The time may be in parts, which have many orders.
            return None
        found["time (seconds)"] = clocks[0]
    found |= zip(_position_names(numbers[pair].abs().max().tolist(), legend), pair, strict=True)
    names = {n: name for name, n in found.items()}
    return [names.get(n, f"column_{n + 1}") for n in cells]


def _position_names(largest: list[float], legend: str) -> tuple[str, str]:
    if min(largest) > 90 or max(largest) > 360:
        return "x", "y"
    lon = (
        "lon_west_positive"
        if re.search(r"west\W+(is )?positive|positive\W+west", legend)
        else "lon"
    )
    lat = (
        "lat_south_positive"
        if re.search(r"south\W+(is )?positive|positive\W+south", legend)
        else "lat"
    )
    lon_first = re.findall(r"\b(lon|lat)(?:g?itude)?\b", legend)[:1] == ["lon"]
    return (lon, lat) if largest[0] > 90 or (lon_first and largest[1] <= 90) else (lat, lon)
