"""A legend beside the map, inside the figure."""

import math
from collections.abc import Sequence

from matplotlib.patches import Patch

from xdrifter.common import FloatArray
from xdrifter.plot.canvas import Canvas

_ROW_POINTS = 13.5
_GAP_INCHES = 0.15


def add_legend(canvas: Canvas, names: Sequence[str], rgba: FloatArray, title: str) -> None:
    """List named colours to the right of the map, in as many columns as its height asks for."""
    ax, figure = canvas.ax, canvas.ax.figure.figure
    rows = max(int(ax.bbox.height / figure.dpi * 72 / _ROW_POINTS) - 1, 5)
    legend = ax.legend(
        [Patch(facecolor=colour) for colour in rgba],
        names,
        title=title,
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        ncols=math.ceil(len(names) / rows),
        frameon=False,
        alignment="left",
        fontsize=8,
        title_fontsize=9,
        handlelength=1.1,
        handleheight=1.1,
        handletextpad=0.5,
        labelspacing=0.35,
        columnspacing=0.9,
    )
    inches = legend.get_window_extent().width / figure.dpi + _GAP_INCHES
    if canvas.own_figure:
        figure.set_figwidth(figure.get_figwidth() + inches)
    elif figure.get_layout_engine() is None:
        box = ax.get_position(original=True)
        width = max(box.width - inches * figure.dpi / ax.figure.bbox.width, box.width / 4)
        ax.set_position((box.x0, box.y0, width, box.height))
        ax.set_in_layout(True)  # set_position opts out of a later tight_layout.
