import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from xdrifter.threads import REQUESTS_IN_FLIGHT, each, serial_blas, side_by_side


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


def test_any_thread_can_hold_blas_to_one_thread_after_another_has():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    def held():
        with serial_blas():
            return min(counts(), default=1)

    before = counts()
    with ThreadPoolExecutor(1) as pool:
        assert [held(), pool.submit(held).result(), held()] == [1, 1, 1]
    assert counts() == before


def test_requests_overlap_and_can_nest():
    together = threading.Barrier(REQUESTS_IN_FLIGHT, timeout=20)

    def request(number):
        together.wait()
        return sum(each(abs, range(-number, 0)))

    numbers = range(REQUESTS_IN_FLIGHT)
    assert each(request, numbers) == [n * (n + 1) // 2 for n in numbers]


def test_no_request_is_still_running_after_a_failure():
    begun, finished = threading.Event(), []

    def request(number):
        if number == 0:
            begun.wait(20)
            raise OSError("refused")
        begun.set()
        time.sleep(0.05)
        finished.append(number)

    with pytest.raises(OSError, match="refused"):
        each(request, range(2))
    assert finished == [1]
