"""Choose the reader that fits a Dataset's layout."""

import xarray as xr

from xdrifter.layout.detect import find_layout
from xdrifter.layout.fixes import Fixes
from xdrifter.layout.interleaved import InterleavedFixes
from xdrifter.layout.padded import PaddedFixes
from xdrifter.layout.ragged import RaggedFixes

_READERS: dict[str, type[Fixes]] = {
    "contiguous ragged": RaggedFixes,
    "single trajectory": RaggedFixes,
    "padded": PaddedFixes,
    "indexed ragged": InterleavedFixes,
    "table": InterleavedFixes,
}


def read_fixes(dataset: xr.Dataset, geometry: str = "auto") -> Fixes:
    """Find a Dataset's layout, and return its fixes without reading them."""
    layout = find_layout(dataset, geometry)
    return _READERS[layout.kind](dataset, layout)
