"""Refuse work that would not fit in memory, and give back what large work has freed."""

import ctypes
import sys
from pathlib import Path

lazy import psutil

HUGE = 2**24  # Non-zeros of a matrix. From here on, memory counts for more than time.

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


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
    if n_entries > HUGE and sys.platform == "linux":
        getattr(ctypes.CDLL(None), "malloc_trim", lambda _: None)(0)


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Raise a MemoryError unless `needed` bytes are available."""
    if needed > (free := available_bytes()):
        raise MemoryError(
            f"{what} would need {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are "
            f"available. {remedy}"
        )
