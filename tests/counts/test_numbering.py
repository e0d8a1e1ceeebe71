import numpy as np
import pytest

from xdrifter.counts.grids import MAX_INDEX, OUTSIDE, pack
from xdrifter.counts.numbering import numbered


@pytest.mark.parametrize("centre", [0, -MAX_INDEX + 2000, MAX_INDEX - 2000])
@pytest.mark.parametrize("reach", [1, 10, 1000])
@pytest.mark.parametrize("more", [[], [OUTSIDE]])
def test_keys_are_numbered_as_by_sorting(centre, reach, more):
    cells = centre + np.random.default_rng(reach).integers(-reach, reach, (2, 500))
    keys = np.append(pack(*cells), np.array(more, np.int64))
    distinct, places = np.unique(keys, return_inverse=True)
    np.testing.assert_equal(numbered(keys), (places, distinct))
