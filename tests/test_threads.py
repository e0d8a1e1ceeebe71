import threading
import weakref

import numpy as np

from xdrifter.threads import side_by_side


def test_nested_calls_return_their_results_in_order():
    def table(row):
        return side_by_side(lambda column: 10 * row + column, range(5))

    assert side_by_side(table, range(7)) == (10 * np.arange(7)[:, None] + np.arange(5)).tolist()


def test_calls_that_busy_threads_never_began_release_their_arrays():
    done, freed = threading.Event(), []

    def work(place):
        if place:
            return done.wait(30)
        array = np.zeros(3)
        watch = weakref.ref(array)
        side_by_side(len, [array, array])
        del array
        freed.append(watch() is None)
        return done.set()

    side_by_side(work, range(5))
    assert freed == [True]
