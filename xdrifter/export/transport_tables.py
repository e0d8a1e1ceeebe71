"""A transport model and its answers as text."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import DAY, EARTH_RADIUS_KM, FloatArray, IntArray
from xdrifter.counts import Bins
from xdrifter.counts.sampling import DROP_REASONS
from xdrifter.export import tables
from xdrifter.methods.advice import spell_position
from xdrifter.tracks.clock import spelled_length
from xdrifter.transport.model import Model, Record

_ROWS = 6
_PATCHES_NAMED = 3
_SCATTERED = 0.5  # A mean of unit vectors this short is that of water over a whole hemisphere.
_LOST = "Lost water has gone where too few drifters were seen. Beaching is not modelled."
_INTERVALS = "The intervals resample whole drifters. They omit the model's own bias: see skill."
_NO_INTERVALS = "There are no intervals, since the drifters were not resampled."


def transport_text(dataset: xr.Dataset) -> str:
    """Describe a model, or any of its answers."""
    if (question := dataset.attrs.get("question")) is None:
        return _model(Model.of(dataset))
    record = Record.of(dataset)
    title, write = {
        "forward": ("where the water goes", _plume),
        "backward": ("where the water came from", _plume),
        "travel_time": ("travel time", _travel_time),
        "connectivity": ("connectivity", _connectivity),
        "skill": ("skill on unseen drifters", _skill),
    }[question]
    month = f", month {dataset.attrs['month']}" if "month" in dataset.attrs else ""
    try:
        lines = write(dataset, record)
    except KeyError as error:
        raise ValueError(f"This answer has lost a variable. Use it whole. {error}") from None
    return "\n".join([f"<xdrifter itinerary: {title}, at lag {record.lag}{month}>", *lines])


def _model(model: Model) -> str:
    known, routes, record = model["bin_known"], model.routes, model.record
    seasons = [np.flatnonzero(model["month_season"] == n) + 1 for n in range(len(model.seasons))]
    months = " / ".join(",".join(map(str, season)) for season in seasons)
    undrogued = float(model["undrogued_share"])
    tallies = {why: int(model[f"dropped_{name}"]) for name, why in DROP_REASONS.items()}
    lines = {
        "lag": str(record.lag),
        "scales": tables.scales(record.counting, ("bins", "step")),
        "bins": f"{len(known):,} visited, of which {known.sum():,} are known well enough to follow",
        "drifters": f"{len(np.unique(routes.row)):,}, with {routes.times.sum():,} pairs of samples",
        "seasons": f"{len(seasons)}, of the months {months}" if seasons[1:] else "one, all year",
        "selection": str(record.selection) if record.selection else "none",
        "undrogued": "unknown: no drogue state is recorded for these fixes"
        if np.isnan(undrogued)
        else f"{_percent(undrogued)} of the fixes of known state; those feel the wind",
        "dropped": "\n".join(f"{why}: {n:,}" for why, n in tallies.items() if n) or "nothing",
    }
    return tables.listing("a transport model", lines)


def _plume(found: xr.Dataset, record: Record) -> list[str]:
    found, bins = _few_times(found, first=0), record.bins(found)
    shares = found["share"].transpose("time", "bin").values
    centres, spreads = zip(*(_centre_and_spread(bins, row) for row in shares), strict=True)
    is_forward = found.attrs["question"] == "forward"
    columns = _times("after" if is_forward else "before", found["time"])
    columns["centre"] = list(centres)
    columns["spread (km)" if bins.grid.sphere else "spread"] = list(map(_number, spreads))
    columns["lost"] = list(map(_percent, found["lost"].values))
    notes = [
        "The spread is the root-mean-square distance from the centre, without the lost share.",
        "A plume that has split may have little water at its centre.",
    ]
    if is_forward:
        return [_table(columns), *notes, _LOST]
    bayes = "Origins follow Bayes' rule from the prior. Only known bins can be origins."
    return [_table(columns), *notes, bayes]


def _centre_and_spread(bins: Bins, weights: FloatArray) -> tuple[str, float]:
    if not weights.sum() > 0:
        return "-", np.nan
    points, weights = bins.points, weights / weights.sum()
    mean = points @ weights
    if not bins.grid.sphere:
        squares = np.sum((points - mean[:, None]) ** 2, axis=0)
        return spell_position(mean[0], mean[1], False), np.sqrt(squares @ weights)
    if (length := np.linalg.norm(mean)) < _SCATTERED:
        return "scattered", np.nan
    lon, lat = np.degrees([np.arctan2(mean[1], mean[0]), np.arctan2(mean[2], np.hypot(*mean[:2]))])
    chords = np.linalg.norm(points - mean[:, None] / length, axis=0)
    angles = 2 * np.arcsin((chords / 2).clip(max=1))
    spread = np.round(EARTH_RADIUS_KM * np.sqrt(angles**2 @ weights), 6)
    return spell_position(lon, lat, True, decimals=1), spread


def _travel_time(found: xr.Dataset, record: Record) -> list[str]:
    found = _few_times(found, first=1)
    columns = _times("within", found["time"]) | {"arrived": _cells(found, "arrived", _percent)}
    columns["lost first"] = list(map(_percent, found["lost"].values))
    if np.isnan(found["median_time"]):
        median = "No water arrives in this time. A rare way may have been taken by no drifter."
    else:
        days = " days" * record.clock.has_unit
        median = (
            f"Half of the water that arrives at all in the time asked takes at most "
            f"{_cells(found, 'median_time', _number)[0]}{days}. A longer time may raise that."
        )
    if "drifters" not in found:
        return [_table(columns), median, _LOST, _NO_INTERVALS]
    drifters = f"{int(found['drifters']):,} drifters start in or beside the source."
    return [_table(columns), median, _LOST, f"In brackets, 95% intervals. {drifters}", _INTERVALS]


def _connectivity(found: xr.Dataset, record: Record) -> list[str]:
    found = _along(found, "origin", "destination")
    origins, destinations = (found[dim].values.tolist() for dim in ("origin", "destination"))
    columns = {
        "from": [name for name in origins for _ in destinations],
        "to": destinations * len(origins),
        "share": _cells(found, "probability", _percent),
    }
    by_origin = {"from": origins, "lost": list(map(_percent, found["lost"].values))}
    notes = [_NO_INTERVALS]
    if "drifters" in found:
        by_origin["drifters"] = [f"{n:,}" for n in found["drifters"].values]
        notes = ["In brackets, 95% intervals.", _INTERVALS]
    length = spelled_length(found.attrs["duration"]) or 0
    after = f"{length / DAY:,g} days" if record.clock.has_unit else f"{length:g}"
    meaning = (
        f"The share of one place's water that is in the other after {after}. "
        "Water that has passed through is not counted."
    )
    return [_table(columns), "", _table(by_origin), meaning, _LOST, *notes]


def _skill(found: xr.Dataset, record: Record) -> list[str]:
    found = _along(found, "horizon")
    errors = found["error"].sel(forecast="model")
    columns = _times("horizon", found["horizon"])
    columns["error (km)" if "units" in errors.attrs else "error"] = list(
        map(_number, errors.values)
    )
    for rival in found["rival"].values:
        columns[f"skill over {rival}"] = _cells(found.sel(rival=rival), "skill", _ratio)
    columns["spread"] = _cells(found, "spread", _ratio)
    columns["lost"] = list(map(_percent, found["lost"].values))
    columns["drifters"] = [f"{n:,}" for n in found["drifters"].values]
    return [
        _table(columns),
        "In brackets, 95% intervals by drifter. The error is the forecast's energy score.",
        "Skill is the share of a rival's error that the model avoids: at 0 it is no better.",
        "Spread is how far the model moves water over how far the drifters went: 1 is right.",
        *_markov(found, record.bins(found)),
    ]


def _markov(found: xr.Dataset, bins: Bins) -> list[str]:
    """Say whether one step remembers the last, and where."""
    if np.isnan(found["memory"]):
        return ["Too few drifters last two lags to test the Markov assumption."]
    whole = (
        f"Successive steps correlate by {_cells(found, 'memory', _ratio)[0]}, "
        "where a Markov chain has 0."
    )
    memory, fails = found["bin_memory"].values, found["bin_markov_fails"].values
    if not fails.any():
        return [whole, "No area was shown to break the Markov assumption, which is no proof of it."]
    # The bins of one patch share one value.
    worst = sorted(np.unique(memory[fails]), key=abs, reverse=True)[:_PATCHES_NAMED]
    places = [f"{_centre_and_spread(bins, memory == each)[0]} ({each:.2f})" for each in worst]
    return [
        whole,
        f"The Markov assumption fails in {fails.sum():,} of the {np.isfinite(memory).sum():,} "
        f"bins tested, most around {', '.join(places)}.",
        "Above 0 the model spreads water too slowly: try a longer lag. Below 0, too fast: try "
        "smaller bins.",
    ]


def _along(found: xr.Dataset, *dims: str) -> xr.Dataset:
    """Put these dimensions first."""
    if missing := [dim for dim in dims if not found.sizes.get(dim)]:
        raise ValueError(
            f"This answer has lost its dimension {missing[0]!r}. Select with a list to keep it, "
            f"as in isel({missing[0]}=[-1])."
        )
    return found.transpose(*dims, ...)


def _few_times(found: xr.Dataset, first: int) -> xr.Dataset:
    found = _along(found, "time")
    last = found.sizes["time"] - 1
    rows: IntArray = np.unique(np.rint(np.linspace(0, last, _ROWS + 1)[first:]).astype(int))
    return found.isel(time=rows)


def _times(title: str, times: xr.DataArray) -> dict[str, list[str]]:
    if times.dtype.kind != "m":
        return {title: [f"{time:g}" for time in times.values]}
    return {f"{title} (days)": [f"{n:,g}" for n in times.values / np.timedelta64(1, "D")]}


def _cells(found: xr.Dataset, name: str, spell: Callable[[float], str]) -> list[str]:
    """Spell a variable's values, each with its interval if it has one."""
    names = [name, f"{name}_low", f"{name}_high"] if f"{name}_low" in found else [name]
    form = "{} ({} to {})" if names[1:] else "{}"
    rows = zip(*(found[each].values.ravel() for each in names), strict=True)
    return [form.format(*map(spell, row)) for row in rows]


def _table(columns: Mapping[str, Sequence[str]]) -> str:
    # The blank keeps apart columns whose cells hold blanks of their own.
    padded = {f" {title}": [f" {cell}" for cell in cells] for title, cells in columns.items()}
    return tables.as_text(pd.DataFrame(padded))


def _percent(share: float) -> str:
    """Never round a little to none, nor most to all."""
    if np.isnan(share):
        return "-"
    if 1e-12 < share < 1e-4:
        return "<0.01%"
    if 0.9995 <= share < 1 - 1e-12:
        return ">99.9%"
    return f"{share:.2%}" if 1e-4 <= share < 0.01 else f"{share:.1%}"


def _number(value: float) -> str:
    return "-" if np.isnan(value) else format(value, ",.0f" if value >= 100 else ".3g")


def _ratio(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:.2f}"
