"""A transport model and its answers as tables."""

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.analysis.exchange import FEW_DRIFTERS
from xdrifter.common import DAY, EARTH_RADIUS_KM, TRANSPORT, FloatArray
from xdrifter.counts import Bins
from xdrifter.counts.sampling import DROP_REASONS
from xdrifter.export import tables
from xdrifter.export.cells import intervals, rows, with_intervals
from xdrifter.export.flows import flow_notes, flow_table
from xdrifter.export.layout import Printout, listing
from xdrifter.methods.advice import spell_position
from xdrifter.spelling import number, percent, ratio, spelled
from xdrifter.tracks.clock import spelled_length
from xdrifter.transport.model import Model, Record

_ROWS = 6
_PATCHES_NAMED = 3
_SCATTERED = 0.5  # A mean of unit vectors this short is that of water over a whole hemisphere.
_LOST = (
    "Lost water has left the model's area, or gone where too few drifters were seen.\n"
    "Beaching is not modelled."
)
_INTERVALS = "The intervals resample whole drifters. They omit the model's own bias: see skill."
_NO_INTERVALS = "There are no intervals, since the drifters were not resampled."


type _Parts = list[pd.DataFrame | str]


def is_answer(dataset: xr.Dataset) -> bool:
    """Say whether a question to a transport model made this Dataset."""
    return TRANSPORT in dataset.attrs and "question" in dataset.attrs


def answer_printout(found: xr.Dataset) -> Printout:
    """Describe any of a model's answers."""
    record = Record.of(found)
    title, write = {
        "forward": ("where the water goes", _plume),
        "backward": ("where the water came from", _plume),
        "travel_time": ("travel time", _travel_time),
        "connectivity": ("connectivity", _connectivity),
        "skill": ("skill on unseen drifters", _skill),
    }[found.attrs["question"]]
    month = f", month {found.attrs['month']}" if "month" in found.attrs else ""
    return Printout(
        f"{title}, at lag {record.lag}{month}", [*write(found, record), *_scope(record)]
    )


def answer_figures(found: xr.Dataset) -> pd.DataFrame:
    """Return the numbers of an answer's first table, in full."""
    match found.attrs["question"]:
        case "forward" | "backward":
            return _plume_figures(found, _bins(found, Record.of(found)))
        case "connectivity":
            return rows(found, "origin", "destination")
        case "skill":
            return rows(found, "horizon", "rival").merge(rows(found, "horizon"))
        case _:
            return rows(found, "time")


def model_text(dataset: xr.Dataset) -> str:
    """Describe a model."""
    model = Model.of(dataset)
    known, routes, record = model["bin_known"], model.routes, model.record
    seasons = [np.flatnonzero(model["month_season"] == n) + 1 for n in range(len(model.seasons))]
    months = " / ".join(",".join(map(str, season)) for season in seasons)
    when = "of the selected months" if record.selection.months else "all year"
    undrogued = float(model["undrogued_share"])
    tallies = {why: int(model[f"dropped_{name}"]) for name, why in DROP_REASONS.items()}
    lines = {
        "lag": str(record.lag),
        "scales": tables.scales(record.counting, ("bins", "step")),
        "bins": f"{len(known):,} visited, of which {known.sum():,} are known well enough to follow",
        "drifters": f"{len(np.unique(routes.row)):,}, with {routes.times.sum():,} pairs of samples",
        "seasons": f"{len(seasons)}, of the months {months}" if seasons[1:] else f"one, {when}",
        "selection": str(record.selection) if record.selection else "none",
        "undrogued": "unknown: no drogue state is recorded for these fixes"
        if np.isnan(undrogued)
        else f"{percent(undrogued)} of the fixes of known state; those feel the wind",
        "dropped": "\n".join(f"{why}: {n:,}" for why, n in tallies.items() if n) or "nothing",
    }
    return listing("a transport model", lines)


def _scope(record: Record) -> list[str]:
    if not record.selection:
        return []
    notes = [f"The model knows only a part of the data: {record.selection}."]
    if record.selection.months:
        notes.append("It applies the moves of those months at all times.")
    return notes


