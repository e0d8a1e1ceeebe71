"""Score a model's forecasts on drifters that it has not seen."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xdrifter.common import EARTH_RADIUS_KM, FloatArray, IntArray, whole_number
from xdrifter.counts import Transitions
from xdrifter.counts.variables import Variables, described
from xdrifter.options import Duration
from xdrifter.threads import side_by_side
from xdrifter.transport.chain import Chain
from xdrifter.transport.memory import Surprises, memory_variables, ratio_by_drifter
from xdrifter.transport.model import Model
from xdrifter.transport.moves import Paths
from xdrifter.transport.steps import in_lags

FORECASTS = ("model", "diffusion", "staying")

_FOLDS = 5
_LAGS = (1, 2, 3, 6, 12)
_STARTS_IN_FOLD = 4000
_MEMBERS = 8
_FEWEST_DRIFTERS = 10


class _Scores(NamedTuple):
    """Forecasts at one horizon. `errors` has a row for each of `FORECASTS`."""

    drifter: IntArray
    errors: FloatArray
    moved: FloatArray  # The square of the displacement, as observed and as forecast.
    lost: FloatArray


def skill(model: Model, horizons: Sequence[Duration] | None, random_state: int) -> xr.Dataset:
    """Return the errors of forecasts at several horizons, and the memory that the chain misses."""
    seed, paths = whole_number("random_state", random_state, 0), model.paths
    lags = _horizons(model, paths, horizons)
    sphere = model.bins.grid.sphere
    points = model.bins.points.T * (EARTH_RADIUS_KM if sphere else 1)
    fold_of = np.random.default_rng(seed).permutation(paths.drifter.max() + 1) % _FOLDS
    fold_of = np.resize(fold_of, max(len(fold_of), model.routes.row.max() + 1))
    judge = partial(_fold, model, model.links, points, fold_of, lags, seed)
    scores, surprises = zip(*side_by_side(judge, range(_FOLDS)), strict=True)
    by_horizon = [
        _Scores(*(np.concatenate(each, axis=-1) for each in zip(*folds, strict=True)))
        for folds in zip(*scores, strict=True)
    ]
    variables = _score_variables(by_horizon, {"units": "km"} if sphere else {})
    variables |= memory_variables(Surprises.joined(surprises), points)
    coords = {
        "horizon": model.elapsed("horizon", np.array(lags) * model.lag, "length of the forecast"),
        "forecast": xr.Variable("forecast", np.array(FORECASTS, object)),
        "rival": xr.Variable("rival", np.array(FORECASTS[1:], object)),
    }
    return model.answer("skill", variables, coords)


def _horizons(model: Model, paths: Paths, given: Sequence[Duration] | None) -> list[int]:
    def is_seen(lags: int) -> bool:
        return len(np.unique(paths.drifter[paths.lasting(lags)])) >= _FEWEST_DRIFTERS

    if given is None:
        if lags := list(filter(is_seen, _LAGS)):
            return lags
        given = [model.record.lag]
    found = set()
    for horizon in [given] if np.ndim(given) == 0 else given:  # type: ignore[arg-type]
        length = in_lags(model, "horizons", horizon)  # type: ignore[arg-type]
        if length % 1:
            raise ValueError(f"The horizon {horizon!r} is no multiple of lag={model.record.lag!r}.")
        if not is_seen(int(length)):
            raise ValueError(
                f"Fewer than {_FEWEST_DRIFTERS} drifters were followed for {horizon!r}, which is "
                "too few to score. Use shorter horizons, or more drifters."
            )
        found.add(int(length))
    if not found:
        raise ValueError("horizons is empty. Leave it out, or list durations such as ['30D'].")
    return sorted(found)


def _fold(
    model: Model,
    links: csr_array,
    points: FloatArray,
    fold_of: IntArray,
    lags: list[int],
    seed: int,
    fold: int,
) -> tuple[list[_Scores], Surprises]:
    """Fit a chain without one fold of the drifters, and forecast those."""
    rng, paths, seasons = np.random.default_rng([seed, fold]), model.paths, model.seasons
    taught = fold_of[model.routes.row] != fold
    chain = Chain.of(Transitions(*(each[taught] for each in model.routes)), links, len(seasons))
    matrices = [chain.matrix(season) for season in range(len(seasons))]
    is_tested = (fold_of[paths.drifter] == fold) & chain.known[paths.bin]
    starts = np.flatnonzero(is_tested & paths.lasting(lags[0]))
    starts = np.sort(rng.permutation(starts)[:_STARTS_IN_FOLD])

    here, afloat = np.tile(paths.bin[starts], (_MEMBERS, 1)), np.ones((_MEMBERS, len(starts)), bool)
    walkers, scores = [_Walker(matrix) for matrix in matrices], []
    for step in range(1, lags[-1] + 1):
        season = seasons.at(paths.time[starts] + (step - 1) * model.lag)
        for number, walker in enumerate(walkers):
            moving = afloat & (season == number)
            here[moving], afloat[moving] = walker.step(here[moving], rng)
        if step in lags:
            lasts = paths.lasting(step)
            others = np.flatnonzero(lasts & (fold_of[paths.drifter] != fold))
            usual = _squared(points[paths.bin[others + step]] - points[paths.bin[others]]).mean()
            seen = lasts[starts]
            origin, end = (points[paths.bin[starts[seen] + ahead]] for ahead in (0, step))
            errors, moved = _errors(origin, end, points[here[:, seen]], usual, rng)
            lost = 1 - afloat[:, seen].mean(axis=0)
            scores.append(_Scores(paths.drifter[starts[seen]], errors, moved, lost))
    return scores, Surprises.of(matrices, seasons.at(paths.time), paths, is_tested, points)


class _Walker:
    """Draws steps from a matrix of probabilities. Water that is lost stays where it was."""

    def __init__(self, matrix: csr_array) -> None:
        self._ends = np.append(matrix.indices, 0)
        self._indptr, self._sums = matrix.indptr, np.append(0, np.cumsum(matrix.data))

    def step(self, bins: IntArray, rng: np.random.Generator) -> tuple[IntArray, FloatArray]:
        drawn = self._sums[self._indptr[bins]] + rng.random(len(bins))
        entry = np.searchsorted(self._sums, drawn, "right") - 1
        is_afloat = entry < self._indptr[bins + 1]
        return np.where(is_afloat, self._ends[entry], bins), is_afloat


def _errors(
    origin: FloatArray, end: FloatArray, members: FloatArray, usual: float, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Score the three forecasts. Diffusion spreads by the `usual` square of a displacement."""
    distance = np.sqrt(_squared(end - origin))
    spread = rng.normal(0, np.sqrt(usual / 2), (_MEMBERS, len(origin), 2))
    diffusion = _energy_score(spread, np.column_stack([distance, np.zeros(len(distance))]))
    errors = np.array([_energy_score(members, end), diffusion, distance])
    return errors, np.array([distance**2, _squared(members - origin).mean(axis=0)])


