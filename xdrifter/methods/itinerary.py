"""Cut the graph of segments, or of bins, by normalized cuts (Wichmann et al. 2020)."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array, eye_array

from xdrifter import spectral
from xdrifter.common import IntArray
from xdrifter.counts import Counts, Sampler, count
from xdrifter.methods import advice
from xdrifter.methods.method import Method, Outcome, Votes, winners
from xdrifter.options import Counting, Cut, Duration
from xdrifter.spectral import ExplicitGraph, FactoredGraph, Graph, Partition, Status
from xdrifter.spectral.graph import cluster_sums
from xdrifter.spectral.partition import NothingConnectedError
from xdrifter.tracks import Fixes


def cut_graph(graph: Graph | csr_array, cut: Cut) -> Partition:
    """Run the spectral core."""
    return spectral.cluster(graph, **cut.arguments())  # type: ignore[arg-type]


@dataclass(frozen=True)
class _NormalizedCut(Method):
    cut: Cut

    def arguments(self) -> dict[str, object]:
        return self.cut.arguments()

    def partition(self, fixes: Fixes, counts: Counts) -> Outcome:
        partition = self.split(counts)
        return Outcome(self.having(min_cluster_size=partition.min_cluster_size), counts, partition)

    def split(self, counts: Counts) -> Partition:
        """Run the core on what was counted."""
        advice.check_workable(counts)
        try:
            return cut_graph(self.graph(counts), self.cut)
        except NothingConnectedError:
            raise advice.nothing_connected(counts, self.cut) from None

    def having(self, **changes: object) -> Self:
        """Return the method with other options of its cut."""
        return replace(self, cut=Cut.among(self.cut.arguments() | changes))

    def at_level(self, n_clusters: int) -> Self:
        return self.having(n_clusters=n_clusters)

    def cut_options(self, call: str) -> Cut:
        return self.cut

    def warn_of_omissions(
        self, counts: Counts, partition: Partition, left_out: advice.LeftOut
    ) -> None:
        advice.warn_of_omissions(counts, partition, left_out, self.cut, self.nodes)


@dataclass(frozen=True)
class Itinerary(_NormalizedCut):
    """Cut the segments by the bins that they share."""

    call: ClassVar[str] = "cluster"
    factored: ClassVar[bool] = True

    def count(self, fixes: Fixes, counting: Counting) -> Counts:
        return count(fixes, Sampler.of(fixes, counting))

    def graph(self, counts: Counts) -> Graph:
        return FactoredGraph.of(counts.matrix)

    def cut_of_counts(self, call: str) -> Cut:
        return self.cut

    def affinities(self, counts: Counts, labels: IntArray, n_clusters: int) -> csr_array:
        return cluster_sums(counts.matrix, labels, n_clusters)


@dataclass(frozen=True)
class AlmostInvariant(_NormalizedCut):
    """Cut the bins by the transitions between them (Appendix A)."""

    lag: Duration

    call: ClassVar[str] = "almost_invariant"
    nodes: ClassVar[str] = "bin"

    def arguments(self) -> dict[str, object]:
        arguments = self.cut.arguments() | {"lag": self.lag}
        del arguments["refine"]
        return arguments

    def count(self, fixes: Fixes, counting: Counting) -> Counts:
        if counting.time_bins is not None:
            raise ValueError(
                "almost_invariant finds sets that stay put. For time_bins, use cluster."
            )
        sampler = Sampler.of(fixes, counting)
        return count(fixes, sampler, sampler.lag(self.lag))

    def partition(self, fixes: Fixes, counts: Counts) -> Outcome:
        clock = fixes.layout.clock
        spelled = clock.spell(clock.duration("lag", self.lag))
        outcome = super().partition(fixes, counts)
        return replace(outcome, method=replace(outcome.method, lag=spelled))  # type: ignore[call-arg]

    def graph(self, counts: Counts) -> Graph:
        if counts.transitions is None or not counts.transitions.nnz:
            raise ValueError(
                f"No two samples of a trajectory lie lag={self.lag!r} apart. Use a shorter lag "
                "that is a multiple of the time between fixes."
            )
        return ExplicitGraph.of(counts.transitions)

    def vote(self, counts: Counts, partition: Partition) -> Votes:
        """Give each segment the cluster of most of its samples."""
        transposed = counts.matrix.T.tocsr()
        labels, status, component = (
            winners(cluster_sums(transposed, values.astype(np.int32)))
            for values in (partition.labels, partition.status, partition.component)
        )
        status = np.where(labels >= 0, Status.CLUSTERED, status).astype(np.int8)
        segments = replace(partition, labels=labels, status=status, component=component)
        return Votes(segments, partition.labels, cluster_sums(counts.matrix, labels))

    def affinities(self, counts: Counts, labels: IntArray, n_clusters: int) -> csr_array:
        return cluster_sums(eye_array(len(labels), format="csr"), labels, n_clusters)

    def _refusal(self, call: str) -> ValueError:
        return ValueError(
            f"{call} clusters the drifters' counts again, but a result of almost_invariant does "
            "not keep what each drifter added to its graph. Use a result of cluster(), or run "
            "almost_invariant on parts made with select(where=...) and compare those."
        )
