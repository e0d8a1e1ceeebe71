"""Share work among a few threads, with BLAS kept from fighting them for the cores."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")

_lock = threading.Lock()
_limits: list[Any] = []


@cache
def controller(api: str) -> ThreadpoolController:
    """Return the libraries of one kind that are loaded now. Finding them takes milliseconds."""
    return ThreadpoolController().select(user_api=api)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. Its sums then also round alike on any number of cores."""
    with _lock:
        _limits.append(controller("blas").limit(limits=1))
    try:
        yield
    finally:
        # Undone newest first whichever thread leaves, so that the last restores the user's value.
        with _lock:
            _limits.pop().restore_original_limits()


@cache
def _helpers(process: int) -> Executor:
    """One pool for each process, because a fork does not inherit threads."""
    return ThreadPoolExecutor(max(1, min(os.cpu_count() or 1, 4) - 1), "xdrifter")


def side_by_side(function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """Map with the help of idle threads. The caller does what none has begun, so calls can nest."""
    if len(items) == 1:
        return [function(items[0])]
    # A cancelled call stays queued while the threads are busy, and must not keep its arrays alive.
    calls = {place: partial(function, item) for place, item in enumerate(items)}
    pool = _helpers(os.getpid())
    futures = [pool.submit(lambda own: calls[own](), place) for place in range(1, len(items))]
    try:
        results = {0: function(items[0])}
        for place, future in reversed(list(enumerate(futures, start=1))):
            results[place] = function(items[place]) if future.cancel() else future.result()
    finally:
        for future in futures:
            future.cancel()
        calls.clear()
    return [results[place] for place in range(len(items))]
