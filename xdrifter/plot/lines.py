"""Tracks as lines, which break at gaps and at the edges of the map."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.collections import LineCollection

from xdrifter.common import BoolArray, FloatArray, wrap
from xdrifter.plot.canvas import Canvas
from xdrifter.plot.view import Frame

GAP = 2.5  # Of the usual interval. Samples of irregular fixes lie up to two steps apart.
_LOPSIDED = 0.9


class Track(NamedTuple):
    """Positions in order of time, and whether each step between them spans a gap."""

    x: FloatArray
    y: FloatArray
    gaps: BoolArray


def draw_tracks(canvas: Canvas, tracks: Sequence[Track], rgba: FloatArray) -> None:
    """Draw each track in its colour."""
    lines = [track_line(canvas.frame, canvas.plane_extent, track) for track in tracks]
    drawn = LineCollection(lines, colors=rgba.tolist(), lw=0.6, zorder=2.2, capstyle="round")
    canvas.ax.add_collection(drawn, autolim=False)


def track_line(frame: Frame, plane_extent: FloatArray | None, track: Track) -> FloatArray:
    """Return a track in axes coordinates, with NaN at its gaps and at the map's seam."""
    x, y, gaps = track
    points = np.column_stack(frame.project(wrap(x) if plane_extent is None else x, y))
    if len(x) < 2:
        return points
    if plane_extent is None:
        # In any projection, a step over the seam has its middle next to one of its ends.
        halfway = wrap(x[:-1] + wrap(np.diff(x)) / 2), (y[:-1] + y[1:]) / 2
        middle, before, after = np.column_stack(frame.project(*halfway)), points[:-1], points[1:]
        first, second, whole = np.linalg.norm(
            [middle - before, after - middle, after - before], axis=2
        )
        leaps = np.maximum(first, second) > _LOPSIDED * whole
    else:
        # A rare leap over half of the domain is a step across a periodic edge.
        steps = np.abs(np.diff(points, axis=0))
        lengths = np.hypot(*steps.T)
        leaps = (steps > plane_extent / 2).any(axis=1) & (lengths > GAP * np.median(lengths))
    return np.insert(points, np.flatnonzero(gaps | leaps) + 1, np.nan, axis=0)
