"""Meet samples with the bins and the sampling of an existing result."""

from dataclasses import dataclass, replace

import numpy as np

from xdrifter.common import IntArray
from xdrifter.counts import Counts, Settings
from xdrifter.tracks import Fixes


def settings_of(counts: Counts, fixes: Fixes) -> Settings:
    """Return the settings that count `fixes` as `counts` was counted."""
    options = {name: v for name, v in counts.record["options"].items() if name != "geometry"}
    return replace(Settings.resolve(fixes, **options), origin=counts.record["source"]["origin"])


@dataclass(frozen=True)
class KnownBins:
    """The columns of a matrix G, to be found by key and window of time."""

    cells: IntArray
    symbols: IntArray

    @classmethod
    def of(cls, counts: Counts) -> "KnownBins":
        cells, cell = np.unique(counts.keys, return_inverse=True)
        return cls(cells, counts.windows * len(cells) + cell)

    def columns(self, keys: IntArray, windows: IntArray | int) -> IntArray:
        """Return each bin's column, or -1 if G has none."""
        cell = _places(self.cells, keys)
        return np.where(cell < 0, -1, _places(self.symbols, windows * len(self.cells) + cell))


def _places(rising: IntArray, values: IntArray) -> IntArray:
    found = np.searchsorted(rising, values)
    return np.where(rising.take(found, mode="clip") == values, found, -1)
