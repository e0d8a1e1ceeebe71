"""Cut the graph of segments, or of bins, by normalized cuts (Wichmann et al. 2020)."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array, eye_array

from xdrifter import spectral
from xdrifter.common import IntArray
from xdrifter.counts import Counts, Sampler, count
from xdrifter.evidence.levels import DEEPEST, supported_level
from xdrifter.methods import advice
from xdrifter.methods.method import Method, Outcome, Votes
from xdrifter.options import USUAL_CLUSTERS, Counting, Cut, Duration, is_auto
from xdrifter.spectral import ExplicitGraph, Graph, Partition, Status
from xdrifter.spectral.graph import cluster_sums
from xdrifter.spectral.partition import NothingConnectedError
from xdrifter.spectral.weights import affinities, vote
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
        method, chosen_by = self, "user"
        if is_auto(self.cut.n_clusters) and self.cut.max_ncut is None:
            method, chosen_by = self.having(n_clusters=USUAL_CLUSTERS), "default"
        elif is_auto(self.cut.n_clusters):
            method = self.having(n_clusters=max(counts.matrix.shape))
        partition = method.split(counts)
        if self.cut.max_ncut is not None:
            is_early = partition.n_clusters < int(method.cut.n_clusters)
            method, chosen_by = self, "max_ncut" if is_early else "user"
        method = method.having(min_cluster_size=partition.min_cluster_size)
        return Outcome(method, counts, partition, chosen_by=chosen_by)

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
        return self.having(n_clusters=n_clusters, max_ncut=None)

    def cut_options(self, call: str) -> Cut:
        return self.cut

    def warn_of_omissions(
        self, counts: Counts, partition: Partition, votes: Votes, left_out: advice.LeftOut
    ) -> None:
        advice.warn_of_omissions(counts, partition, left_out, self.cut, self.nodes)
        if counts.counting.time_bins is None:
            advice.warn_where_tracks_end(counts, votes.bins)


@dataclass(frozen=True)
class Itinerary(_NormalizedCut):
    """Cut the segments by the bins that they share."""

    call: ClassVar[str] = "cluster"
    factored: ClassVar[bool] = True

    def count(self, fixes: Fixes, counting: Counting) -> Counts:
        return count(fixes, Sampler.of(fixes, counting))

    def partition(self, fixes: Fixes, counts: Counts) -> Outcome:
        cut = self.cut
        if is_auto(cut.n_clusters) and cut.max_ncut is None and counts.counting.time_bins is None:
            return self._as_far_as_evidence(fixes, counts)
        return super().partition(fixes, counts)

    def _as_far_as_evidence(self, fixes: Fixes, counts: Counts) -> Outcome:
        """Grow a deep tree, and keep it down to the last split that holds water back."""
        deep = self.having(n_clusters=DEEPEST, method="hierarchical", refine=False).split(counts)
        assert deep.tree is not None
        journeys, votes = self.journeys(fixes, counts), self.voters(counts)
        level = supported_level(deep.tree, counts, votes, journeys)
        if self.cut.method == "hierarchical" and not self.cut.refine:
            kept = deep.tree.cut(level).partition(deep.component, deep.min_cluster_size)
            partition = replace(kept, tree=deep.tree)
        else:
            partition = self.at_level(level).split(counts)
        labels = partition.labels
        variables = self.boundaries(counts, journeys, labels, vote(votes, labels))
        method = self.having(min_cluster_size=partition.min_cluster_size)
        return Outcome(method, counts, partition, variables, "evidence")

    def graph(self, counts: Counts) -> Graph:
        return counts.graph(self.cut.weights)

    @property
    def vote_weights(self) -> str:
        return self.cut.weights

    def cut_of_counts(self, call: str) -> Cut:
        return self.cut

    def affinities(self, counts: Counts, labels: IntArray, n_clusters: int) -> csr_array:
        return affinities(counts.matrix, labels, n_clusters, self.cut.weights)


@dataclass(frozen=True)
class AlmostInvariant(_NormalizedCut):
    """Cut the bins by the transitions between them (Appendix A)."""

    lag: Duration

    call: ClassVar[str] = "almost_invariant"
    nodes: ClassVar[str] = "bin"

    def arguments(self) -> dict[str, object]:
        arguments = self.cut.arguments() | {"lag": self.lag}
        del arguments["refine"], arguments["weights"]
        return arguments

    def count(self, fixes: Fixes, counting: Counting) -> Counts:
        if counting.time_bins is not None:
            raise ValueError(
                "almost_invariant finds sets that stay put. For time_bins, use cluster."
            )
        sampler = Sampler.for_lag(fixes, counting)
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

    def cut_options(self, call: str) -> Cut:
        return replace(self.cut, weights="counts")

    def vote(self, counts: Counts, partition: Partition) -> Votes:
        """Give each segment the cluster of most of its samples."""
        transposed = counts.matrix.T.tocsr()
        labels, status, component = (
            vote(transposed, values.astype(np.int32))
            for values in (partition.labels, partition.status, partition.component)
        )
        status = np.where(labels >= 0, Status.CLUSTERED, status).astype(np.int8)
        segments = replace(partition, labels=labels, status=status, component=component)
        return Votes(segments, partition.labels)

    def affinities(self, counts: Counts, labels: IntArray, n_clusters: int) -> csr_array:
        return cluster_sums(eye_array(len(labels), format="csr"), labels, n_clusters)

    def _refusal(self, call: str) -> ValueError:
        return ValueError(
            f"{call} clusters the drifters' counts again, but a result of almost_invariant does "
            "not keep what each drifter added to its graph. Use a result of cluster(), or run "
            "almost_invariant on parts made with select(where=...) and compare those."
        )
