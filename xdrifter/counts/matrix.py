"""G with its description, and its form as a DataArray."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xdrifter.common import Array, IntArray
from xdrifter.counts.equal_area import make_grid
from xdrifter.counts.grids import Grid
from xdrifter.tracks import Clock


@dataclass(frozen=True)
class Counts:
    """The segment-by-bin matrix G (Wichmann et al. 2020, Eq. 2).

    `coords` describes the segments, the bins and the dropped fixes. `record` holds what JSON
    can: the ``options`` of the count, its ``selection`` and its ``source``. `transitions` is
    the bin-by-bin matrix C of Appendix A, if a lag was given.
    """

    matrix: csr_array
    coords: dict[str, xr.Variable]
    record: dict[str, Any]
    transitions: csr_array | None = None

    @property
    def grid(self) -> Grid:
        return self.grid_of(self.record)

    @staticmethod
    def grid_of(record: dict[str, Any]) -> Grid:
        options = record["options"]
        return make_grid(options["bins"], options["geometry"] == "sphere")

    @property
    def keys(self) -> IntArray:
        """The grid's key for each column."""
        grid = self.grid
        return grid.keys(*(self.coords[f"bin_{axis}"].values for axis in grid.axes))

    @property
    def windows(self) -> IntArray:
        """The window of time of each column; 0 without ``time_bins``."""
        if "bin_window" in self.coords:
            return self.coords["bin_window"].values
        return np.zeros(self.matrix.shape[1], np.int64)

    def to_dataarray(self) -> xr.DataArray:
        """Return G as users see it."""
        import sparse

        matrix = self.matrix
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        places = np.stack([rows, matrix.indices])
        data = sparse.COO(places, matrix.data, matrix.shape, has_duplicates=False, sorted=True)
        attrs = {"long_name": "samples of a segment in a bin", "settings": json.dumps(self.record)}
        return xr.DataArray(data, self.coords, ("segment", "bin"), "counts", attrs)

    @classmethod
    def from_dataarray(cls, array: Any) -> "Counts":
        """Read back what `to_dataarray` returned."""
        if not isinstance(array, xr.DataArray) or "settings" not in array.attrs:
            raise ValueError(
                "counts= takes the DataArray that ds.itinerary.counts() returns, with its "
                "attributes. To cluster any other matrix, use xdrifter.spectral."
            )
        data = array.transpose("segment", "bin").data
        matrix = csr_array(data.tocsr() if hasattr(data, "tocsr") else data)
        coords = {str(name): coord.variable for name, coord in array.coords.items()}
        counts = cls(matrix, coords, json.loads(array.attrs["settings"]))
        rows, start = coords["segment_trajectory"].values, coords["segment_start_time"]
        times = Clock.of(start).seconds(start.values)
        if not (_rising(rows, times) and _rising(counts.windows, counts.keys)):
            raise ValueError(
                "The segments or bins of counts= have been reordered. Pass G in the order in "
                "which counts() returned it."
            )
        return counts


def _rising(major: Array, minor: Array) -> bool:
    steps = np.diff(major)
    return bool(np.all((steps > 0) | ((steps == 0) & (np.diff(minor) > 0))))
