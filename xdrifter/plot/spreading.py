"""Move labels apart, so that arrows show between them."""

import numpy as np
from matplotlib.axes import Axes

from xdrifter.common import FloatArray

_ROUNDS = 60
_GAP_POINTS = 13
_RIM_POINTS = 6


def in_points(ax: Axes, places: FloatArray) -> FloatArray:
    """Return where data coordinates lie on the figure."""
    ax.apply_aspect()
    return ax.transData.transform(places) * 72 / ax.figure.dpi


def spread(ax: Axes, places: FloatArray, sizes: FloatArray) -> FloatArray:
    """Return nearby places at which boxes of these sizes, in points, stay apart and in view."""
    points, box = in_points(ax, places), ax.bbox.get_points() * 72 / ax.figure.dpi
    in_view = np.all((points >= box[0]) & (points <= box[1]), axis=1)
    moved, half = points[in_view], sizes[in_view] / 2
    # Boxes in one spot need a direction to part in.
    moved += 1e-3 * np.arange(len(moved))[:, None]
    reach = half[:, None] + half + _GAP_POINTS
    for _ in range(_ROUNDS):
        offsets = moved[:, None] - moved
        overlap = (reach - np.abs(offsets)).clip(0)
        # Each pair parts along the axis that takes the shorter move.
        push = np.sign(offsets) * overlap * (overlap == overlap.min(axis=2, keepdims=True))
        moved += push.sum(axis=1) / 4
        moved = moved.clip(box[0] + half + _RIM_POINTS, box[1] - half - _RIM_POINTS)
    found = places.copy()
    found[in_view] = ax.transData.inverted().transform(moved * ax.figure.dpi / 72)
    return found
