"""Refuse work that would not fit in memory, reuse large arrays, and give back what is free."""

import ctypes
import math
import sys
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike
lazy import psutil

from xdrifter.common import Array

HUGE = 2**24  # Non-zeros of a matrix. From here on, memory counts for more than time.

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_WORTH_REUSING, _MOST_SPARE = 2**22, 6  # Bytes, and arrays.

_spare: ContextVar[deque[Array] | None] = ContextVar("spare", default=None)


@contextmanager
def reusing() -> Iterator[None]:
    """Let `empty` hand out the same memory again, since the system is slow to clear new pages."""
    spare: deque[Array] = deque(maxlen=_MOST_SPARE)
    with _spare.set(spare):
        try:
            yield
        finally:
            spare.clear()


def empty(shape: Sequence[int], dtype: DTypeLike) -> Array:
    """Like `np.empty`, but amid `reusing` in the place of an array that is gone."""
    dtype, spare = np.dtype(dtype), _spare.get()
    size, room = math.prod(shape) * dtype.itemsize, None
    if spare is None or size < _WORTH_REUSING or dtype.kind not in "iuf":
        return np.empty(shape, dtype)
    with suppress(IndexError):
        room = spare.pop()
    if room is None or not size <= len(room) <= 2 * size:
        room = np.empty(size, np.uint8)
    # Views keep this array alive, and not the room, because a memoryview lies between the two.
    array = np.frombuffer(room[:size].data, dtype)
    weakref.finalize(array, _hand_back, weakref.ref(spare), room).atexit = False
    return array.reshape(shape)


def _hand_back(to: weakref.ref[deque[Array]], room: Array) -> None:
    if (spare := to()) is not None:
        spare.append(room)


def available_bytes() -> int:
    """Return the machine's free memory, or what a container leaves of it."""
    free = psutil.virtual_memory().available
    for path in map(Path, _CONTAINER_LIMITS):
        if path.is_file() and (limit := path.read_text().strip()).isdigit():
            free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return int(free)


def give_back(n_entries: int) -> None:
    """Return freed memory to the system, amid work on a matrix that is `HUGE`.

    Glibc keeps the room of small arrays for the thread that made them, useless to large ones.
    """
    if n_entries > HUGE:
        trim()


def trim() -> None:
    """Return freed memory to the system."""
    if sys.platform == "linux":
        getattr(ctypes.CDLL(None), "malloc_trim", lambda _: None)(0)


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Raise a MemoryError unless `needed` bytes are available."""
    if needed > (free := available_bytes()):
        raise MemoryError(
            f"{what} would need {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are "
            f"available. {remedy}"
        )
