"""Results: plain Datasets that hold the labels and all that is needed to go on from them."""

from xdrifter.result.assemble import assemble, cut
from xdrifter.result.attach import attach
from xdrifter.result.format import LABELS, Result, check_result, result_names
from xdrifter.result.identity import (
    belongs_to,
    check_same_trajectories,
    has_fixes,
    identity_names,
    require_fixes,
)
from xdrifter.result.regions import regions
from xdrifter.result.summary import summary
from xdrifter.tracks import MARK

__all__ = [
    "LABELS",
    "MARK",
    "Result",
    "assemble",
    "attach",
    "belongs_to",
    "check_result",
    "check_same_trajectories",
    "cut",
    "has_fixes",
    "identity_names",
    "regions",
    "require_fixes",
    "result_names",
    "summary",
]
