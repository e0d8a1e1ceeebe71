import numpy as np

from xdrifter.counts.sampling import Sampling, sample
from xdrifter.tracks.block import StoredBlock, Validity
from xdrifter.tracks.clock import Clock


def test_windows_too_many_to_number_exactly_still_hold_one_fix_each():
    clock, place = Clock("date"), np.ones(4)
    columns = 1e9 + 2e7 * np.arange(4), place, place, np.arange(4) > 0
    block = Validity(True, clock, 2, False, False).block(StoredBlock(0, np.array([0, 4]), columns))
    samples = sample(block, Sampling(clock, True, step=None, segment=1e-9, drop_aground=False))
    assert samples.first.tolist() == samples.last.tolist() == [1, 2, 3]
