"""The steps of one lag by which a question reaches its duration."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from xdrifter.common import DAY, FloatArray, IntArray
from xdrifter.options import Duration
from xdrifter.transport.model import Model

MAX_STEPS = 100_000

_YEAR = 365.25 * DAY


@dataclass(frozen=True)
class Steps:
    """Each step's season. Of the last step only the share `last` lies within the duration."""

    seasons: IntArray
    lag: float
    last: float

    @classmethod
    def of(
        cls, model: Model, name: str, duration: Duration, month: object, backward: bool = False
    ) -> Steps:
        lags = in_lags(model, name, duration)
        n = int(np.ceil(lags))
        starts = -np.arange(1, n + 1) if backward else np.arange(n)
        return cls(model.seasons.after(month, starts * model.lag), model.lag, lags - (n - 1))

    @property
    def times(self) -> FloatArray:
        """The start, and the end of each step."""
        n = len(self.seasons)
        return np.append(np.arange(n), n - 1 + self.last) * self.lag

    def walk(
        self, step: Callable[[FloatArray, int], FloatArray], state: FloatArray
    ) -> Iterator[FloatArray]:
        """Yield the state at each of `times`."""
        yield state
        for number, season in enumerate(self.seasons):
            state = self.part(number, state, step(state, season))
            yield state

    def part(self, number: int, before: FloatArray, after: FloatArray) -> FloatArray:
        """Return the state at the end of a step. Between two lags, it is interpolated."""
        is_whole = number < len(self.seasons) - 1 or self.last == 1
        return after if is_whole else before + self.last * (after - before)


def in_lags(model: Model, name: str, duration: Duration) -> float:
    """Return a duration as a number of lags, from 1 to `MAX_STEPS`."""
    clock = model.record.clock
    years = re.fullmatch(r"\s*(\d*\.?\d+)\s*(y|yr|years?)\s*", str(duration), re.I)
    length = float(years[1]) * _YEAR if years and clock.has_unit else clock.duration(name, duration)
    lags = length / model.lag
    lags = float(round(lags)) if abs(lags - round(lags)) < 1e-6 else lags
    if lags < 1:
        raise ValueError(
            f"{name}={duration!r} is shorter than the model's lag, {model.record.lag}, and the "
            "model knows nothing of shorter times. Build one with a shorter lag."
        )
    if lags > MAX_STEPS:
        raise ValueError(
            f"{name}={duration!r} is {lags:,.0f} lags, over the limit of {MAX_STEPS:,}. Shorten it."
        )
    return lags
