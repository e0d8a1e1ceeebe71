"""Carry particles through a flow on the plane, and lay their tracks out as a Dataset."""

from collections.abc import Callable

import numpy as np
import xarray as xr
lazy from scipy.integrate import DOP853

from xdrifter.common import FloatArray
from xdrifter.jit import kernel

# Called as velocity(t, position, out), with one row of each array for each coordinate.
Velocity = Callable[[float, FloatArray, FloatArray], None]

_BLOCK = 4096  # Particles whose stages fit in the cache together.


def cell_centres(nx: int, ny: int, x: tuple[float, float], y: tuple[float, float]) -> FloatArray:
    """Return the centres of a rectangle's cells as (2, nx·ny), with x varying fastest."""
    axes = (low + (high - low) * (np.arange(n) + 0.5) / n for n, (low, high) in ((nx, x), (ny, y)))
    return np.reshape(np.meshgrid(*axes), (2, -1))


def advect(
    velocity: Velocity,
    start: FloatArray,
    times: FloatArray,
    substeps: int,
    to_plane: Callable[[FloatArray], FloatArray] = np.asarray,
) -> FloatArray:
    """Return positions as (2, particle, time), with `substeps` steps between two `times`.

    The steps are Dormand and Prince's, of order 8. They are fixed, so that a particle's track
    does not depend on which others are released. A flow that has coordinates of its own gives
    `to_plane`, which turns them into x and y.
    """
    weights = np.vstack([DOP853.A[1:], DOP853.B])
    tracks = np.empty((2, start.shape[1], len(times)))
    tracks[..., 0] = to_plane(start)
    for first in range(0, start.shape[1], _BLOCK):
        block = tracks[:, first : first + _BLOCK]
        position = start[:, first : first + _BLOCK].copy()
        trial = position.copy()
        slopes = np.empty((len(weights), *position.shape))
        for output, step in enumerate(np.diff(times) / substeps):
            for time in times[output] + step * np.arange(substeps):
                for stage, fraction in enumerate(DOP853.C):
                    velocity(time + fraction * step, trial, slopes[stage])
                    _combine(position, step, weights[stage], slopes, trial)
                position[:] = trial
            block[..., output + 1] = to_plane(position)
    return tracks


@kernel
def _combine(
    position: FloatArray, step: float, weights: FloatArray, slopes: FloatArray, out: FloatArray
) -> None:
    # Not BLAS, whose rounding varies with its threads; a chaotic flow would magnify that.
    start, total = position.ravel(), out.ravel()
    for i in range(total.size):
        total[i] = start[i]
    for stage in np.flatnonzero(weights):
        factor, slope = step * weights[stage], slopes[stage].ravel()
        for i in range(total.size):
            total[i] += factor * slope[i]


def as_dataset(tracks: FloatArray, times: FloatArray, flow: str, source: str) -> xr.Dataset:
    """Return what `advect` gave in the padded layout, with the call that made it as `source`."""
    dims = "trajectory", "obs"
    return xr.Dataset(
        {name: (dims, values) for name, values in zip("xy", tracks, strict=True)},
        coords={
            "trajectory": np.arange(tracks.shape[1]),
            "time": ("obs", times, {"long_name": "Model time"}),
        },
        attrs={"title": f"Simulated particles in {flow} (not observations)", "source": source},
    )
