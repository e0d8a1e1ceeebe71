"""Dates as people write them."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xdrifter.common import Array, FloatArray
from xdrifter.tracks.refusal import Unsettled
from xdrifter.tracks.roles import Choice

MISSING = ("", "-", "--", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "null", "NULL", "None")
CLOCK = r"(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d(?:[.,]\d+)?))?\s*(?P<half>[AaPp]\.?[Mm]\.?)?"
ZONE = r"(?:Z|UTC|GMT)?\s*(?:(?P<sign>[+-])(?P<zh>\d\d?):?(?P<zm>\d\d)?)?"
COMPACT = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:[0-2]\d(?:[0-5]\d){0,2})?"
DATE = (
    r"(?:\w{3},? )?(?:\d{1,4}([-/. ])(?:\d\d?|[A-Za-z]{3,9})\1\d{2,4}|"
    r"[A-Za-z]{3,9} \d\d?,? \d{4})\b.*|\d{4}-?\d\d-?\d\dT.*"
)

_MOMENT = rf"^(?P<day>.+?)(?:[\sT,_]+{CLOCK}\s*{ZONE})?$"
_CLEAR = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%Y %b %d", "%d %b %y")
_ORDERS = ("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d")
# Rarer spellings, and how to put them as the usual ones.
_REWRITTEN = {
    r"^(\d\d?:\d\d\S*(?: [AP]M)?)\s+(.+)$": r"\2 \1",  # Argos puts the clock first.
    r"(\d\d:\d\d:\d\d(?: UTC| GMT)?) (\d{4})$": r"\2 \1",  # C puts the year last.
    r"^(\d{8})[_-](\d{4})": r"\1T\2",
    r"^(\d\d?)([A-Z]{3})(\d\d)": r"\1 \2 \3",
    r"^(\d{4}):(\d\d):": r"\1-\2-",
}
_EXAMPLE = "date_format='%d/%m/%Y %H:%M' (on the command line, --date-format)"


@dataclass
class Dates:
    """Reads the dates of one file, and holds all of them to one order, or one way of counting."""

    date_format: str | None = None
    time_units: str | None = None
    orders: tuple[str, ...] = _ORDERS
    counted: str | None = None
    zone: str | None = None

    def __post_init__(self) -> None:
        if self.time_units and self.time_units.startswith("UTC"):
            self.zone, self.time_units = self.time_units, None

    def parse(self, name: str, values: Array) -> Array:
        """Convert text or date objects to naive UTC."""
        codes, distinct = pd.factorize(values)
        text = pd.Series(distinct, dtype=object).astype(str).str.strip()
        text = text[~text.isin(MISSING)]
        dates = _strictly(text, self.date_format) if self.date_format else _iso(text)
        if dates.isna().any():
            rest = text[dates.isna()].str.upper()
            for rare, usual in _REWRITTEN.items():
                rest = rest.str.replace(rare, usual, regex=True)
            dates = dates.fillna(self._spelled(name, rest)).fillna(_iso(rest))
        if dates.isna().any():
            first = dates.isna().idxmax()
            raise ValueError(
                f"column {name!r} holds {text[first]!r}, which is not a date"
                + (f" like {self.date_format!r}" if self.date_format else " in a known spelling")
                + f". Correct it, or give its spelling, as in {_EXAMPLE}. Write time zones as "
                "offsets, such as +02:00."
            )
        return dates.reindex(range(len(distinct) + 1)).to_numpy("datetime64[us]")[codes]

    def _spelled(self, name: str, text: pd.Series) -> pd.Series:
        parts = text.str.extract(_MOMENT)
        codes, days = pd.factorize(parts["day"], use_na_sentinel=False)
        midnights = self._days(name, pd.Series(days)).to_numpy()[codes]
        return midnights + pd.to_timedelta(_seconds(parts), unit="s").dt.round("us")

    def _days(self, name: str, written: pd.Series) -> pd.Series:
        if self.date_format:
            return _strictly(written, re.sub(r"[\sT,_]*%[HI].*", "", self.date_format))
        text = written.str.replace(r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*", "", regex=True)
        text = text.str.replace(r"[\s/.,-]+", " ", regex=True).str.strip()
        days = _strictly(text, _CLEAR[0])
        for spelling in _CLEAR[1:]:
            days = days.fillna(_strictly(text, spelling))
        readings = pd.DataFrame({order: _strictly(text[days.isna()], order) for order in _ORDERS})
        readings = readings.dropna(how="all")
        if readings.empty:
            return days
        fitting = tuple(order for order in self.orders if readings[order].notna().all())
        if not fitting:
            usual = readings[list(self.orders)].count().idxmax()
            raise ValueError(
                f"column {name!r} holds {written[readings[usual].isna().idxmax()]!r}, but its "
                "other dates have day, month and year in another order. Write them all alike."
            )
        doubtful = readings[list(fitting)].nunique(axis=1) > 1
        if doubtful.any():
            first = doubtful.idxmax()
            raise Unsettled(
                f"column {name!r} holds {written[first]!r}, and no date in it shows the order of "
                "day, month and year.",
                [_choice(written[first], order, readings[order][first]) for order in fitting],
            )
        self.orders = fitting
        return days.fillna(readings[fitting[0]])


def clock_seconds(name: str, values: Array) -> FloatArray:
    """Convert times of day, such as ``6:30 PM``, to UTC seconds after midnight."""
    codes, distinct = pd.factorize(values)
    text = pd.Series(distinct, dtype=object).astype(str).str.strip()
    text = text[~text.isin(MISSING)]
    parts = text.str.extract(rf"^{CLOCK}\s*{ZONE}$")
    seconds = _seconds(parts).where(parts["h"].notna())
    if seconds.isna().any():
        raise ValueError(
            f"column {name!r} holds {text[seconds.isna().idxmax()]!r}, which is not a time of "
            "day. Write it like 06:30, or leave it empty."
        )
    return seconds.reindex(range(len(distinct) + 1)).to_numpy(np.float64)[codes]


def _choice(written: str, order: str, meaning: pd.Timestamp) -> Choice:
    fields = iter(order.split())
    spelling = re.sub(r"\d+", lambda _: next(fields), re.sub("^[A-Za-z]{3}", "%a", written))
    return Choice({"date_format": spelling}, f"{written!r} is {meaning:%d %B %Y}")


def _strictly(text: pd.Series, spelling: str) -> pd.Series:
    dates = pd.to_datetime(text, format=spelling, errors="coerce", utc=True)
    return dates.dt.tz_localize(None).astype("datetime64[us]")


def _iso(text: pd.Series) -> pd.Series:
    compact = text.str.fullmatch(COMPACT)
    padded = text[compact].str.ljust(14, "0")
    text = text.mask(compact, padded.str[:8] + "T" + padded.str[8:])
    return _strictly(text.where(text.str.match(r"\d{4}-\d\d?-\d|\d{8}[T ]")), "ISO8601")


def _seconds(parts: pd.DataFrame) -> pd.Series:
    """Return the UTC seconds after a date's midnight, or NaN for a time that no clock shows."""
    hour, minute, second, zone_hour, zone_minute = (
        parts[key].fillna("0").str.replace(",", ".").astype(float)
        for key in ("h", "m", "s", "zh", "zm")
    )
    half = parts["half"].fillna("").str[:1].str.lower()
    hour = hour.where(half == "", hour % 12) + 12 * (half == "p")
    offset = (zone_hour * 3600 + zone_minute * 60) * np.where(parts["sign"] == "-", -1, 1)
    seconds = hour * 3600 + minute * 60 + second
    return (seconds - offset).where((seconds <= 86400) & (minute < 60) & (second < 61))
