"""Paint bins of any shape in any projection, by asking which bin each pixel lies in."""

from typing import cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.transforms import Bbox, TransformedPath

from xdrifter.bins import Grid
from xdrifter.common import Array, FloatArray, IntArray
from xdrifter.plot.frame import Frame


class BinImage(Artist):
    """An image that is made when drawn, so it stays sharp at any zoom and resolution."""

    def __init__(self, frame: Frame, grid: Grid, keys: IntArray, rgba: FloatArray) -> None:
        super().__init__()
        self._frame, self._grid, self._keys = frame, grid, keys
        self._rgba = np.round(255 * np.vstack([rgba, np.zeros(4)])).astype(np.uint8)
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        if self.axes is None or not self.get_visible():
            return
        box = Bbox(np.round(self.axes.bbox.get_points()))
        scale = renderer.get_image_magnification()
        columns, rows = np.meshgrid(
            *(np.arange(low + 0.5 / scale, high, 1 / scale) for low, high in box.get_points().T)
        )
        pixels = np.column_stack([columns.ravel(), rows.ravel()])
        x, y = self.axes.transData.inverted().transform(pixels).T
        image = self._colours_at(*self._frame.unproject(x, y)).reshape(*rows.shape, 4)
        context = renderer.new_gc()
        context.set_clip_path(cast(TransformedPath | None, self.get_clip_path()))
        renderer.draw_image(context, box.x0, box.y0, image)
        context.restore()

    def _colours_at(self, x: FloatArray, y: FloatArray) -> Array:
        real = np.isfinite(x) & np.isfinite(y)
        keys = self._grid.keys(x[real], y[real])
        place = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        bins = np.full(len(x), -1)
        bins[real] = np.where(self._keys[place] == keys, place, -1)
        return self._rgba.take(bins, axis=0)
