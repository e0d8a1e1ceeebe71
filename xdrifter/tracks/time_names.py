"""The names that makers give to the parts of a time, and the ways in which they count it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from xdrifter.common import DAY, Array, FloatArray
from xdrifter.tracks.roles import plain_name

# The first spelling that a file has wins: IABP's POS_DOY dates the fix, and its DOY the message.
PARTS = {
    "year": "year yr yyyy yy years yrs jahr année annee año ano anno",
    "month": "month mon mth mo mnth mm months monat mois mes mese",
    "day": "day dy dd dom dayofmonth days jour día giorno",
    "doy": "posdoy doy dayofyear yearday yday yrday yd jday julianday julday ordinalday ddd jd",
    "hour": "hour hr hh hourofday hours hrs stunde heure hora",
    "minute": "minute min mn mi minutes mins minuto",
    "second": "second sec ss seconds secs sekunde seconde segundo",
    "millisecond": "millisecond msec milliseconds",
}
_LAST = 99  # The rank of a name that needs its neighbours.
# Names that stand for a part only after the part before it.
_IN_SEQUENCE = {
    "tag": ("month", "day"),
    "dia": ("month", "day"),
    "h": ("day", "hour"),
    "m": ("hour", "minute"),
    "mm": ("hour", "minute"),
    "s": ("minute", "second"),
}
# Letters that stand for parts only side by side.
_RUNS = {
    "y m d": "year month day",
    "d m y": "day month year",
    "m d y": "month day year",
    "h m": "hour minute",
}
ZONE_NAME = r"tz|time[ _]?zone|(utc|gmt|tz)[ _]?offset"
# Offered but never taken, since other zones share these letters.
USUAL_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "PST": -8, "PDT": -7, "HST": -10}
USUAL_ZONES |= {"AKST": -9, "AKDT": -8, "BST": 1, "CET": 1, "CEST": 2, "JST": 9, "AEST": 10}
CLOCK_NAME = r".*(time|clock|hour|hhmm).*|gmt|utc|ut|z|zulu|hr|hms|tod|heure|hora|(uhr)?zeit"
# These date a whole track, or have been set aside by the user.
NOT_OF_A_FIX = r"other|deploy|launch|release|start|end|drogue|birth|death"
# Words that say which event is dated, and that the event is the fix.
_OF_A_FIX = r"^(obs|fix|pos|position|sample|date|time)(?=.)"


class Count(NamedTuple):
    """A way to count time: seconds in a unit, the count on 1970-01-01, and names that imply it."""

    unit: float
    in_1970: float
    names: str

    def dates(self, numbers: FloatArray) -> Array:
        """Convert to the millisecond, below which a count of days has only rounding errors."""
        seconds = (numbers - self.in_1970) * self.unit
        return np.rint(np.where(abs(seconds) < 1e11, seconds, np.nan) * 1e3).astype("M8[ms]")

    def fits(self, numbers: FloatArray) -> bool:
        """Say whether nearly all numbers fall in the years of drifters. Zero is a common fill."""
        dates = self.dates(numbers[numbers > 0])
        within = (dates >= np.datetime64("1978")) & (dates < np.datetime64("2045"))
        return within.size > 0 and bool(within.mean() >= 0.9)


_UNIX = r"epoch|unix|posix|timestamp"
COUNTS = {
    "unix": Count(1, 0, _UNIX),
    "unix_ms": Count(1e-3, 0, _UNIX),
    "unix_us": Count(1e-6, 0, _UNIX),
    "unix_ns": Count(1e-9, 0, _UNIX),
    "excel": Count(DAY, 25569, r"excel"),
    "matlab": Count(DAY, 719529, r"matlab|datenum|^(mtime|sdn|dnum)$"),
    "julian": Count(DAY, 2440587.5, r"julian|^jd$"),
    "modified_julian": Count(DAY, 40587, r"^mjd$|modifiedjulian"),
}


def word(name: str) -> str:
    """Reduce a name as `plain_name` does, but keep one such as ``GMT`` or ``DD``."""
    return plain_name(name) or re.sub(r"[(\[].*|gps|[\W_]", "", name.lower())


def time_parts(names: Iterable[str]) -> dict[str, list[str]]:
    """Return the names that stand for each part of a time, the best first."""
    found: dict[str, list[tuple[int, str]]] = {}
    names = list(names)
    settled = _settled_by_neighbours(names)
    for name in names:
        if name in settled:
            found.setdefault(settled[name], []).append((_LAST, name))
            continue
        before, part = _IN_SEQUENCE.get(word(name), ("", ""))
        if before in found and part not in found:
            found[part] = [(_LAST, name)]
            continue
        for part, spellings in PARTS.items():
            usual = spellings.split()
            spelled = word(name) if word(name) in usual else re.sub(_OF_A_FIX, "", word(name))
            if spelled in usual:
                found.setdefault(part, []).append((usual.index(spelled), name))
    return {part: [name for _, name in sorted(ranked)] for part, ranked in found.items()}


def _settled_by_neighbours(names: list[str]) -> dict[str, str]:
    words = [word(name) for name in names]
    settled = {"MM": "month", "mm": "minute"} if {"MM", "mm"} <= set(names) else {}
    for run, parts in _RUNS.items():
        letters = run.split()
        for start in range(len(names)):
            is_position = "y" in letters and "x" in words
            if words[start : start + len(letters)] == letters and not is_position:
                settled.update(zip(names[start:], parts.split(), strict=False))
    return settled


def implied_counts(name: str) -> list[str]:
    """Return the ways of counting that a name such as ``epoch`` points to."""
    return [key for key, count in COUNTS.items() if re.search(count.names, word(name))]
