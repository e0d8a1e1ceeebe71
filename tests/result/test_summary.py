"""Each column of the summary, on flows where its value is known."""

import numpy as np
import pytest
from made_up import DAY, START, ragged

from xdrifter.datasets import random_flights


@pytest.fixture(scope="module")
def walled():
    return random_flights(walls=[15], random_state=600)


def test_centres_and_areas_are_those_of_the_two_boxes(walled):
    table = walled.itinerary.cluster(2).itinerary.summary().sort_values("lon")
    np.testing.assert_allclose(table[["lon", "lat"]], [[7.5, 0], [27.5, 0]], atol=0.8)
    per_degree = 6371**2 * np.radians(1) * 2 * np.sin(np.radians(10))
    np.testing.assert_allclose(table.area, per_degree * np.array([15, 25]), rtol=0.02)


def test_tracks_without_an_id_are_each_a_drifter(walled):
    nameless = walled.assign_coords(id=walled.id.where(walled.id % 2 == 0))
    assert nameless.itinerary.cluster(2).itinerary.summary().drifters.sum() == 1000


def test_a_ring_has_its_latitude_and_no_longitude():
    rng, days = np.random.default_rng(0), np.arange(200)
    ring = [
        (START + DAY * days, start + days, -55 + rng.normal(0, 1, 200))
        for start in np.linspace(-180, 150, 60)
    ]
    sea = [(START + DAY * days, *rng.normal([[20], [35]], 1, (2, 200))) for _ in range(20)]
    table = ragged(ring + sea).itinerary.cluster(2, bins=2).itinerary.summary()
    np.testing.assert_allclose(table[["lon", "lat"]], [[np.nan, -55], [20, 35]], atol=0.2)


def test_coherence_is_high_in_pure_noise_as_the_manual_warns():
    table = random_flights(random_state=600).itinerary.cluster(2).itinerary.summary()
    np.testing.assert_allclose(table.coherence, 0.9, atol=0.04)
