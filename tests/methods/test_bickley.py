import numpy as np
import pytest
from scipy.integrate import solve_ivp

from xdrifter.datasets import bickley_jet

PERIOD = 6.371 * np.pi


def stream_function(t, x, y):
    u, width = 5.413824, 1.77
    waves = sum(
        size * np.cos(2 * n / 6.371 * (x - speed * u * t))
        for n, speed, size in [(1, 0.1446, 0.0075), (2, 0.205, 0.15), (3, 0.461, 0.3)]
    )
    return u * width * (waves / np.cosh(y / width) ** 2 - np.tanh(y / width))


def velocity(t, state):
    """Differentiate the stream function by complex steps, which is exact to rounding."""
    (x, y), h = state.reshape(2, -1), 1e-30
    along, across = -stream_function(t, x, y + h * 1j), stream_function(t, x + h * 1j, y)
    return np.concatenate([along.imag, across.imag]) / h


def test_tracks_follow_the_stream_function():
    jet = bickley_jet(17, 9)
    start = np.concatenate([jet.x[:, 0], jet.y[:, 0]])
    solved = solve_ivp(velocity, (0, 40), start, "DOP853", jet.time.values, rtol=1e-13, atol=1e-13)
    x, y = solved.y.reshape(2, -1, 81)
    error = np.hypot((jet.x.values - x + PERIOD / 2) % PERIOD - PERIOD / 2, jet.y.values - y)
    assert error[:, :11].max() < 1e-6
    # The mixing regions magnify any error, so the whole run is judged more loosely.
    assert np.median(error[:, -1]) < 1e-6
    assert error.max() < 1e-2


def test_particles_start_on_a_grid_without_a_duplicate_column_and_stay_in_the_period():
    jet = bickley_jet()
    assert jet.attrs["period"] == PERIOD
    np.testing.assert_array_equal(jet.time, np.linspace(0, 40, 81))
    np.testing.assert_allclose(jet.x[:, 0], np.tile(np.linspace(0, PERIOD, 121)[:-1], 36))
    np.testing.assert_allclose(jet.y[:, 0], np.repeat(np.linspace(-3, 3, 36), 120))
    assert 0 <= jet.x.min() <= jet.x.max() < PERIOD


def test_a_track_does_not_depend_on_the_other_particles():
    np.testing.assert_array_equal(bickley_jet(128, 40).x[::2], bickley_jet(64, 40).x)


@pytest.mark.parametrize("sizes", [{"nx": 0}, {"ny": 2.5}])
def test_sizes_must_be_whole_numbers(sizes):
    with pytest.raises(ValueError, match="whole number"):
        bickley_jet(**sizes)
