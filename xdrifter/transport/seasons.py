"""Which season's transitions hold at each step of a release."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from xdrifter.common import DAY, FloatArray, IntArray
from xdrifter.tracks.periods import MIDNIGHT_MARGIN, month_of_day

_MID_MONTH = 14.5  # Days.


@dataclass(frozen=True)
class Seasons:
    """The season of each month from January, in a calendar."""

    of_month: IntArray
    calendar: str

    @classmethod
    def of(cls, given: object, calendar: str) -> Seasons:
        """Read a number of equal seasons, which count from December, or lists of months."""
        if isinstance(given, Integral) and given in (1, 2, 3, 4, 6, 12):
            return cls(np.arange(1, 13) % 12 // (12 // int(given)), calendar)
        if isinstance(given, list | tuple) and all(np.ndim(each) == 1 for each in given):
            months = [month for season in given for month in season]
            if all(map(len, given)) and len(months) == 12 and set(months) == set(range(1, 13)):
                numbers = np.repeat(np.arange(len(given)), [len(season) for season in given])
                return cls(numbers[np.argsort(months)], calendar)
        raise ValueError(
            "seasons must be 1, 2, 3, 4, 6 or 12, or lists that hold each month once, as in "
            f"[[11, 12, 1, 2, 3, 4], [5, 6, 7, 8, 9, 10]], not {given!r}."
        )

    def __len__(self) -> int:
        return int(self.of_month.max()) + 1

    def at(self, t: FloatArray) -> IntArray:
        """Return the season of each time."""
        if len(self) == 1:
            return np.zeros(np.shape(t), np.int32)
        months = month_of_day(self.calendar)
        days = np.floor((t + MIDNIGHT_MARGIN) / DAY).astype(np.int64) % len(months)
        return self.of_month.astype(np.int32)[months[days] - 1]

    def after(self, month: object, elapsed: FloatArray) -> IntArray:
        """Return the seasons at some times after the middle of the user's `month`."""
        if len(self) == 1:
            if month is not None:
                raise ValueError(
                    f"month={month!r} needs a seasonal model, and this one has one season. Leave "
                    "it out, or build the model with transport(seasons=4)."
                )
            return self.at(elapsed)
        if isinstance(month, bool) or not isinstance(month, Integral) or month not in range(1, 13):
            raise ValueError(f"This model is seasonal, so give month= from 1 to 12, not {month!r}.")
        first_day = int(np.argmax(month_of_day(self.calendar) == month))
        return self.at((first_day + _MID_MONTH) * DAY + elapsed)