def _plume_figures(found: xr.Dataset, bins: Bins) -> pd.DataFrame:
    figures = rows(found, "time")
    shares = found["share"].transpose(..., "bin").values.reshape(len(figures), -1)
    if not np.allclose(shares.sum(axis=1) + figures["lost"], 1, atol=1e-4):
        raise ValueError(
            "The shares and the lost water no longer sum to 1, as after a selection of bins, so "
            "the plume has no centre. Select only times."
        )
    figures[[*bins.grid.axes, "spread"]] = [_centre_and_spread(bins, row) for row in shares]
    return figures


def _plume(found: xr.Dataset, record: Record) -> _Parts:
    bins = _bins(found, record)
    figures = _plume_figures(_few_times(found, first=0), bins)
    is_forward = found.attrs["question"] == "forward"
    table = _times("after" if is_forward else "before", figures["time"])
    table["centre"] = [_place(bins, x, y) for x, y in figures[list(bins.grid.axes)].to_numpy()]
    table["spread (km)" if bins.grid.sphere else "spread"] = figures["spread"].map(number)
    notes = [
        "The spread is the root-mean-square distance from the centre, without the lost share.",
        "A plume that has split may have little water at its centre.",
    ]
    if figures["spread"].isna().any():
        notes.append("Water that is all lost, or scattered over a hemisphere, has no centre.")
    if is_forward:
        table["lost"] = figures["lost"].map(percent)
        return [table, *notes, _LOST]
    bayes = (
        "Origins follow Bayes' rule from the prior. Only known bins can be origins.\n"
        "Water that came from outside the model's area is left out, and may be most of it."
    )
    return [table, *notes, bayes]


def _centre_and_spread(bins: Bins, weights: FloatArray) -> tuple[float, float, float]:
    if not weights.sum() > 0:
        return np.nan, np.nan, np.nan
    points, weights = bins.points, weights / weights.sum()
    mean = points @ weights
    if not bins.grid.sphere:
        squares = np.sum((points - mean[:, None]) ** 2, axis=0)
        return mean[0], mean[1], np.sqrt(squares @ weights)
    if (length := np.linalg.norm(mean)) < _SCATTERED:
        return np.nan, np.nan, np.nan
    lon, lat = np.degrees([np.arctan2(mean[1], mean[0]), np.arctan2(mean[2], np.hypot(*mean[:2]))])
    chords = np.linalg.norm(points - mean[:, None] / length, axis=0)
    angles = 2 * np.arcsin((chords / 2).clip(max=1))
    spread = np.round(EARTH_RADIUS_KM * np.sqrt(angles**2 @ weights), 6)
    return lon, lat, spread


def _place(bins: Bins, x: float, y: float) -> str:
    return spell_position(x, y, bins.grid.sphere, decimals=1)


def _travel_time(found: xr.Dataset, record: Record) -> _Parts:
    figures = rows(_few_times(found, first=1), "time")
    table = _times("within", figures["time"])
    table["arrived"] = figures["arrived"].map(percent)
    if "arrived_low" in figures:
        table["95% interval"] = intervals(figures, "arrived", percent)
    table["lost first"] = figures["lost"].map(percent)
    if np.isnan(found["median_time"]):
        median = "No water arrives in this time. A rare way may have been taken by no drifter."
    else:
        days = " days" * record.clock.has_unit
        median = (
            f"Of the water that arrives in the time asked, half takes at most "
            f"{with_intervals(found, 'median_time', number)[0]}{days}.\n"
            "Asking about a longer time may raise that."
        )
    if "drifters" not in found:
        return [table, median, _LOST, _NO_INTERVALS]
    n = int(found["drifters"])
    drifters = f"Drifters that start in or beside the source: {'only ' * (n < FEW_DRIFTERS)}{n:,}."
    return [table, median, drifters, _LOST, _INTERVALS]


