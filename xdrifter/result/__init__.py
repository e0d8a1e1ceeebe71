"""Results: plain Datasets that hold the labels and all that is needed to go on from them."""

from xdrifter.result.archive import (
    check_same_trajectories,
    has_fixes,
    identity_names,
    require_fixes,
)
from xdrifter.result.format import LABELS, Result, check_result, holds_result, result_names
from xdrifter.result.recipe import Recipe
from xdrifter.tracks import MARK

__all__ = [
    "LABELS",
    "MARK",
    "Recipe",
    "Result",
    "check_result",
    "check_same_trajectories",
    "has_fixes",
    "holds_result",
    "identity_names",
    "require_fixes",
    "result_names",
]
