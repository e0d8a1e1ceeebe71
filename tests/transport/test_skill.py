import numpy as np
import pytest
from made_up import DAY, START, ragged

from xdrifter.datasets import random_flights


def test_currents_give_skill_and_eddies_alone_give_none():
    gyres, eddies = (
        random_flights(500, gyres=at).itinerary.transport("20D", bins=2).itinerary.skill(["60D"])
        for at in (16, None)
    )
    assert gyres.skill_low.sel(rival="diffusion") > 0.2
    assert abs(eddies.skill.sel(rival="diffusion")) < 0.05
    # An honest Gaussian forecast has 1/√2 of the error of staying put.
    assert eddies.skill.sel(rival="staying") == pytest.approx(1 - 0.5**0.5, abs=0.04)
    assert eddies.spread == pytest.approx(1, abs=0.08)
    assert not eddies.bin_markov_fails.any()


def test_few_drifters_cannot_score_by_remembering_their_own_tracks():
    model = random_flights(120).itinerary.transport("20D", bins=1)
    assert model.itinerary.skill(["20D"]).skill.sel(rival="diffusion") < 0


def test_the_map_shows_where_velocities_outlast_the_lag():
    rng = np.random.default_rng(0)
    keeps = np.repeat([0.0, 0.97], 300)
    velocity = rng.normal(size=(150, 2, 600))
    for day in range(1, 150):
        velocity[day] = keeps * velocity[day - 1] + np.sqrt(1 - keeps**2) * velocity[day]
    paths = np.cumsum(velocity * np.where(keeps, 0.15, 0.35), axis=0) + rng.uniform(0, 10, (2, 600))
    paths = np.abs((paths + 10) % 20 - 10) + np.outer([40, 0], keeps > 0)
    ds = ragged([(START + DAY * np.arange(150), *path) for path in paths.T])
    found = ds.itinerary.transport("5D", bins=0.5).itinerary.skill()
    assert found.bin_markov_fails[found.bin_lon > 30].mean() > 0.9
    assert found.bin_markov_fails[found.bin_lon < 30].mean() < 0.1


def test_a_short_lag_spreads_water_too_slowly():
    found = random_flights(500).itinerary.transport("1D", bins=0.5).itinerary.skill(["30D"])
    assert found.spread_high < 0.8


def test_horizons_that_cannot_be_scored_are_refused():
    model = random_flights(100, days=100).itinerary.transport("20D", bins=4)
    assert model.itinerary.skill().horizon.max() == np.timedelta64(60, "D")
    for horizon, cause in (("30D", "no multiple"), ("200D", "Fewer than 10 drifters")):
        with pytest.raises(ValueError, match=cause):
            model.itinerary.skill([horizon])
