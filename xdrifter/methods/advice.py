"""Refuse settings that leave nothing to cluster, and suggest ones that fit the data."""

from typing import Any

import numpy as np

from xdrifter.counts import Counts
from xdrifter.counts.grids import RegularGrid, unpack, wrap
from xdrifter.tracks import Clock

_FEWEST_CELLS = 9  # The paper's coarsest grid is 3 by 3.


def check_workable(counts: Counts) -> None:
    """Raise an error if the data fall in a few bins, or each segment has a single sample."""
    options, problems, fixes = counts.record["options"], [], []
    if isinstance(counts.grid, RegularGrid):
        column, row = unpack(counts.keys)
        if (int(np.ptp(column)) + 1) * (int(np.ptp(row)) + 1) < _FEWEST_CELLS:
            problems.append(f"with bins={options['bins']} all fixes fall in {len(row)} bin(s)")
            fixes.append(f"bins={_fitting_bins(counts):g}")
    if counts.matrix.nnz == counts.matrix.shape[0] == counts.matrix.sum():
        problems.append(
            f"with step={options['step']!r} and segment={options['segment']!r} every segment "
            "has one sample"
        )
        fixes.append(_fitting_times(counts))
    if problems:
        raise ValueError(f"Nothing to cluster: {', and '.join(problems)}. Try {', '.join(fixes)}.")


def nothing_connected(counts: Counts, min_cluster_size: Any) -> ValueError:
    """Word the error for segments that hardly share a bin."""
    return ValueError(
        f"Nothing to cluster: with bins={counts.record['options']['bins']}, too few of the "
        f"{counts.matrix.shape[0]} segments meet in a bin to reach "
        f"min_cluster_size={min_cluster_size!r}. Try coarser bins, such as "
        f"bins={_fitting_bins(counts, 5):g}, shorter segments, or min_cluster_size=1."
    )


def _fitting_bins(counts: Counts, across: int = 25) -> float:
    grid, coords = counts.grid, counts.coords
    x, y = (
        np.concatenate([coords[f"segment_{end}_{axis}"].values for end in ("start", "end")])
        for axis in grid.axes
    )
    extent = max(np.ptp(wrap(x - x[0]) if grid.sphere else x), np.ptp(y))
    return _rounded(float(extent) / across or 0.01)


def _fitting_times(counts: Counts) -> str:
    start, end = (counts.coords[f"segment_{name}_time"] for name in ("start", "end"))
    clock = Clock.of(start)
    longest = float(np.max(clock.seconds(end.values) - clock.seconds(start.values)))
    if longest == 0:
        return "segment=None, step=None, and check that the tracks have more than one fix"
    step = longest / 100
    unit = next((unit for unit in (3600, 60) if step >= unit and clock.has_unit), 1)
    return f"step={clock.spell(_rounded(step / unit) * unit)!r}, segment=None"


def _rounded(value: float) -> float:
    return float(f"{value:.0e}")
