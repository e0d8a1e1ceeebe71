"""Find the trajectories in a Dataset, and hand on blocks that are sorted, checked and selected."""

import xarray as xr

from xdrifter.tracks.block import Block
from xdrifter.tracks.clock import Clock
from xdrifter.tracks.detect import Layout, NoPositionsError, find_layout, with_depth
from xdrifter.tracks.fixes import Fixes
from xdrifter.tracks.ids import read_ids
from xdrifter.tracks.interleaved import InterleavedFixes
from xdrifter.tracks.padded import PaddedFixes
from xdrifter.tracks.ragged import RaggedFixes
from xdrifter.tracks.roles import MARK, SELECTED

__all__ = [
    "MARK",
    "SELECTED",
    "Block",
    "Clock",
    "Fixes",
    "Layout",
    "NoPositionsError",
    "find_layout",
    "read_fixes",
    "read_ids",
]

_READERS: dict[str, type[Fixes]] = {
    "contiguous ragged": RaggedFixes,
    "single trajectory": RaggedFixes,
    "padded": PaddedFixes,
    "indexed ragged": InterleavedFixes,
    "table": InterleavedFixes,
}


def read_fixes(
    dataset: xr.Dataset, geometry: str = "auto", depth: bool = False, drop_bad_fixes: bool = False
) -> Fixes:
    """Find a Dataset's layout, and return its fixes without reading them."""
    layout = find_layout(dataset, geometry)
    layout = with_depth(dataset, layout) if depth else layout
    return _READERS[layout.kind](dataset, layout, drop_bad_fixes)
