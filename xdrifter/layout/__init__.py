"""Find the trajectories in a Dataset, and reduce every layout to blocks of whole tracks."""

from xdrifter.layout.block import Block
from xdrifter.layout.clock import Clock
from xdrifter.layout.detect import Layout, NoPositionsError, find_layout
from xdrifter.layout.fixes import Fixes
from xdrifter.layout.ids import read_ids
from xdrifter.layout.reading import read_fixes
from xdrifter.layout.roles import MARK, SELECTED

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
