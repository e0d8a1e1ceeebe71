"""Describe what xdrifter finds in a Dataset, without reading its observations."""

import numpy as np
import xarray as xr

from xdrifter.export import tables
from xdrifter.result import Result, has_fixes, holds_result
from xdrifter.tracks import Fixes, read_fixes
from xdrifter.tracks.selection import Selection
from xdrifter.tracks.sources import in_memory


def overview(dataset: xr.Dataset) -> str:
    """Return the text of the accessor's repr."""
    clustered = holds_result(dataset)
    if clustered and not has_fixes(dataset):
        title, lines = "a result without its fixes", {}
    else:
        fixes = read_fixes(dataset)
        title, lines = fixes.layout.kind, _layout_lines(fixes)
    if selection := Selection.of(dataset):
        lines["selection"] = str(selection)
    if clustered:
        lines |= _result_lines(Result.of(dataset))
    rows = (f"  {name:<13} {text}" for name, text in lines.items())
    return "\n".join([f"<xdrifter itinerary: {title}>", *rows])


def _layout_lines(fixes: Fixes) -> dict[str, str]:
    layout, clock = fixes.layout, fixes.layout.clock
    names = {"ids": layout.id, "row sizes": layout.rowsize, "index": layout.index}
    found = [f"{role} in {name!r}" for role, name in names.items() if name]
    times = {
        "date": f"{layout.time!r}, dates in the {clock.calendar} calendar",
        "duration": f"{layout.time!r}, durations",
        "number": f"{layout.time!r}, bare numbers",
        "absent": "none; fixes are taken in stored order",
    }
    count = "uncounted"  # Counting a lazy table's ids would take a pass over it.
    if layout.kind != "table" or in_memory(fixes.dataset.variables[layout.id]):
        count = f"{len(fixes.ids):,}"
    return {
        "trajectories": ", ".join([count, *found]),
        "fixes": f"{fixes.dataset[layout.x].size:,} along {' and '.join(map(repr, layout.dims))}",
        "position": f"{layout.x!r} and {layout.y!r}, on the {layout.geometry}",
        "time": times[clock.kind],
    }


def _result_lines(result: Result) -> dict[str, str]:
    recipe = result.recipe
    settings = recipe.method.record() | recipe.counting.arguments()
    if recipe.selection:
        settings["selection"] = str(recipe.selection)
    verdicts = {"boundaries": tables.verdicts(result)} if result.has("boundary_verdict") else {}
    ncut = "" if np.isnan(result["ncut"]) else f", NCut {result['ncut']:.4f}"
    return {
        "result": f"{result.n_clusters} cluster{'s' * (result.n_clusters != 1)} of "
        f"{len(result.labels):,} segments "
        f"({np.sum(result.labels < 0):,} unlabelled){ncut}",
        "number": tables.choice(result),
        **verdicts,
        "scales": tables.scales(result),
        "settings": ", ".join(f"{name}={value!r}" for name, value in settings.items()),
    }
