"""What the distance between two trajectories means, and how far counts as close."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from xdrifter.common import one_of


@dataclass(frozen=True)
class Measure:
    """The user's choice of distance. An axis that does not repeat has an infinite period."""

    sphere: bool
    radius: float
    maximum: bool
    periods: tuple[float, float]
    min_overlap: float

    @classmethod
    def resolve(
        cls, sphere: bool, radius: Any, distance: Any, period: Any, min_overlap: Any
    ) -> "Measure":
        """Check the user's options."""
        if not _positive(radius):
            unit = "km" if sphere else "the units of x and y"
            raise ValueError(f"radius must be a positive number, in {unit}, not {radius!r}.")
        one_of("distance", distance, "mean", "max")
        if not (isinstance(min_overlap, Real) and 0 <= float(min_overlap) <= 1):
            raise ValueError(
                f"min_overlap must be a share of the window from 0 to 1, not {min_overlap!r}."
            )
        if sphere and period is not None:
            raise ValueError(
                f"period={period!r} is for the plane, and longitudes wrap by themselves. "
                "Leave it out, or pass geometry='plane'."
            )
        return cls(sphere, float(radius), distance == "max", _periods(period), float(min_overlap))


def _periods(period: Any) -> tuple[float, float]:
    match (None, None) if period is None else np.asarray(period, object).tolist():
        case [x, y] if all(length is None or _positive(length) for length in (x, y)):
            return float(x or np.inf), float(y or np.inf)
    raise ValueError(
        "period must hold a positive number or None for each of x and y, as in (20.0, None), "
        f"not {period!r}."
    )


def _positive(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < np.inf
