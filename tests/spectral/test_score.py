"""Scores of labellings that users bring."""

import numpy as np
import pytest

from xdrifter import spectral


@pytest.mark.parametrize(
    ("dtype", "lowest", "highest"), [("uint8", 0, 255), ("int8", -1, 127), ("int64", -9, 5)]
)
def test_ncut_takes_labels_of_any_integer_type(dtype, lowest, highest):
    counts = np.random.default_rng(0).poisson(0.5, (600, 50))
    labels = np.resize(np.arange(lowest, highest + 1), len(counts))
    links = counts @ counts.T
    members = [labels == label for label in range(highest + 1)]
    expected = sum(links[own][:, ~own].sum() / links[own].sum() for own in members)
    assert spectral.ncut(counts, labels.astype(dtype)) == pytest.approx(expected)
