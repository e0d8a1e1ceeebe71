"""The ways from trajectories to a result."""

from xdrifter.methods.itinerary import cluster, counts

__all__ = ["cluster", "counts"]
