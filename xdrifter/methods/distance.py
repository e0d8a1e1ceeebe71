"""Cluster trajectories by the distances between them (Hadjighasem et al. 2016)."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xdrifter.common import BoolArray, whole_number
from xdrifter.counts import Counts, Settings, count
from xdrifter.methods.separation import Measure, close_pairs, common_tracks
from xdrifter.result import assemble, require_fixes
from xdrifter.result.variables import Variables, described
from xdrifter.spectral import Status
from xdrifter.spectral.structures import Structures, find_structures
from xdrifter.tracks import Fixes

_CAP = 4  # Weights stop growing at a quarter of the radius, or the closest pairs would take over.


@dataclass
class Distances:
    """The pairs of a Dataset's trajectories that lie within a radius, ready to be clustered."""

    fixes: Fixes
    counts: Counts
    pairs: csr_array
    comparable: BoolArray
    options: dict[str, Any]

    @classmethod
    def measure(
        cls,
        dataset: xr.Dataset,
        radius: float,
        *,
        distance: str = "mean",
        period: Any = None,
        max_gap: Any = "auto",
        min_overlap: float = 0.5,
        n_clusters: int | None = None,
        offset: Any = "auto",
        random_state: int = 0,
        geometry: str = "auto",
        **options: Any,
    ) -> "Distances":
        """Check the options of `cluster_by_distance`, and compute the distances."""
        Settings.check_names(options)
        if options.pop("segment", None) is not None:
            raise ValueError(
                "cluster_by_distance compares whole tracks. Use select(time=...), not segment=."
            )
        if offset != "auto" and not (isinstance(offset, Real) and 0 <= float(offset) < np.inf):
            raise ValueError(f"offset must be 'auto' or a number from 0, not {offset!r}.")
        fixes = require_fixes(dataset, geometry)
        settings = Settings.resolve(fixes, segment=None, **options)
        measure = Measure.resolve(fixes.layout.sphere, radius, distance, period, min_overlap)
        clock = fixes.layout.clock
        gap = (
            None
            if isinstance(max_gap, str) and max_gap == "auto"
            else clock.duration("max_gap", max_gap)
        )
        recorded = {
            "distance": distance,
            "period": None if period is None else [None if p is None else float(p) for p in period],
            "max_gap": "auto" if gap is None else clock.spell(gap),
            "min_overlap": float(min_overlap),
            "n_clusters": None if n_clusters is None else whole_number("n_clusters", n_clusters),
            "offset": offset if offset == "auto" else float(offset),
            "random_state": whole_number("random_state", random_state, 0),
        }

        counts = count(fixes, settings)
        rows = counts.coords["segment_trajectory"].values
        tracks = common_tracks(fixes, settings.sampling, rows, gap, measure)
        pairs, comparable = close_pairs(tracks, measure)
        return cls(fixes, counts, pairs, comparable, recorded)

    def structures(self, pairs: csr_array, radius: float) -> tuple[Structures, Variables]:
        """Cluster `pairs`, whose distances become weights in place. Return the evidence too."""
        n = int(self.comparable.sum())
        if n < 2:
            raise ValueError(
                f"Only {n} of {len(self.comparable)} trajectories exist for min_overlap="
                f"{self.options['min_overlap']} of the window, from the first fix to the last. "
                "Choose a shorter one with select(time=...), or lower min_overlap."
            )
        if not pairs.nnz:
            raise ValueError(
                f"No two of the {n} trajectories that exist for long enough stay within "
                f"radius={radius:g}{' km' * self.fixes.layout.sphere}. Raise it, shorten the "
                "window with select(time=...), or lower min_overlap."
            )
        np.reciprocal(pairs.data.clip(radius / _CAP, out=pairs.data), out=pairs.data)
        offset = self.options["offset"]
        offset = pairs.data.sum() / n if offset == "auto" else offset
        found = find_structures(
            pairs, offset, self.options["n_clusters"], self.options["random_state"]
        )
        found.partition.status[~self.comparable] = Status.TOO_LITTLE_OVERLAP
        return found, {
            "gap_eigenvalue": described(
                "gap_number", found.eigenvalues, "eigenvalues searched for the gap"
            ),
            "gap_confidence": described(
                (), found.confidence, "that gap over the largest other", units="1"
            ),
            "pair_share": described(
                (), pairs.nnz / (n * (n - 1)), "share of pairs within the radius", units="1"
            ),
            "degree_offset": described((), offset, "offset that was added to the degrees"),
        }


def cluster_by_distance(dataset: xr.Dataset, radius: float, options: dict[str, Any]) -> xr.Dataset:
    """Measure, cluster and assemble the result."""
    distances = Distances.measure(dataset, radius, **options)
    found, extra = distances.structures(distances.pairs, radius)
    extra["cluster_coherence"] = described(
        "cluster_number",
        found.coherence,
        "share of the cluster's links that stay within it",
        units="1",
    )
    method = {"method": "distance", "radius": float(radius), **distances.options}
    return assemble(dataset, distances.fixes, distances.counts, found.partition, method, extra)
