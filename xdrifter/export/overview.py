"""Say what xdrifter understood of a Dataset."""

import textwrap

import numpy as np
import xarray as xr

from xdrifter.common import TRANSPORT
from xdrifter.counts.inventory import Inventory, Span
from xdrifter.counts.sampling import DROP_REASONS
from xdrifter.export import tables
from xdrifter.export.layout import listing
from xdrifter.export.printouts import printout
from xdrifter.export.transport_tables import model_text
from xdrifter.options import Counting
from xdrifter.result import Result, has_fixes, holds_result
from xdrifter.result.archive import require_fixes
from xdrifter.tracks import Clock, Fixes
from xdrifter.tracks.flags import flag_names
from xdrifter.tracks.selection import Selection

_SETTINGS_WIDTH = 84
_UNITS = ("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1)


def overview(dataset: xr.Dataset, whole: bool = False) -> str:
    """Return the accessor's repr. Of a large archive it reads a few tracks, or else the `whole`."""
    if found := printout(dataset):
        return found.text()
    if TRANSPORT in dataset.attrs:
        return model_text(dataset)
    clustered = holds_result(dataset)
    if clustered and not has_fixes(dataset):
        title, lines = "a result without its fixes", {}
    else:
        fixes = require_fixes(dataset, Counting())
        title, lines = fixes.layout.kind, _layout_lines(fixes)
        if fixes.x.size and (whole or not clustered):
            lines |= _inventory_lines(fixes, Inventory.of(fixes, whole))
    if selection := Selection.of(dataset):
        lines["selection"] = str(selection)
    if clustered:
        lines |= _result_lines(Result.of(dataset))
    return listing(title, lines)


def _layout_lines(fixes: Fixes) -> dict[str, str]:
    layout, clock = fixes.layout, fixes.layout.clock
    names = {"ids": layout.id, "row sizes": layout.rowsize, "index": layout.index}
    found = [f"{role} in {name!r}" for role, name in names.items() if name]
    flags = "".join(f", flagged by {name!r}" for name in flag_names(fixes.dataset, layout))
    times = {
        "date": f"{layout.time!r}, dates in the {clock.calendar} calendar",
        "duration": f"{layout.time!r}, durations",
        "number": f"{layout.time!r}, bare numbers",
        "absent": "none; fixes are taken in stored order",
    }
    return {
        "trajectories": ", ".join([f"{len(fixes.ids):,}", *found]),
        "fixes": f"{fixes.dataset[layout.x].size:,} along {' and '.join(map(repr, layout.dims))}",
        "position": f"{layout.x!r} and {layout.y!r}, on the {layout.geometry}{flags}",
        "time": times[clock.kind],
    }


def _inventory_lines(fixes: Fixes, found: Inventory) -> dict[str, str]:
    clock, lines = fixes.layout.clock, {}
    if found.n_seen is not None:
        lines["looked at"] = (
            f"{found.n_seen:,} trajectories, so the next lines describe only those, unselected"
        )
    if np.isfinite(found.y[0]):
        if clock.kind != "absent":
            lines["period"] = _period(clock, found.period)
        if clock.kind != "absent" and found.interval:
            lines["interval"] = f"usually {_length(clock, found.interval)}"
        lines["extent"] = _extent(found.x, found.y, fixes.layout.sphere)
    tallies = found.dropped._asdict().items()
    lines["would drop"] = "\n".join(f"{DROP_REASONS[why]}: {n:,}" for why, n in tallies if n)
    lines["would drop"] = lines["would drop"] or "nothing"
    return lines | {"would choose": tables.scales(found.counting)}


def _period(clock: Clock, span: Span) -> str:
    if clock.kind != "date":
        return " to ".join(_length(clock, end) for end in span)
    times = clock.variable("end", np.round(span))
    ends = xr.decode_cf(xr.Dataset({"time": times})).time.values
    return " to ".join(str(end).replace("T", " ")[:16] for end in ends)


def _length(clock: Clock, length: float) -> str:
    if not clock.has_unit:
        return f"{length:.12g}"
    unit, seconds = next((each for each in _UNITS if abs(length) >= 0.995 * each[1]), _UNITS[-1])
    number = f"{float(f'{length / seconds:.3g}'):g}"
    return f"{number} {unit}{'s' * (number != '1')}"


def _extent(x: Span, y: Span, sphere: bool) -> str:
    if not sphere:
        return f"x from {x[0]:g} to {x[1]:g}, y from {y[0]:g} to {y[1]:g}"
    west, east = (f"{abs(lon):.2f}{'W' if lon < 0 else 'E'}" for lon in x)
    south, north = (f"{abs(lat):.2f}{'S' if lat < 0 else 'N'}" for lat in y)
    return f"{west} to {east}, {south} to {north}"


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
        "scales": tables.scales(recipe.counting),
        "settings": textwrap.fill(
            ", ".join(f"{name}={value!r}" for name, value in settings.items()),
            _SETTINGS_WIDTH,
            break_long_words=False,
            break_on_hyphens=False,
        ),
    }
