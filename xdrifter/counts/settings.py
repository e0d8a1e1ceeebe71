"""The options of a count, resolved, and the record of them that results carry."""

from dataclasses import dataclass, replace
from typing import Any

import xarray as xr

from xdrifter.counts.equal_area import make_grid
from xdrifter.counts.grids import Grid
from xdrifter.counts.sampling import Sampling
from xdrifter.counts.windows import Windows
from xdrifter.tracks import Fixes, find_layout
from xdrifter.tracks.selection import check_geometry, criteria_of, months_of


@dataclass(frozen=True)
class Settings:
    """Everything that decides G, apart from the fixes."""

    sampling: Sampling
    grid: Grid
    time_bins: float | None = None
    origin: float | None = None  # Of the windows of time. None stands for the earliest fix.
    lag: float | None = None

    @classmethod
    def resolve(
        cls,
        fixes: Fixes,
        *,
        bins: Any = 1.0,
        step: Any = "auto",
        segment: Any = "auto",
        time_bins: Any = None,
        drop_aground: bool = True,
    ) -> "Settings":
        """Check the user's options against the data."""
        clock, sphere = fixes.layout.clock, fixes.layout.sphere
        check_geometry(fixes)
        months = months_of(criteria_of(fixes.dataset))
        sampling = Sampling.resolve(clock, sphere, step, segment, drop_aground, months)
        length = None if time_bins is None else clock.duration("time_bins", time_bins)
        # Tracks sampled at different hours would fall in different windows, and never meet.
        if length and sampling.step and sampling.step > length * (1 + 1e-9):
            if not (isinstance(step, str) and step == "auto"):
                raise ValueError(
                    f"step={step!r} is longer than time_bins={time_bins!r}. Shorten it."
                )
            sampling = replace(sampling, step=length)
        return cls(sampling, make_grid(bins, sphere), length)

    @property
    def windows(self) -> Windows | None:
        return None if self.time_bins is None else Windows(self.time_bins, self.origin or 0.0)

    @classmethod
    def check_names(cls, options: dict[str, Any]) -> None:
        """Refuse an option that does not exist."""
        known = [*cls.resolve.__kwdefaults__, "geometry"]  # type: ignore[misc]
        if unknown := [name for name in options if name not in known]:
            raise TypeError(
                f"Unknown option {unknown[0]!r}. The options for counting are {', '.join(known)}."
            )

    @property
    def options(self) -> dict[str, Any]:
        """Arguments of ``counts`` that give these settings again."""
        sampling = self.sampling
        return {
            "bins": self.grid.spec,
            "step": sampling.clock.spell(sampling.step),
            "segment": sampling.clock.spell(sampling.segment),
            "time_bins": sampling.clock.spell(self.time_bins),
            "geometry": "sphere" if sampling.sphere else "plane",
            "drop_aground": sampling.drop_aground,
        }


def describe_source(fixes: Fixes) -> dict[str, Any]:
    """Record which trajectories were counted."""
    layout = fixes.layout
    return {
        "fingerprint": fixes.fingerprint,
        "n_trajectories": len(fixes.ids),
        "trajectory_dim": layout.trajectory_dim,
        "id": layout.id,
        "id_per_trajectory": layout.kind != "table",
        "rowsize": layout.rowsize,
        "time": layout.clock.kind,
        "calendar": layout.clock.calendar,
        "detected_geometry": detected_geometry(fixes.dataset),
    }


def detected_geometry(dataset: xr.Dataset) -> str:
    """Return the geometry that a readable Dataset has when ``geometry=`` is left out."""
    try:
        return "sphere" if find_layout(dataset).sphere else "plane"
    except ValueError:  # Its longitudes are unusable, and it was read by its x and y.
        return "plane"
