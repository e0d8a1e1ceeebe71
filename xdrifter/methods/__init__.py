"""The ways from trajectories to a partition: one class each."""

from xdrifter.methods.distance import ByDistance
from xdrifter.methods.itinerary import AlmostInvariant, Itinerary
from xdrifter.methods.method import Method, Outcome, Predicted

__all__ = ["AlmostInvariant", "ByDistance", "Itinerary", "Method", "Outcome", "Predicted"]
