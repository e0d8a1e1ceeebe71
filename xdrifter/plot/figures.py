"""Make new figures, and check the axes that users bring."""

from typing import Any

from cartopy.mpl.geoaxes import GeoAxes
from matplotlib.axes import Axes


def new_axes(inches: tuple[float, float], projection: Any = None) -> Axes:
    """Return the axes of a new figure whose layout makes room for labels and legends."""
    import matplotlib.pyplot as plt

    figure = plt.figure(figsize=inches, dpi=150, layout="compressed")
    return figure.add_subplot(projection=projection)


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
