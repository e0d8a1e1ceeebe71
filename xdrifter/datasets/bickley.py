"""The Bickley jet, in Mm and days.

Particles are carried as (cos θ, sin θ, tanh(y/L)), with θ = k₁x. In those the velocity is a
polynomial, which compiles to vector code.
"""

import math

import numpy as np
import xarray as xr

from xdrifter.common import FloatArray, whole_number
from xdrifter.datasets.advection import advect, as_dataset
from xdrifter.jit import kernel

_U, _L = 5.413824, 1.77
_K = 2 / 6.371  # Wave n has the wavenumber n times this.
_PERIOD = 6.371 * math.pi
_AMPLITUDES = np.array([0.0075, 0.15, 0.3])
_FREQUENCIES = _K * np.arange(1, 4) * _U * np.array([0.1446, 0.205, 0.461])
_SUBSTEPS = 4  # After 5 days, tracks lie within 1e-6 of those from far shorter steps.


def bickley_jet(nx: int = 120, ny: int = 36) -> xr.Dataset:
    """Simulate particles in the Bickley jet, a model flow of Hadjighasem et al. (2016).

    A meandering jet runs along a periodic channel, and three vortices travel on either side of
    it. The stream function is ψ = −UL tanh(y/L) + UL sech²(y/L) Σ εₙ cos(kₙ(x − cₙt)), with
    U = 5.413824, L = 1.77, kₙ = 2n/6.371, c/U = (0.1446, 0.205, 0.461) and
    ε = (0.0075, 0.15, 0.3). Lengths are in Mm and times in days.

    Parameters
    ----------
    nx, ny : int
        Particles start on a grid of nx × ny points, with x varying fastest. x runs from 0 to just
        short of its period of 6.371π, and y from −3 to 3.

    Returns
    -------
    xarray.Dataset
        In memory: `x` and `y` on ``(trajectory, obs)``, and `time`, a bare number from 0 to 40 in
        steps of 0.5, along `obs`. `x` is wrapped into its period, which is ``attrs["period"]``.

    Examples
    --------
    >>> bickley_jet(20, 6).x.shape
    (120, 81)
    """
    nx, ny = whole_number("nx", nx), whole_number("ny", ny)
    times = np.arange(81) / 2
    x, y = np.reshape(np.meshgrid(np.arange(nx) * _PERIOD / nx, np.linspace(-3, 3, ny)), (2, -1))
    start = np.array([np.cos(_K * x), np.sin(_K * x), np.tanh(y / _L)])
    tracks = advect(_velocity, start, times, _SUBSTEPS, _to_plane)
    tracks[..., 0] = x, y  # Without the rounding of the way there and back.
    source = f"xdrifter.datasets.bickley_jet({nx}, {ny})"
    return as_dataset(tracks, times, "the Bickley jet", source).assign_attrs(period=_PERIOD)


def _to_plane(position: FloatArray) -> FloatArray:
    cos, sin, tanh = position
    x = (np.arctan2(-sin, -cos) + np.pi) / _K
    return np.array([np.where(x < _PERIOD, x, 0), _L * np.arctanh(tanh)])


@kernel
def _velocity(time: float, position: FloatArray, out: FloatArray) -> None:
    a1, a2, a3 = _AMPLITUDES * np.exp(-1j * _FREQUENCIES * time)
    cos, sin, tanh = position[0], position[1], position[2]
    d_cos, d_sin, d_tanh = out[0], out[1], out[2]
    for i in range(len(cos)):
        turn, t = complex(cos[i], sin[i]), tanh[i]
        square = turn * turn
        first, second, third = a1 * turn, a2 * square, a3 * square * turn
        waves = first.real + second.real + third.real
        slope = -_K * (first.imag + 2 * second.imag + 3 * third.imag)
        sech2 = 1 - t * t
        spin = _K * _U * sech2 * (1 + 2 * t * waves)
        d_cos[i], d_sin[i] = -spin * turn.imag, spin * turn.real
        d_tanh[i] = _U * sech2 * sech2 * slope
