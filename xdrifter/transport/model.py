"""A transport model as a plain Dataset, and back."""

import json
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xdrifter.common import TRANSPORT, Array, FloatArray, IntArray
from xdrifter.counts import Binning, Bins, Sampler, Transitions
from xdrifter.counts.survey import Survey
from xdrifter.counts.variables import Variables, described, matrix_variables, read_matrix
from xdrifter.options import Counting, Duration, is_auto
from xdrifter.result.archive import require_fixes
from xdrifter.result.leavers import with_leavers
from xdrifter.tracks import Clock, Fixes
from xdrifter.tracks.clock import spelled_length
from xdrifter.tracks.drogue import undrogued_share
from xdrifter.tracks.selection import Selection
from xdrifter.transport.chain import Chain, drifters_by_origin
from xdrifter.transport.coarsening import coarsened
from xdrifter.transport.moves import Moves, Paths
from xdrifter.transport.scales import choose_lag, finest_bins, least_bins, velocity_memory
from xdrifter.transport.seasons import Seasons

FORMAT_VERSION = 1

_ROUTE_MEANINGS = {
    "drifter": "number of the drifter that took the route",
    "origin": "row of the transitions at which the route starts",
    "destination": "bin in which the route ends; their number if in none",
    "times": "pairs of samples on the route",
    "start": "lags from the track's beginning to the first of these pairs",
}
_PATH_MEANINGS = {
    "drifter": "number of the drifter",
    "step": "rises by one from a place to the one a lag later",
    "time": "time, in seconds unless it has no unit",
    "bin": "bin of the drifter",
}


def transport(
    dataset: xr.Dataset, lag: Duration, seasons: object, counting: Counting
) -> xr.Dataset:
    """Count the transitions, and return the model."""
    selected = require_fixes(dataset, counting)
    clock, fixes = selected.layout.clock, with_leavers(selected, counting)
    calendar = Seasons.of(seasons, clock.calendar)
    if clock.kind == "absent":
        raise ValueError("transport needs a time variable, and there is none.")
    if len(calendar) > 1 and clock.kind != "date":
        raise ValueError("seasons= needs times that are dates. Leave it out.")
    if not is_auto(lag):
        clock.duration("lag", lag)
    sampler, length, least_size = _scales(fixes, replace(counting, segment=None), lag)
    moves = Moves.read(fixes, sampler, length, calendar)
    _check_pairs(moves, calendar, clock.spell(length))
    if is_auto(counting.bins):
        moves = coarsened(moves, len(calendar), least_size)
    chain = Chain.of(moves.routes, both_ways(moves.links), len(calendar))
    record = {
        "format": FORMAT_VERSION,
        "lag": clock.spell(length),
        "options": replace(sampler.counting, bins=moves.bins.grid.spec).arguments(),
        "selection": Selection.of(dataset).records(),
        "calendar": clock.calendar,
    }
    variables = _variables(moves, chain, calendar)
    variables["undrogued_share"] = described(
        (), undrogued_share(selected), "share of the selected fixes of known state", units="1"
    )
    attrs = {"lag": record["lag"], TRANSPORT: json.dumps(record)}
    return xr.Dataset(variables, moves.bins.variables(), attrs)


def _scales(fixes: Fixes, counting: Counting, lag: Duration) -> tuple[Sampler, float, float]:
    """Return the sampler, the lag on the clock's scale, and the least size of automatic bins."""
    if not (is_auto(lag) or is_auto(counting.bins)):
        sampler = Sampler.for_lag(fixes, counting)
        return sampler, sampler.lag(lag), 0
    survey = Survey.of(fixes)
    sampler = Sampler.for_lag(fixes, counting, survey)
    memory = velocity_memory(fixes, sampler.sampling, survey)
    length = choose_lag(sampler.sampling, survey, memory) if is_auto(lag) else sampler.lag(lag)
    if not is_auto(counting.bins):
        return sampler, length, 0
    size = sampler.counting.bins
    finest = replace(sampler.counting, bins=finest_bins(size, fixes.layout.sphere))
    return Sampler.of(fixes, finest), length, least_bins(size, survey, memory)


def both_ways(links: csr_array) -> csr_array:
    return csr_array(links + links.T, dtype=float)


