"""Distances between trajectories: tracks on common times, and the pairs that stay close."""

from xdrifter.methods.separation.comovement import Comovement, comovement
from xdrifter.methods.separation.measure import Measure
from xdrifter.methods.separation.pairs import close_pairs
from xdrifter.methods.separation.tracks import CommonTracks, common_tracks

__all__ = ["CommonTracks", "Comovement", "Measure", "close_pairs", "common_tracks", "comovement"]
