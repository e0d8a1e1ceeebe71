import threading
import time
import traceback
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import dask
import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_info

import xdrifter
from xdrifter.spectral.rounding import kmeans
from xdrifter.tasks import Plan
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


def test_warnings_are_heard_after_tasks_that_caught_them_at_once():
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def compiling():
        with warnings.catch_warnings(record=True):
            first_in.set()
            assert second_in.wait(20)
        first_out.set()

    def decoding():
        assert first_in.wait(20)
        with warnings.catch_warnings(action="ignore"):
            second_in.set()
            assert first_out.wait(20)

    plan = Plan("Overlapping")
    with warnings.catch_warnings(record=True, action="always") as heard:
        with dask.config.set(num_workers=2):
            plan.run([plan.add(compiling), plan.add(decoding)])
        warnings.warn("later", stacklevel=1)
    assert [str(warning.message) for warning in heard] == ["later"]


def test_kmeans_silences_warnings_only_while_no_other_thread_can_do_so_or_compile(monkeypatch):
    fit, alone = KMeans.fit, []

    def watched(*arguments, **keywords):
        alone.append(global_compiler_lock.is_locked())
        return fit(*arguments, **keywords)

    monkeypatch.setattr(KMeans, "fit", watched)
    kmeans(np.eye(4), 2, 0)
    assert alone == [True]


def test_threads_that_parse_buoydata_leave_the_warning_filters_alone(tmp_path, monkeypatch):
    (tmp_path / "buoydata_1.dat").write_text(f"7 1 1.000 2000{' 1.0' * 9}\n")
    enter, callers = warnings.catch_warnings.__enter__, []

    def watched(self):
        callers.extend(frame.name for frame in traceback.extract_stack())
        return enter(self)

    monkeypatch.setattr(warnings.catch_warnings, "__enter__", watched)
    assert xdrifter.open_dataset(tmp_path / "buoydata_1.dat").sizes["obs"] == 1
    assert "read_csv" not in callers
