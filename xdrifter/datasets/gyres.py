"""The double gyre (Wichmann et al. 2020, Eq. 11)."""

import math
from functools import partial

import numpy as np
import xarray as xr

from xdrifter.common import FloatArray, one_of, whole_number
from xdrifter.datasets.advection import advect, as_dataset, cell_centres
from xdrifter.jit import kernel

_OUTPUTS_PER_PERIOD = 10
_SUBSTEPS = 2  # After 20 periods, tracks lie within about 1e-5 of those from far shorter steps.
_SINE_SERIES = np.array(
    [(-1) ** (n // 2) * math.pi**n / math.factorial(n) for n in range(19, 0, -2)]
)


def double_gyre(
    nx: int = 200, ny: int = 100, *, autonomous: bool = False, periods: int = 20
) -> xr.Dataset:
    """Simulate particles in the double gyre, the model flow of Wichmann et al. (2020).

    Two gyres fill [0, 2] × [0, 1]. The line between them swings about x = 1 with a period of 1
    (A = 0.25, ε = 0.25, ω = 2π), which mixes their edges and leaves their cores intact.

    Parameters
    ----------
    nx, ny : int
        One particle starts at the centre of each of nx × ny cells, with x varying fastest.
    autonomous : bool
        Hold the flow steady (A = 1, ε = 0). No particle then crosses x = 1.
    periods : int
        The length of the run. Positions are given every 0.1.

    Returns
    -------
    xarray.Dataset
        In memory: `x` and `y` on ``(trajectory, obs)``, and `time`, a bare number, along `obs`.

    Examples
    --------
    >>> double_gyre(20, 10).x.shape
    (200, 201)
    """
    nx, ny = whole_number("nx", nx), whole_number("ny", ny)
    periods = whole_number("periods", periods)
    one_of("autonomous", autonomous, True, False)
    amplitude, swing = (1.0, 0.0) if autonomous else (0.25, 0.25)

    times = np.arange(periods * _OUTPUTS_PER_PERIOD + 1) / _OUTPUTS_PER_PERIOD
    start = cell_centres(nx, ny, (0, 2), (0, 1))
    return as_dataset(
        advect(partial(_velocity, amplitude, swing), start, times, _SUBSTEPS),
        times,
        f"the {'autonomous' if autonomous else 'periodically driven'} double gyre",
        f"xdrifter.datasets.double_gyre({nx}, {ny}, autonomous={autonomous}, periods={periods})",
    )


@kernel
def _velocity(
    amplitude: float, swing: float, time: float, position: FloatArray, out: FloatArray
) -> None:
    a = swing * math.sin(2 * math.pi * time)
    speed = math.pi * amplitude
    x, y, u, v = position[0], position[1], out[0], out[1]
    for i in range(len(x)):
        f = (a * x[i] + 1 - 2 * a) * x[i]
        slope = 2 * a * x[i] + 1 - 2 * a
        along = -speed * _sin_pi(f) * _sin_pi(y[i] + 0.5)
        across = speed * _sin_pi(f + 0.5) * _sin_pi(y[i]) * slope
        u[i], v[i] = along, across


@kernel
def _sin_pi(x: float) -> float:
    """Return sin(πx) to 1e-15. Unlike the C library's sine, this compiles to vector code."""
    whole = np.rint(x)
    rest = x - whole
    total = 0.0
    for i in range(len(_SINE_SERIES)):
        total = total * (rest * rest) + _SINE_SERIES[i]
    sign = 1 - 2 * abs(whole - 2 * np.rint(whole / 2))  # -1 if `whole` is odd.
    return total * rest * sign
