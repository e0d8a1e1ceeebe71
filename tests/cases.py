"""The small, invented files that imitate users' own, and the tracks that most of them hold."""

from pathlib import Path

import numpy as np

CASES = Path(__file__).parent / "data" / "cases"


def assert_standard(dataset, first=(-31.25, 38.25)):
    """Three tracks of eight fixes, every 12 hours from 2021-03-13 06:00."""
    counts = dataset.itinerary.counts(bins=1, step="1D", segment=None)
    assert (counts.sizes["segment"], counts.data.sum()) == (3, 12)
    assert counts.dropped_between_samples == 12
    np.testing.assert_array_equal(counts.segment_start_time, np.datetime64("2021-03-13T06:00"))
    np.testing.assert_array_equal(counts.segment_end_time, np.datetime64("2021-03-16T18:00"))
    starts = np.column_stack([counts.segment_start_lon, counts.segment_start_lat])
    assert np.isclose(starts, first, atol=1e-4).all(axis=1).any()
