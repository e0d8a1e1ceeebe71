"""Make new figures, and check the axes that users bring."""

from typing import Any

import numpy as np
from cartopy.mpl.geoaxes import GeoAxes
from matplotlib.axes import Axes
lazy import matplotlib.pyplot as plt

from xdrifter.common import Array


def new_axes(inches: tuple[float, float], projection: Any = None) -> Axes:
    """Return the axes of a new figure whose layout makes room for labels and legends."""
    figure = plt.figure(figsize=inches, dpi=150, layout="compressed")
    return figure.add_subplot(projection=projection)


def panels(axes: Any, shape: tuple[int, int], diagram: str) -> Array:
    """Return the user's `axes` in a flat array, or those of a new figure with this shape."""
    rows, columns = shape
    if axes is None:
        inches = 3.8 * columns, 2.6 * rows
        _, axes = plt.subplots(*shape, sharex=True, figsize=inches, dpi=150, layout="constrained")
    flat = np.ravel(axes)
    if len(flat) != rows * columns:
        raise ValueError(
            f"A {diagram} has {rows * columns} panels, but axes holds {len(flat)}. Pass those of "
            f"plt.subplots({rows}, {columns})."
        )
    for ax in flat:
        check_plain_axes(ax, diagram)
    return flat


def check_axes(ax: object) -> None:
    """Refuse an `ax` that is neither None nor a single Axes."""
    if ax is not None and not isinstance(ax, Axes):
        raise TypeError(
            f"ax must be one matplotlib Axes, not {type(ax).__name__}. Pass one of those that "
            "plt.subplots returns."
        )


def check_plain_axes(ax: object, diagram: str) -> None:
    """Refuse a map projection too."""
    check_axes(ax)
    if isinstance(ax, GeoAxes):
        raise ValueError(f"A {diagram} is no map, but ax has a projection. Pass a plain Axes.")
