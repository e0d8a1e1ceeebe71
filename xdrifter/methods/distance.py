"""Cluster trajectories by the distances between them (Hadjighasem et al. 2016)."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import BoolArray, IntArray, warn
from xdrifter.counts import Counts, Sampler, count
from xdrifter.counts.variables import Variables, described
from xdrifter.evidence import Journeys
from xdrifter.methods.advice import NOTABLE_SHARE, LeftOut
from xdrifter.methods.method import Method, Outcome, Votes
from xdrifter.methods.separation import (
    CommonTracks,
    Comovement,
    Measure,
    close_pairs,
    common_tracks,
    comovement,
)
from xdrifter.options import Closeness, Counting, is_auto
from xdrifter.spectral import Partition, Status
from xdrifter.spectral.structures import Structures, find_structures
from xdrifter.tracks import Fixes

_CAP = 4  # Weights stop growing at a quarter of the radius, or the closest pairs would take over.


@dataclass(frozen=True)
class ByDistance(Method):
    """Group whole tracks that stay close, and leave the rest as the background."""

    options: Closeness

    call: ClassVar[str] = "cluster_by_distance"
    unlabelled: ClassVar[str] = "too little overlap"

    def arguments(self) -> dict[str, object]:
        return self.options.arguments()

    def record(self) -> dict[str, object]:
        return {"method": "distance", **self.arguments()}

    def closeness(self) -> Closeness:
        return self.options

    def count(self, fixes: Fixes, counting: Counting) -> Counts:
        if counting.segment is not None and not is_auto(counting.segment):
            raise ValueError(
                "cluster_by_distance compares whole tracks. Use select(time=...), not segment=."
            )
        if counting.depth_bins is not None:
            raise ValueError(
                "cluster_by_distance measures horizontal distances alone. Choose a layer with "
                "select(where=...), not depth_bins=."
            )
        # A slip must not cost a pass over the archive.
        Measure.of(self.options, fixes.layout.sphere)
        self._max_gap(fixes)
        if is_auto(counting.step):  # It spaces the common times, which need not suit the bins.
            counting = replace(counting, step="1D" if fixes.layout.clock.has_unit else None)
        return count(fixes, Sampler.of(fixes, replace(counting, segment=None)))

    def partition(self, fixes: Fixes, counts: Counts) -> Outcome:
        found, variables = self.structures(*self.pairs(fixes, counts), fixes.layout.sphere)
        self.warn_of_chance(variables)
        meaning = "share of the cluster's links that stay within it"
        variables["cluster_coherence"] = described(
            "cluster_number", found.coherence, meaning, units="1"
        )
        gap = fixes.layout.clock.spell(self._max_gap(fixes)) or self.options.max_gap
        method = ByDistance(replace(self.options, max_gap=gap))
        chooser = "eigengap" if found.partition.n_clusters else "comovement"
        chooser = "user" if self.options.n_clusters else chooser
        return Outcome(method, counts, found.partition, variables, chooser)

    def pairs(self, fixes: Fixes, counts: Counts) -> tuple[CommonTracks, csr_array, BoolArray]:
        """Return the tracks, their distances within the radius, and which can be compared."""
        measure = Measure.of(self.options, fixes.layout.sphere)
        sampling = Sampler.of(fixes, counts.counting, counts.source.origin).sampling
        rows = counts.segments.rows
        tracks = common_tracks(fixes, sampling, rows, self._max_gap(fixes), measure)
        return tracks, *close_pairs(tracks, measure)

    def structures(
        self, tracks: CommonTracks, pairs: csr_array, comparable: BoolArray, sphere: bool
    ) -> tuple[Structures, Variables]:
        """Cluster `pairs`, whose distances become weights in place. Return the evidence too."""
        options, n = self.options, int(comparable.sum())
        if n < 2:
            raise ValueError(
                f"Only {n} of {len(comparable)} trajectories exist for min_overlap="
                f"{options.min_overlap} of the window, from the first fix to the last. "
                "Choose a shorter one with select(time=...), or lower min_overlap."
            )
        if not pairs.nnz:
            raise ValueError(
                f"No two of the {n} trajectories that exist for long enough stay within "
                f"radius={options.radius:g}{' km' if sphere else ''}. Raise it, shorten the "
                "window with select(time=...), or lower min_overlap."
            )
        np.reciprocal(pairs.data.clip(options.radius / _CAP, out=pairs.data), out=pairs.data)
        offset = pairs.data.sum() / n if is_auto(options.offset) else float(options.offset)
        found = find_structures(pairs, offset, options.n_clusters, options.random_state)
        measure, labels = Measure.of(options, sphere), found.partition.labels
        together = comovement(tracks, measure, pairs, labels, options.random_state)
        if not (options.n_clusters or together.is_shown):
            found = found.dissolved()
        found.partition.status[~comparable] = Status.TOO_LITTLE_OVERLAP
        share = pairs.nnz / (n * (n - 1))
        return found, {
            "gap_eigenvalue": described(
                "gap_number", found.eigenvalues, "eigenvalues searched for the gap"
            ),
            "gap_confidence": described(
                (), found.confidence, "that gap over the largest other", units="1"
            ),
            "comovement": described(
                (), together.value, "correlation of the moves of linked tracks", units="1"
            ),
            "comovement_needed": described(
                (), together.needed, "least comovement that is not put down to chance", units="1"
            ),
            "pair_share": described((), share, "share of pairs within the radius", units="1"),
            "degree_offset": described((), offset, "offset that was added to the degrees"),
        }

    def warn_of_omissions(
        self, counts: Counts, partition: Partition, votes: Votes, left_out: LeftOut
    ) -> None:
        wanted, n_found = self.options.n_clusters, partition.n_clusters
        if wanted and n_found < wanted:
            warn(f"Found {n_found} of the {wanted} structures asked for. Try another radius.")
        samples, brief = counts.matrix.sum(axis=1), partition.status == Status.TOO_LITTLE_OVERLAP
        if samples[brief].sum() > NOTABLE_SHARE * samples.sum():
            warn(
                f"{brief.sum()} of {len(brief)} trajectories exist for too little of the window to "
                "be compared. Shorten it with select(time=...), or lower min_overlap."
            )

    def journeys(self, fixes: Fixes, counts: Counts) -> Journeys:
        raise ValueError(
            "Boundaries are judged for regions that stay in place, and the structures of "
            "cluster_by_distance move. Judge those by gap_confidence, or use cluster()."
        )

    def affinities(self, counts: Counts, labels: IntArray, n_clusters: int) -> csr_array:
        raise ValueError(
            "A result of cluster_by_distance cannot predict: its clusters are not made of bins. "
            "Cluster the old and new trajectories together, or use cluster(time_bins=...)."
        )

    def warn_of_chance(self, variables: Variables) -> None:
        together = Comovement(float(variables["comovement"]), float(variables["comovement_needed"]))
        if together.is_shown:
            return
        finding = "These clusters may be chance" if self.options.n_clusters else "Found no vortices"
        warn(
            f"{finding}: the tracks that stay within radius={self.options.radius:g} were not shown "
            f"to move together. Their comovement is {together.value:.2f}, and vortices need "
            f"{together.needed:.2f}. Try other radii with sensitivity(radius=[...])."
        )

    def _max_gap(self, fixes: Fixes) -> float | None:
        gap = self.options.max_gap
        return None if is_auto(gap) else fixes.layout.clock.duration("max_gap", gap)

    def _refusal(self, call: str) -> ValueError:
        return ValueError(
            f"A result of cluster_by_distance does not keep its graph, which {call} needs. Vary it "
            "with sensitivity(radius=[...]), or run it on parts made with select(where=...) and "
            "compare those."
        )