def _connectivity(found: xr.Dataset, record: Record) -> _Parts:
    flows, origins = rows(found, "origin", "destination"), rows(found, "origin")
    by_origin = pd.DataFrame({"from": origins["origin"], "lost": origins["lost"].map(percent)})
    if "drifters" in found:
        by_origin["drifters"] = spelled(origins["drifters"], ",")
        flows = flows.merge(origins[["origin", "drifters"]])
    table = flow_table(flows).drop(columns="drifters", errors="ignore")
    length = spelled_length(found.attrs["duration"]) or 0
    after = f"{length / DAY:,g} days" if record.clock.has_unit else f"{length:g}"
    meaning = (
        f"A share is of one place's water, by where it is {after} later.\n"
        "Water that has passed through is not counted."
    )
    sampling = _INTERVALS if "drifters" in found else _NO_INTERVALS
    return [table, by_origin, meaning, *flow_notes(flows), _LOST, sampling]


def _skill(found: xr.Dataset, record: Record) -> _Parts:
    figures, errors = rows(found, "horizon"), rows(found, "horizon", "forecast")
    errors = errors[errors["forecast"] == "model"]
    table = _times("horizon", figures["horizon"])
    if len(errors):
        unit = " (km)" * ("units" in found["error"].attrs)
        table[f"error{unit}"] = list(map(number, errors["error"]))
    for rival, scores in rows(found, "horizon", "rival").groupby("rival", sort=False):
        table[f"skill over {rival}"] = with_intervals(scores, "skill", ratio)
    more = _times("horizon", figures["horizon"])
    more["spread"] = with_intervals(figures, "spread", ratio)
    more["lost"] = figures["lost"].map(percent)
    more["drifters"] = spelled(figures["drifters"], ",")
    return [
        table,
        more,
        "In brackets, 95% intervals by drifter. The error is the forecast's energy score.",
        "Skill is the share of a rival's error that the model avoids: at 0 it is no better.",
        "Spread is how far the model moves water over how far the drifters went: 1 is right.",
        *_markov(found, _bins(found, record)),
    ]


def _markov(found: xr.Dataset, bins: Bins) -> list[str]:
    """Say whether one step remembers the last, and where."""
    if np.isnan(found["memory"]):
        return ["Too few drifters last two lags to test the Markov assumption."]
    whole = (
        f"Successive steps correlate by {with_intervals(found, 'memory', ratio)[0]}, "
        "where a Markov chain has 0."
    )
    memory, fails = found["bin_memory"].values, found["bin_markov_fails"].values
    tested = f"the {np.isfinite(memory).sum():,} bins tested here"
    if not fails.any():
        return [whole, f"None of {tested} was shown to break the assumption, which is no proof."]
    # The bins of one patch share one value.
    worst = sorted(np.unique(memory[fails]), key=abs, reverse=True)[:_PATCHES_NAMED]
    centres = [_place(bins, *_centre_and_spread(bins, memory == each)[:2]) for each in worst]
    places = [f"{centre} ({each:.2f})" for centre, each in zip(centres, worst, strict=True)]
    return [
        whole,
        f"The Markov assumption fails in {fails.sum():,} of {tested}.",
        f"It fails most around {', '.join(places)}.",
        "Above 0 the model spreads water too slowly: try a longer lag. Below 0, too fast: try "
        "smaller bins.",
    ]


def _bins(found: xr.Dataset, record: Record) -> Bins:
    if not found.sizes.get("bin"):
        raise ValueError("This answer has lost its dimension 'bin'. Use it whole.")
    return record.bins(found)


def _few_times(found: xr.Dataset, first: int) -> xr.Dataset:
    if (n := found.sizes.get("time", 0)) <= _ROWS:
        return found
    return found.isel(time=np.rint(np.linspace(0, n - 1, _ROWS + 1)[first:]).astype(int))


def _times(title: str, times: pd.Series) -> pd.DataFrame:
    if times.dtype.kind != "m":
        return pd.DataFrame({title: spelled(times, "g")})
    return pd.DataFrame({f"{title} (days)": spelled(times / pd.Timedelta(days=1), ",g")})
