"""Share work among a few threads, with BLAS kept from fighting them for the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from threadpoolctl import ThreadpoolController

REQUESTS_IN_FLIGHT = 16
_SOLVER_HELPERS = max(1, min(os.cpu_count() or 1, 4) - 1)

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
        # Only as a context does threadpoolctl let other threads set limits afterwards.
        _limits.append(controller("blas").limit(limits=1).__enter__())
    try:
        yield
    finally:
        # Undone newest first whichever thread leaves, so that the last restores the user's value.
        with _lock:
            _limits.pop().__exit__(None, None, None)


@cache
def _pool(process: int, n_threads: int) -> Executor:
    """Keep threads for each process, because a fork does not inherit threads."""
    return ThreadPoolExecutor(n_threads, "xdrifter")


def side_by_side[T](function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """Map with the help of idle threads. The caller does what none has begun, so calls can nest."""
    if len(items) < 2:
        return list(map(function, items))
    # A cancelled call stays queued while the threads are busy, and must not keep its arrays alive.
    calls = {place: partial(function, item) for place, item in enumerate(items)}
    pool = _pool(os.getpid(), _SOLVER_HELPERS)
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


def in_turn[T](function: Callable[[Any], T], items: Iterable[Any], ahead: int) -> Iterator[T]:
    """Map in order, while threads work on up to `ahead` later items. Calls can nest.

    After a failure, no further item is begun and none is still running.
    """
    pool = _pool(os.getpid(), REQUESTS_IN_FLIGHT)
    pending: deque[tuple[Any, Future[T]]] = deque()

    def finish_oldest() -> T:
        item, future = pending[0]
        result = function(item) if future.cancel() else future.result()
        pending.popleft()
        return result

    try:
        for item in items:
            pending.append((item, pool.submit(function, item)))
            if len(pending) > ahead:
                yield finish_oldest()
        while pending:
            yield finish_oldest()
    finally:
        wait([future for _, future in pending if not future.cancel()])


def each[T](action: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """Apply `action` to all `items` in no set order, hiding an object store's latency."""
    listed = list(items)
    return list(in_turn(action, listed, ahead=len(listed)))
