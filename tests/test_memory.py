import numpy as np

from xdrifter import memory

SHAPE = 1000, 1000


def address(array):
    return array.__array_interface__["data"][0]


def test_memory_is_reused_only_once_every_view_is_gone():
    with memory.reusing():
        first = memory.empty(SHAPE, float)
        first[:], place = 1, address(first)
        view = first.T[5:].view(np.int64)
        del first
        second = memory.empty(SHAPE, float)
        second[:] = 2
        assert np.all(view.view(float) == 1)
        del view
        third = memory.empty(SHAPE, float)
        assert (address(third), third.shape, third[0, 0]) == (place, SHAPE, 1)
