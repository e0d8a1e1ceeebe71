"""What the distance between two trajectories means, and how far counts as close."""

from dataclasses import dataclass

import numpy as np

from xdrifter.options import Closeness


@dataclass(frozen=True)
class Measure:
    """The user's choice of distance. An axis that does not repeat has an infinite period."""

    sphere: bool
    radius: float
    maximum: bool
    periods: tuple[float, float]
    min_overlap: float

    @classmethod
    def of(cls, options: Closeness, sphere: bool) -> Measure:
        if sphere and options.period is not None:
            raise ValueError(
                f"period={options.period!r} is for the plane, and longitudes wrap by themselves. "
                "Leave it out, or pass geometry='plane'."
            )
        x, y = (None, None) if options.period is None else np.asarray(options.period, object)
        periods = float(x or np.inf), float(y or np.inf)
        return cls(sphere, options.radius, options.distance == "max", periods, options.min_overlap)
