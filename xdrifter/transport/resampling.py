"""Ask a question again with the drifters weighted at random, to see how far its answer moves."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from xdrifter.analysis.resampling import MAX_REPLICATES
from xdrifter.common import FloatArray, whole_number
from xdrifter.counts import Transitions
from xdrifter.threads import side_by_side
from xdrifter.transport.chain import Chain
from xdrifter.transport.model import Model
from xdrifter.transport.places import Place

_FEWEST = 10


def checked_resamples(resamples: object, random_state: object) -> tuple[int, int]:
    n = whole_number("resamples", resamples, 0, MAX_REPLICATES)
    if 0 < n < _FEWEST:
        raise ValueError(f"resamples={n} is too few for an interval. Use {_FEWEST} or more, or 0.")
    return n, whole_number("random_state", random_state, 0)


def resampled(
    chain: Chain, routes: Transitions, ask: Callable[[Chain], FloatArray], n: int, seed: int
) -> FloatArray:
    """Return the answers of `n` chains, along a first axis.

    This is the Bayesian bootstrap. The plain one drops a third of the drifters, and with them whole
    bins, so its chains would lose more water than the model does.
    """
    counts = chain.counts
    numbered = csr_array((np.arange(counts.nnz), counts.indices, counts.indptr), counts.shape)
    entries = routes.times.astype(float), (numbered[routes.origin, routes.destination], routes.row)
    by_drifter = csr_array(entries, (counts.nnz, routes.row.max() + 1))
    return np.array(side_by_side(partial(_once, chain, by_drifter, ask, seed), range(n)))


def _once(
    chain: Chain, by_drifter: csr_array, ask: Callable[[Chain], FloatArray], seed: int, number: int
) -> FloatArray:
    weights = np.random.default_rng([seed, number]).exponential(size=by_drifter.shape[1])
    return ask(chain.with_counts(by_drifter @ weights))


def drifters_from(model: Model, place: Place) -> int:
    """Count the drifters whose pairs take a place's water on its first step."""
    followed = np.tile(model.chain.borrowing.T @ place.shares > 0, len(model.seasons))
    return int(np.count_nonzero(np.bincount(model.routes.row[followed[model.routes.origin]])))