def _energy_score(members: FloatArray, truth: FloatArray) -> FloatArray:
    """The mean distance to the truth, less half that between members. Honest spread scores best."""
    apart = np.sqrt(_squared(members - np.roll(members, 1, axis=0)))
    return np.mean(np.sqrt(_squared(members - truth)) - apart / 2, axis=0)


def _squared(vectors: FloatArray) -> FloatArray:
    return np.einsum("...i,...i", vectors, vectors)


def _score_variables(by_horizon: list[_Scores], unit: dict[str, str]) -> Variables:
    errors = [each.errors.mean(axis=1) for each in by_horizon]
    # As rows: the ratio, and the upper and lower end of its interval, which swap in a skill.
    ratios = [
        [
            ratio_by_drifter(each.errors[0], rival, each.drifter)[[0, 2, 1]]
            for rival in each.errors[1:]
        ]
        for each in by_horizon
    ]
    spreads = [ratio_by_drifter(each.moved[1], each.moved[0], each.drifter) for each in by_horizon]
    variables = {
        "error": described(("horizon", "forecast"), errors, "energy score of the forecast", **unit),
        "lost": described(
            "horizon",
            [each.lost.mean() for each in by_horizon],
            "share of the forecast that is lost",
        ),
        "drifters": described(
            "horizon", [len(np.unique(each.drifter)) for each in by_horizon], "drifters scored"
        ),
    }
    for place, suffix in enumerate(("", "_low", "_high")):
        end = ", end of the 95% interval by drifter" if suffix else ""
        variables[f"skill{suffix}"] = described(
            ("horizon", "rival"),
            1 - np.array(ratios)[..., place],
            f"share of the rival's error that the model avoids{end}",
            units="1",
        )
        variables[f"spread{suffix}"] = described(
            "horizon",
            np.sqrt(np.array(spreads)[:, place].clip(0)),
            f"distance that the model moves water, over the drifters'{end}",
            units="1",
        )
    return variables
