"""Maps of where water goes, or came from."""

import math
import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from cartopy.crs import Robinson
from matplotlib.animation import FuncAnimation, PillowWriter
from matplotlib.artist import Artist

from xdrifter.common import DAY, Array, IntArray
from xdrifter.plot.answers import (
    Answer,
    colour_bar,
    log_scale,
    map_inches,
    new_figure,
    new_map,
    outline_places,
    paint_density,
)
from xdrifter.plot.canvas import Canvas
from xdrifter.spelling import percent
from xdrifter.transport.model import Model
from xdrifter.transport.steps import in_lags

MOST_FRAMES = 48

_DEFAULT_TIMES = np.array([0.05, 0.2, 0.5, 1])  # Of the duration. A plume changes fastest early.
_FRAMES_PER_SECOND = 6


class _Maps:
    """A figure whose panels can show an answer at the times numbered `chosen`, on one scale."""

    def __init__(self, answer: Answer, chosen: IntArray, n_panels: int, coast: str | None) -> None:
        self._answer, self._is_forward = answer, "source" in answer.dataset
        self._times, self._lost = answer.elapsed("time")[chosen], answer["lost"][chosen]
        shares = answer.dataset["share"].isel(time=chosen).transpose("time", "bin").values
        self._densities = np.array([answer.density(row) for row in shares])
        self._scale, coloured = log_scale(self._densities, answer.cells.areas)
        framed = answer.cells[coloured | answer.place("source" if self._is_forward else "target")]

        columns = math.ceil(math.sqrt(n_panels))
        rows = math.ceil(n_panels / columns)
        self.figure = new_figure(8, 6)
        slots = self.figure.add_gridspec(rows, columns)
        self.canvases = [new_map(self.figure, slots[n], framed, coast) for n in range(n_panels)]
        for canvas in self.canvases:
            lines = outline_places(canvas, answer)
        axes = [canvas.ax for canvas in self.canvases]
        if lines:
            axes[0].legend(handles=lines, loc="upper left", fontsize=8)
        what = "Share of the water" if self._is_forward else "Chance of origin"
        is_partial = not self._is_forward and answer.record.selection.uses("within")
        proviso = ",\nif it was inside the selected area" * is_partial
        colour_bar(axes, self._scale, f"{what} per {answer.area_unit}{proviso}")
        # The labels of a world map need the width.
        is_world = isinstance(self.canvases[0].frame.projection, Robinson)
        room = (6.5, 4.5) if n_panels == 1 else (5.2 if is_world else 4, 3.2)
        width, height = map_inches(axes[0], *room)
        self.figure.set_size_inches(columns * (width + 0.55) + 1, rows * (height + 0.6) + 0.1)

    def show(self, canvas: Canvas, number: int) -> Artist:
        """Paint one of the chosen times, and return the image."""
        time, lost = self._answer.spell(self._times[number]), self._lost[number]
        if self._is_forward:
            title = f"After {time}: {percent(lost, 0)} lost"
        else:
            title = f"{time} before" + ": no known origin" * bool(lost > 0.5)
        canvas.ax.set_title(title, size="medium")
        paint_density(canvas, self._answer.cells, self._densities[number], self._scale)
        return canvas.ax.artists[-1]


def plume(dataset: xr.Dataset, times: Any, coast: str | None) -> Array:
    """Map the answer at the stored times that are nearest to `times`."""
    answer = _checked(dataset, "plume")
    chosen = _nearest(answer, times)
    maps = _Maps(answer, chosen, len(chosen), coast)
    for number, canvas in enumerate(maps.canvases):
        maps.show(canvas, number)
    return np.array([canvas.ax for canvas in maps.canvases])


def animation(
    dataset: xr.Dataset, path: str | PathLike[str] | None, coast: str | None
) -> FuncAnimation:
    """Animate evenly spaced times, and the last."""
    answer = _checked(dataset, "animation")
    if path is not None and Path(path).suffix.lower() != ".gif":
        raise ValueError(
            f"path must end in .gif, not {str(path)!r}. For another format, leave it out and call "
            "save on the animation."
        )
    last = answer.dataset.sizes["time"] - 1
    chosen = np.append(np.arange(0, last, math.ceil(last / (MOST_FRAMES - 1)) or 1), last)
    maps = _Maps(answer, chosen, 1, coast)
    images = [maps.show(maps.canvases[0], 0)]
    # A layout that is made anew for each frame would make the map tremble.
    maps.figure.draw_without_rendering()
    maps.figure.set_layout_engine("none")

    def draw(number: int) -> list[Artist]:
        images.pop().remove()
        images.append(maps.show(maps.canvases[0], number))
        return images

    film = FuncAnimation(maps.figure, draw, len(chosen), interval=1000 / _FRAMES_PER_SECOND)
    if path is not None:
        film.save(Path(path), PillowWriter(_FRAMES_PER_SECOND), dpi=100)
    return film


def _checked(dataset: xr.Dataset, plot: str) -> Answer:
    answer = Answer.of(dataset, plot, "forward", "backward")
    if "time" in dataset.dims:
        return answer
    # One time was picked, as by isel(time=-1).
    timed = dataset[["share", "lost"]].expand_dims("time")
    return Answer(dataset.drop_vars(["share", "lost", "time"]).assign(timed), answer.record)


def _nearest(answer: Answer, times: Any) -> IntArray:
    stored = answer.elapsed("time")
    if times is None:
        later = np.flatnonzero((stored > 0) | (stored.max() == 0))
        if len(later) <= len(_DEFAULT_TIMES):
            return later
        gaps = np.abs(stored[later] - stored.max() * _DEFAULT_TIMES[:, None])
        return np.unique(later[gaps.argmin(axis=1)])
    model, found = Model(answer.dataset, answer.record), []
    given: Any = times.values[()] if isinstance(times, xr.DataArray) else times
    lag = model.lag / (DAY if answer.record.clock.has_unit else 1)
    listed: list[Any] = list(given) if np.ndim(given) else [given]
    for time in listed:
        wanted = 0 if _is_zero(time) else in_lags(model, "times", time) * lag
        if wanted > stored.max() + lag / 2:
            raise ValueError(
                f"The time {time!r} lies beyond this answer, which ends at "
                f"{answer.spell(stored.max())}. Ask the model for a longer duration."
            )
        found.append(np.abs(stored - wanted).argmin())
    if not found:
        raise ValueError("times is empty. Leave it out, or list durations such as ['90D', '1Y'].")
    return np.array(found)


def _is_zero(time: Any) -> bool:
    return bool(re.fullmatch(r"[0.]+\s*[a-z]*", time, re.I) if isinstance(time, str) else not time)
