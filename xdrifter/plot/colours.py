"""How a cluster is marked: by its colour, and by its number on a patch of that."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.text import Text
from scipy.ndimage import gaussian_filter

from xdrifter.common import FloatArray, IntArray
from xdrifter.result.legend import Legend
from xdrifter.result.palette import FAVOURITES, OUTLIER, ink_on

LAND = "#ebe7de"
INK = "#262626"
GREY = "#969696"
MARKED = "#d62728"
PALE = "#d5d8dd"
CURVES = FAVOURITES[:3]

BACKGROUND = -2  # In plots only, it stands for those labels -1 that mean the background.

_CELLS = 100
_BLUR_CELLS = 4
_CLEARANCE_CELLS = 4


def cluster_colours(legend: Legend, labels: IntArray) -> FloatArray:
    """Return each label's RGBA, grey for -1 and pale for `BACKGROUND`."""
    return to_rgba_array([*legend.colours, PALE, OUTLIER])[labels]


def badge(ax: Axes, x: float, y: float, label: object, colour: str, size: float = 8) -> Text:
    """Write a cluster's label on a patch of its colour."""
    box = {"boxstyle": "round,pad=0.25", "facecolor": colour, "edgecolor": INK, "linewidth": 0.6}
    text = ax.text(x, y, str(label), ha="center", va="center_baseline", bbox=box, clip_on=True)
    text.set(size=size, weight="bold", color=ink_on(colour), zorder=4, in_layout=False)
    text.set_parse_math(False)
    text.set_clip_path(None)  # Keep it whole at the rim of a round map.
    text.set_clip_box(ax.bbox)
    return text


def number_regions(
    ax: Axes, x: FloatArray, y: FloatArray, labels: IntArray, legend: Legend
) -> None:
    """Put each number on one of its own bins, deep in the region and clear of other numbers."""
    place = ax.transLimits.transform(np.column_stack([x, y]))
    shown = np.flatnonzero((labels >= 0) & np.all((place >= 0) & (place <= 1), axis=1))
    cells = np.round(place[shown] * _CELLS).astype(int)
    present, sizes = np.unique(labels[shown], return_counts=True)
    free = np.all((cells > 1) & (cells < _CELLS - 1), axis=1)
    # Small regions have the least choice, so they choose first.
    for label in present[np.argsort(sizes, kind="stable")]:
        own = np.flatnonzero(labels[shown] == label)
        column, row = cells[own].T
        region = np.zeros((_CELLS + 1, _CELLS + 1))
        region[column, row] = 1
        depth = gaussian_filter(region, _BLUR_CELLS, mode="constant")[column, row]
        best = own[np.argmax(depth + free[own])]
        free &= np.maximum(*np.abs(cells - cells[best]).T) > _CLEARANCE_CELLS
        size = 8 if len(present) <= 40 else 5
        badge(ax, x[shown[best]], y[shown[best]], label, legend.colours[label], size)
