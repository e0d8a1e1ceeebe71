"""Run sibling problems in threads, with BLAS kept from fighting them for the cores."""

import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limits: list[Any] = []


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. Its sums then also round alike on any number of cores."""
    with _lock:
        _limits.append(_controller().limit(limits=1))
    try:
        yield
    finally:
        # Undone newest first whichever thread leaves, so that the last restores the user's value.
        with _lock:
            _limits.pop().restore_original_limits()


@contextmanager
def own_threads() -> Iterator[Executor]:
    """Provide two threads, one for each side of a split."""
    with serial_blas(), ThreadPoolExecutor(2) as pool:
        yield pool
