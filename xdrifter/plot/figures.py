"""Make new figures, and check the axes that users bring."""

from typing import Any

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
