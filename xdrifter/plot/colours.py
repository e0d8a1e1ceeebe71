"""How a cluster is marked: one colour for each label, and its number on a patch of it."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from scipy.ndimage import gaussian_filter

from xdrifter.common import FloatArray, IntArray

LAND = "#ebe7de"
OUTLIER = "#969696"
INK = "#262626"
MARKED = "#d62728"
PALE = "#d5d8dd"

BACKGROUND = -2  # In plots only, it stands for those labels -1 that mean the background.

# The first seven are Okabe and Ito's, which colour-blind readers can tell apart.
_CHOSEN = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#5b2a86",
    "#9bd770", "#8f1d2c", "#c3b1f0", "#14524a", "#ffb3a7", "#7a5a1e", "#72e3d2", "#e6277f",
    "#16255c", "#7f9416", "#9a55e0", "#f59cf0",
)  # fmt: skip
_DISTINCT = 256

# Björn Ottosson's Oklab, in which distance follows perceived difference.
_TO_CONES = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
_TO_OKLAB = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]

_CELLS = 100
_BLUR_CELLS = 4
_CLEARANCE_CELLS = 4


def cluster_colours(labels: IntArray) -> FloatArray:
    """Return each label's RGBA, grey for -1 and pale for `BACKGROUND`. They repeat after 256."""
    table = np.vstack([_palette(), to_rgba_array([PALE, OUTLIER])])
    return table[np.where(labels < 0, labels, labels % _DISTINCT)]


def ink_on(colour: FloatArray) -> str:
    """Return the text colour that reads best on this one."""
    return "white" if _oklab(colour[:3])[0] < 0.66 else "black"


@cache
def _palette() -> FloatArray:
    """Extend the chosen colours, each time by the one farthest from all before it."""
    rgb = np.indices((16, 16, 16)).reshape(3, -1).T / 15
    lightness, a, b = _oklab(rgb).T
    chroma = np.hypot(a, b)
    rgb = rgb[(lightness > 0.33) & (lightness < 0.9) & (chroma > 0.06) & (chroma < 0.21)]
    candidates, colours = _oklab(rgb), list(to_rgba_array(_CHOSEN)[:, :3])
    gap = np.full(len(rgb), np.inf)
    for label in range(_DISTINCT):
        if label >= len(_CHOSEN):
            colours.append(rgb[gap.argmax()])
        gap = np.minimum(gap, np.linalg.norm(candidates - _oklab(colours[label]), axis=1))
    return to_rgba_array(np.array(colours))


def _oklab(rgb: FloatArray) -> FloatArray:
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return np.cbrt(linear @ np.transpose(_TO_CONES)) @ np.transpose(_TO_OKLAB)


def badge(ax: Axes, x: float, y: float, label: int, size: float = 8) -> None:
    """Write a cluster's number on a patch of its colour."""
    colour = cluster_colours(np.array(label))
    box = {"boxstyle": "round,pad=0.25", "facecolor": colour, "edgecolor": INK, "linewidth": 0.6}
    text = ax.text(x, y, str(label), ha="center", va="center_baseline", bbox=box, clip_on=True)
    text.set(size=size, weight="bold", color=ink_on(colour), zorder=4, in_layout=False)
    text.set_clip_path(None)  # Keep it whole at the rim of a round map.
    text.set_clip_box(ax.bbox)


def number_regions(ax: Axes, x: FloatArray, y: FloatArray, labels: IntArray) -> None:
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
        free &= np.abs(cells - cells[best]).max(axis=1) > _CLEARANCE_CELLS
        badge(ax, x[shown[best]], y[shown[best]], label, 8 if len(present) <= 40 else 5)
