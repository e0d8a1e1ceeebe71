"""Gather every doubt about a Dataset's roles into one error, with a call that settles them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.tracks.continuity import sampled
from xdrifter.tracks.naming import Call, Naming, displacing
from xdrifter.tracks.roles import Choice, Doubt

_LIMITS = {"lon": 360, "lat": 90}
_MOST_TRIALS = 24


class Unsettled(ValueError):
    """Something that a reader cannot settle. Each choice's reason completes "If ..."."""

    def __init__(self, cause: str, choices: Sequence[Choice] = (), source: Any = None) -> None:
        calls = ((choice.reason, Call([], choice.arguments)) for choice in choices)
        advice = (
            f" If {reason}, open it with {call.keywords()} (on the command line, {call.flags()})."
            for reason, call in calls
        )
        super().__init__(cause + "".join(advice))
        self.cause, self.choices, self.source = cause, choices, source


def reworded(error: Exception, message: str, source: Any = None) -> ValueError:
    """Give an error a message that ends in its own, and keep any choices that it has."""
    if not isinstance(error, Unsettled):
        return ValueError(message)
    advice = str(error).removeprefix(error.cause)
    return Unsettled(message.removesuffix(advice), error.choices, source)


class Remedy(NamedTuple):
    """A call that has read a sample of the data, and what it takes to be true."""

    reasons: tuple[str, ...]
    call: Call


class Refusal(ValueError):
    """Every doubt about a source, with a whole call for each reading that fits."""

    def __init__(self, doubts: Sequence[str] | str, remedies: Sequence[Remedy] = ()) -> None:
        self.doubts, self.remedies = [doubts] if isinstance(doubts, str) else doubts, remedies
        lines = list(self.doubts)
        for reasons, call in remedies:
            condition = " and ".join(filter(None, reasons))
            lines.append(f"If {condition}:" if condition else "This fits a sample of the data:")
            lines.append(f"    {call.python()}")
            if call.sources:
                lines.append(f"    {call.command()}")
        if any(call.sources for _, call in remedies):
            lines.append("Every command that reads trajectories takes the same flags.")
        super().__init__("\n".join(lines))


def refusal(dataset: xr.Dataset, first: Doubt, read: Callable[[xr.Dataset], object]) -> ValueError:
    """Try the choices of each doubt in turn, until `read` accepts the Dataset."""
    call = Call.of(dataset)
    stack: list[tuple[list[Doubt], list[Choice]]] = [([first], [c]) for c in first.choices[::-1]]
    furthest: list[ValueError] = [first]
    for _ in range(_MOST_TRIALS):
        if not stack:
            break
        doubts, choices = stack.pop()
        added = Call()
        for choice in choices:
            added = added.adding(choice.arguments)
        try:
            if (trial := _trial(dataset, added, from_file=bool(call.sources))) is None:
                continue
            read(trial)
        except Doubt as doubt:
            stack += [([*doubts, doubt], [*choices, c]) for c in doubt.choices[::-1]]
            furthest = max(furthest, [*doubts, doubt], key=len)
        except ValueError as error:
            furthest = max(furthest, [*doubts, error], key=len)
        else:
            remedy = Remedy(tuple(c.reason for c in choices), call.adding(added.arguments))
            return Refusal(list(map(str, doubts)), [remedy])
    advice = (
        "No choice among them fits the data. Name the variables yourself, with id=, time=, "
        "lon= and lat= in xdrifter.open_dataset (on the command line, --role ROLE=NAME)."
    )
    return Refusal([*map(str, furthest), advice])


def _trial(dataset: xr.Dataset, added: Call, from_file: bool) -> xr.Dataset | None:
    """Return the Dataset as a call would open it, or None if values do not suit their roles."""
    naming = Naming(added)
    if not _suit(dataset, naming.named):
        return None
    names = {*map(str, dataset.variables), *map(str, dataset.dims)}
    trial = naming.finish(dataset.copy().rename(displacing(naming, names)))
    if from_file and "time" in naming.named and trial.time.dtype.kind in "OU":
        # The reader of tables will parse these. Their order is enough to judge the ids by.
        text = trial.variables["time"]
        if not pd.Series(sampled(text)).dropna().astype(str).str.match(r".*\d[-/:.]\d").all():
            return None
        trial["time"] = text.dims, pd.factorize(text.values)[0], text.attrs
    return trial


def _suit(dataset: xr.Dataset, named: Mapping[str, str]) -> bool:
    for role in named.keys() & _LIMITS.keys():
        values = sampled(dataset.variables[named[role]])
        if values.dtype.kind not in "iuf":
            return False
        values = values[np.isfinite(values)]
        # The place of deployment, repeated on every row, does not move.
        moves = 4 * np.count_nonzero(np.diff(values)) >= len(values) > 0
        if not moves or np.mean(np.abs(values) <= _LIMITS[role]) < 0.5:
            return False
    return True
