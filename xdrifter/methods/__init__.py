"""The ways from trajectories to a result."""

from xdrifter.methods.itinerary import almost_invariant, cluster, counts

__all__ = ["almost_invariant", "cluster", "counts"]
