"""Positions as navigators write them, turned into degrees east and north."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xdrifter.common import Array, FloatArray
from xdrifter.files.tables.cells import Columns, column, numbers
from xdrifter.files.tables.dates import MISSING
from xdrifter.tracks.refusal import Unsettled
from xdrifter.tracks.roles import LAT, LON, Choice, Role, X, Y, matches


@dataclass(frozen=True)
class Axis:
    """`sides` are the two hemispheres, the positive first. No position is beyond `limit`."""

    role: Role
    sides: tuple[str, str]
    limit: int

    @property
    def names(self) -> set[str]:
        return set(self.role.names[0].split())

    def sign(self, word: str) -> int:
        """Return 1 or -1 for a hemisphere's name or letter, and 0 for any other word."""
        positive, negative = (word.lower() in (side, side[0]) for side in self.sides)
        return positive - negative


AXES = Axis(LON, ("east", "west"), 360), Axis(LAT, ("north", "south"), 90)


@dataclass(frozen=True)
class Written:
    """A column's numbers as they stand, and the signs of their hemispheres if any are given."""

    axis: Axis
    name: str
    values: Array
    signs: Array | None

    @property
    def looks_packed(self) -> bool:
        """Receivers write degrees and minutes as one number, always with a hemisphere."""
        if self.signs is None:
            return False
        sizes = pd.Series(self.values).dropna().abs().drop_duplicates()  # A fill counts once.
        return bool((sizes > self.axis.limit).mean() > 0.5)


# The words of headings, by what they say of a position.
_PLAIN = {"gps", "deg", "degs", "degree", "degrees", "dd", "decimal", "positive", "pos"}
_MINUTES = {"m", "mm", "min", "mins", "minute", "minutes"}
_SECONDS = {"s", "ss", "sec", "secs", "second", "seconds"}
_PACKED = {"ddmm", "dddmm", "nmea"}
_HEMISPHERE = {"h", "hem", "hemi", "hemis", "hemisphere", "ns", "ew", "we", "sn", "indicator"}
_NEGATED = r"(?i)neg|[(\[ ]-\s*[a-z]|[a-z]\s*-\s*[)\]]"
_SCALE = r"[*xX×]\s*(1[eE]\d+|10+)"

_NUMBER = r"\d+(?:[.,]\d*)?"
# A degree sign in ISO-8859-1 arrives spelled out.
_MARK = r"(?:\\xb[0a]|deg|[\s°º˚:'′’\"″”])"
_ANGLE = re.compile(
    rf"(?P<before>[a-z]*)\s*(?P<sign>[-+−]?)(?P<degrees>{_NUMBER})"
    rf"(?:(?:{_MARK}|-)+(?P<minutes>{_NUMBER})(?:(?:{_MARK}|-)+(?P<seconds>{_NUMBER}))?)?"
    rf"{_MARK}*(?P<after>[a-z]*)",
    re.I,
)
_GEOMETRY = r"(?i)(SRID=\d+;)?\s*(MULTI)?(POINT|LINESTRING)\s*Z?M?\s*\("


def read_positions(columns: Columns, headings: Mapping[str, str]) -> None:
    """Make the positions numbers. `headings` gives each column's heading before any rename."""
    words = {name: _words(name) | _words(heading) for name, heading in headings.items()}
    found = [_degrees_column(axis, columns, words) for axis in AXES]
    if all(found):
        settled = [(a, names[0]) for a, names in zip(AXES, found, strict=True) if len(names) == 1]
        written = [_written(axis, name, columns, words) for axis, name in settled]
        # Near the equator or the prime meridian, only the other axis shows the packing.
        packed = any(each.looks_packed for each in written)
        for each in written:
            _read_axis(each, packed, columns, headings, words)
        return
    planar = [matches(role, columns) for role in (X, Y)]
    for name in (names[0] for names in planar if len(names) == 1):
        if columns[name].dtype.kind == "O":
            columns[name] = column(numbers(name, columns[name].values), columns[name].attrs)
    if not any(planar):
        _refuse_geometry(columns)


def signed_zeros(headings: Iterable[str]) -> list[str]:
    """Return the columns of whole degrees, whose -0 must not be read as 0."""
    words = {heading: _words(heading) for heading in headings}
    return [
        heading
        for axis in AXES
        if any(_is_part(axis, each, _MINUTES) for each in words.values())
        for heading, each in words.items()
        if each & axis.names and not each & _MINUTES
    ]


