"""What every method tells the rest of the package, so that nothing else asks which it is."""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import IntArray, spell_call, warn
from xdrifter.counts import Counts
from xdrifter.counts.variables import Variables
from xdrifter.evidence import Contacts, Crossings, Journeys, boundary_variables
from xdrifter.methods.advice import LeftOut
from xdrifter.options import Closeness, Counting, Cut
from xdrifter.spectral import Graph, Partition, Status
from xdrifter.spectral.weights import voters, weighted_vote
from xdrifter.tracks import Fixes

_MOST_EXTRAPOLATED = 0.1  # Of a prediction's segments, before it warns.


class Votes(NamedTuple):
    """A partition carried to both segments and bins."""

    segments: Partition
    bins: IntArray


@dataclass(frozen=True)
class Method:
    """A way to label the nodes of a graph. What a subclass does not offer is refused."""

    call: ClassVar[str] = "counts"  # The accessor's method.
    nodes: ClassVar[str] = "segment"  # The dimension of what is labelled.
    unlabelled: ClassVar[str] = "none"  # What a legend calls -1.
    factored: ClassVar[bool] = False  # Whether the graph is GGᵀ, and so has singular values.

    def arguments(self) -> dict[str, object]:
        """Return the method's own keywords for its `call`."""
        return {}

    def record(self) -> dict[str, object]:
        """Return what a result stores about the method."""
        return self.arguments()

    def code(self, counting: Counting) -> str:
        """Return the call that labels ``ds`` in this way."""
        return spell_call(f"ds.itinerary.{self.call}", self.arguments() | counting.arguments())

    def count(self, fixes: Fixes, counting: Counting) -> Counts:
        """Read the fixes."""
        raise NotImplementedError

    def partition(self, fixes: Fixes, counts: Counts) -> Outcome:
        """Label the nodes."""
        raise NotImplementedError

    def vote(self, counts: Counts, partition: Partition) -> Votes:
        """Give each bin the cluster with most votes in it."""
        # The background votes too, or a vortex would own every bin that it ever crossed.
        spare = partition.n_clusters
        labels = np.where(partition.status == Status.BACKGROUND, spare, partition.labels)
        bins = weighted_vote(counts.graph(self.vote_weights), labels)
        return Votes(partition, np.where(bins == spare, -1, bins))

    @property
    def vote_weights(self) -> str:
        """How the segments' samples are weighed when they vote."""
        return "counts"

    def voters(self, counts: Counts) -> csr_array:
        """Return the vote that each segment has in each bin."""
        return voters(counts.matrix, self.vote_weights)

    def warn_of_omissions(
        self, counts: Counts, partition: Partition, votes: Votes, left_out: LeftOut
    ) -> None:
        """Warn of missing clusters, of much that has none, and of doubtful boundaries."""

    def warn_of_chance(self, variables: Variables) -> None:
        """Warn if the method's own variables do not tell its clusters from chance."""

    def boundaries(
        self, counts: Counts, journeys: Journeys, segment_labels: IntArray, bin_labels: IntArray
    ) -> Variables:
        """Judge each pair of regions that touch."""
        crossings = Crossings.of(journeys, counts, self.voters(counts), segment_labels)
        return boundary_variables(Contacts.of(counts, bin_labels), crossings, journeys.lag)

    def journeys(self, fixes: Fixes, counts: Counts) -> Journeys:
        """Read the evidence on boundaries."""
        if counts.counting.time_bins is not None:
            raise ValueError(
                "Boundaries are judged for regions that stay in place, and those of time_bins "
                "move. Cluster without time_bins, perhaps after select(time=...)."
            )
        return Journeys.read(fixes, counts)

    def graph(self, counts: Counts) -> Graph:
        """Return the graph that was cut."""
        raise self._refusal("this")

    def cut_options(self, call: str) -> Cut:
        """Return the options with which `graph` was cut."""
        raise self._refusal(call)

    def cut_of_counts(self, call: str) -> Cut:
        """Return the options that repeat the clustering from any rows of G."""
        raise self._refusal(call)

    def closeness(self) -> Closeness | None:
        """Return the options that clustering by distance would share with this method."""
        return None

    def lacks_tree(self) -> ValueError:
        """Word the error for a call that needs a tree."""
        return ValueError(
            "This result has no tree. Only hierarchical results without refine=True have one."
        )

    def at_level(self, n_clusters: int) -> Method:
        """Return the method that gives a coarser level of this one's tree."""
        raise NotImplementedError

    def affinities(self, counts: Counts, labels: IntArray, n_clusters: int) -> csr_array:
        """Return what a sample in each bin adds to the affinity with each cluster of nodes."""
        raise self._refusal("predict")

    def _refusal(self, call: str) -> ValueError:
        raise NotImplementedError


@dataclass(frozen=True)
class Outcome:
    """What a method found. `method` is as it is recorded, and `variables` are its own."""

    method: Method
    counts: Counts
    partition: Partition
    variables: Variables = field(default_factory=dict)
    chosen_by: str = "user"  # What chose the number of clusters.


@dataclass(frozen=True)
class Predicted(Method):
    """The labels that another result, which was made with `cut`, gave to new trajectories."""

    cut: Cut

    def code(self, counting: Counting) -> str:
        return "YOUR_TRAINED_RESULT.itinerary.predict(ds)"

    def record(self) -> dict[str, object]:
        return self.cut.arguments() | {"method": "predicted"}

    @property
    def vote_weights(self) -> str:
        return self.cut.weights

    def warn_of_chance(self, variables: Variables) -> None:
        known = variables["segment_known_share"].values[variables["segment_cluster"].values >= 0]
        if (n := np.sum(known < 0.5)) > _MOST_EXTRAPOLATED * len(known):
            warn(
                f"{n:,} of {len(known):,} labelled segments lie mostly in bins that training never "
                "visited, so their labels and the map there are guesses. Select the area that was "
                "clustered, or check segment_known_share."
            )

    def closeness(self) -> None:
        raise self._refusal("sensitivity")

    def lacks_tree(self) -> ValueError:
        return self._refusal("this")

    def _refusal(self, call: str) -> ValueError:
        return ValueError(
            "This result was predicted, not clustered, and this call needs a clustering. "
            "Make the call on the result that predict was called on."
        )
