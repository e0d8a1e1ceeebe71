"""Describe the rows of G: whose they are, and where and when they start and end."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from xdrifter.common import FloatArray, IntArray
from xdrifter.counts.grids import Grid, wrap
from xdrifter.counts.sampling import Samples
from xdrifter.tracks import Fixes
from xdrifter.tracks.block import ORDINARY_LONGITUDE

_GEOGRAPHIC = {"lon": ("longitude", "degrees_east"), "lat": ("latitude", "degrees_north")}


class Segments(NamedTuple):
    """What leaves a worker about each segment. `start` and `end` have columns t, x and y."""

    row: IntArray
    start: FloatArray
    end: FloatArray
    reach: FloatArray

    @classmethod
    def of(cls, samples: Samples) -> "Segments":
        block = samples.block
        start, end = (
            np.column_stack([block.t[fix], block.x[fix], block.y[fix]])
            for fix in (samples.first, samples.last)
        )
        reach = np.full(len(samples.row), ORDINARY_LONGITUDE)
        owner = np.searchsorted(samples.last, samples.far)
        inside = np.append(samples.first, len(block.t))[owner] <= samples.far
        np.maximum.at(reach, owner[inside], np.abs(block.x[samples.far[inside]]))
        return cls(samples.row, start, end, reach)


def describe_segments(
    parts: Sequence[Segments], fixes: Fixes, grid: Grid
) -> dict[str, xr.Variable]:
    """Join the blocks' segments into variables on the ``segment`` dimension."""
    row, start, end, reach = map(np.concatenate, zip(*parts, strict=True))
    variables = {
        "segment_trajectory": xr.Variable("segment", row, {"long_name": "row of the trajectory"}),
        "segment_id": xr.Variable("segment", fixes.ids[row], {"long_name": "id of the trajectory"}),
    }
    for name, which, (t, x, y) in (("start", "first", start.T), ("end", "last", end.T)):
        meaning = f"the segment's {which} fix"
        time = variables[f"segment_{name}_time"] = fixes.layout.clock.variable("segment", t)
        time.attrs["long_name"] = f"time of {meaning}"
        for axis, values in zip(grid.axes, (wrap(x) if grid.sphere else x, y), strict=True):
            variables[f"segment_{name}_{axis}"] = position_variable(
                "segment", axis, values, meaning
            )
    if np.any(reach > ORDINARY_LONGITUDE):
        attrs = {"long_name": "largest magnitude of a valid unwrapped longitude", "units": "degree"}
        variables["segment_reach"] = xr.Variable("segment", reach, attrs)
    return variables


def position_variable(dim: str, axis: str, values: FloatArray, meaning: str) -> xr.Variable:
    """Return one coordinate of some positions, with its CF attributes."""
    attrs = {"long_name": f"{axis} of {meaning}"}
    if axis in _GEOGRAPHIC:
        standard_name, attrs["units"] = _GEOGRAPHIC[axis]
        # Beside the fixes, a second longitude would leave readers of CF unable to choose.
        if dim == axis:
            attrs["standard_name"] = standard_name
    return xr.Variable(dim, np.ascontiguousarray(values), attrs)