def _words(heading: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|\\xb[0a]|" + _SCALE, " ", heading)
    return set(re.findall("[a-z]+", spaced.lower()))


def _is_part(axis: Axis, words: set[str], part: set[str]) -> bool:
    return bool(words & axis.names and words & part)


def _degrees_column(axis: Axis, columns: Columns, words: dict[str, set[str]]) -> list[str]:
    """Return the matches of a role, or else headings such as ``Lon_W``."""
    found = matches(axis.role, columns)
    if len(found) > 1:
        return [name for name in found if not words[name] & (_MINUTES | _HEMISPHERE)] or found
    named = [name for name in columns if words[name] & axis.names]
    said = {name: words[name] - axis.names - _PLAIN - _PACKED for name in named}
    if len(named) > 1:  # Beside a rival, lon_0 may be where the track began.
        named = [name for name in named if not re.search(r"\d$", name)]
    return found or [name for name in named if all(map(axis.sign, said[name]))]


def _written(axis: Axis, name: str, columns: Columns, words: dict[str, set[str]]) -> Written:
    cells = columns[name].values
    values, signs = _angles(axis, name, cells) if cells.dtype.kind == "O" else (cells, None)
    others = {other: each for other, each in words.items() if other != name}
    if letters := _hemisphere_column(axis, name, columns, others):
        signs = _signs(axis, letters, columns[letters].values, values)
    return Written(axis, name, values, signs)


def _read_axis(
    written: Written,
    packed: bool,
    columns: Columns,
    headings: Mapping[str, str],
    words: dict[str, set[str]],
) -> None:
    axis, name, values, signs = written.axis, written.name, written.values, written.signs
    attrs = dict(columns[name].attrs)
    heading = f"{headings[name]} {attrs.get('units', '')}"
    others = {other: each for other, each in words.items() if other != name and other in columns}
    packed |= bool((words[name] | _words(heading)) & _PACKED)
    if packed:
        degrees, minutes = np.divmod(np.abs(values), 100)
        values = np.copysign(degrees + _sixtieths(name, minutes), values)
    parts = _parts(axis, values, others)
    for power, part in enumerate(parts):
        amounts = _amounts(part, columns.pop(part).values, headings[part])
        negative = np.signbit(values) | (amounts < 0)
        size = np.abs(values) + _sixtieths(part, np.abs(amounts)) / 60**power
        values = np.where(negative, -size, size)

    reversed_ = (_heading_sign(axis, name) or _heading_sign(axis, heading)) < 0
    if signs is not None and signs.any():
        if ((signs > 0) & (values < 0)).any():
            raise ValueError(
                f"column {name!r} has negative values marked {axis.sides[0]}, so their sign is in "
                "doubt. Give either the sign or the hemisphere."
            )
        unmarked = -values if reversed_ else values
        values = np.where(signs, signs * np.abs(values), unmarked)
    elif reversed_:
        if (values < 0).any() and "positive" not in words[name]:
            old, short, sides = headings[name], axis.role.name, axis.sides
            names = {sides[1]: f"{short}_{sides[0]}", sides[0]: f"{short}_{sides[1]}_positive"}
            raise Unsettled(
                f"column {name!r} is in degrees {sides[1]} and has negative values, so its sign is "
                "in doubt.",
                [
                    Choice({"rename": {old: new}}, f"negative values are {side}")
                    for side, new in names.items()
                ],
            )
        values = -values.astype(float)
    elif not (_heading_sign(axis, name) or _heading_sign(axis, heading)):
        _refuse_empty_hemisphere(axis, headings[name], values, columns, others)
    if packed or parts or reversed_:
        attrs = {}
    columns[name] = column(values, attrs)
    if matches(axis.role, columns) != [name]:
        columns[name].attrs["standard_name"] = axis.role.title


def _heading_sign(axis: Axis, heading: str) -> int:
    """Return the sign of the one hemisphere that a heading calls positive, or 0."""
    sign = sum({axis.sign(word) for word in _words(heading)})
    return -sign if re.search(_NEGATED, heading) else sign


def _angles(axis: Axis, name: str, written: Array) -> tuple[FloatArray, Array | None]:
    """Read text such as ``31°15.0'W``. Return the numbers, and their hemispheres' signs if any."""
    codes, distinct = pd.factorize(written)
    text = pd.Series(distinct, dtype=object).astype(str).str.strip()
    fields = text.str.extract(f"^{_ANGLE.pattern}$", flags=re.I)
    letters = (fields["before"] + fields["after"]).fillna("")
    signs = letters.map(axis.sign).astype(int)
    degrees, minutes, seconds = (
        fields[part].str.replace(",", ".").astype(float)
        for part in ("degrees", "minutes", "seconds")
    )
    is_angle = degrees.notna() & ((signs != 0) | (letters == "")) & ~text.isin(MISSING)
    is_angle &= minutes.isna() | (degrees % 1 == 0)
    size = degrees + _sixtieths(name, minutes.fillna(0) + _sixtieths(name, seconds.fillna(0)))
    values = size.where(~fields["sign"].isin(["-", "−"]), -size)
    values[~is_angle] = numbers(name, text[~is_angle].to_numpy(object), degrees=True)
    each_sign = np.append(signs.where(is_angle, 0), 0)[codes]
    return np.append(values, np.nan)[codes], each_sign if each_sign.any() else None


def _sixtieths(name: str, amounts: Array | pd.Series) -> FloatArray:
    amounts = np.asarray(amounts, float)
    if (amounts > 60).any():
        raise ValueError(
            f"column {name!r} gives {np.nanmax(amounts):g} minutes or seconds of arc, which is "
            "more than 60. Correct the value, or give any scale in the heading, as in "
            "'lat (min*1e5)'."
        )
    return amounts / 60


def _parts(axis: Axis, degrees: Array, others: dict[str, set[str]]) -> list[str]:
    """Return the columns of minutes and of seconds that go with whole degrees."""
    minutes, seconds = (
        [name for name, words in others.items() if _is_part(axis, words, part)][:1]
        for part in (_MINUTES, _SECONDS)
    )
    is_minimum = any(_is_part(axis, words, {"max"}) for words in others.values())
    return minutes + seconds if minutes and not is_minimum and not (degrees % 1 > 0).any() else []


def _amounts(name: str, values: Array, heading: str) -> FloatArray:
    scale = re.search(_SCALE, heading)
    amounts = numbers(name, values, degrees=True) if values.dtype.kind == "O" else values
    return amounts / (float(scale[1]) if scale else 1.0)


def _hemisphere_column(
    axis: Axis, name: str, columns: Columns, others: dict[str, set[str]]
) -> str | None:
    """Find text that names this axis's hemispheres, whose heading says so or says nothing."""
    order = list(columns)
    for other, words in others.items():
        if columns[other].dtype.kind != "O":
            continue
        says_so = words & (axis.names | _HEMISPHERE) or (words and all(map(axis.sign, words)))
        beside = abs(order.index(other) - order.index(name)) == 1
        if says_so or (beside and words <= {"column", "unnamed", "dir", "direction"}):
            first = pd.Series(columns[other].values).dropna()[:100]
            if len(first) and np.mean([axis.sign(str(word)) != 0 for word in first]) > 0.5:
                return other
    return None


def _refuse_empty_hemisphere(
    axis: Axis, heading: str, values: Array, columns: Columns, others: dict[str, set[str]]
) -> None:
    """A column for the hemisphere shows that the numbers have no sign, unless one has."""
    if (values < 0).any() or not (values > 0).any():
        return
    letters = axis.sides[0][0] + axis.sides[1][0]
    for other, words in others.items():
        says_so = words in ({letters}, {letters[::-1]}, set(letters))
        says_so |= _is_part(axis, words, _HEMISPHERE) and "other" not in words
        if says_so and other in columns and pd.isna(columns[other].values).all():
            raise Unsettled(
                f"column {other!r} is empty, so the hemisphere of {heading!r} is in doubt.",
                [
                    Choice({"rename": {heading: f"{axis.role.name}_{side}"}}, f"all are {side}")
                    for side in axis.sides
                ],
            )


def _signs(axis: Axis, name: str, letters: Array, values: Array) -> Array:
    codes, distinct = pd.factorize(letters)
    signs = np.array([*(axis.sign(str(word)) for word in distinct), 0])[codes]
    if (unknown := (signs == 0) & (values > 0)).any():
        raise ValueError(
            f"column {name!r} holds {letters[unknown.argmax()] or ''!r} beside the position "
            f"{values[unknown.argmax()]:g}. Write {axis.sides[0]} or {axis.sides[1]} there, or "
            "remove that row."
        )
    return signs


def _refuse_geometry(columns: Columns) -> None:
    for name, variable in columns.items():
        if variable.dtype.kind == "O" and re.match(_GEOMETRY, first := str(variable.values[0])):
            raise ValueError(
                f"its positions are geometries in column {name!r}, such as {first[:40]!r}, which "
                "are not read. Give a row for each fix, with the columns lon and lat."
            )
