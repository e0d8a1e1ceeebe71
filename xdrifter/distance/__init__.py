"""Distances between trajectories: tracks on common times, and the pairs that stay close."""

from xdrifter.distance.measure import Measure
from xdrifter.distance.pairs import close_pairs
from xdrifter.distance.tracks import CommonTracks, common_tracks

__all__ = ["CommonTracks", "Measure", "close_pairs", "common_tracks"]
