"""Tell tracks that move together from tracks that merely happen to stay close."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import FloatArray, IntArray
from xdrifter.methods.separation.measure import Measure
from xdrifter.methods.separation.tracks import CommonTracks

_LINKS = 2000
_ROUNDING = 1e-12
# Links are chosen for staying close, which lends some comovement to noise, and more to few links.
_NEEDED, _MORE_FOR_ONE_LINK = 0.3, 0.5


class Comovement(NamedTuple):
    """How far linked tracks move together, and what chance could not give."""

    value: float
    needed: float

    @property
    def is_shown(self) -> bool:
        return self.value >= self.needed


def comovement(
    tracks: CommonTracks, measure: Measure, links: csr_array, labels: IntArray, seed: int
) -> Comovement:
    """Correlate the moves of linked tracks of one structure, along the line that joins them.

    It is 0 for independent tracks, however they were released and wherever they move fastest, and
    1 for tracks that keep their distances. The mean move of all tracks is left out, since a
    uniform current is no vortex. Without a link inside a structure it is NaN.
    """
    first, second = _some_links(links, labels, seed)
    needed = _NEEDED + _MORE_FOR_ONE_LINK / max(len(first), 1) ** 0.5
    if not len(first):
        return Comovement(np.nan, needed)
    observed = independent = 0.0
    for step in range(len(tracks.times) - 1):
        before, after = tracks.positions[..., step], tracks.positions[..., step + 1]
        moves = _shortest(after - before, measure)
        seen = ~np.isnan(moves[:, 0])
        both = seen[first] & seen[second]
        if not both.any():
            continue
        i, j, current = first[both], second[both], moves[seen].mean(axis=0)
        # Halfway through the step, the line is square to the relative move of a turning pair.
        line = _shortest(before[i] - before[j], measure) + (moves[i] - moves[j]) / 2
        line /= np.linalg.norm(line, axis=1, keepdims=True).clip(np.finfo(float).tiny)
        a, b = (np.sum((moves[each] - current) * line, axis=1) for each in (i, j))
        observed += np.sum((a - b) ** 2)
        independent += np.sum(a**2 + b**2) + _ROUNDING * np.sum(current**2) * len(i)
    return Comovement(float(1 - observed / independent) if independent else 1.0, needed)


def _some_links(links: csr_array, labels: IntArray, seed: int) -> tuple[IntArray, IntArray]:
    """Draw links from the tracks of the structures, and keep those that stay within one."""
    rng, members = np.random.default_rng(seed), np.flatnonzero(labels >= 0)
    first = rng.choice(members, _LINKS if len(members) else 0)
    second = links.indices[rng.integers(links.indptr[first], links.indptr[first + 1])]
    inside = labels[first] == labels[second]
    first, second = np.unique(np.sort([first[inside], second[inside]], axis=0), axis=1)
    return first, second


def _shortest(differences: FloatArray, measure: Measure) -> FloatArray:
    for axis, period in enumerate(measure.periods):
        if period < np.inf:
            differences[:, axis] = (differences[:, axis] + period / 2) % period - period / 2
    return differences