def _check_pairs(moves: Moves, seasons: Seasons, lag: object) -> None:
    origins = moves.routes.origin
    if not len(origins):
        raise ValueError(
            f"No two samples of a trajectory lie lag={lag!r} apart. Use a shorter lag that is a "
            "multiple of the time between fixes."
        )
    if len(seasons) > 1:
        pairs = np.bincount(origins // len(moves.bins), minlength=len(seasons))
        if len(empty := np.flatnonzero(pairs[seasons.of_month] == 0)):
            raise ValueError(
                f"No pair of samples starts in the months {(empty + 1).tolist()}. Use fewer "
                "seasons, or tracks from all year."
            )


def _variables(moves: Moves, chain: Chain, seasons: Seasons) -> Variables:
    n, routes = len(moves.bins), moves.routes
    all_year = routes if len(seasons) == 1 else routes._replace(origin=routes.origin % n)
    variables = {
        "bin_drifters": described(
            "bin", drifters_by_origin(all_year, n)[0], "distinct drifters that start a pair here"
        ),
        "bin_known": described("bin", chain.known, "whether the model can follow water from here"),
        "bin_trust": described(
            ("season", "bin"), chain.trust, "weight of the bin's own transitions", units="1"
        ),
        "month_season": described("month", seasons.of_month, "season of each month from January"),
        **matrix_variables("transitions", "the pairs by season, origin and end", chain.counts),
        **matrix_variables(
            "borrowing", "the bins' weights on others' transitions", chain.borrowing
        ),
        **matrix_variables("links", "the bins that adjoin", moves.links),
    }
    for dim, meanings, columns in (
        ("route", _ROUTE_MEANINGS, routes),
        ("path", _PATH_MEANINGS, moves.paths),
    ):
        for (name, meaning), values in zip(meanings.items(), columns, strict=True):
            variables[f"{dim}_{name}"] = described(dim, values, meaning)
    return variables | moves.dropped.variables()


def is_model(dataset: xr.Dataset) -> bool:
    """Say whether `transport` made this Dataset."""
    return TRANSPORT in dataset.attrs and "bin_known" in dataset


@dataclass(frozen=True)
class Record:
    """How a model was made. Its answers carry this too."""

    lag: str | float
    counting: Counting
    selection: Selection
    calendar: str

    @classmethod
    def of(cls, dataset: xr.Dataset) -> Record:
        record = json.loads(dataset.attrs[TRANSPORT])
        if record["format"] > FORMAT_VERSION:
            raise ValueError(
                f"This model has format {record['format']}. This release is too old: upgrade it."
            )
        counting, selection = Counting.among(record["options"]), record["selection"]
        return cls(record["lag"], counting, Selection.from_records(selection), record["calendar"])

    @property
    def clock(self) -> Clock:
        """The clock of durations, which need a unit if the lag has one."""
        return Clock("duration", decoded=True) if isinstance(self.lag, str) else Clock("number")

    def bins(self, dataset: xr.Dataset) -> Bins:
        """Return the bins of a model, or of one of its answers."""
        return Bins.read(Binning.of(self.counting), dataset.variables)


@dataclass(frozen=True)
class Model:
    """A checked view of a model's Dataset."""

    dataset: xr.Dataset
    record: Record

    @classmethod
    def of(cls, dataset: xr.Dataset) -> Model:
        if not is_model(dataset):
            raise ValueError(
                "This Dataset holds no transport model. Make one with "
                "model = ds.itinerary.transport(), and call this on model."
            )
        model = cls(dataset, Record.of(dataset))
        n_seasons, n = dataset.sizes.get("season", 0), dataset.sizes.get("bin", 0)
        is_whole = dataset.sizes.get("transitions_row_edge") == n_seasons * n + 1
        if not is_whole or not _in_order(model.bins):
            raise _out_of_step()
        return model

    def __getitem__(self, name: str) -> Array:
        if name not in self.dataset.variables:
            raise ValueError(
                f"The model has lost {name!r}. Use the whole model, or build it again."
            )
        return self.dataset.variables[name].values

    @cached_property
    def bins(self) -> Bins:
        return self.record.bins(self.dataset)

    @cached_property
    def lag(self) -> float:
        return float(spelled_length(self.record.lag) or 0)

    @cached_property
    def seasons(self) -> Seasons:
        return Seasons(self["month_season"], self.record.calendar)

    @cached_property
    def chain(self) -> Chain:
        n, trust = len(self.bins), self["bin_trust"]
        counts = self._matrix("transitions", trust.size, n + 1)
        return Chain(counts, self._matrix("borrowing", n, n), trust)

    @property
    def links(self) -> csr_array:
        return both_ways(self._matrix("links", len(self.bins), len(self.bins)))

    @cached_property
    def routes(self) -> Transitions:
        routes = Transitions(*(self[f"route_{name}"] for name in _ROUTE_MEANINGS))
        ends = routes.origin, routes.destination
        is_whole = routes.times.sum() == self.chain.counts.data.sum()
        if not is_whole or not all(map(_within, ends, self.chain.counts.shape, strict=True)):
            raise _out_of_step()
        return routes

    @property
    def paths(self) -> Paths:
        return Paths(*(self[f"path_{name}"] for name in _PATH_MEANINGS))

    def answer(
        self, question: str, variables: Variables, coords: Variables, month: object = None
    ) -> xr.Dataset:
        """Return findings as a Dataset that can be drawn without the model."""
        attrs = {
            "question": question,
            "lag": self.record.lag,
            TRANSPORT: self.dataset.attrs[TRANSPORT],
        }
        if np.isfinite(undrogued := float(self["undrogued_share"])):
            attrs["undrogued_share"] = undrogued
        if any("bin" in variable.dims for variable in variables.values()):
            coords = coords | self.bins.variables()
        return xr.Dataset(variables, coords, attrs if month is None else attrs | {"month": month})

    def elapsed(self, dim: str, lengths: FloatArray, meaning: str) -> xr.Variable:
        """Describe durations as timedeltas, unless the time has no unit."""
        if not self.record.clock.has_unit:
            return described(dim, lengths, meaning)
        # Nanoseconds would overflow after 292 years.
        return described(dim, np.rint(lengths * 1e3).astype("m8[ms]"), meaning)

    def _matrix(self, name: str, *shape: int) -> csr_array:
        return read_matrix(self.__getitem__, name, *shape)


def _within(numbers: IntArray, size: int) -> bool:
    return bool(numbers.min() >= 0 and numbers.max() < size)


def _in_order(bins: Bins) -> bool:
    return bool(np.all((np.diff(bins.keys) > 0) | (np.diff(bins.sheets) > 0)))


def _out_of_step() -> ValueError:
    return ValueError(
        "The model was subset or reordered, so its transitions no longer fit its bins. Use the "
        "whole model, or build one after ds.itinerary.select(...)."
    )
