"""Make a target catch the water that touches it, also between the two ends of a lag.

A chain that looked only once in each lag would let water jump over a narrow target, and would miss
each visit that ends sooner. The drifters' routes show those visits.
"""

import numpy as np
from scipy.sparse import block_diag, csr_array

from xdrifter.common import FloatArray, IntArray
from xdrifter.counts import Transitions
from xdrifter.jit import kernel
from xdrifter.transport.chain import Chain

_ROUNDING = 1e-3  # Of a lag.


def with_target(chain: Chain, routes: Transitions, cover: FloatArray) -> tuple[Chain, Transitions]:
    """Return the chain and its routes with one more bin, which keeps all that has arrived."""
    n_seasons, n = chain.trust.shape
    by_origin, by_end = np.tile(cover, n_seasons), np.append(cover, 0)
    caught = np.zeros(len(routes.row))
    _catch(routes.row, routes.start, by_origin[routes.origin], by_end[routes.destination], caught)

    origins = np.arange(n_seasons * n, dtype=np.int32)
    ends = np.append(np.arange(n, dtype=np.int32), np.int32(n + 1))
    routes = routes.renumbered(origins + origins // n, ends)
    arriving = Transitions(*(each[caught > 0] for each in routes))
    arriving = arriving._replace(
        destination=np.full_like(arriving.row, n), times=arriving.times * caught[caught > 0]
    )
    nobody = np.zeros(n_seasons, np.int32)
    rows = np.arange(n_seasons, dtype=np.int32) * (n + 1) + n
    staying = Transitions(nobody, rows, nobody + n, nobody + 1, nobody)
    passing = routes._replace(times=routes.times * (1 - caught))
    routes = Transitions.joined([passing, arriving, staying])
    borrowing = csr_array(block_diag([chain.borrowing, csr_array([[1.0]])], "csr"))
    trust = np.column_stack([chain.trust, np.ones(n_seasons)])
    return Chain(routes.matrix(trust.size, n + 2), borrowing, trust), routes


@kernel
def _catch(
    drifter: IntArray,
    start: FloatArray,
    at_start: FloatArray,
    at_end: FloatArray,
    caught: FloatArray,
) -> None:
    """Give each route the most that the target covers of a bin that it visits within the lag."""
    for visit in range(len(start)):
        k = visit - 1  # A route's start lies on the way of those that began before it.
        while at_start[visit] and k >= 0 and drifter[k] == drifter[visit]:
            if not start[visit] - 1 - _ROUNDING <= start[k] < start[k + 1]:
                break
            caught[k], k = max(caught[k], at_start[visit]), k - 1
        k = visit  # Its end lies on its own way, and on that of those that begin after it.
        while at_end[visit] and k < len(start) and drifter[k] == drifter[visit]:
            if k > visit and not start[k - 1] < start[k] < start[visit] + 1 - _ROUNDING:
                break
            caught[k], k = max(caught[k], at_end[visit]), k + 1
